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
func podsRefused(f *facts) []finding {
	if f.available() && len(readiness.Faults(f.Cluster)) == 0 {
		return nil
	}
	var evidence []string
	for _, event := range f.Warnings.OfControlPlane(f.Cluster) {
		ofWorkload := func(pod corev1.Pod) bool { return strings.HasPrefix(pod.Name, event.InvolvedObject.Name+"-") }
		if event.Reason == "FailedCreate" && !slices.ContainsFunc(f.Pods, ofWorkload) {
			evidence = append(evidence, readiness.Quote(&event))
		}
	}
	if evidence != nil && strings.Contains(evidence[0], "violates PodSecurity") {
		annotate := kube.OC(f.Cluster, "annotate", "--overwrite", hyperv1.PodSecurityAdmissionLabelOverrideAnnotation+"=privileged")
		err := fault.New("Pod Security refuses the control plane's pods, which meet its restricted level only on OpenShift").
			Fix("Run `%s`, and give new clusters that annotation in CLUSTER_PATCH. "+
				"Kubernetes may take some minutes to try again.", annotate)
		return found(err, evidence...)
	}
	err := fault.New("the management cluster refuses to create the control plane's pods").
		Fix("Remove the cause in its answer. `%s` shows all of it.", f.oc("get", "events", "--field-selector", "reason=FailedCreate"))
	return foundIfShown(err, evidence)
}

func volumeUnbound(f *facts) []finding {
	var evidence []string
	for _, claim := range f.claims {
		// A claim that waits for its pod to be scheduled is a symptom of whatever holds the pod.
		if claim.Status.Phase == corev1.ClaimBound || f.waitsForItsPod(claim.Name) {
			continue
		}
		class := ptr.Deref(claim.Spec.StorageClassName, "(none: there is no default class)")
		evidence = append(evidence,
			fmt.Sprintf("claim %s is %s, with storage class %s", claim.Name, claim.Status.Phase, class),
			f.lastWarning("PersistentVolumeClaim", claim.Name),
			young(claim.CreationTimestamp.Time, 2*time.Minute))
	}
	err := fault.New("etcd has no volume: the management cluster does not bind its claim").
		Fix("Give the management cluster a default storage class that works. `%s` shows the provisioner's answer.",
			f.oc("describe", "pvc"))
	return foundIfShown(err, evidence)
}

// waitsForItsPod reports whether the claim's pod has no node, for a reason other than a volume.
func (f *facts) waitsForItsPod(claim string) bool {
	isClaim := func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
	}
	return slices.ContainsFunc(f.Pods, func(pod corev1.Pod) bool {
		refusal := strings.ToLower(unschedulable(&pod))
		return refusal != "" && !strings.Contains(refusal, "volume") && slices.ContainsFunc(pod.Spec.Volumes, isClaim)
	})
}

func servicePending(f *facts) (all []finding) {
	for _, service := range f.services {
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer || len(service.Status.LoadBalancer.Ingress) > 0 {
			continue
		}
		err := fault.New("the LoadBalancer Service %s has no address on the management cluster", service.Name).
			Fix("`%s` shows why. Check the management cluster's own load balancer controller and its quota of public addresses.",
				f.oc("describe", "service", service.Name))
		evidence := append(f.quote(hyperv1.InfrastructureReady),
			f.lastWarning("Service", service.Name),
			young(service.CreationTimestamp.Time, 3*time.Minute))
		all = append(all, found(err, evidence...)...)
	}
	return all
}

// lastWarning quotes the newest Warning Event about one of the control plane's objects, or is "".
func (f *facts) lastWarning(kind, name string) (quote string) {
	var newest time.Time
	for _, event := range f.Warnings.ControlPlane {
		about, seen := event.InvolvedObject, readiness.LastSeen(&event)
		if about.Kind == kind && about.Name == name && !seen.Before(newest) {
			quote, newest = readiness.Quote(&event), seen
		}
	}
	return quote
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
func (f *facts) podsThat(match func(*corev1.Pod) bool) (pods []*corev1.Pod, problems []string) {
	for i := range f.Pods {
		if match(&f.Pods[i]) {
			pods = append(pods, &f.Pods[i])
		}
	}
	rank := func(pod *corev1.Pod) int { return slices.Index([]string{"kube-apiserver", "etcd"}, pod.Labels["app"]) }
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return rank(b) - rank(a) })
	for _, pod := range pods {
		problems = append(problems, kube.PodProblem(pod))
	}
	return pods, problems
}

func podsCannotPull(f *facts) []finding {
	pods, problems := f.podsThat(func(pod *corev1.Pod) bool { return waitingFor(pod, pulling) != "" })
	if pods == nil {
		return nil
	}
	err := fault.New("the management cluster cannot pull the image of %s", phrase.Count(len(pods), "control plane pod")).
		Fix("Check its route to the registry, its mirrors, and CPO_IMAGE if you set it. `%s` shows the registry's answer.",
			f.oc("describe", "pod", pods[0].Name))
	return found(err, problems...)
}

func podsPending(f *facts) []finding {
	pods, problems := f.podsThat(func(pod *corev1.Pod) bool { return unschedulable(pod) != "" })
	err := fault.New("the management cluster has no node for %s in state Pending", phrase.Count(len(pods), "control plane pod")).
		Fix("Look at `oc get nodes`: bring a node back with `oc adm uncordon`, or add workers to the management cluster.")
	return foundIfShown(err, problems)
}

func podsCrashing(f *facts) []finding {
	pods, problems := f.podsThat(func(pod *corev1.Pod) bool { return waitingFor(pod, crashing) != "" })
	if pods == nil {
		return nil
	}
	first := pods[0]
	logs := f.oc("logs", first.Name, "--container", waitingFor(first, crashing))
	err := fault.New("control plane pod %s keeps crashing", first.Name).
		Fix("Read `%s`. If its cause is gone, `%s` replaces the pods.", logs, tasks.Day2Restart)
	return found(err, slices.Insert(problems, 1, f.logTails[first.Name])...)
}
