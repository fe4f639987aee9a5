package upgrade

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/feature/hosted/release"
	"hcpkit/tools/internal/kube"
)

// maxSkew is how many minor versions a pool may lag behind the control plane.
const maxSkew = 3

// minor numbers the minor versions without a gap: 5.0 counts as 4.23.
func minor(v *semver.Version) uint64 {
	if v.Major() >= 5 {
		return v.Minor() + 23
	}
	return v.Minor()
}

func older(a, b *semver.Version) bool {
	gapless := func(v *semver.Version) *semver.Version { return semver.New(4, minor(v), v.Patch(), v.Prerelease(), "") }
	return gapless(a).LessThan(gapless(b))
}

func tooFarBehind(pool, controlPlane *semver.Version) bool {
	return minor(pool)+maxSkew < minor(controlPlane)
}

// parseVersion returns nil for a version that has not been reported yet.
func parseVersion(text string) *semver.Version {
	version, _ := semver.NewVersion(text)
	return version
}

func completedVersion(hc *hyperv1.HostedCluster) *semver.Version {
	if done := readiness.Completed(hc); done != nil {
		return parseVersion(done.Version)
	}
	return nil
}

func poolVersion(pool *hyperv1.NodePool) *semver.Version {
	return cmp.Or(parseVersion(pool.Status.Version), release.VersionInTag(pool.Spec.Release.Image))
}

func checkPath(hc *hyperv1.HostedCluster, target *semver.Version) error {
	done := completedVersion(hc)
	if done == nil {
		return fault.New("cluster %s has not finished its first rollout, so it cannot be upgraded", hc.Name).
			Fix("Wait with `%s`; `%s` says what holds it.", tasks.ClusterWait, tasks.Doctor)
	}
	if current := cmp.Or(parseVersion(hc.Status.Version.Desired.Version), done); older(target, current) {
		return fault.New("RELEASE_IMAGE is %s and the cluster has %s: a downgrade is not supported", target, current).
			Fix("Give RELEASE_IMAGE=%s or a later version.", current)
	}
	if minor(target) > minor(done)+1 {
		return fault.New("going from %s to %s would skip a minor version", done, target).
			Fix("First complete an upgrade to %d.%d.", done.Major(), done.Minor()+1)
	}
	return nil
}

func checkSkew(pool *hyperv1.NodePool, controlPlane *semver.Version) error {
	version := poolVersion(pool)
	if version == nil || !tooFarBehind(version, controlPlane) {
		return nil
	}
	upgradePool := tasks.Day2Upgrade.With("NODEPOOL="+pool.Name, "RELEASE_IMAGE=...")
	return fault.New("too much skew: node pool %s at %s would be more than %d minor versions behind a control plane at %s",
		pool.Name, version, maxSkew, controlPlane).
		Fix("First upgrade it to the control plane's present release, with `%s`.", upgradePool)
}

// checkUpgradeable follows the operator: a cluster that is not upgradeable may still take a patch release.
func checkUpgradeable(hc *hyperv1.HostedCluster, target *semver.Version) error {
	condition := meta.FindStatusCondition(hc.Status.Conditions, string(hyperv1.ClusterVersionUpgradeable))
	current := parseVersion(hc.Status.Version.Desired.Version)
	isPatchRelease := current != nil && minor(current) == minor(target)
	if condition == nil || condition.Status == metav1.ConditionTrue || isPatchRelease {
		return nil
	}
	return fault.New("the cluster is not upgradeable to another minor version: %s", cmp.Or(condition.Message, condition.Reason)).
		Fix("Resolve that in the hosted cluster, where `oc adm upgrade` shows it.")
}

// pinnedOperator warns of a control plane operator image that the cluster keeps, whatever its release.
func pinnedOperator(hc *hyperv1.HostedCluster, target *semver.Version) error {
	const pin = hyperv1.ControlPlaneOperatorImageAnnotation
	image := hc.Annotations[pin]
	if image == "" {
		return nil
	}
	return fault.Warn("the control plane operator stays %s (CPO_IMAGE), and does not become that of %s", image, target).
		Fix("To use the release's own, run this after the upgrade: %s", kube.OC(hc, "annotate", pin+"-"))
}

func checkArchitecture(image release.Image, pool *hyperv1.NodePool) error {
	if len(image.Architectures) == 0 || slices.Contains(image.Architectures, cmp.Or(pool.Spec.Arch, hyperv1.ArchitectureAMD64)) {
		return nil
	}
	return fault.New("node pool %s is %s, but release %s is only for %s",
		pool.Name, pool.Spec.Arch, image.Version, strings.Join(image.Architectures, ", ")).
		Fix("Use a -multi release image.")
}

// checkPoolVersion judges a pool's new version. before is nil for a new pool, and controlPlane before the first rollout's end.
func checkPoolVersion(before *hyperv1.NodePool, name string, version, controlPlane *semver.Version) error {
	var refusal *fault.Error
	switch {
	case controlPlane != nil && older(controlPlane, version):
		refusal = fault.New("node pool %s would have %s, ahead of the control plane's %s", name, version, controlPlane)
	case controlPlane != nil && tooFarBehind(version, controlPlane):
		refusal = fault.New("too much skew: node pool %s would have %s, more than %d minor versions behind the control plane's %s",
			name, version, maxSkew, controlPlane)
	case before != nil && poolVersion(before) != nil && older(version, poolVersion(before)):
		refusal = fault.New("node pool %s has %s: a downgrade to %s is not supported", name, poolVersion(before), version)
	default:
		return nil
	}
	return refusal.Fix("Remove spec.release to keep or take the cluster's, and upgrade with `%s`.", tasks.Day2Upgrade)
}
