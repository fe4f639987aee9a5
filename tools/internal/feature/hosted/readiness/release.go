package readiness

import (
	"cmp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/feature/hosted/release"
)

// A cluster's spec names its release as the user did, most often by tag. Its status names it by digest,
// and just after a change it still describes the old release, as Completed.

// TakenUp reports whether status.version describes the release in the spec.
func TakenUp(hc *hyperv1.HostedCluster) bool {
	if hc.Status.Version == nil {
		return false
	}
	if same, known := runsRelease(hc, digestOf(hc.Spec.Release.Image)); known {
		return same
	}
	// The operator is paused, blocked or behind, so only the tag can tell.
	version := release.VersionInTag(hc.Spec.Release.Image)
	return version != nil && version.String() == hc.Status.Version.Desired.Version
}

// runsRelease compares the status with the spec's release, whose digest may be unknown.
func runsRelease(hc *hyperv1.HostedCluster, digest string) (same, known bool) {
	desired := hc.Status.Version.Desired.Image
	if desired == hc.Spec.Release.Image || digest != "" && digest == digestOf(desired) {
		return true, true
	}
	// The operator resolves the tag, and says in Progressing whether the digests differ.
	c := OfCluster(hc).Find(hyperv1.HostedClusterProgressing)
	if c == nil || c.ObservedGeneration < hc.Generation || c.Reason == hyperv1.BlockedReason {
		return false, false
	}
	return c.Status == metav1.ConditionFalse, true
}

func digestOf(image string) string {
	_, digest, _ := strings.Cut(image, "@")
	return digest
}

// RolledOut reports whether the release in the spec is Completed.
func RolledOut(hc *hyperv1.HostedCluster) bool { return TakenUp(hc) && desiredIsCompleted(hc) }

func desiredIsCompleted(hc *hyperv1.HostedCluster) bool {
	status := hc.Status.Version
	return len(status.History) > 0 && status.History[0].State == configv1.CompletedUpdate &&
		status.History[0].Version == status.Desired.Version
}

// Completed is the newest release that the cluster has finished rolling out, or nil.
func Completed(hc *hyperv1.HostedCluster) *configv1.UpdateHistory {
	if hc.Status.Version == nil {
		return nil
	}
	history := hc.Status.Version.History
	if i := slices.IndexFunc(history, func(h configv1.UpdateHistory) bool { return h.State == configv1.CompletedUpdate }); i >= 0 {
		return &history[i]
	}
	return nil
}

// AcceptedRelease is the image that the control plane last took up. It is named as in the spec where that is the one.
func AcceptedRelease(hc *hyperv1.HostedCluster) string {
	if hc.Status.Version == nil || TakenUp(hc) {
		return hc.Spec.Release.Image
	}
	return cmp.Or(hc.Status.Version.Desired.Image, hc.Spec.Release.Image)
}

// RolloutLacks says why the release in the spec is not Completed, or returns "".
func RolloutLacks(hc *hyperv1.HostedCluster) string {
	if RolledOut(hc) {
		return ""
	}
	lacking := "the control plane has not taken up " + hc.Spec.Release.Image
	if TakenUp(hc) {
		lacking = cmp.Or(hc.Status.Version.Desired.Version, hc.Spec.Release.Image) + " is still rolling out"
	}
	if c := rolloutObstacle(hc); c != nil {
		lacking += ": " + c.Words()
	}
	return lacking
}

// Blocked returns the condition by which the operator holds back an upgrade, or nil.
func (all Conditions) Blocked() *Condition {
	if c := all.Failing(hyperv1.HostedClusterProgressing); c != nil && c.Reason == hyperv1.BlockedReason {
		return c
	}
	return nil
}

// rolloutObstacle is the condition that says most about an unfinished rollout, or nil.
func rolloutObstacle(hc *hyperv1.HostedCluster) *Condition {
	conditions := OfCluster(hc)
	for _, c := range []*Condition{
		conditions.Failing(hyperv1.ValidReleaseImage),
		conditions.Blocked(),
		conditions.Failing(hyperv1.ClusterVersionReleaseAccepted),
		conditions.True(hyperv1.ClusterVersionProgressing),
		conditions.Failing(hyperv1.ClusterVersionSucceeding),
	} {
		if c != nil && c.Message != "" {
			return c
		}
	}
	return nil
}

// UpgradeLacks says what stands between a cluster and the end of its upgrade to an image, or returns "".
// The version in a tag does not end it, since two images can have one version. digest may be unknown.
func UpgradeLacks(hc *hyperv1.HostedCluster, image, digest string) string {
	if hc.Spec.Release.Image != image || hc.Status.Version == nil {
		return "the control plane has not taken up " + image
	}
	if same, _ := runsRelease(hc, digest); same && desiredIsCompleted(hc) {
		return ""
	}
	return cmp.Or(RolloutLacks(hc), "the operator has not confirmed "+image)
}
