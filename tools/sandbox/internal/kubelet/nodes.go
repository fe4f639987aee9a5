package kubelet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Node describes a ready worker with that many CPUs, and 4 GiB of memory for each.
func (k *Kubelet) Node(name, arch string, cpus int64) *corev1.Node {
	resources := func(milliCPU, mebibytes int64) corev1.ResourceList {
		return corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(mebibytes<<20, resource.BinarySI),
			corev1.ResourcePods:   resource.MustParse("250"),
		}
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: arch, "node-role.kubernetes.io/worker": "",
		}},
		Status: corev1.NodeStatus{
			Capacity:    resources(cpus*1000, cpus*4096),
			Allocatable: resources(cpus*1000-500, cpus*4096-1124), // Less what OpenShift reserves.
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status",
				LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
			}},
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(k.port)}},
			NodeInfo:        corev1.NodeSystemInfo{Architecture: arch, OperatingSystem: "linux", OSImage: "hcpkit sandbox (simulated)", KubeletVersion: "v1.34.0"},
		},
	}
}

// schedule picks a Node, or says in the scheduler's words why there is none. Requests and
// affinity are not weighed.
func (k *Kubelet) schedule(ctx context.Context, pod *corev1.Pod) (node, refusal string, err error) {
	var nodes corev1.NodeList
	if err := k.client.List(ctx, &nodes); err != nil {
		return "", "", err
	}
	prefix := fmt.Sprintf("0/%d nodes are available: ", len(nodes.Items))
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		var claim corev1.PersistentVolumeClaim
		err := k.client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: volume.PersistentVolumeClaim.ClaimName}, &claim)
		if claim.Status.Phase != corev1.ClaimBound {
			return "", prefix + "pod has unbound immediate PersistentVolumeClaims.", client.IgnoreNotFound(err)
		}
	}
	var fitting []string
	objections := map[string]int{}
	for i := range nodes.Items {
		if reason := objection(&nodes.Items[i], pod); reason != "" {
			objections[reason]++
		} else {
			fitting = append(fitting, nodes.Items[i].Name)
		}
	}
	if len(fitting) > 0 {
		slices.Sort(fitting)
		return fitting[int(k.addresses.Add(1))%len(fitting)], "", nil
	}
	if len(objections) == 0 {
		return "", "no nodes available to schedule pods", nil
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(objections)) {
		reasons = append(reasons, fmt.Sprintf("%d node(s) %s", objections[reason], reason))
	}
	return "", prefix + strings.Join(reasons, ", ") + ".", nil
}

func objection(node *corev1.Node, pod *corev1.Pod) string {
	if node.Spec.Unschedulable {
		return "were unschedulable"
	}
	for _, taint := range node.Spec.Taints {
		tolerated := slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) &&
				(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value)
		})
		if !tolerated && taint.Effect != corev1.TaintEffectPreferNoSchedule {
			return fmt.Sprintf("had untolerated taint {%s: %s}", taint.Key, taint.Value)
		}
	}
	if !labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(node.Labels)) {
		return "didn't match Pod's node affinity/selector"
	}
	return ""
}
