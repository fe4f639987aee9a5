package operator

import (
	"context"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// This file holds all that the package knows of particular platforms.

// platformsFlag has the installer apply the CRDs of these values of PLATFORM alone.
func platformsFlag(platforms []string) string {
	return "--limit-crd-install=" + strings.Join(platforms, ",")
}

// hasPlatform looks for one of the platform's CRDs. It reads only the metadata, since a schema takes up to a megabyte.
func (o *Operator) hasPlatform(ctx context.Context, platform string) (bool, error) {
	name := platform + "clusters.infrastructure.cluster.x-k8s.io"
	return o.client.Find(ctx, "", name, crdRef(name).Object())
}

// DefaultsImages reports whether the operator finds an Azure node image in the release by itself.
func (o *Operator) DefaultsImages(ctx context.Context) (known, defaults bool, err error) {
	defaults, known, err = o.imageDefaults.get(ctx, func(ctx context.Context) (bool, bool, error) {
		var crd apiextensionsv1.CustomResourceDefinition
		found, err := o.client.Find(ctx, "", nodePoolCRD, &crd)
		return slices.ContainsFunc(crd.Spec.Versions, hasImageGeneration), found, err
	})
	return known, defaults, err
}

// hasImageGeneration looks for the NodePool field that arrived together with the default image.
func hasImageGeneration(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
	if !version.Storage || version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return false
	}
	schema := *version.Schema.OpenAPIV3Schema
	for _, field := range []string{"spec", "platform", "azure", "image", "azureMarketplace", "imageGeneration"} {
		schema = schema.Properties[field]
	}
	return schema.Type != ""
}
