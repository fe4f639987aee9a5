package day2

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/web"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/feature/hosted/release"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
)

func (r *run) upgrade(ctx context.Context) error {
	if err := r.planUpgrade(ctx); err != nil {
		return err
	}
	return r.apply(ctx)
}

func (r *run) planUpgrade(ctx context.Context) error {
	pools, err := r.poolsToUpgrade()
	if err != nil {
		return err
	}
	image := r.Settings.Release()
	target, err := r.inspect(ctx, image)
	if target.Version == nil || err != nil && !fault.IsWarning(err) {
		return errors.Join(err, unknownVersion(target, image, err))
	}
	r.note("release", err)
	r.requireActive(pools...)

	after := r.hc.DeepCopy()
	if after.Spec.Release.Image = image; r.hc.Spec.Release.Image != image {
		r.checkUpgrade(after, target)
	}
	step, err := r.editStep("control-plane", r.hc, after)
	if err != nil {
		return err
	}
	needs := r.add(nil, step, waitStep("version", "control plane at "+target.Version.String(), func(ctx context.Context) (string, error) {
		hc, err := r.liveCluster(ctx)
		return readiness.UpgradeLacks(hc, image, target.Digest), err
	}, explainWait(r.hc, "jsonpath={.status.version.history[0].version}="+target.Version.String()),
		explainWait(r.hc, "jsonpath={.status.version.history[0].state}=Completed")))

	if !r.waits() && len(pools) > 0 && readiness.UpgradeLacks(r.hc, image, target.Digest) != "" {
		r.note("pools-later", fault.Warn("with WAIT=0 the node pools stay as they are, since they may not run ahead of the control plane").
			Fix("Run this task again once the control plane has finished."))
		pools = nil
	}
	for _, pool := range pools {
		upgraded := pool.DeepCopy()
		upgraded.Spec.Release.Image = image
		step, err := r.editStep("nodepool/"+pool.Name, pool, upgraded)
		if err != nil {
			return err
		}
		r.blame(settings.ReleaseImage.Setting, pool, upgraded)
		r.note("effect/"+pool.Name, errors.Join(hasArchitecture(target, pool), effects(pool, upgraded)))
		r.add(needs, step, afterChange(step, r.poolWait(pool)))
	}
	return nil
}

func unknownVersion(target release.Image, image string, cause error) error {
	if target.Version != nil || !fault.IsWarning(cause) {
		return nil
	}
	return fault.New("the version of %s cannot be told without its registry", image).Fix("Give RELEASE_IMAGE as a version, or with a tag that holds one.")
}

func (r *run) poolsToUpgrade() (pools []*hyperv1.NodePool, err error) {
	names := settings.NodePool.Of(r.Settings)
	if slices.Equal(names, []string{"none"}) && r.findPool("none") == nil {
		return nil, nil
	}
	for _, name := range names {
		if _, err := r.poolNamed(name); err != nil {
			return nil, err
		}
	}
	for i := range r.pools {
		if pool := &r.pools[i]; pool.DeletionTimestamp == nil && (len(names) == 0 || slices.Contains(names, pool.Name)) {
			pools = append(pools, pool)
		}
	}
	return pools, nil
}

// inspect reads a release with the cluster's own pull secret, as the operator will.
func (r *run) inspect(ctx context.Context, image string) (release.Image, error) {
	secret, err := hosted.PullSecretOf(ctx, r.Mgmt, r.hc)
	if err != nil {
		return release.Image{}, err
	}
	transport, err := web.Transport(settings.CABundle.Of(r.Settings))
	if err != nil {
		return release.Image{}, err
	}
	return release.Inspect(ctx, web.Retrying(transport), image, secret)
}

// checkUpgrade adds the checks of a new release for the control plane. It sets or clears after's override of the upgrade gate.
func (r *run) checkUpgrade(after *hyperv1.HostedCluster, target release.Image) {
	if err := checkPath(r.hc, target.Version); err != nil {
		r.note("path", err)
		return
	}
	operator := operator.NewOperator(r.Settings, r.Mgmt)
	r.check("architecture", func(ctx context.Context) error { return operator.CanRun(ctx, target) })
	r.note("cpo-image", pinnedOperator(r.hc, target.Version))
	r.check("supported", func(ctx context.Context) error {
		known, err := operator.Supports(ctx, target.Version)
		if !known && err == nil {
			return fault.Warn("the operator has not published which releases it supports").Fix("Check it with `%s`.", tasks.MgmtVerify)
		}
		return err
	})
	for i := range r.pools {
		r.note("skew/"+r.pools[i].Name, checkSkew(&r.pools[i], target.Version))
	}
	delete(after.Annotations, hyperv1.ForceUpgradeToAnnotation) // One for another image would block this upgrade.
	if err := checkGate(r.hc, target.Version); err != nil {
		r.note("upgradeable", r.forcible(err))
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, hyperv1.ForceUpgradeToAnnotation, after.Spec.Release.Image)
	}
	if r.nodesOutside("") == 0 {
		r.note("nodes", r.forcible(fault.New("the cluster has no nodes, so its operators cannot finish an upgrade").
			Fix("Add some with `%s`.", tasks.Day2Scale.With("REPLICAS=2"))))
	}
}

// pinnedOperator warns of a control plane operator image that the cluster keeps, whatever its release.
func pinnedOperator(hc *hyperv1.HostedCluster, target *semver.Version) error {
	image := hc.Annotations[hyperv1.ControlPlaneOperatorImageAnnotation]
	if image == "" {
		return nil
	}
	return fault.Warn("the control plane operator stays %s (CPO_IMAGE), and does not become that of %s", image, target).
		Fix("To use the release's own, run this after the upgrade: %s", kube.OC(hc, "annotate", hyperv1.ControlPlaneOperatorImageAnnotation+"-"))
}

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
	return minor(a) < minor(b) || minor(a) == minor(b) && semver.New(0, 0, a.Patch(), a.Prerelease(), "").LessThan(semver.New(0, 0, b.Patch(), b.Prerelease(), ""))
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

func checkPath(hc *hyperv1.HostedCluster, target *semver.Version) error {
	done := completedVersion(hc)
	if done == nil {
		return fault.New("cluster %s has not finished its first rollout, so it cannot be upgraded", hc.Name).
			Fix("Wait with `%s`; `%s` says what holds it.", tasks.ClusterWait, tasks.Doctor)
	}
	switch current := cmp.Or(parseVersion(hc.Status.Version.Desired.Version), done); {
	case older(target, current):
		return fault.New("RELEASE_IMAGE is %s and the cluster has %s: a downgrade is not supported", target, current).Fix("Give RELEASE_IMAGE=%s or a later version.", current)
	case minor(target) > minor(done)+1:
		return fault.New("going from %s to %s would skip a minor version", done, target).
			Fix("First complete an upgrade to %d.%d.", done.Major(), done.Minor()+1)
	}
	return nil
}

func checkSkew(pool *hyperv1.NodePool, controlPlane *semver.Version) error {
	if version := poolVersion(pool); version != nil && minor(version)+maxSkew < minor(controlPlane) {
		return fault.New("too much skew: node pool %s at %s would be more than %d minor versions behind a control plane at %s", pool.Name, version, maxSkew, controlPlane).
			Fix("First upgrade it to the control plane's present release, with `%s`.", tasks.Day2Upgrade.With("NODEPOOL="+pool.Name, "RELEASE_IMAGE=..."))
	}
	return nil
}

func poolVersion(pool *hyperv1.NodePool) *semver.Version {
	return cmp.Or(parseVersion(pool.Status.Version), release.VersionInTag(pool.Spec.Release.Image))
}

// checkGate follows the operator: a cluster that is not upgradeable may still take a patch release.
func checkGate(hc *hyperv1.HostedCluster, target *semver.Version) error {
	gate := meta.FindStatusCondition(hc.Status.Conditions, string(hyperv1.ClusterVersionUpgradeable))
	current := parseVersion(hc.Status.Version.Desired.Version)
	if gate == nil || gate.Status == metav1.ConditionTrue || current != nil && minor(current) == minor(target) {
		return nil
	}
	return fault.New("the cluster is not upgradeable to another minor version: %s", cmp.Or(gate.Message, gate.Reason)).
		Fix("Resolve that in the hosted cluster, where `oc adm upgrade` shows it.")
}

func hasArchitecture(image release.Image, pool *hyperv1.NodePool) error {
	if len(image.Architectures) == 0 || slices.Contains(image.Architectures, cmp.Or(pool.Spec.Arch, hyperv1.ArchitectureAMD64)) {
		return nil
	}
	return fault.New("node pool %s is %s, but release %s is only for %s", pool.Name, pool.Spec.Arch, image.Version, strings.Join(image.Architectures, ", ")).
		Fix("Use a -multi release image.")
}

// checkRelease adds the check of the release of a pool, whose before is nil if it is new.
func (r *run) checkRelease(before, after *hyperv1.NodePool) {
	r.check("release/"+after.Name, func(ctx context.Context) error {
		image, err := r.inspect(ctx, after.Spec.Release.Image)
		// An old file's image may be gone from the registry, and its tag says enough.
		if version := cmp.Or(image.Version, release.VersionInTag(after.Spec.Release.Image)); version != nil && after.Spec.Release.Image != r.hc.Spec.Release.Image {
			if known, unsupported := operator.NewOperator(r.Settings, r.Mgmt).Supports(ctx, version); known && unsupported != nil {
				return fault.New("node pool %s: %w", after.Name, unsupported).Fix("Remove spec.release to keep or take the cluster's.")
			}
		}
		if image.Version == nil || err != nil && !fault.IsWarning(err) {
			return err
		}
		return errors.Join(err, hasArchitecture(image, after), checkPoolVersion(before, after.Name, image.Version, completedVersion(r.hc)))
	})
}

func checkPoolVersion(before *hyperv1.NodePool, name string, version, controlPlane *semver.Version) error {
	fix := fault.Advise("Remove spec.release to keep or take the cluster's, and upgrade with `%s`.", tasks.Day2Upgrade)
	switch {
	case controlPlane != nil && older(controlPlane, version):
		return fault.New("node pool %s would have %s, ahead of the control plane's %s", name, version, controlPlane).Fix("%s", fix)
	case controlPlane != nil && minor(version)+maxSkew < minor(controlPlane):
		return fault.New("too much skew: node pool %s would have %s, more than %d minor versions behind the control plane's %s", name, version, maxSkew, controlPlane).Fix("%s", fix)
	case before != nil && poolVersion(before) != nil && older(version, poolVersion(before)):
		return fault.New("node pool %s has %s: a downgrade to %s is not supported", name, poolVersion(before), version).Fix("%s", fix)
	}
	return nil
}
