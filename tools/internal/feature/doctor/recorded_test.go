package doctor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/kube"
)

// recorded is a cluster and its pools as the real operator left them, on a management cluster that is well.
func recorded(t *testing.T, file, name string) *facts {
	t.Helper()
	dir := os.Getenv("HCPKIT_UPSTREAM")
	if dir == "" {
		t.Skip("HCPKIT_UPSTREAM is not set, so there are no recordings of the real operator")
	}
	content, err := os.ReadFile(filepath.Join(dir, "real-operator", file+".yaml"))
	require.NoError(t, err)
	objects, err := kube.ParseManifests(content)
	require.NoError(t, err)
	f := well()
	f.name, f.Cluster, f.Pools = name, &hyperv1.HostedCluster{}, nil
	for _, object := range objects {
		object.SetAnnotations(nil) // One holds a hash that YAML reads as a number.
		var pool hyperv1.NodePool
		switch {
		case object.GetKind() == "NodePool":
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pool))
			if pool.Spec.ClusterName == name {
				f.Pools = append(f.Pools, pool)
			}
		case object.GetName() == name:
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, f.Cluster))
		}
	}
	require.Equal(t, name, f.Cluster.Name)
	return f
}

func warning(kind, name, reason, message string) []corev1.Event {
	return []corev1.Event{{
		InvolvedObject: corev1.ObjectReference{Kind: kind, Name: name}, Reason: reason, Message: message,
		LastTimestamp: metav1.NewTime(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)),
	}}
}

func TestTheRecordedStages(t *testing.T) {
	// The recordings hold no Events, so the two stages whose cause is only there are judged both without and with it.
	refusedPod := readiness.Warnings{ControlPlane: warning("ReplicaSet", "control-plane-operator-1", "FailedCreate",
		`is forbidden: violates PodSecurity "restricted:latest"`)}
	refusedTemplate := readiness.Warnings{Pools: warning("NodePool", "bare", "ReconcileError",
		"failed to create machine template: no Azure VM image configured")}
	var none readiness.Warnings
	for _, c := range []struct {
		file, cluster     string
		warnings          readiness.Warnings
		stage, rule, says string
	}{
		{"0-registry-outage", "out-hc", none, "validating", "registry", "502 Bad Gateway"},
		{"0-registry-outage", "two-hc", none, "ready", "", ""},
		{"1-no-control-plane-operator", "demo-hc", none, "starting the control plane", "unhealthy", "Waiting for hosted control plane"},
		{"1-no-control-plane-operator", "demo-hc", refusedPod, "starting the control plane", "admission", "violates PodSecurity"},
		{"2-available-no-machines", "demo-hc", none, "node pool demo-hc: creating machines", "unhealthy", "No Machines are created"},
		{
			"3-payload-fails", "demo-hc", none,
			"node pool demo-hc: building the nodes' configuration", "node-pool", "machine-config-operator image",
		},
		{"4-healthy", "demo-hc", none, "ready", "", ""},
		{"5-healthy-with-real-cpo", "two-hc", none, "ready", "", ""},
		{"5-healthy-with-real-cpo", "out-hc", none, "starting the control plane", "unhealthy", "Waiting for hosted control plane"},
		{"6-deleting", "two-hc", none, "being deleted", "deletion", "node pool two-hc is not gone yet"},
		{"7-no-marketplace-image", "two-hc", none, "node pool bare: creating machines", "unhealthy", "No Machines are created"},
		{"7-no-marketplace-image", "two-hc", refusedTemplate, "node pool bare: creating machines", "node-pool", "no Azure VM image"},
		{"8-upgraded-control-plane", "two-hc", none, "ready", "", ""},
	} {
		t.Run(c.file+" "+c.cluster+" "+c.rule, func(t *testing.T) {
			f := recorded(t, c.file, c.cluster)
			f.Warnings = c.warnings
			stage := readiness.Assess(f.Cluster, f.Pools, f.Warnings)
			require.Equal(t, c.stage, stage.Name)
			require.Contains(t, stage.String(), c.says)
			require.Equal(t, c.stage == "being deleted", stage.Hopeless > 0, "no other stage may end a wait")

			findings := diagnose(f)
			if c.rule == "" {
				require.Empty(t, findings)
				require.Empty(t, readiness.UpgradeLacks(f.Cluster, f.Cluster.Spec.Release.Image, ""))
				return
			}
			require.Len(t, findings, 1)
			require.Equal(t, c.rule, findings[0].Check)
			require.Contains(t, findings[0].Message+strings.Join(findings[0].Evidence, " "), c.says)
			require.NotRegexp(t, `: ( |$)`, strings.Join(findings[0].Evidence, "\n"), "an empty message or version is not shown as such")
		})
	}
}
