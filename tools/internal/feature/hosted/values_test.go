package hosted

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
)

func (w *world) shown(id string, words ...string) map[string]string {
	shown := map[string]string{}
	for _, value := range w.plan(id, words...).State.Values {
		shown[value.Name] = value.Value
	}
	return shown
}

func TestAPlanShowsWhatAPatchChanges(t *testing.T) {
	w := newWorld(t)
	cluster := w.shown(clusterID, `CLUSTER_PATCH={spec: {fips: true, olmCatalogPlacement: management, channel: "", etcd: null,`+
		` configuration: {oauth: {}, proxy: {httpProxy: "http://me:letmein@proxy"}},`+
		` networking: {serviceNetwork: [{cidr: 172.30.0.0/16}]}}}`)
	require.Subset(t, cluster, map[string]string{
		"service network":                                  "172.30.0.0/16",
		"CLUSTER_PATCH spec.fips":                          "true",
		"CLUSTER_PATCH spec.channel":                       `""`,
		"CLUSTER_PATCH spec.etcd":                          "removed",
		"CLUSTER_PATCH spec.configuration.oauth":           "{}",
		"CLUSTER_PATCH spec.configuration.proxy.httpProxy": "http://[secret]@proxy",
		"CLUSTER_PATCH spec.networking.serviceNetwork":     `[{"cidr":"172.30.0.0/16"}]`,
	})
	for name := range cluster {
		require.NotContains(t, name, "metadata", "hcpkit's own annotations are not the patch's")
	}
	require.NotContains(t, cluster, "CLUSTER_PATCH spec.olmCatalogPlacement", "the patch only repeats it")

	pools := w.shown("cluster/node-pools", "NODEPOOL_PATCH={spec: {autoScaling: {min: 1, max: 6}, nodeLabels: {a: b}}}")
	require.Subset(t, pools, map[string]string{
		"nodes": "autoscaled from 1 to 6", "labels": "a=b", "NODEPOOL_PATCH spec.replicas": "removed",
	})
}

// forget leaves the working folder as a fresh checkout has it.
func (w *world) forget() {
	require.NoError(w, os.RemoveAll(filepath.Dir(w.settings().ClusterFile(ownerFile))))
}

func TestAFreshCheckoutRecoversItsFilesAndChangesNothing(t *testing.T) {
	w := newWorld(t)
	for _, o := range w.survey(ForSetup).Plan() {
		require.False(t, o.State.Recovers, "a new cluster has no %s to recover", o.Step.Title)
	}
	w.setup()
	keyPath := w.settings().KeyFiles().PrivatePath
	key, err := os.ReadFile(keyPath)
	require.NoError(t, err)
	w.forget()

	g := w.survey(ForSetup)
	var recovered []string
	for _, o := range g.Plan() {
		require.Equal(t, []any{graph.None, graph.Done}, []any{o.Action, o.Status}, o.Step.Title)
		if o.State.Recovers {
			recovered = append(recovered, o.Step.ID)
		}
	}
	require.Equal(t, []string{folderID, "prereq/signing-key", "prereq/public-key"}, recovered)
	for _, o := range g.Apply(t.Context(), silent{}) {
		require.Equal(t, []any{graph.None, graph.Done}, []any{o.Action, o.Status}, o.Step.Title)
	}
	again, err := os.ReadFile(keyPath)
	require.NoError(t, err)
	require.Equal(t, key, again)
	require.NoFileExists(t, w.settings().ClusterFile("ssh-key"))
}

func TestALostSSHSecretGetsTheKeyThatTheNodesHave(t *testing.T) {
	w := newWorld(t)
	w.setup()
	var lost, restored corev1.Secret
	require.True(t, w.find("demo-hc-ssh-key", &lost))
	copied := &corev1.Secret{ObjectMeta: kube.Meta("clusters-demo-hc", "ssh-key"), Data: lost.Data}
	require.NoError(t, w.mgmt.Create(t.Context(), copied))
	require.NoError(t, w.mgmt.Delete(t.Context(), &lost))
	w.forget()

	w.setup()
	require.True(t, w.find("demo-hc-ssh-key", &restored))
	require.Equal(t, lost.Data, restored.Data)
}
