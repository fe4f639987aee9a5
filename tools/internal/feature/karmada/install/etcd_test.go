package install

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/feature/karmada/karmadatest"
	"hcpkit/tools/internal/kube"
)

func TestAnInstallThatCannotFormAQuorumIsRefused(t *testing.T) {
	for _, c := range []struct {
		method, replicas, values string
		finished                 bool
		fix                      string
	}{
		{"karmadactl", "3", "", false, "METHOD=helm or METHOD=operator"},
		{"karmadactl", "3", "", true, ""},
		{"karmadactl", "1", "", false, ""},
		{"helm", "3", "", false, ""},
		{"operator", "3", "", false, ""},
		{"helm", "3", `{"components":["search"]}`, false, "Install without search"},
		{"helm", "3", `{"components":["search"]}`, true, ""},
	} {
		i := installerFor(t, "METHOD="+c.method, "KARMADA_ETCD_REPLICAS="+c.replicas)
		i.Finished, i.further.content = c.finished, []byte(c.values)
		if err := i.checkQuorum(); c.fix == "" {
			require.NoError(t, err, c)
		} else {
			require.Contains(t, fault.FixOf(err), c.fix, c)
		}
	}
}

// The release e055e1d recorded such an install as finished, since Helm had returned.
func TestAStuckEtcdIsRepairedInPlace(t *testing.T) {
	i := installerFor(t, "METHOD=helm", "KARMADA_HA=1")
	i.Finished = true
	i.earlier = new(i.Installation)
	set := i.etcdSet()
	set.Annotations = map[string]string{"meta.helm.sh/release-name": planeName}
	set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
	i.host = karmadatest.Cluster(set, i.etcdPeers())
	require.False(t, i.startsAfresh(), "its volumes may hold data")

	diffs, err := i.compareEtcd(t.Context())
	require.NoError(t, err)
	require.Len(t, diffs, 2)
	require.NoError(t, i.publishEtcdPeers(t.Context()))
	require.NoError(t, i.startEtcdTogether(t.Context()))
	diffs, err = i.compareEtcd(t.Context())
	require.NoError(t, err)
	require.Empty(t, diffs)
	live, _, err := kube.Lookup(t.Context(), i.host, set)
	require.NoError(t, err)
	require.Equal(t, set.Annotations, live.Annotations, "Helm knows its objects by these")
}

func TestOnlyPodsThatWouldStayStuckAreReplaced(t *testing.T) {
	i := installerFor(t, "METHOD=operator")
	i.PullSecret = true
	set := i.etcdSet()
	set.UID, set.Status.UpdateRevision = "set", "new"
	ofEtcd := func(revision string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Labels:          map[string]string{appsv1.StatefulSetRevisionLabel: revision},
			OwnerReferences: []metav1.OwnerReference{{UID: set.UID, Controller: new(true)}},
		}
	}
	ofOperator := metav1.ObjectMeta{Labels: operatorLabels("karmada-apiserver")}
	for name, c := range map[string]struct {
		meta                     metav1.ObjectMeta
		failing, secret, replace bool
	}{
		"an old member that fails":          {ofEtcd("old"), true, false, true},
		"an old member that runs":           {ofEtcd("old"), false, false, false},
		"a new member that fails":           {ofEtcd("new"), true, false, false},
		"one that fails without the secret": {ofOperator, true, false, true},
		"one that fails with the secret":    {ofOperator, true, true, false},
		"someone else's":                    {metav1.ObjectMeta{}, true, false, false},
	} {
		pod := &corev1.Pod{ObjectMeta: c.meta}
		pod.Namespace, pod.Name = i.Namespace, "pod"
		if c.failing {
			waiting := &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: waiting}}}
		}
		if c.secret {
			pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: karmada.PullSecretName}}
		}
		i.host = karmadatest.Cluster(set.DeepCopy(), pod)
		require.Error(t, i.awaiting(t.Context(), "etcd"), name)
		_, found, err := kube.Lookup(t.Context(), i.host, pod)
		require.NoError(t, err)
		require.Equal(t, c.replace, !found, name)
	}
}
