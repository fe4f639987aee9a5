package operator

import (
	"fmt"

	"github.com/Masterminds/semver/v3"
	configv1 "github.com/openshift/api/config/v1"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/sandbox/internal/registry"
)

func (p *pass) lookUp(image string, pullSecret []byte) (registry.Release, *semver.Version, error) {
	release, err := p.Registry.Release(image, pullSecret)
	if err != nil {
		return release, nil, fmt.Errorf("failed to lookup release image: failed to extract release metadata: %w", err)
	}
	version, err := semver.NewVersion(release.Version)
	return release, version, err
}

func (p *pass) checkRelease(in *inputs) (err error) {
	in.release, in.version, err = p.lookUp(p.hc.Spec.Release.Image, in.pullSecret)
	if _, skip := p.hc.Annotations[prefix+"skip-release-image-validation"]; err != nil || skip {
		return err
	}
	switch current, version := p.desiredVersion(), in.version; {
	case current != nil && current.Minor() > version.Minor():
		return fmt.Errorf("y-stream downgrade from %q to %q is not supported", current, version)
	case version.Minor() > p.newestMinor:
		return fmt.Errorf("the latest version supported is: \"4.%d.0\". Attempting to use: %q", p.newestMinor, version)
	case version.Minor() < p.oldestMinor:
		return fmt.Errorf("the minimum version supported for platform %s is: \"4.%d.0\". Attempting to use: %q",
			p.hc.Spec.Platform.Type, p.oldestMinor, version)
	}
	return nil
}

// desiredVersion is the release that the control plane last accepted, or nil.
func (p *pass) desiredVersion() *semver.Version {
	if p.hc.Status.Version == nil {
		return nil
	}
	version, _ := semver.NewVersion(p.hc.Status.Version.Desired.Version)
	return version
}

func (p *pass) checkUpgradeGate(version *semver.Version) error {
	current := p.desiredVersion()
	gate := p.condition(hyperv1.ClusterVersionUpgradeable)
	if current == nil || p.hc.Status.Version.Desired.Image == p.hc.Spec.Release.Image {
		return nil
	}
	if gate == nil || gate.Status == metav1.ConditionTrue {
		return nil
	}
	const blocked = "ClusterVersionUpgradeable condition is false: "
	if forced, given := p.hc.Annotations[prefix+"force-upgrade-to"]; given {
		return errorUnless(forced == p.hc.Spec.Release.Image,
			blocked+"force upgrade annotation is present but does not match desired release image")
	}
	return errorUnless(current.Minor() == version.Minor(), blocked+"cluster version is not upgradeable")
}

// completedVersion is the newest release that the control plane has finished rolling out, or nil.
func (p *pass) completedVersion() *semver.Version {
	if p.hc.Status.Version == nil {
		return nil
	}
	for _, entry := range p.hc.Status.Version.History {
		if version, err := semver.NewVersion(entry.Version); err == nil && entry.State == configv1.CompletedUpdate {
			return version
		}
	}
	return nil
}

func (p *pass) checkPoolRelease(in inputs, pool *hyperv1.NodePool) (*semver.Version, error) {
	_, version, err := p.lookUp(pool.Spec.Release.Image, in.pullSecret)
	if err != nil {
		return nil, fmt.Errorf("Failed to get release image: %w", err) //nolint:staticcheck // Upstream's words.
	}
	if current, err := semver.NewVersion(pool.Status.Version); err == nil && current.Minor() > version.Minor() {
		return nil, fmt.Errorf("y-stream downgrade from %q to %q is not supported", current, version)
	}
	limit := p.completedVersion()
	if limit == nil {
		limit = p.desiredVersion()
	}
	if limit != nil && version.Minor() > limit.Minor() {
		return nil, fmt.Errorf("the latest version supported is: %q. Attempting to use: %q", limit, version)
	}
	return version, nil
}
