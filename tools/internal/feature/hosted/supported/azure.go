package supported

import (
	"errors"
	"fmt"

	"github.com/Masterminds/semver/v3"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/platform"
)

const (
	// The first release whose payload names its own Azure node image.
	firstMinorWithImage = 20
	// The first release whose control plane operator knows Azure's workload identities.
	firstMinorWithIdentities = 21
)

// onAzure refuses a release that needs more on Azure than the cluster gives it.
func onAzure(c *platform.Cluster, version *semver.Version, operatorChoosesNoImage bool) error {
	if settings.Platform.Of(c.Settings) != settings.Azure {
		return nil
	}
	return errors.Join(needsNewerOperator(c, version), needsNodeImage(c, version, operatorChoosesNoImage))
}

func below(version *semver.Version, minor uint64) bool {
	return version.Major() == 4 && version.Minor() < minor
}

func needsNewerOperator(c *platform.Cluster, version *semver.Version) error {
	if !below(version, firstMinorWithIdentities) || hosted.Annotated(c, hyperv1.ControlPlaneOperatorImageAnnotation) {
		return nil
	}
	return fault.New("release %s cannot run on Azure: before 4.%d its control plane operator does not know workload identities",
		version, firstMinorWithIdentities).
		Fix("Set RELEASE_IMAGE to 4.%d.0 or later, or CPO_IMAGE to a newer control plane operator.", firstMinorWithIdentities)
}

func needsNodeImage(c *platform.Cluster, version *semver.Version, operatorChoosesNoImage bool) error {
	var cause string
	switch {
	case below(version, firstMinorWithImage):
		cause = fmt.Sprintf("release %s is below 4.%d and names no node image", version, firstMinorWithImage)
	case operatorChoosesNoImage:
		cause = "the installed operator cannot choose a node image"
	default:
		return nil
	}
	// Only the patch can name an image, so the cloud's steps need not be read.
	pool, err := hosted.PatchedPool(c)
	if err != nil || namesImage(pool.Spec.Platform.Azure) {
		return nil //nolint:nilerr // The HostedCluster's step reports a faulty patch.
	}
	return fault.New("%s, so the node pool needs an explicit one", cause).
		Fix("Set NODEPOOL_PATCH to {spec: {platform: {azure: {image: {azureMarketplace: " +
			"{publisher: azureopenshift, offer: aro4, sku: SKU, version: VERSION}}}}}}; " +
			"`az vm image list --all --publisher azureopenshift --offer aro4` lists them.")
}

func namesImage(azure *hyperv1.AzureNodePoolPlatform) bool {
	if azure == nil {
		return false
	}
	marketplace := azure.Image.AzureMarketplace
	return azure.Image.ImageID != nil || marketplace != nil && marketplace.SKU != ""
}
