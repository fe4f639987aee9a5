package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/kube"
)

// podsRefused finds the workloads for which the API server takes no Pod. Only an Event says so.
func podsRefused(p *patient) []finding {
	if p.Cluster == nil || p.available() && len(readiness.Faults(p.Cluster)) == 0 {
		return nil
	}
	var evidence []string
	for _, event := range p.Warnings.OfControlPlane(p.Cluster) {
		hasPod := slices.ContainsFunc(p.Pods, func(pod corev1.Pod) bool { return strings.HasPrefix(pod.Name, event.InvolvedObject.Name+"-") })
		if event.Reason == "FailedCreate" && !hasPod {
			evidence = append(evidence, readiness.Quote(&event))
		}
	}
	switch {
	case evidence == nil:
		return nil
	case strings.Contains(evidence[0], "violates PodSecurity"):
		cure := kube.OC(p.Cluster, "annotate", "--overwrite", hyperv1.PodSecurityAdmissionLabelOverrideAnnotation+"=privileged")
		return found(fault.New("Pod Security refuses the control plane's pods, which meet its restricted level only on OpenShift").
			Fix("Run `%s`, and give new clusters that annotation in CLUSTER_PATCH. Kubernetes may take some minutes to try again.", cure), evidence...)
	}
	return found(fault.New("the management cluster refuses to create the control plane's pods").
		Fix("Remove the cause in its answer. `%s` shows all of it.", p.oc("get", "events", "--field-selector", "reason=FailedCreate")), evidence...)
}

func volumeUnbound(p *patient) []finding {
	var evidence []string
	for _, claim := range p.claims {
		// A claim that waits for its pod to be scheduled is a symptom of whatever holds the pod.
		if claim.Status.Phase == corev1.ClaimBound || p.scheduleRefusedFor(claim.Name) {
			continue
		}
		evidence = append(evidence,
			fmt.Sprintf("claim %s is %s, with storage class %s", claim.Name, claim.Status.Phase, ptr.Deref(claim.Spec.StorageClassName, "(none: there is no default class)")),
			p.lastWarning("PersistentVolumeClaim", claim.Name), young(claim.CreationTimestamp.Time, 2*time.Minute))
	}
	if evidence == nil {
		return nil
	}
	return found(fault.New("etcd has no volume: the management cluster does not bind its claim").
		Fix("Give the management cluster a default storage class that works. `%s` shows the provisioner's answer.", p.oc("describe", "pvc")), evidence...)
}

func (p *patient) scheduleRefusedFor(claim string) bool {
	return slices.ContainsFunc(p.Pods, func(pod corev1.Pod) bool {
		refusal := unschedulable(&pod)
		return refusal != "" && !strings.Contains(strings.ToLower(refusal), "volume") && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
		})
	})
}

func servicePending(p *patient) (all []finding) {
	for _, service := range p.services {
		if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
			all = append(all, found(fault.New("the LoadBalancer Service %s has no address on the management cluster", service.Name).
				Fix("`%s` shows why. Check the management cluster's own load balancer controller and its quota of public addresses.", p.oc("describe", "service", service.Name)),
				append(p.quote(hyperv1.InfrastructureReady), p.lastWarning("Service", service.Name), young(service.CreationTimestamp.Time, 3*time.Minute))...)...)
		}
	}
	return all
}

var (
	crashing = []string{"CrashLoopBackOff", "CreateContainerConfigError", "RunContainerError"}
	pulling  = []string{"ImagePullBackOff", "ErrImagePull", "InvalidImageName"}
)

// waitingFor names a container that waits for one of the reasons, or returns "".
// Between two back-offs, a crashing container shows as one that has failed.
func waitingFor(pod *corev1.Pod, reasons []string) string {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		state := container.State
		if state.Waiting != nil && slices.Contains(reasons, state.Waiting.Reason) ||
			state.Terminated != nil && state.Terminated.ExitCode != 0 && slices.Contains(reasons, "CrashLoopBackOff") {
			return container.Name
		}
	}
	return ""
}

func unschedulable(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return cmp.Or(c.Message, c.Reason)
		}
	}
	return ""
}

// podsThat has etcd first and then the API server, since the others fail without them.
func (p *patient) podsThat(match func(*corev1.Pod) bool) (pods []*corev1.Pod, troubles []string) {
	for i := range p.Pods {
		if match(&p.Pods[i]) {
			pods = append(pods, &p.Pods[i])
		}
	}
	rank := func(pod *corev1.Pod) int { return slices.Index([]string{"kube-apiserver", "etcd"}, pod.Labels["app"]) }
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return rank(b) - rank(a) })
	for _, pod := range pods {
		troubles = append(troubles, kube.PodTrouble(pod))
	}
	return pods, troubles
}

func podsCannotPull(p *patient) []finding {
	pods, troubles := p.podsThat(func(pod *corev1.Pod) bool { return waitingFor(pod, pulling) != "" })
	if pods == nil {
		return nil
	}
	return found(fault.New("the management cluster cannot pull the image of %s", phrase.Count(len(pods), "control plane pod")).
		Fix("Check its route to the registry, its mirrors, and CPO_IMAGE if you set it. `%s` shows the registry's answer.", p.oc("describe", "pod", pods[0].Name)), troubles...)
}

func podsPending(p *patient) []finding {
	pods, troubles := p.podsThat(func(pod *corev1.Pod) bool { return unschedulable(pod) != "" })
	if pods == nil {
		return nil
	}
	return found(fault.New("the management cluster has no node for %s in state Pending", phrase.Count(len(pods), "control plane pod")).
		Fix("Look at `oc get nodes`: bring a node back with `oc adm uncordon`, or add workers to the management cluster."), troubles...)
}

func podsCrashing(p *patient) []finding {
	pods, troubles := p.podsThat(func(pod *corev1.Pod) bool { return waitingFor(pod, crashing) != "" })
	if pods == nil {
		return nil
	}
	first := pods[0]
	return found(fault.New("control plane pod %s keeps crashing", first.Name).
		Fix("Read `%s`. If its cause is gone, `%s` replaces the pods.", p.oc("logs", first.Name, "--container", waitingFor(first, crashing)), tasks.Day2Restart),
		slices.Insert(troubles, 1, p.lastWords[first.Name])...)
}
