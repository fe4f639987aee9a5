package kube

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// SpecSchema is that of the spec in one version of a CRD. It is empty if the CRD lacks that version.
func SpecSchema(crd *apiextensionsv1.CustomResourceDefinition, version string) (spec apiextensionsv1.JSONSchemaProps) {
	for _, served := range crd.Spec.Versions {
		if served.Name == version && served.Schema != nil && served.Schema.OpenAPIV3Schema != nil {
			return served.Schema.OpenAPIV3Schema.Properties["spec"]
		}
	}
	return spec
}
