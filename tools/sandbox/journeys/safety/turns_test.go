package safety

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/sandbox/internal/harness"
)

func staleQuestion(s *site) {
	s.must("azure:all")
	asked := s.user.OnTerminal().Start(s.T, "teardown")
	asked.AwaitText(s.T, "Delete these?")
	s.must("setup")
	before := s.things().IDs()
	asked.Type(s.T, "y")
	result := asked.Wait()
	require.Equal(s, 1, result.Code, result)
	s.says(result.Stderr, "the plan has grown", "delete HostedCluster clusters/"+s.name())
	require.Subset(s, s.things().IDs(), before)

	asked = s.user.OnTerminal().Start(s.T, "teardown")
	asked.AwaitText(s.T, "Delete these?")
	asked.Type(s.T, "y")
	result = asked.Wait()
	require.Zero(s, result.Code, result)
	require.Empty(s, s.things())
}

func turns(s *site) {
	lease := &coordinationv1.Lease{ObjectMeta: kube.Meta(metav1.NamespaceSystem, hosted.LeaseName("clusters/"+s.name()))}
	lease.Annotations, lease.Spec.HolderIdentity = map[string]string{"hcpkit/run": "teardown on build-7"}, new("elsewhere")
	require.NoError(s, s.box.Kube.Create(s.Context(), lease))
	first, second := s.user.Start(s.T, "setup"), s.user.Start(s.T, "setup")
	first.AwaitText(s.T, `Waiting for another run that works on cluster clusters/`+s.name()+` ("teardown on build-7")`)
	require.Empty(s, s.things())

	// Nobody renews that Lease, so one of the two takes it over, and the other then finds the work done.
	var both string
	for _, run := range []*harness.Running{first, second} {
		result := run.Wait()
		require.Zero(s, result.Code, result)
		both += result.Stderr
	}
	require.Equal(s, 1, strings.Count(both, "created HostedCluster"), both)
	require.True(s, kube.Absent(s.box.Kube.Get(s.Context(), client.ObjectKeyFromObject(lease), lease)))
}

// hangingCluster returns the setting for an API server that answers only the first read.
// It tells of each request that hangs.
func hangingCluster(t *testing.T) (setting string, hanging <-chan struct{}) {
	hung := make(chan struct{}, 100)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/namespaces/kube-system" {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte(`{"kind": "Namespace", "apiVersion": "v1", "metadata": {"uid": "deaf"}}`))
			return
		}
		hung <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(api.Config{
		CurrentContext: "deaf",
		Contexts:       map[string]*api.Context{"deaf": {Cluster: "deaf"}},
		Clusters:       map[string]*api.Cluster{"deaf": {Server: server.URL, InsecureSkipTLSVerify: true}},
	}, path))
	return "MGMT_KUBECONFIG=" + path, hung
}

func TestARunEndsThoughTheManagementClusterNeverAnswers(t *testing.T) {
	endings := map[string]syscall.Signal{
		"TIMEOUT": 0,
		"SIGINT":  syscall.SIGINT,
		"SIGTERM": syscall.SIGTERM,
		"SIGHUP":  syscall.SIGHUP,
	}
	for name, signal := range endings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kubeconfig, hanging := hangingCluster(t)
			user, want := harness.NewUser(t, "PREFIX=demo", kubeconfig), "Run the task again"
			if signal == 0 {
				// The request names its deadline. How net/http words the failure depends on which of its timers fires first.
				user, want = user.With("TIMEOUT=10s"), "timeout=10s"
			}
			run := user.Start(t, "status")
			run.Await(t, func() bool { return len(hanging) > 0 })
			require.NoError(t, run.Signal(signal))
			result := run.Wait()
			require.Equal(t, 1, result.Code, result)
			require.Contains(t, result.Stderr, want)
		})
	}
}
