package karmada

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada/karmadatest"
	"hcpkit/tools/internal/kube"
)

func TestFaultySettingsAreRefused(t *testing.T) {
	for _, pair := range []string{
		"KARMADA_ETCD_REPLICAS=2",
		"KARMADA_VERSION=latest",
		"KARMADA_ADDRESS=https://k.example.com",
		"KARMADA_ADDRESS=k.example.com:0",
		"KARMADA_ADDRESS=a'b.example.com",
		"KARMADA_REGISTRY=https://mirror.example.com",
		"KARMADA_IMAGES=etcdd=a.example.com/b:1",
		"KARMADA_IMAGES=etcd=etcd:3",
		"KARMADA_IMAGES=etcd=a.example.com/etcd@sha256:" + strings.Repeat("a", 64),
		"KARMADA_CRDS_URL=https://me:secret@example.com/crds.tar.gz",
	} {
		require.True(t, check.Failed(check.Run(t.Context(), karmadatest.Given(pair).Checks("", settings.Uses{}))), pair)
	}
}

func TestOnlyGivenSettingsChangeAnInstallation(t *testing.T) {
	earlier := Wanted(karmadatest.Given("KARMADA_VERSION=1.17.0", "KARMADA_REGISTRY=mirror.example.com", "KARMADA_HA=1"), nil)
	require.Equal(t, earlier, Wanted(karmadatest.Given(), &earlier))

	changed := Wanted(karmadatest.Given("KARMADA_REGISTRY=none", "KARMADA_APISERVER_REPLICAS=2"), &earlier)
	require.Equal(t, "docker.io/karmada/karmada-agent:v1.17.0", changed.ImageOf(AgentName).Image)
	require.Equal(t, []int32{2, 3}, []int32{changed.APIServerReplicas, changed.EtcdReplicas})
	require.Equal(t, "mirror.example.com/karmada-agent:v1.17.0", earlier.ImageOf(AgentName).Image)
}

func TestTheRecordKeepsItsStoredForm(t *testing.T) {
	in := Wanted(karmadatest.Given("KARMADA_STORAGE_CLASS=fast", "KARMADA_EXPOSE=route"), nil)
	in.Address, in.Finished = "k.example.com:443", true
	stored, err := Record(nil, in.Namespace).Encode(in)
	require.NoError(t, err)
	require.Equal(t, "ConfigMap karmada-system/hcpkit-karmada", kube.Title(stored))
	const want = `{"method":"helm","version":"v1.18.1","apiServerReplicas":1,"etcdReplicas":1,` +
		`"storageClass":"fast","expose":"route","address":"k.example.com:443","finished":true}`
	require.Equal(t, map[string]string{"installation.json": want}, stored.Data)
}

func TestObjectsThatAreMadeTogether(t *testing.T) {
	secret := func(name string) client.Object { return &corev1.Secret{ObjectMeta: kube.Meta("n", name)} }
	want := []client.Object{&corev1.Namespace{ObjectMeta: kube.Meta("", "n")}, secret("a"), secret("b")}
	look := func(existing ...client.Object) graph.State {
		anyonesNamespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "n"}}
		state, err := LookAtAll(t.Context(), karmadatest.Cluster(append(existing, anyonesNamespace)...), want, kube.Owned)
		require.NoError(t, err)
		return state
	}
	require.Equal(t, graph.State{}, look())
	require.Equal(t, graph.State{Exists: true}, look(secret("a"), secret("b")))
	require.Equal(t, []graph.Diff{{Field: "Secret n/b", Want: "present", Have: "missing"}}, look(secret("a")).Diffs)
	foreign := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: "a"}}
	require.ErrorContains(t, look(foreign).Conflict, "hcpkit did not create it")
}

func TestAWaitIsPlannedOnlyWhileItIsPending(t *testing.T) {
	for want, answer := range map[graph.Status]error{
		graph.Done:    nil,
		graph.Planned: wait.NotYet("soon"),
		graph.Failed:  errors.New("refused"),
	} {
		b := graph.NewBuilder()
		AddWait(b, "wait", "it is so", "true", func(context.Context) error { return answer })
		g, err := b.Graph()
		require.NoError(t, err)
		g.Survey(t.Context())
		require.Equal(t, want, g.Plan()[0].Status)
	}
}
