package upgrade

import (
	"slices"

	"github.com/Masterminds/semver/v3"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/feature/hosted/release"
)

// BehindCluster reports whether the release is older than one that the control plane has, or has been given.
func (u *Upgrade) BehindCluster() bool {
	versions := []*semver.Version{release.VersionInTag(u.Existing.Spec.Release.Image)}
	if status := u.Existing.Status.Version; status != nil {
		versions = append(versions, parseVersion(status.Desired.Version))
	}
	return u.behind(versions...)
}

// BehindPool is BehindCluster for a node pool.
func (u *Upgrade) BehindPool(pool *hyperv1.NodePool) bool {
	return u.behind(release.VersionInTag(pool.Spec.Release.Image), poolVersion(pool))
}

func (u *Upgrade) behind(versions ...*semver.Version) bool {
	return slices.ContainsFunc(versions, func(v *semver.Version) bool { return v != nil && older(u.target.Version, v) })
}
