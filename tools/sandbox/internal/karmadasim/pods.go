package karmadasim

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/karmadatools"
	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/kubelet"
)

// programOf names the program of a Pod that an installer made, and is empty for any other.
func programOf(pod *corev1.Pod) string {
	if pod.Labels[karmadatools.InstallerLabel] == "" {
		return ""
	}
	return pod.Spec.Containers[0].Name
}

func runs(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
}

func (h *host) pods(ctx context.Context, program string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := h.cache.List(ctx, &pods, client.HasLabels{karmadatools.InstallerLabel}, client.UnsafeDisableDeepCopy)
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return programOf(&pod) != program }), err
}

// serves says whether the program has a ready Pod.
func (h *host) serves(ctx context.Context, program string) bool {
	pods, err := h.pods(ctx, program)
	return err == nil && slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return kubelet.Ready(&pod) })
}

func (h *host) handlePods() {
	h.stage.Management.Kubelet.Handle(kubelet.Program{
		Matches: func(pod *corev1.Pod) bool { return programOf(pod) != "" },
		Ready:   h.ready,
		Run: func(ctx context.Context, pod *corev1.Pod, _ map[string][]byte, _ io.Writer) error {
			if programOf(pod) == karmadatools.StaticResources {
				return h.runStaticResources(ctx, pod.Namespace)
			}
			<-ctx.Done()
			return nil
		},
	})
}

func (h *host) ready(ctx context.Context, pod *corev1.Pod) bool {
	running := h.plane.Load()
	switch programOf(pod) {
	case karmadatools.Operator:
		return true
	case karmadatools.Etcd:
		var peers corev1.Service
		serviceErr := h.cache.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: pod.Spec.Subdomain}, &peers)
		members, err := h.pods(ctx, karmadatools.Etcd)
		if serviceErr != nil {
			members = nil // Without the Service, no name resolves.
		}
		return err == nil && hasQuorum(pod, members, peers.Spec.PublishNotReadyAddresses)
	case karmadatools.APIServer:
		return running != nil && h.serves(ctx, karmadatools.Etcd)
	default:
		return running != nil && running.furnished.Load()
	}
}

// hasQuorum answers etcd's /readyz. Two members can talk once either resolves the other's name,
// and a headless Service gives a name only to a ready Pod, unless it publishes the others too.
func hasQuorum(member *corev1.Pod, pods []corev1.Pod, publishNotReady bool) bool {
	initialCluster := strings.Join(member.Spec.Containers[0].Command, " ")
	size := strings.Count(initialCluster, "=http://")
	votes := 1
	for _, peer := range pods {
		listed := peer.Name != member.Name && strings.Contains(initialCluster, peer.Name+"=http://")
		if listed && runs(peer) && (publishNotReady || kubelet.Ready(&peer) || kubelet.Ready(member)) {
			votes++
		}
	}
	return votes > size/2
}

// runStaticResources is the chart's Job. Like its `kubectl rollout status`, it fails at the Deployment's progress deadline.
func (h *host) runStaticResources(ctx context.Context, namespace string) error {
	return wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		var server appsv1.Deployment
		if err := h.cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: karmadatools.APIServer}, &server); err != nil {
			return false, client.IgnoreNotFound(err) // The cache may be behind.
		}
		for _, condition := range server.Status.Conditions {
			if condition.Reason == "ProgressDeadlineExceeded" && server.Status.ObservedGeneration >= server.Generation {
				return false, errors.New(`deployment "karmada-apiserver" exceeded its progress deadline`)
			}
		}
		running := h.plane.Load()
		if running == nil || !kubeapi.RolledOut(&server) {
			return false, nil
		}
		return true, running.furnish(ctx)
	})
}
