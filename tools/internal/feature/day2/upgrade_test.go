package day2

import (
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/engine/fault"
)

// clusterAt has completed the first version, and is rolling out the second if there is one.
func clusterAt(versions ...string) *hyperv1.HostedCluster {
	hc := &hyperv1.HostedCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "clusters", Name: "demo"}}
	status := &hyperv1.ClusterVersionStatus{}
	for i, version := range versions {
		hc.Spec.Release.Image = "example.com/release:" + version
		status.Desired = configv1.Release{Version: version, Image: hc.Spec.Release.Image}
		state := []configv1.UpdateState{configv1.CompletedUpdate, configv1.PartialUpdate}[i]
		status.History = append([]configv1.UpdateHistory{{Version: version, Image: "example.com/release@sha256:" + version, State: state}}, status.History...)
	}
	hc.Status.Version = status
	return hc
}

func TestUpgradePaths(t *testing.T) {
	for _, c := range []struct {
		from        []string
		to, refusal string
	}{
		{[]string{"4.20.3"}, "4.20.10", ""},
		{[]string{"4.20.3"}, "4.21.0", ""},
		{[]string{"4.21.0-ec.2"}, "4.21.0", ""},
		{[]string{"4.22.1"}, "5.0.0", ""},
		{[]string{"4.20.3", "4.21.0"}, "4.21.1", ""},
		{[]string{"4.20.3"}, "4.20.2", "downgrade"},
		{[]string{"4.21.0"}, "4.21.0-ec.2", "downgrade"},
		{[]string{"5.0.0"}, "4.22.9", "downgrade"},
		{[]string{"4.20.3", "4.21.0"}, "4.20.3", "downgrade"},
		{[]string{"4.20.3"}, "4.22.0", "skip a minor"},
		{[]string{"4.22.0"}, "5.1.0", "skip a minor"},
		{[]string{"4.20.3", "4.21.0"}, "4.22.0", "skip a minor"},
		{nil, "4.21.0", "first rollout"},
	} {
		if err := checkPath(clusterAt(c.from...), parseVersion(c.to)); c.refusal == "" {
			require.NoError(t, err, c)
		} else {
			require.ErrorContains(t, err, c.refusal, c)
		}
	}
}

func TestSkew(t *testing.T) {
	pool := &hyperv1.NodePool{Status: hyperv1.NodePoolStatus{Version: "4.19.2"}}
	require.NoError(t, checkSkew(pool, parseVersion("4.22.0")))
	require.ErrorContains(t, checkSkew(pool, parseVersion("5.0.0")), "too much skew")
	require.ErrorContains(t, checkPoolVersion(pool, "a", parseVersion("4.19.1"), parseVersion("4.21.0")), "downgrade")
}

func TestAnUpgradeWarnsOfAPinnedOperator(t *testing.T) {
	hc := clusterAt("4.21.0")
	require.NoError(t, pinnedOperator(hc, parseVersion("4.22.0")))
	hc.Annotations = map[string]string{hyperv1.ControlPlaneOperatorImageAnnotation: "example.com/cpo:1"}
	warning := pinnedOperator(hc, parseVersion("4.22.0"))
	require.True(t, fault.IsWarning(warning))
	require.ErrorContains(t, warning, "example.com/cpo:1 (CPO_IMAGE)")
	require.Contains(t, fault.FixOf(warning), "control-plane-operator-image-")
}

func TestARolloutIsNotOverWhileAnOldPodRuns(t *testing.T) {
	d := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(3))}, Status: appsv1.DeploymentStatus{Replicas: 4, UpdatedReplicas: 3, AvailableReplicas: 3}}
	require.Contains(t, rolloutLacks(d), "1 old")
	d.Status.Replicas = 3
	require.Empty(t, rolloutLacks(d))
}

func TestAKeyMayRetireADayAfterItsRollout(t *testing.T) {
	rolledOut := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	k := &keyring{secret: &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{rotatedNote: rolledOut.Format(time.RFC3339)}}}}
	require.ErrorContains(t, k.checkAge(rolledOut.Add(24*time.Hour-time.Second)), "24 hours")
	require.NoError(t, k.checkAge(rolledOut.Add(24*time.Hour)))
}
