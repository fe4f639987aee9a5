package kubelet

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestAntiAffinity(t *testing.T) {
	etcd := map[string]string{"app": "etcd"}
	for name, c := range map[string]struct {
		topology      string
		rivalsOn      []string
		node, refusal string
	}{
		"the last free node": {topology: corev1.LabelHostname, rivalsOn: []string{"a1", "b1"}, node: "a2"},
		"the other zone":     {topology: corev1.LabelTopologyZone, rivalsOn: []string{"a1"}, node: "b1"},
		"none is free": {
			topology: corev1.LabelTopologyZone, rivalsOn: []string{"a1", "b1"},
			refusal: "0/3 nodes are available: 3 node(s) didn't match pod anti-affinity rules.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := fake.NewClientBuilder().Build()
			k := &Kubelet{client: cluster, live: cluster}
			for _, name := range []string{"a1", "a2", "b1"} {
				node := k.Node(name, "amd64", 4)
				node.Labels[corev1.LabelTopologyZone] = name[:1]
				require.NoError(t, cluster.Create(t.Context(), node))
			}
			for _, node := range c.rivalsOn {
				rival := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: node, Labels: etcd}, Spec: corev1.PodSpec{NodeName: node}}
				require.NoError(t, cluster.Create(t.Context(), rival))
			}
			term := corev1.PodAffinityTerm{LabelSelector: &metav1.LabelSelector{MatchLabels: etcd}, TopologyKey: c.topology}
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "new"}}
			pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term},
			}}
			node, refusal, err := k.schedule(t.Context(), pod)
			require.NoError(t, err)
			require.Equal(t, []string{c.node, c.refusal}, []string{node, refusal})
		})
	}
}
