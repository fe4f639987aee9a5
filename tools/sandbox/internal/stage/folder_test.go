package stage

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestOwnClusterRefusesAnyOther(t *testing.T) {
	selecting := func(server string) *clientcmdapi.Config {
		return &clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"a": {Server: server}},
			Contexts:       map[string]*clientcmdapi.Context{"a": {Cluster: "a"}},
			CurrentContext: "a",
		}
	}
	const own = "https://127.0.0.1:20001"
	folder := Folder(t.TempDir())
	require.NoError(t, clientcmd.WriteToFile(*selecting(own), folder.Path(KubeconfigFile)))

	config, err := folder.OwnCluster("KUBECONFIG", selecting(own))
	require.NoError(t, err)
	require.Equal(t, own, config.Host)
	for _, other := range []*clientcmdapi.Config{selecting("https://127.0.0.1:20002"), {}} {
		_, err = folder.OwnCluster("KUBECONFIG", other)
		require.ErrorContains(t, err, "KUBECONFIG must select "+own)
	}
}
