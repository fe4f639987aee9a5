package kubelet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// schedule picks a Node, or says in the scheduler's words why there is none. Of affinity it
// knows only the Pod's own required anti-affinity, and requests are not weighed.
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
	taken, err := k.takenNodes(ctx, pod, nodes.Items)
	if err != nil {
		return "", "", err
	}
	var fitting []string
	unfit := map[string]int{}
	for i := range nodes.Items {
		if reason := whyUnfit(&nodes.Items[i], pod); reason != "" {
			unfit[reason]++
		} else if taken[nodes.Items[i].Name] {
			unfit["didn't match pod anti-affinity rules"]++
		} else {
			fitting = append(fitting, nodes.Items[i].Name)
		}
	}
	if len(fitting) > 0 {
		slices.Sort(fitting)
		return fitting[int(k.addresses.Add(1))%len(fitting)], "", nil
	}
	if len(unfit) == 0 {
		return "", "no nodes available to schedule pods", nil
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(unfit)) {
		reasons = append(reasons, fmt.Sprintf("%d node(s) %s", unfit[reason], reason))
	}
	return "", prefix + strings.Join(reasons, ", ") + ".", nil
}

func avoided(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		return affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

// takenNodes share a topology with a Pod of the same namespace that this one must keep away from.
func (k *Kubelet) takenNodes(ctx context.Context, pod *corev1.Pod, nodes []corev1.Node) (map[string]bool, error) {
	taken := map[string]bool{}
	for _, term := range avoided(pod) {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		if err != nil {
			return nil, err
		}
		var rivals corev1.PodList
		err = k.live.List(ctx, &rivals, client.InNamespace(pod.Namespace), client.MatchingLabelsSelector{Selector: selector})
		if err != nil {
			return nil, err
		}
		occupied := map[string]bool{}
		for _, node := range nodes {
			place, known := node.Labels[term.TopologyKey]
			runsThere := func(rival corev1.Pod) bool { return rival.Spec.NodeName == node.Name && rival.UID != pod.UID }
			if known && slices.ContainsFunc(rivals.Items, runsThere) {
				occupied[place] = true
			}
		}
		for _, node := range nodes {
			taken[node.Name] = taken[node.Name] || occupied[node.Labels[term.TopologyKey]]
		}
	}
	return taken, nil
}

func whyUnfit(node *corev1.Node, pod *corev1.Pod) string {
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
