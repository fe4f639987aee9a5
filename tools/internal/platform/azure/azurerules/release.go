package azurerules

import (
	"errors"
	"fmt"

	"github.com/Masterminds/semver/v3"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform"
)

const (
	// The first release whose payload names its own Azure node image.
	firstMinorWithImage = 20
	// The first release whose control plane operator knows Azure's workload identities.
	firstMinorWithIdentities = 21
)

func checkRelease(r platform.Release) error {
	return errors.Join(needsNewerOperator(r), needsNodeImage(r))
}

func below(version *semver.Version, minor uint64) bool {
	return version.Major() == 4 && version.Minor() < minor
}

func needsNewerOperator(r platform.Release) error {
	if !below(r.Version, firstMinorWithIdentities) || r.OwnOperator {
		return nil
	}
	return fault.New("release %s cannot run on Azure: before 4.%d its control plane operator does not know workload identities",
		r.Version, firstMinorWithIdentities).
		Fix("Set RELEASE_IMAGE to 4.%d.0 or later, or CPO_IMAGE to a newer control plane operator.", firstMinorWithIdentities)
}

func needsNodeImage(r platform.Release) error {
	var cause string
	switch {
	case below(r.Version, firstMinorWithImage):
		cause = fmt.Sprintf("release %s is below 4.%d and names no node image", r.Version, firstMinorWithImage)
	case r.PoolSchema != nil && !choosesImage(*r.PoolSchema):
		cause = "the installed operator cannot choose a node image"
	default:
		return nil
	}
	if r.Pool == nil || namesImage(r.Pool.Spec.Platform.Azure) {
		return nil
	}
	return fault.New("%s, so the node pool needs an explicit one", cause).
		Fix("Set NODEPOOL_PATCH to {spec: {platform: {azure: {image: {azureMarketplace: " +
			"{publisher: azureopenshift, offer: aro4, sku: SKU, version: VERSION}}}}}}; " +
			"`az vm image list --all --publisher azureopenshift --offer aro4` lists them.")
}

// choosesImage looks for the NodePool field that arrived together with the operator's default image.
func choosesImage(schema apiextensionsv1.JSONSchemaProps) bool {
	for _, field := range []string{"spec", "platform", "azure", "image", "azureMarketplace", "imageGeneration"} {
		schema = schema.Properties[field]
	}
	return schema.Type != ""
}

func namesImage(azure *hyperv1.AzureNodePoolPlatform) bool {
	if azure == nil {
		return false
	}
	marketplace := azure.Image.AzureMarketplace
	return azure.Image.ImageID != nil || marketplace != nil && marketplace.SKU != ""
}
