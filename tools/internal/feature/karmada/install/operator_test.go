package install

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/feature/karmada/karmadatest"
	"hcpkit/tools/internal/kube"
)

func TestAnUpgradeDoesNotTakeTheEarlierReadyForItsOwn(t *testing.T) {
	at := func(generation int64, status metav1.ConditionStatus, since int64) *liveKarmada {
		k := &liveKarmada{ObjectMeta: metav1.ObjectMeta{Generation: generation}}
		k.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: status, LastTransitionTime: metav1.Unix(since, 0)}}
		return k
	}
	old := at(1, "True", 1)
	for name, c := range map[string]struct {
		before *liveKarmada
		seen   []*liveKarmada
		want   bool
	}{
		"not yet begun":             {old, []*liveKarmada{at(2, "True", 1)}, false},
		"at work":                   {old, []*liveKarmada{at(2, "False", 2)}, false},
		"done between two looks":    {old, []*liveKarmada{at(2, "True", 2)}, true},
		"done in the same second":   {old, []*liveKarmada{at(2, "False", 1), at(2, "True", 1)}, true},
		"nothing for it to do":      {old, []*liveKarmada{at(1, "True", 1)}, true},
		"a first install, no word":  {nil, []*liveKarmada{{}}, false},
		"a first install, finished": {nil, []*liveKarmada{at(1, "True", 1)}, true},
	} {
		answer := operatorAnswer{before: c.before}
		var finished bool
		for _, live := range c.seen {
			finished = answer.finished(live)
		}
		require.Equal(t, c.want, finished, name)
	}
}

func TestAnUpgradeWaitsForEachWorkloadToChange(t *testing.T) {
	host := karmadatest.Cluster(rolledOut(installerFor(t, "METHOD=operator"))...)
	components, err := karmada.Components(t.Context(), host, "karmada-system", metricsAdapter)
	require.NoError(t, err)
	for change, want := range map[string]string{
		"KARMADA_VERSION=v1.18.1":                                  "",
		"KARMADA_VERSION=v1.19.0":                                  "aggregated-apiserver to run",
		"KARMADA_APISERVER_REPLICAS=2":                             "apiserver to have 2 replicas",
		"KARMADA_IMAGES=etcd=a.example.com/e:1":                    "etcd to run",
		"KARMADA_IMAGES=karmada-metrics-adapter=a.example.com/m:1": "metrics-adapter to run",
	} {
		awaited := installerFor(t, "METHOD=operator", change).firstUnchanged(components)
		require.Contains(t, awaited, want, change)
		require.Equal(t, want == "", awaited == "", change)
	}
}

func TestTheOperatorsReplicasSpreadAndCanStillBeUpgraded(t *testing.T) {
	type object struct {
		Spec karmadaSpec `json:"spec"`
	}
	sent, err := kube.Decode[object](installerFor(t, "METHOD=operator", "KARMADA_HA=1").karmadaObject())
	require.NoError(t, err)
	c := sent.Spec.Components
	require.Len(t, c.Etcd.Local.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, 1)
	for _, deployment := range []operatorComponent{c.APIServer, c.AggregatedAPIServer, c.Webhook} {
		require.Len(t, deployment.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution, 1)
		require.Empty(t, deployment.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
}

func TestLinkingThePullSecretKeepsOthers(t *testing.T) {
	i := installerFor(t, "METHOD=operator")
	theirs := corev1.LocalObjectReference{Name: "default-dockercfg"}
	account := &corev1.ServiceAccount{ObjectMeta: kube.Meta(i.Namespace, "default")}
	account.ImagePullSecrets = []corev1.LocalObjectReference{theirs}
	i.host = karmadatest.Cluster(account)
	after := func(linked bool) []corev1.LocalObjectReference {
		require.NoError(t, i.linkAccount(t.Context(), account.Name, linked))
		live, _, err := kube.Lookup(t.Context(), i.host, account)
		require.NoError(t, err)
		return live.ImagePullSecrets
	}
	after(true)
	require.Equal(t, []corev1.LocalObjectReference{theirs, pullSecretReference}, after(true))
	require.Equal(t, []corev1.LocalObjectReference{theirs}, after(false))
}
