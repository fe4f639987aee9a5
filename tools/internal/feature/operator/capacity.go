package operator

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
)

const gibibyte = 1 << 30

// Room is an amount of what the scheduler counts.
type Room struct {
	MilliCPU int64 `json:"milliCPU"`
	Memory   int64 `json:"memoryBytes"`
	Pods     int64 `json:"pods"`
}

// What an idle control plane requests. The highly available figures are those of OKD's sizing guide.
// The single one has the Azure preview's CPU and memory, and an estimate of its Pods.
var (
	SingleReplica   = Room{MilliCPU: 4000, Memory: 8 * gibibyte, Pods: 45}
	HighlyAvailable = Room{MilliCPU: 5000, Memory: 18 * gibibyte, Pods: 78}
)

// highlyAvailableNodes is how many nodes etcd's members insist on.
const highlyAvailableNodes = 3

func (r Room) String() string {
	return fmt.Sprintf("%.1f CPUs, %.1f GiB and %d pods", float64(r.MilliCPU)/1000, float64(r.Memory)/gibibyte, r.Pods)
}

func (r Room) plus(times int64, other Room) Room {
	return Room{r.MilliCPU + times*other.MilliCPU, r.Memory + times*other.Memory, r.Pods + times*other.Pods}
}

func (r Room) atLeast(other Room) Room {
	return Room{max(r.MilliCPU, other.MilliCPU), max(r.Memory, other.Memory), max(r.Pods, other.Pods)}
}

func roomOf(list corev1.ResourceList) Room {
	return Room{list.Cpu().MilliValue(), list.Memory().Value(), list.Pods().Value()}
}

// Capacity is what is unrequested on the nodes that take control plane Pods.
type Capacity struct {
	Nodes int
	Free  Room
}

// Fits says how many more control planes of a size fit, and what runs out first.
func (c Capacity) Fits(size Room) (count int64, limit string) {
	if size == HighlyAvailable && c.Nodes < highlyAvailableNodes {
		return 0, "nodes"
	}
	counts := []int64{c.Free.MilliCPU / size.MilliCPU, c.Free.Memory / size.Memory, c.Free.Pods / size.Pods}
	count = slices.Min(counts)
	return count, []string{"CPU", "memory", "pods"}[slices.Index(counts, count)]
}

func (c Capacity) holds(single, ha int) bool {
	needed := Room{}.plus(int64(single), SingleReplica).plus(int64(ha), HighlyAvailable)
	return c.Free.atLeast(needed) == c.Free && (ha == 0 || c.Nodes >= highlyAvailableNodes)
}

// Capacity reads the Pods a page at a time, since a full management cluster has tens of thousands.
func (o *Operator) Capacity(ctx context.Context) (Capacity, error) {
	var nodes corev1.NodeList
	if err := o.client.List(ctx, &nodes); err != nil {
		return Capacity{}, fmt.Errorf("list nodes: %w", err)
	}
	requested := map[string]Room{}
	for next := ""; ; {
		var pods corev1.PodList
		if err := o.client.List(ctx, &pods, client.Limit(500), client.Continue(next)); err != nil {
			return Capacity{}, fmt.Errorf("list pods: %w", err)
		}
		addRequests(requested, pods.Items)
		if next = pods.Continue; next == "" {
			return capacityOf(nodes.Items, requested), nil
		}
	}
}

// addRequests sums by node. Pods that still wait for one are under "".
func addRequests(requested map[string]Room, pods []corev1.Pod) {
	for i := range pods {
		if pod := &pods[i]; pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			requested[pod.Spec.NodeName] = requested[pod.Spec.NodeName].plus(1, requestOf(&pod.Spec))
		}
	}
}

// requestOf counts as the scheduler does: init containers run one by one, and sidecars stay.
func requestOf(pod *corev1.PodSpec) Room {
	var running, starting Room
	for _, container := range pod.InitContainers {
		with := running.plus(1, roomOf(container.Resources.Requests))
		if starting = starting.atLeast(with); container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			running = with
		}
	}
	for _, container := range pod.Containers {
		running = running.plus(1, roomOf(container.Resources.Requests))
	}
	return running.atLeast(starting).plus(1, roomOf(pod.Overhead)).plus(1, Room{Pods: 1})
}

func capacityOf(nodes []corev1.Node, requested map[string]Room) (c Capacity) {
	for i := range nodes {
		if node := &nodes[i]; takesControlPlanes(node) {
			c.Nodes++
			c.Free = c.Free.plus(1, roomOf(node.Status.Allocatable).plus(-1, requested[node.Name]).atLeast(Room{}))
		}
	}
	c.Free = c.Free.plus(-1, requested[""]).atLeast(Room{})
	return c
}

func takesControlPlanes(node *corev1.Node) bool {
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	repels := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		tolerated := t.Key == "hypershift.openshift.io/control-plane" && t.Value == "true" && t.Effect == corev1.TaintEffectNoSchedule
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !tolerated
	})
	return ready && !repels && !node.Spec.Unschedulable
}

// checkCapacity only warns: the sizes are estimates, and the cluster may add nodes by itself.
func (o *Operator) checkCapacity(ctx context.Context, single, ha int) (string, error) {
	c, err := o.Capacity(ctx)
	if err != nil {
		return "", fault.Warn("cannot tell whether the management cluster has room: %w", err)
	}
	if c.holds(single, ha) {
		return "the management cluster has " + c.Free.String() + " free", nil
	}
	fitSingle, _ := c.Fits(SingleReplica)
	fitHA, _ := c.Fits(HighlyAvailable)
	return "", fault.Warn("the management cluster has room for %d single or %d highly available control planes (%s free on %d nodes), and this run adds %d single and %d highly available",
		fitSingle, fitHA, c.Free, c.Nodes, single, ha).Fix("Add worker nodes, or control plane Pods may stay pending. `%s` shows what runs out.", tasks.MgmtCheckCapacity)
}
