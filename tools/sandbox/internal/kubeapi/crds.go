package kubeapi

import (
	"context"
	"fmt"
	"strings"
	"time"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OpenCRD defines a kind that accepts any content.
func OpenCRD(kind schema.GroupVersionKind, scope extv1.ResourceScope) *extv1.CustomResourceDefinition {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	anything := &extv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	return &extv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: extv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: plural.Resource + "." + kind.Group},
		Spec: extv1.CustomResourceDefinitionSpec{
			Group: kind.Group, Scope: scope,
			Names: extv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: plural.Resource, Singular: strings.ToLower(kind.Kind)},
			Versions: []extv1.CustomResourceDefinitionVersion{{
				Name: kind.Version, Served: true, Storage: true,
				Schema:       &extv1.CustomResourceValidation{OpenAPIV3Schema: anything},
				Subresources: &extv1.CustomResourceSubresources{Status: &extv1.CustomResourceSubresourceStatus{}},
			}},
		},
	}
}

// InstallCRDs applies the definitions and waits until they are served.
func InstallCRDs(ctx context.Context, c client.Client, manager string, crds ...*extv1.CustomResourceDefinition) error {
	for _, crd := range crds {
		if err := Apply(ctx, c, manager, crd.DeepCopy()); err != nil {
			return err
		}
	}
	for _, crd := range crds {
		kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
		err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Minute, true, func(context.Context) (bool, error) {
			_, err := c.RESTMapper().RESTMapping(kind, crd.Spec.Versions[0].Name)
			if meta.IsNoMatchError(err) {
				return false, nil
			}
			return true, err
		})
		if err != nil {
			return fmt.Errorf("wait for CRD %s: %w", crd.Name, err)
		}
	}
	return nil
}
