package karmada

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

const installStep = "karmada/install"

// installer installs, changes or removes the control plane on one host cluster.
type installer struct {
	settings *settings.Values
	host     *kube.Client
	// earlier is what the host has a record of, if anything.
	earlier, want *installation
	facts         hostFacts
	door          door
}

func openInstaller(ctx context.Context, v *settings.Values) (i *installer, err error) {
	if v.IsSet(settings.KarmadaKubeconfig) {
		return nil, fault.New("KARMADA_KUBECONFIG (%s) names a control plane that hcpkit neither installs nor removes", v.Origin(settings.KarmadaKubeconfig)).
			Fix("Unset it. To choose the cluster that Karmada runs on, set KARMADA_HOST_KUBECONFIG.")
	}
	i = &installer{settings: v}
	if i.host, err = hostOf(v, kube.Management(v)); err != nil {
		return nil, err
	}
	i.earlier, err = readInstallation(ctx, i.host, settings.KarmadaNamespace.Of(v))
	return i, err
}

// job settles the defaults that depend on the host, and gives every fault in them as a check.
func (i *installer) job(ctx context.Context) (job gate.Job, err error) {
	if i.want, err = wanted(i.settings, i.earlier); err != nil {
		return job, err
	}
	if i.facts, err = readHost(ctx, i.host); err != nil {
		return job, err
	}
	in, asked := i.want, parseDoor(settings.KarmadaAddress.Of(i.settings))
	if i.earlier != nil {
		had := parseDoor(i.earlier.Address)
		asked = door{cmp.Or(asked.host, had.host), cmp.Or(asked.port, had.port)}
	}
	in.Expose = cmp.Or(in.Expose, i.facts.defaultExposure(in.Method))
	var noClass, noDoor error
	in.StorageClass, noClass = i.facts.storageClass(in.StorageClass)
	i.door, noDoor = chooseDoor(in, asked, i.facts)
	in.Address = i.door.String()
	_, noProgram := findProgram(i.settings, in)
	job.Checks = []check.Check{
		check.Known("karmada/program", "", noProgram), check.Known("karmada/sources", "", checkSources(i.settings, in)),
		check.Known("karmada/storage", "", noClass), check.Known("karmada/nodes", "", i.facts.checkRoom(in)), check.Known("karmada/address", "", noDoor),
		{Name: "karmada/port", Needs: []string{"karmada/address"}, Run: func(ctx context.Context) (string, error) { return "", checkNodePort(ctx, i.host, in, i.door) }},
	}

	steps := []*graph.Step{i.namespaceStep()}
	if i.facts.securityConstraints {
		steps = append(steps, i.host.ObjectStep("karmada/scc", anyUserBinding(in.Namespace)))
	}
	if objects := in.doorObjects(i.door); len(objects) > 0 {
		steps = append(steps, i.doorStep(objects))
	}
	steps = append(steps, i.installStep())
	if settings.Wait.Of(i.settings) {
		steps = append(steps, i.answersStep())
	}
	job.Steps = chain("", nil, steps)
	return job, nil
}

func checkSources(v *settings.Values, in *installation) error {
	var faults []error
	for setting, methods := range map[*settings.Setting][]method{
		settings.KarmadaChart.Setting: {helm, operator}, settings.KarmadaCRDs.Setting: {karmadactl}, settings.KarmadaCRDsURL.Setting: {karmadactl, operator},
	} {
		switch {
		case !v.IsSet(setting):
		case setting == settings.KarmadaCRDs.Setting && in.Method == operator && in.CRDsURL == "":
			faults = append(faults, fault.New("Karmada's operator downloads its CRDs itself, and cannot read KARMADA_CRDS").
				Fix("Serve the archive where its pod can reach it, and set KARMADA_CRDS_URL."))
		case !slices.Contains(methods, in.Method):
			faults = append(faults, fault.Warn("METHOD=%s does not use %s", in.Method, setting.Name).Fix("docs/karmada.md says what each method needs offline."))
		case setting.Path && !files.Exists(v.Text(setting)):
			faults = append(faults, fault.New("%s: %s does not exist", setting.Name, v.Text(setting)).Fix("Correct %s, or unset it to download the release's.", setting.Name))
		}
	}
	slices.SortFunc(faults, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errors.Join(faults...)
}

func (i *installer) namespaceStep() *graph.Step {
	return i.host.ObjectStep("karmada/namespace", &corev1.Namespace{ObjectMeta: kube.Meta("", i.want.Namespace)})
}

// anyUserBinding lets Karmada's pods run as their images' user. The chart's certificate Job writes
// where only root may, and the restricted constraint drops the capability that kube-apiserver's file asks for.
func anyUserBinding(namespace string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: kube.Meta(namespace, "karmada-anyuid"),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:openshift:scc:anyuid"},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:serviceaccounts:" + namespace}},
	}
}

func (i *installer) doorStep(objects []client.Object) *graph.Step {
	return &graph.Step{
		Name: "karmada/address", Title: fmt.Sprintf("the way in to Karmada's API (%s)", i.want.Expose),
		Look: func(ctx context.Context) (graph.State, error) {
			state, err := survey(ctx, i.host, objects, kube.Owned)
			// Until an installer has run, the settings may still change it.
			state.Unfinished = i.earlier == nil
			return state, err
		},
		Apply: func(ctx context.Context, _ graph.State) error {
			for _, obj := range objects {
				if err := i.host.ApplyObject(ctx, obj); err != nil {
					return err
				}
			}
			return nil
		},
		Explain: func() []string { return kube.ExplainCreate(objects...) },
	}
}

func (i *installer) installStep() *graph.Step {
	return &graph.Step{
		Name: installStep, Title: fmt.Sprintf("Karmada %s in namespace %s (%s)", i.want.Version, i.want.Namespace, i.want.Method),
		Look: i.look, Apply: i.install, Explain: i.explain,
	}
}

func (i *installer) look(ctx context.Context) (graph.State, error) {
	parts, err := readComponents(ctx, i.host, i.want.Namespace)
	if err != nil {
		return graph.State{}, err
	}
	if i.earlier == nil {
		conflict, err := i.findAnother(ctx, parts)
		return graph.State{Conflict: conflict}, err
	}
	fixed, changeable := i.want.diffs(i.earlier)
	state := graph.State{Exists: true, Unfinished: !i.earlier.Finished || i.earlier.Changing, Diffs: changeable}
	if !i.earlier.Finished && i.want.Method != operator {
		state.Diffs = append(state.Diffs, graph.Diff{Field: "the earlier install", Have: "unfinished", Want: "removed with etcd's volumes, and begun again"})
	}
	for _, part := range parts {
		if !part.Exists && i.earlier.Finished {
			state.Diffs = append(state.Diffs, graph.Diff{Field: part.Name, Want: "present", Have: "missing"})
		}
	}
	if i.want.Method == karmadactl && i.earlier.Finished {
		fixed = append(fixed, state.Diffs...)
	}
	if len(fixed) > 0 {
		state.Conflict = fault.New("Karmada was installed with METHOD=%s, and this cannot be changed in place: %s", i.earlier.Method, fixed[0]).
			Fix("Leave it as it is, or run `%s` and install again.", tasks.KarmadaUninstall)
	}
	return state, nil
}

// findAnother refuses a first install beside what the installer would take over, and an uninstall would delete.
func (i *installer) findAnother(ctx context.Context, parts []Component) (conflict, err error) {
	const elsewhere = "Set KARMADA_NAMESPACE to another namespace, or delete it if it is left over."
	in := i.want
	if at := slices.IndexFunc(parts, func(c Component) bool { return c.Exists }); at >= 0 {
		return fault.New("namespace %s has a %s that hcpkit did not install", in.Namespace, parts[at].Name).
			Fix("To use that Karmada, set KARMADA_KUBECONFIG. To install another, set KARMADA_NAMESPACE."), nil
	}
	name, _ := in.Method.adminSecret()
	for _, obj := range append(in.volumes(), &corev1.Secret{ObjectMeta: kube.Meta(in.Namespace, name)}) {
		if old, err := live(ctx, i.host, obj); err != nil {
			return nil, err
		} else if old != nil {
			return fault.New("%s exists, from another Karmada or its agent", kube.Title(obj)).Fix(elsewhere), nil
		}
	}
	if status, err := i.releaseStatus(ctx); status == "" {
		return nil, err
	}
	return fault.New("namespace %s has a Helm release %s that hcpkit did not install", in.Namespace, in.release()).Fix(elsewhere), nil
}

// install writes its record first, so that whatever an interrupted installer leaves is known to be ours.
func (i *installer) install(ctx context.Context, _ graph.State) (err error) {
	if i.door.host == "" {
		if i.door.host, err = awaitLoadBalancer(ctx, i.host, i.want.Namespace); err != nil {
			return err
		}
	}
	in := i.want
	in.Address, in.Changing = i.door.String(), true
	if err := in.save(ctx, i.host); err != nil {
		return err
	}
	run := map[method]func(context.Context, workshop) error{helm: i.runHelm, karmadactl: i.runKarmadactl, operator: i.runOperator}[in.Method]
	if err := i.inWorkshop(func(w workshop) error { return run(ctx, w) }); err != nil {
		return err
	}
	in.Finished, in.Changing = true, false
	return in.save(ctx, i.host)
}

func (i *installer) explain() (commands []string) {
	d := i.door
	if d.host == "" {
		service := &corev1.Service{ObjectMeta: kube.Meta(i.want.Namespace, doorName)}
		const ingress = ".status.loadBalancer.ingress"
		d.host = shell.Var("KARMADA_HOST")
		commands = []string{
			kube.OC(service, "wait", "--for", "jsonpath={"+ingress+"}", "--timeout", "10m"),
			shell.Capture("KARMADA_HOST", kube.OC(service, "get", "--output", "jsonpath={"+ingress+"[0].ip}{"+ingress+"[0].hostname}")),
		}
	}
	switch i.want.Method {
	case karmadactl:
		return append(commands, i.explainKarmadactl(d)...)
	case operator:
		return slices.Concat(commands, []string{i.explainHelm(d)}, kube.ExplainCreate(i.want.karmadaResource(d)))
	default:
		return append(commands, i.explainHelm(d))
	}
}

// obstacle says why the control plane cannot be used yet, or is empty.
func (i *installer) obstacle(ctx context.Context) (string, error) {
	if !i.want.Finished {
		return "the installer has not finished", nil
	}
	parts, err := readComponents(ctx, i.host, i.want.Namespace)
	if err != nil {
		return "", err
	}
	for _, part := range parts {
		if !part.Ready {
			trouble, err := podTrouble(ctx, i.host, i.want.Namespace)
			return cmp.Or(trouble, part.Name+" is not ready"), err
		}
	}
	if _, unreachable := i.want.dial(ctx, i.host); unreachable != nil {
		return fmt.Sprint(unreachable), nil //nolint:nilerr // A new address takes a while to answer.
	}
	return "", nil
}

func (i *installer) answersStep() *graph.Step {
	command := shell.Cmd("oc", "wait", "deployment", "--all", "--namespace", i.want.Namespace, "--for", "condition=Available", "--timeout", "10m")
	return waitStep("karmada/answers", "Karmada's control plane answers", command, i.obstacle)
}
