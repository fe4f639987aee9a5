package install

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

// addedComponents are those that the method, or KARMADA_VALUES, adds to the ones that every control plane has.
func (i installer) addedComponents() (names []string) {
	if i.Method == karmada.Operator {
		return []string{metricsAdapter}
	}
	for _, value := range []struct{ inChart, name string }{
		{"descheduler", "descheduler"}, {"metricsAdapter", metricsAdapter}, {"search", "search"},
	} {
		if i.further.enables(value.inChart) {
			names = append(names, value.name)
		}
	}
	return names
}

func (i installer) components(ctx context.Context) ([]karmada.Component, error) {
	return karmada.Components(ctx, i.host, i.Namespace, i.addedComponents()...)
}

// firstUnready is empty once every component is rolled out.
func firstUnready(components []karmada.Component) string {
	for _, c := range components {
		if !c.Ready {
			return c.Name
		}
	}
	return ""
}

// awaiting is pending unless awaited is empty. Meanwhile it replaces the Pods that Kubernetes would leave stuck.
func (i installer) awaiting(ctx context.Context, awaited string) error {
	if awaited == "" {
		return nil
	}
	var pods corev1.PodList
	if err := i.host.List(ctx, &pods, client.InNamespace(i.Namespace)); err != nil {
		return err
	}
	etcd, _, err := kube.Lookup(ctx, i.host, i.etcdSet())
	if err != nil {
		return err
	}
	var first string
	for _, pod := range pods.Items {
		problem := kube.PodProblem(&pod)
		if problem == "" || pod.DeletionTimestamp != nil {
			continue
		}
		first = cmp.Or(first, problem)
		if outdated(&pod, etcd) || i.lacksPullSecret(&pod) {
			if err := i.host.Discard(ctx, &pod); err != nil {
				return err
			}
		}
	}
	return wait.NotYet("%s", cmp.Or(first, "waiting for "+awaited))
}

// outdated reports a Pod of an earlier template. A StatefulSet may wait for ever for such a Pod to run before it replaces it.
func outdated(pod *corev1.Pod, set *appsv1.StatefulSet) bool {
	if set == nil || !metav1.IsControlledBy(pod, set) || set.Status.ObservedGeneration < set.Generation {
		return false
	}
	return pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision
}

// lacksPullSecret reports a Pod of the operator's that was made before its service account had the pull secret.
func (i installer) lacksPullSecret(pod *corev1.Pod) bool {
	linked := i.Method == karmada.Operator && i.PullSecret
	ours := pod.Labels[instanceLabel] == planeName || pod.Spec.ServiceAccountName == operatorRelease
	return linked && ours && !slices.Contains(pod.Spec.ImagePullSecrets, pullSecretReference)
}

// explainRollouts waits for every component.
func (i installer) explainRollouts() (commands []string) {
	for _, name := range slices.Concat(karmada.ComponentNames, i.addedComponents()) {
		workload := "deployment/karmada-" + name
		if name == "etcd" {
			workload = "statefulset/" + i.etcdMeta().Name
		}
		commands = append(commands, i.explainRollout(workload))
	}
	return commands
}

func (i installer) explainRollout(workload string) string {
	return karmada.OnHost.OC("rollout", "status", workload, "--timeout", i.timeout.String(), "--namespace", i.Namespace)
}
