package karmada

import (
	"context"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

// removalSteps are in the order of installing. Without a record, they find what a run left that was interrupted before or after it.
func (i *installer) removalSteps() []*graph.Step {
	i.want = i.earlier
	if i.want == nil {
		i.want = overlay(i.settings, nil)
	}
	namespace := i.want.Namespace
	return chain("", nil, []*graph.Step{
		i.namespaceRemoval(),
		i.host.ObjectStep("karmada/scc", anyUserBinding(namespace)),
		i.host.ObjectStep("karmada/service", &corev1.Service{ObjectMeta: kube.Meta(namespace, doorName)}),
		i.host.ObjectStep("karmada/route", named(routeKind, namespace, doorName)),
		i.host.ObjectStep("karmada/record", &corev1.ConfigMap{ObjectMeta: kube.Meta(namespace, installationName)}),
		{
			Name: installStep, Title: fmt.Sprintf("Karmada %s in namespace %s (%s)", i.want.Version, namespace, i.want.Method),
			Look:         func(context.Context) (graph.State, error) { return graph.State{Exists: i.earlier != nil}, nil },
			BeforeRemove: i.refuseRemoval, Remove: i.uninstall, ExplainRemove: i.explainRemoval,
		},
	})
}

// namespaceRemoval keeps the namespace when something runs there that is not Karmada's.
func (i *installer) namespaceRemoval() *graph.Step {
	step := i.namespaceStep()
	discard := step.Remove
	step.Remove = func(ctx context.Context) error {
		for _, kind := range workloadKinds {
			workloads, err := list[metav1.PartialObjectMetadata](ctx, i.host, kind, i.want.Namespace)
			if err != nil {
				return err
			}
			for _, w := range workloads {
				if w.DeletionTimestamp == nil && (i.earlier == nil || w.Name == agentName || !strings.Contains(w.Name, "karmada") && componentOf(w.Name) == "") {
					return graph.Kept(fmt.Sprintf("it holds %s %s", kind.Kind, w.Name))
				}
			}
		}
		return discard(ctx)
	}
	return step
}

func (i *installer) refuseRemoval(ctx context.Context) ([]string, error) {
	if _, err := findProgram(i.settings, i.want); err != nil {
		return nil, err
	}
	if i.want.Method == operator {
		all, err := list[karmadaResource](ctx, i.host, karmadaKind, "")
		if err != nil && !kube.Absent(err) {
			return nil, err
		}
		if at := slices.IndexFunc(all, func(k karmadaResource) bool { return k.Namespace != i.want.Namespace || k.Name != releaseName }); at >= 0 {
			return nil, fault.New("its operator also serves Karmada %s/%s", all[at].Namespace, all[at].Name).Fix("Delete that one first.")
		}
	}
	notes := []string{"etcd's volumes go too, with every policy and workload template"}
	if !i.want.Finished {
		return notes, nil
	}
	plane, err := i.want.dial(ctx, i.host)
	var members []registration
	if err == nil {
		members, err = list[registration](ctx, plane.Client, clusterKind, "")
	}
	switch {
	case err != nil && settings.Force.Of(i.settings):
		return append(notes, "FORCE=1: any members keep their workloads, and Karmada's service accounts"), nil
	case err != nil:
		return nil, fault.New("cannot tell whether members are joined: %w", err).Fix("Repair the control plane with `%s`. FORCE=1 goes on without knowing.", tasks.KarmadaInstall)
	case len(members) > 0:
		names := make([]string, len(members))
		for at, m := range members {
			names[at] = m.Name
		}
		return nil, fault.New("members are still joined: %s", strings.Join(names, ", ")).Fix("Run `%s` for each.", tasks.KarmadaUnjoin.With("CLUSTER_NAME=..."))
	}
	return notes, nil
}

func (i *installer) uninstall(ctx context.Context) error {
	// From here on no member can join, and a second attempt need not ask the control plane.
	i.want.Finished = false
	if err := i.want.save(ctx, i.host); err != nil {
		return err
	}
	err := i.inWorkshop(func(w workshop) error {
		if i.want.Method == karmadactl {
			return w.run(ctx, i.want.deinitArgs()...)
		}
		if i.want.Method == operator {
			if err := i.host.DiscardAndWait(ctx, named(karmadaKind, i.want.Namespace, releaseName)); err != nil {
				return err
			}
		}
		if status, err := i.releaseStatus(ctx); status == "" {
			return err
		}
		return w.run(ctx, i.want.helmUninstallArgs()...)
	})
	if err == nil && i.want.Method == helm {
		err = i.discardHooks(ctx)
	}
	if err != nil {
		return err
	}
	return i.discardVolumes(ctx)
}

const hookAccount = releaseName + "-hook-job"

// hookObjects are what the chart's hooks make in its namespace, which Helm keeps no account of.
func (in *installation) hookObjects() []client.Object {
	meta := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: in.Namespace, Name: releaseName + "-" + name}
	}
	objects := []client.Object{&corev1.ServiceAccount{ObjectMeta: meta("hook-job")}}
	for _, name := range []string{"pre-install", "post-install", "pre-upgrade"} {
		objects = append(objects, &batchv1.Job{ObjectMeta: meta(name)})
	}
	for _, name := range []string{"cert", "webhook-cert", "kubeconfig"} {
		objects = append(objects, &corev1.Secret{ObjectMeta: meta(name)})
	}
	for _, name := range []string{"config", "static-resources", "crds-kustomization", "crds-patches"} {
		objects = append(objects, &corev1.ConfigMap{ObjectMeta: meta(name)})
	}
	for _, group := range []string{"apps", "autoscaling", "config", "multicluster", "networking", "policy", "remedy", "work"} {
		objects = append(objects, &corev1.ConfigMap{ObjectMeta: meta("crds-" + group + "-bases")})
	}
	return objects
}

// discardHooks also takes back the hooks' full rights, unless a release in another namespace has them by now.
func (i *installer) discardHooks(ctx context.Context) error {
	var binding rbacv1.ClusterRoleBinding
	if _, err := i.host.Find(ctx, "", hookAccount, &binding); err != nil {
		return err
	}
	objects := i.want.hookObjects()
	if slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Namespace == i.want.Namespace }) {
		objects = append(objects, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: hookAccount}}, &binding)
	}
	for _, obj := range objects {
		if err := i.host.Discard(ctx, obj); err != nil {
			return err
		}
	}
	return nil
}

func (in *installation) volumes() []client.Object {
	set := "etcd"
	if in.Method == operator {
		set = releaseName + "-etcd"
	}
	claims := make([]client.Object, in.EtcdReplicas)
	for n := range claims {
		claims[n] = &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: in.Namespace, Name: fmt.Sprintf("etcd-data-%s-%d", set, n)}}
	}
	return claims
}

// discardVolumes deletes etcd's claims, which no installer does. They are ours: a first install refuses any that exist.
func (i *installer) discardVolumes(ctx context.Context) error {
	for _, claim := range i.want.volumes() {
		if err := i.host.DiscardAndWait(ctx, claim); err != nil {
			return err
		}
	}
	return nil
}

func (i *installer) explainRemoval() (commands []string) {
	in := i.want
	if in.Method == operator {
		commands = append(commands, kube.OC(named(karmadaKind, in.Namespace, releaseName), "delete"))
	}
	if in.Method == karmadactl {
		commands = append(commands, shell.Cmd(append([]string{"karmadactl"}, in.deinitArgs()...)...))
	} else {
		commands = append(commands, shell.Cmd(append([]string{"helm"}, in.helmUninstallArgs()...)...))
	}
	leftovers := in.volumes()
	if in.Method == helm {
		leftovers = append(leftovers, in.hookObjects()...)
		commands = append(commands, shell.Cmd("oc", "delete", "clusterrole,clusterrolebinding", hookAccount, "--ignore-not-found"))
	}
	return append(commands, explainDelete(func(command string) string { return command }, leftovers)...)
}
