package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

const (
	installStep = "karmada/install"
	etcdSize    = "5Gi"
)

// installer installs, changes or removes the control plane on one host.
// Its methods work on a copy, so no step can change what another sees.
type installer struct {
	// Installation is the one to make, or to remove.
	karmada.Installation
	config
	host *kube.Client
	// earlier is what the host has a record of, or nil.
	earlier *karmada.Installation
	// program is the path of helm or karmadactl.
	program string
	further furtherValues
	// pullSecret is the content of KARMADA_PULL_SECRET, if this run gives a file.
	pullSecret []byte
}

func (i installer) addInstall(b *graph.Builder, facts hostFacts) error {
	b = b.In(karmada.Phase)
	var last graph.Node = graph.Add(b, i.namespaceSpec())
	if facts.AssignsUsers() {
		last = i.addAnyUserBinding(b, last)
	}
	if i.pullSecret != nil {
		spec, err := i.pullSecretSpec(last)
		if err != nil {
			return err
		}
		last = graph.Add(b, spec)
	}
	if objects := i.exposingObjects(); len(objects) > 0 {
		last = i.addExposure(b, objects, last)
	}
	installed := graph.Add(b, graph.Spec[karmada.Installation]{
		ID: installStep, Title: i.title(), Needs: []graph.Node{last},
		Look: func(ctx context.Context) (karmada.Installation, graph.State, error) {
			state, err := i.look(ctx)
			return i.Installation, state, err
		},
		Apply:   i.install,
		Explain: i.explain,
	})
	if i.Wait {
		command := karmada.OnHost.OC("wait", "deployment", "--all", "--namespace", i.Namespace,
			"--for", "condition=Available", "--timeout", "10m")
		try := func(ctx context.Context) error { return answers(ctx, i.host, installed.Get(ctx).Value) }
		karmada.AddWait(b, "karmada/answers", "Karmada's control plane answers", command, try, installed)
	}
	return nil
}

func (i installer) title() string {
	return fmt.Sprintf("Karmada %s in namespace %s (%s)", i.Version, i.Namespace, i.Method)
}

// addAnyUserBinding lets Karmada's pods run as their images' user. The chart's certificate Job writes
// where only root may, and the restricted constraint drops the capability that kube-apiserver's file asks for.
func (i installer) addAnyUserBinding(b *graph.Builder, namespace graph.Node) graph.Node {
	accounts := rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:serviceaccounts:" + i.Namespace}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: kube.Meta(i.Namespace, "karmada-anyuid"),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:openshift:scc:anyuid"},
		Subjects:   []rbacv1.Subject{accounts},
	}
	return graph.Add(b, kube.CreateOnce(i.host, "karmada/scc", binding, namespace))
}

func (i installer) look(ctx context.Context) (graph.State, error) {
	components, err := i.components(ctx)
	if err != nil {
		return graph.State{}, err
	}
	if i.earlier == nil {
		conflict, err := i.findAnother(ctx, components)
		return graph.State{Conflict: conflict}, err
	}
	state := i.compare(components)
	if !i.earlier.Finished || i.Method == karmada.Karmadactl {
		return state, nil
	}
	etcd, err := i.compareEtcd(ctx)
	state.Diffs = append(state.Diffs, etcd...)
	return state, err
}

// compare is the state of an installation that has a record.
func (i installer) compare(components []karmada.Component) graph.State {
	have := i.earlier
	fixed := slices.Concat(
		graph.Compare("METHOD", i.Method, have.Method),
		graph.Compare("KARMADA_EXPOSE", i.Expose, have.Expose),
		graph.Compare("KARMADA_ADDRESS", i.Address, have.Address),
		graph.Compare("KARMADA_STORAGE_CLASS", i.StorageClass, have.StorageClass),
	)
	etcd := graph.Compare("KARMADA_ETCD_REPLICAS", i.EtcdReplicas, have.EtcdReplicas)
	if lost := have.Values && i.further.stored == nil; !lost {
		const size = volumeSizeKey + " in KARMADA_VALUES"
		etcd = append(etcd, graph.Compare(size, volumeSize(i.further.content), volumeSize(i.further.stored))...)
	}
	changes := slices.Concat(
		graph.Compare("KARMADA_VERSION", i.Version, have.Version),
		graph.Compare("KARMADA_REGISTRY", i.Registry, have.Registry),
		graph.Compare("KARMADA_APISERVER_REPLICAS", i.APIServerReplicas, have.APIServerReplicas),
		graph.Compare("KARMADA_CRDS_URL", i.CRDsURL, have.CRDsURL),
		graph.Compare("KARMADA_PULL_SECRET", givenOrNone(i.PullSecret), givenOrNone(have.PullSecret)),
		i.further.compare(have.Values),
	)
	for _, name := range settings.KarmadaComponents {
		changes = append(changes, graph.Compare("the image override of "+name, i.Overrides[name], have.Overrides[name])...)
	}
	if i.startsAfresh() {
		const restart = "removed with etcd's volumes, and begun again"
		changes = append(changes, graph.Diff{Field: "the earlier install", Have: "unfinished", Want: restart})
		changes = append(changes, etcd...)
	} else {
		fixed = append(fixed, etcd...)
	}
	for _, c := range components {
		switch {
		case !have.Finished:
		case !c.Exists:
			changes = append(changes, graph.Diff{Field: c.Name, Want: "present", Have: "missing"})
		case !c.Ready && i.Method != karmada.Karmadactl:
			// Waiting may not help: the component may be scaled down, or need a Job that has failed and gone.
			changes = append(changes, graph.Diff{Field: c.Name, Want: "ready", Have: "not ready"})
		}
	}
	if have.Finished && i.Method == karmada.Karmadactl { // It can only install.
		fixed = append(fixed, changes...)
	}
	state := graph.State{Exists: true, Unfinished: !have.Finished || have.Changing, Diffs: changes}
	if len(fixed) > 0 {
		const unchangeable = "Karmada was installed with METHOD=%s, and this cannot be changed in place: %s"
		state.Conflict = fault.New(unchangeable, have.Method, fixed[0]).
			Fix("Leave it as it is, or run `%s` and install again.", tasks.KarmadaUninstall)
	}
	return state
}

func givenOrNone(given bool) string {
	if given {
		return "given"
	}
	return "none"
}

// findAnother refuses a first install beside what the installer would take over, and an uninstall would delete.
func (i installer) findAnother(ctx context.Context, components []karmada.Component) (conflict, err error) {
	const elsewhere = "Set KARMADA_NAMESPACE to another namespace, or delete it if it is left over."
	for _, c := range components {
		if c.Exists {
			return fault.New("namespace %s has a %s that hcpkit did not install", i.Namespace, c.Name).
				Fix("To use that Karmada, set KARMADA_KUBECONFIG. To install another, set KARMADA_NAMESPACE."), nil
		}
	}
	secret, _ := i.Method.AdminSecret()
	for _, obj := range append(i.etcdLeftovers(), &corev1.Secret{ObjectMeta: kube.Meta(i.Namespace, secret)}) {
		_, found, err := kube.Lookup(ctx, i.host, obj)
		if err != nil {
			return nil, err
		}
		if found {
			return fault.New("%s exists, from another Karmada or its agent", kube.Title(obj)).Fix(elsewhere), nil
		}
	}
	if status, err := i.releaseStatus(ctx); status == "" {
		return nil, err
	}
	return fault.New("namespace %s has a Helm release %s that hcpkit did not install", i.Namespace, i.release()).Fix(elsewhere), nil
}

// install writes its record first, so that whatever an interrupted installer leaves is known to be ours.
func (i installer) install(ctx context.Context, _ graph.Seen[karmada.Installation]) (_ karmada.Installation, err error) {
	i.Address, err = i.awaitAddress(ctx)
	if err != nil {
		return i.Installation, err
	}
	i.NamespaceMarks, err = i.marksAtRisk(ctx)
	if err != nil {
		return i.Installation, err
	}
	i.Changing = true
	if err := i.writeRecord(ctx); err != nil {
		return i.Installation, err
	}
	if err := i.storeFurtherValues(ctx); err != nil {
		return i.Installation, err
	}
	run := i.runChart
	switch i.Method {
	case karmada.Karmadactl:
		run = i.runKarmadactl
	case karmada.Operator:
		run = i.runOperator
	}
	if err := i.withTempDir(ctx, run); err != nil {
		return i.Installation, err
	}
	for _, secret := range i.unwantedSecrets() {
		if err := i.host.Discard(ctx, secret); err != nil {
			return i.Installation, err
		}
	}
	i.Finished, i.Changing, i.NamespaceMarks = true, false, nil
	return i.Installation, i.writeRecord(ctx)
}

// unwantedSecrets are those of the settings that are not given, or no longer.
func (i installer) unwantedSecrets() (secrets []client.Object) {
	if !i.PullSecret {
		secrets = append(secrets, karmada.NewPullSecret(i.Namespace, nil))
	}
	if !i.Values {
		secrets = append(secrets, i.valuesSecret())
	}
	return secrets
}

func (i installer) writeRecord(ctx context.Context) error {
	return karmada.Record(i.host, i.Namespace).Write(ctx, i.Installation)
}

func (i installer) explain(ctx context.Context, _ graph.Seen[karmada.Installation]) (commands []string) {
	at := parseAddress(i.Address)
	known := at.host != ""
	if !known {
		commands = i.explainLoadBalancer("KARMADA_HOST")
		at.host = shell.Var("KARMADA_HOST")
		i.Address = at.String()
	}
	switch i.Method {
	case karmada.Karmadactl:
		commands = append(commands, i.explainKarmadactl(ctx, known)...)
	case karmada.Operator:
		commands = append(commands, i.explainOperator(ctx)...)
	default:
		commands = append(commands, i.explainChart(ctx)...)
	}
	if i.earlier != nil {
		commands = append(commands, karmada.OnHost.Delete(i.unwantedSecrets()...)...)
	}
	return commands
}

// answers is pending until the control plane can be used.
func answers(ctx context.Context, host *kube.Client, in karmada.Installation) error {
	if !in.Finished {
		return wait.NotYet("the installer has not finished")
	}
	components, err := karmada.Components(ctx, host, in.Namespace)
	if err != nil {
		return err
	}
	if name := firstUnready(components); name != "" {
		problem, err := host.PodsProblem(ctx, client.InNamespace(in.Namespace))
		return cmp.Or[error](err, wait.NotYet("%s", cmp.Or(problem, name+" is not ready")))
	}
	if _, err := in.Connect(ctx, host); err != nil {
		return wait.NotYet("%v", err) // A new address takes a while to answer.
	}
	return nil
}

func releaseURL(version, file string) string {
	return "https://github.com/karmada-io/karmada/releases/download/" + version + "/" + file
}

func (i installer) crdsURL() string { return cmp.Or(i.CRDsURL, releaseURL(i.Version, "crds.tar.gz")) }
