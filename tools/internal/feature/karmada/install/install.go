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
}

func (i installer) addInstall(b *graph.Builder, facts hostFacts) {
	b = b.In(karmada.Phase)
	var last graph.Node = graph.Add(b, i.namespaceSpec())
	if facts.AssignsUsers() {
		last = i.addAnyUserBinding(b, last)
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
}

func (i installer) title() string {
	return fmt.Sprintf("Karmada %s in namespace %s (%s)", i.Version, i.Namespace, i.Method)
}

func (i installer) namespaceSpec() graph.Spec[*corev1.Namespace] {
	return kube.CreateOnce(i.host, "karmada/namespace", &corev1.Namespace{ObjectMeta: kube.Meta("", i.Namespace)})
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
	components, err := karmada.Components(ctx, i.host, i.Namespace)
	if err != nil {
		return graph.State{}, err
	}
	if i.earlier == nil {
		conflict, err := i.findAnother(ctx, components)
		return graph.State{Conflict: conflict}, err
	}
	return i.compare(components), nil
}

// compare is the state of an installation that has a record.
func (i installer) compare(components []karmada.Component) graph.State {
	have := i.earlier
	fixed := slices.Concat(
		graph.Compare("METHOD", i.Method, have.Method),
		graph.Compare("KARMADA_EXPOSE", i.Expose, have.Expose),
		graph.Compare("KARMADA_ADDRESS", i.Address, have.Address),
		graph.Compare("KARMADA_STORAGE_CLASS", i.StorageClass, have.StorageClass),
		graph.Compare("KARMADA_ETCD_REPLICAS", i.EtcdReplicas, have.EtcdReplicas),
	)
	changes := slices.Concat(
		graph.Compare("KARMADA_VERSION", i.Version, have.Version),
		graph.Compare("KARMADA_REGISTRY", i.Registry, have.Registry),
		graph.Compare("KARMADA_APISERVER_REPLICAS", i.APIServerReplicas, have.APIServerReplicas),
		graph.Compare("KARMADA_CRDS_URL", i.CRDsURL, have.CRDsURL),
	)
	for _, name := range settings.KarmadaComponents {
		changes = append(changes, graph.Compare("the image override of "+name, i.Overrides[name], have.Overrides[name])...)
	}
	if !have.Finished && i.Method != karmada.Operator {
		const restart = "removed with etcd's volumes, and begun again"
		changes = append(changes, graph.Diff{Field: "the earlier install", Have: "unfinished", Want: restart})
	}
	for _, c := range components {
		if have.Finished && !c.Exists {
			changes = append(changes, graph.Diff{Field: c.Name, Want: "present", Have: "missing"})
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
	for _, obj := range append(i.volumes(), &corev1.Secret{ObjectMeta: kube.Meta(i.Namespace, secret)}) {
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
	i.Changing = true
	if err := i.writeRecord(ctx); err != nil {
		return i.Installation, err
	}
	run := i.runHelm
	switch i.Method {
	case karmada.Karmadactl:
		run = i.runKarmadactl
	case karmada.Operator:
		run = i.runOperator
	}
	if err := i.withTempDir(ctx, run); err != nil {
		return i.Installation, err
	}
	i.Finished, i.Changing = true, false
	return i.Installation, i.writeRecord(ctx)
}

func (i installer) writeRecord(ctx context.Context) error {
	return karmada.Record(i.host, i.Namespace).Write(ctx, i.Installation)
}

func (i installer) explain(context.Context, graph.Seen[karmada.Installation]) (commands []string) {
	at := parseAddress(i.Address)
	known := at.host != ""
	if !known {
		commands = i.explainLoadBalancer("KARMADA_HOST")
		at.host = shell.Var("KARMADA_HOST")
		i.Address = at.String()
	}
	switch i.Method {
	case karmada.Karmadactl:
		return append(commands, i.explainKarmadactl(known)...)
	case karmada.Operator:
		return slices.Concat(commands, []string{i.explainHelm()}, kube.ExplainCreate(i.karmadaObject()))
	default:
		return append(commands, i.explainHelm())
	}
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
	for _, c := range components {
		if !c.Ready {
			problem, err := host.PodsProblem(ctx, client.InNamespace(in.Namespace))
			return cmp.Or[error](err, wait.NotYet("%s", cmp.Or(problem, c.Name+" is not ready")))
		}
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
