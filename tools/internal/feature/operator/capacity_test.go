package operator

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func requesting(cpu string) corev1.Container {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
	return corev1.Container{Resources: corev1.ResourceRequirements{Requests: requests}}
}

func TestAPodCountsAsTheSchedulerCountsIt(t *testing.T) {
	sidecar := requesting("1")
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	for name, c := range map[string]struct {
		init []corev1.Container
		want int64
	}{
		"containers add up":                {nil, 1500},
		"a small init container is free":   {[]corev1.Container{requesting("1")}, 1500},
		"a large one decides":              {[]corev1.Container{requesting("3"), requesting("2")}, 3000},
		"a sidecar stays":                  {[]corev1.Container{sidecar}, 2500},
		"and runs beside later containers": {[]corev1.Container{sidecar, requesting("3")}, 4000},
	} {
		pod := corev1.PodSpec{InitContainers: c.init, Containers: []corev1.Container{requesting("1"), requesting("500m")}}
		require.Equal(t, resources{MilliCPU: c.want, Pods: 1}, requestOf(&pod), name)
	}
}

func TestCapacityCountsOnlyUsableNodesAndLivePods(t *testing.T) {
	nodes := make([]corev1.Node, 6)
	for i := range nodes {
		nodes[i].Name = fmt.Sprint(i)
		nodes[i].Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		nodes[i].Status.Allocatable = corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse("8"),
			corev1.ResourceMemory: resource.MustParse("11Gi"),
			corev1.ResourcePods:   resource.MustParse("250"),
		}
	}
	nodes[2].Spec.Taints = []corev1.Taint{
		{Key: "hypershift.openshift.io/control-plane", Value: "true", Effect: corev1.TaintEffectNoSchedule},
	}
	nodes[3].Spec.Taints = []corev1.Taint{{Key: "node-role.kubernetes.io/master", Effect: corev1.TaintEffectNoSchedule}}
	nodes[4].Spec.Unschedulable = true
	nodes[5].Status.Conditions[0].Status = corev1.ConditionUnknown
	pod := func(node, cpu string, phase corev1.PodPhase) corev1.Pod {
		spec := corev1.PodSpec{NodeName: node, Containers: []corev1.Container{requesting(cpu)}}
		return corev1.Pod{Spec: spec, Status: corev1.PodStatus{Phase: phase}}
	}
	requested := map[string]resources{}
	addRequests(requested, []corev1.Pod{
		pod("0", "9", corev1.PodRunning), pod("1", "8", corev1.PodSucceeded),
		pod("3", "8", corev1.PodRunning), pod("", "1", corev1.PodPending),
	})
	c := capacityOf(nodes, requested)
	require.Equal(t, capacity{nodes: 3, free: resources{MilliCPU: 15000, Memory: 33 * gibibyte, Pods: 748}}, c)

	fits := func(c capacity, size resources) string {
		count, limit := c.fits(size)
		return fmt.Sprint(count, " ", limit)
	}
	require.Equal(t, "3 CPU", fits(c, singleControlPlane))
	require.Equal(t, "1 memory", fits(c, haControlPlane))
	require.True(t, c.holds(1, 1))
	require.False(t, c.holds(2, 1), "each kind fits alone, but not together")
	c.nodes = 2
	require.Equal(t, "0 nodes", fits(c, haControlPlane))
	require.False(t, c.holds(0, 1))
}
