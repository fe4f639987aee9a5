package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/web"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/feature/hosted/release"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
)

const (
	// The first release whose payload names its own Azure node image.
	firstMinorWithImage = 20
	// The first release whose control plane operator knows Azure's workload identities.
	firstMinorWithIdentities = 21
)

// inspect asks the registry once for each image and pull secret of the run.
func (r *Run) inspect(ctx context.Context, m *Member) (release.Image, error) {
	reference := m.Settings.Release()
	if m.Existing != nil {
		reference = m.Existing.Spec.Release.Image
	}
	return r.releases.Get([2]string{reference, settings.PullSecret.Of(m.Settings)}, func() (release.Image, error) {
		secret, err := release.ReadPullSecret(m.Settings)
		if err != nil {
			return release.Image{Version: release.VersionInTag(reference)}, err
		}
		return release.Inspect(ctx, web.Retrying(r.Transport), reference, secret)
	})
}

func (r *Run) pullSecretChecks(m *Member) []check.Check {
	file := check.Check{
		Name: "pull-secret/file", Cluster: m.Name, Needs: []string{settings.PullSecret.CheckName()},
		Run: func(context.Context) (string, error) {
			_, err := release.ReadPullSecret(m.Settings)
			return "the pull secret is well formed", err
		},
	}
	// A cluster that works keeps its release and pull secret, whatever the settings now say.
	if m.Existing != nil && readiness.HasBeenAvailable(m.Existing) {
		return []check.Check{file}
	}
	return []check.Check{file, {
		Name: "pull-secret/release", Cluster: m.Name,
		Needs: []string{file.Name, settings.ReleaseImage.CheckName(), settings.ReleaseRepository.CheckName(), settings.CABundle.CheckName()},
		Run: func(ctx context.Context) (string, error) {
			image, err := r.inspect(ctx, m)
			if arch := settings.Arch.Of(m.Settings); err == nil && arch != "" && !slices.Contains(image.Architectures, arch) {
				err = fault.New("ARCH is %s, but the release image is for %v", arch, image.Architectures).Fix("Give RELEASE_IMAGE as a bare version, which selects the -multi image.")
			}
			return fmt.Sprintf("the pull secret can read release %v", image.Version), err
		},
	}, {
		Name: "mgmt/architecture", Cluster: m.Name, Needs: []string{"pull-secret/release", kube.AccessCheck},
		Run: func(ctx context.Context) (string, error) {
			image, _ := r.inspect(ctx, m) // The pull secret's check reports a failure.
			return "", r.Operator.CanRun(ctx, image)
		},
	}}
}

// releaseStep holds a new cluster back until the operator is known to support
// its release. With an operator in place that is known before the first write.
func (r *Run) releaseStep(m *Member) *graph.Step {
	look := func(ctx context.Context) (graph.State, error) {
		if m.Existing != nil || m.Settings.Release() == "" {
			return graph.State{Exists: true}, nil
		}
		image, _ := r.inspect(ctx, m) // The pull secret's check reports a failure.
		if image.Version == nil {
			return graph.State{Exists: true}, nil
		}
		known, unsupported := r.Operator.Supports(ctx, image.Version)
		if !known && unsupported != nil {
			return graph.State{}, unsupported
		}
		if unsupported != nil {
			return graph.State{Exists: true, Conflict: unsupported}, nil //nolint:nilerr // It is reported as the conflict.
		}
		crdKnown, defaults, err := r.Operator.DefaultsImages(ctx)
		conflict := errors.Join(needsNewerOperator(m, image.Version), needsNodeImage(m, image.Version, crdKnown && !defaults))
		return graph.State{Exists: known, Conflict: conflict}, err
	}
	return &graph.Step{
		Name: "cluster/release", Cluster: m.Name, Phase: hosted.Phase, Kind: graph.Wait,
		Title: "release supported by the operator", Needs: []string{operator.OperatorStep}, Look: look,
		Apply: func(ctx context.Context, _ graph.State) error {
			deadline := time.Now().Add(3 * time.Minute)
			return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
				state, err := look(ctx)
				if err == nil && !state.Exists && time.Now().After(deadline) {
					err = fault.New("the operator has not published its supported versions").Fix("`%s` shows what is wrong with it.", tasks.MgmtVerify)
				}
				return state.Exists, errors.Join(err, state.Conflict)
			})
		},
	}
}

// annotated reports whether a new cluster gets an annotation, from a setting or from CLUSTER_PATCH.
func (m *Member) annotated(name string) bool {
	hc, err := hosted.Patched(m.Settings, settings.ClusterPatch.Setting, hosted.NewHostedCluster(m.Cluster), &hyperv1.HostedCluster{})
	return err != nil || hc.Typed.Annotations[name] != "" // The HostedCluster's step reports a faulty patch.
}

func needsNewerOperator(m *Member, version *semver.Version) error {
	tooOld := version.Major() == 4 && version.Minor() < firstMinorWithIdentities
	if settings.Platform.Of(m.Settings) != settings.Azure || !tooOld || m.annotated(hyperv1.ControlPlaneOperatorImageAnnotation) {
		return nil
	}
	return fault.New("release %s cannot run on Azure: before 4.%d its control plane operator does not know workload identities", version, firstMinorWithIdentities).
		Fix("Set RELEASE_IMAGE to 4.%d.0 or later, or CPO_IMAGE to a newer control plane operator.", firstMinorWithIdentities)
}

func needsNodeImage(m *Member, version *semver.Version, operatorCannot bool) error {
	releaseCannot := version.Major() == 4 && version.Minor() < firstMinorWithImage
	if settings.Platform.Of(m.Settings) != settings.Azure || !releaseCannot && !operatorCannot {
		return nil
	}
	// Only the patch can name an image. The whole pool would read what the cloud's steps are writing meanwhile.
	pool, err := hosted.Patched(m.Settings, settings.NodePoolPatch.Setting, hosted.NewPool(m.Cluster, m.Name), &hyperv1.NodePool{})
	if err != nil {
		return nil //nolint:nilerr // The HostedCluster's step reports a faulty patch.
	}
	azure := pool.Typed.Spec.Platform.Azure
	if azure != nil && (azure.Image.ImageID != nil || azure.Image.AzureMarketplace != nil && azure.Image.AzureMarketplace.SKU != "") {
		return nil
	}
	cause := "the installed operator cannot choose a node image"
	if releaseCannot {
		cause = fmt.Sprintf("release %s is below 4.%d and names no node image", version, firstMinorWithImage)
	}
	return fault.New("%s, so the node pool needs an explicit one", cause).Fix("Set NODEPOOL_PATCH to " +
		"{spec: {platform: {azure: {image: {azureMarketplace: {publisher: azureopenshift, offer: aro4, sku: SKU, version: VERSION}}}}}}; " +
		"`az vm image list --all --publisher azureopenshift --offer aro4` lists them.")
}
