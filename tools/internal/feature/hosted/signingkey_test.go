package hosted

import (
	"context"
	"crypto/rsa"
	"os"
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/signing"
)

const signingName = "demo-hcsa-token-issuer-key"

func (w *world) storeKey(meta metav1.ObjectMeta, key *rsa.PrivateKey) {
	secret := &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{SigningKeyEntry: signing.PrivatePEM(key)}}
	require.NoError(w, w.mgmt.Create(w.Context(), secret))
}

func TestTheKeyOutlivesTheClusterAndStandsInForItsFile(t *testing.T) {
	w := newWorld(t)
	w.setup()
	require.True(t, ourKey().Equal(w.open().Keys.InUse))
	w.remove(graph.InPhase(Phase))
	require.False(t, w.find("demo-hc-etcd-encryption-key", &corev1.Secret{}))

	keys := w.open().Keys
	require.Nil(t, keys.InUse)
	require.True(t, ourKey().Equal(keys.Kept))
	require.NoError(t, os.Remove(keys.PrivatePath))
	w.setup()
	restored, err := keys.Read()
	require.NoError(t, err)
	require.True(t, ourKey().Equal(restored))

	w.remove(nil)
	require.False(t, w.find(signingName, &corev1.Secret{}), "a teardown takes it")
}

func TestAKeyThatIsTiedToTheClusterIsFreed(t *testing.T) {
	w := newWorld(t)
	w.setup()
	var secret corev1.Secret
	other := metav1.OwnerReference{Kind: "Backup", Name: "nightly"}
	w.change(signingName, &secret, func() {
		secret.Labels[goesWithCluster] = "true"
		secret.OwnerReferences = []metav1.OwnerReference{{Kind: "HostedCluster", Name: "demo-hc"}, other}
	})
	require.Contains(t, explainUntieKey(t.Context(), w.open())[0], `"`+goesWithCluster+`":null`)

	w.remove(graph.InPhase(Phase))
	var freed corev1.Secret
	require.True(t, w.find(signingName, &freed))
	require.NotContains(t, freed.Labels, goesWithCluster)
	require.Equal(t, []metav1.OwnerReference{other}, freed.OwnerReferences)
	require.Empty(t, explainUntieKey(t.Context(), w.open()))
}

func TestAnothersKeyIsNeitherUsedNorReplaced(t *testing.T) {
	w := newWorld(t)
	w.storeKey(metav1.ObjectMeta{Namespace: "clusters", Name: signingName}, otherKey())
	require.Nil(t, w.open().Keys.Kept)
	require.ErrorContains(t, w.plan(signingID).State.Conflict, "was not made by hcpkit")
}

func TestAKeyThatAnotherRunHasJustStoredIsNotTakenForOurs(t *testing.T) {
	w := newWorld(t)
	w.setup()
	w.remove(graph.InPhase(Phase, platform.PhaseOIDC))
	g := w.survey(ForSetup)
	w.storeKey(kube.Meta("clusters", signingName), otherKey())
	require.ErrorContains(t, w.outcome(g.Apply(t.Context(), silent{}), signingID).Err, "another run has just stored another key")
}

func TestALostEtcdKeyIsNotMadeAgain(t *testing.T) {
	w := newWorld(t)
	w.setup()
	require.NoError(t, w.mgmt.Delete(t.Context(), &corev1.Secret{ObjectMeta: kube.Meta("clusters", "demo-hc-etcd-encryption-key")}))
	conflict := w.plan("cluster/etcd-encryption-key").State.Conflict
	require.ErrorContains(t, conflict, "would make the cluster's data unreadable")
	missing, err := MissingKeys(t.Context(), w.open())
	require.NoError(t, err)
	require.Len(t, missing, 1)
	require.EqualError(t, missing[0], conflict.Error())
}

func TestAccountedKeys(t *testing.T) {
	neighbour := func(issuer string) func(*world, *platform.Cluster) {
		return func(w *world, c *platform.Cluster) {
			w.storeKey(kube.Meta("team", "their-key"), otherKey())
			hc := &hyperv1.HostedCluster{}
			hc.Spec.IssuerURL, hc.Spec.ServiceAccountSigningKey = issuer, &corev1.LocalObjectReference{Name: "their-key"}
			c.Neighbours = func(context.Context) ([]platform.Neighbour, error) {
				return []platform.Neighbour{{Name: "theirs", Namespace: "team", Hosted: hc}}, nil
			}
		}
	}
	stillTrusted := func(w *world, _ *platform.Cluster) {
		var secret corev1.Secret
		w.change(signingName, &secret, func() { secret.Data[OldKeyEntry] = signing.PublicPEM(&otherKey().PublicKey) })
	}
	next := func(w *world, c *platform.Cluster) {
		require.NoError(w, files.Write(c.Keys.Next().PrivatePath, signing.PrivatePEM(otherKey())))
	}
	for name, c := range map[string]struct {
		arrange   func(*world, *platform.Cluster)
		accounted bool
	}{
		"a neighbour's behind this issuer":    {neighbour(issuerURL + "/"), true},
		"a neighbour's behind another issuer": {neighbour("https://elsewhere.example.com"), false},
		"one that the cluster still trusts":   {stillTrusted, true},
		"the next one of a rotation":          {next, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.setup()
			cluster := w.open()
			cluster.Neighbours = func(context.Context) ([]platform.Neighbour, error) { return nil, nil }
			c.arrange(w, cluster)
			want := []*rsa.PublicKey{&ourKey().PublicKey}
			if c.accounted {
				want = append(want, &otherKey().PublicKey)
			}
			keys, err := cluster.Keys.Accounted(t.Context(), issuerURL)
			require.NoError(t, err)
			require.ElementsMatch(t, want, keys)
		})
	}
}
