package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/kube"
)

// installerManager is the field manager under which the installer applies.
const installerManager = "hypershift"

// installedCRDs lists the metadata of the CRDs that the installer has applied.
func (o *Operator) installedCRDs(ctx context.Context) ([]metav1.PartialObjectMetadata, error) {
	var crds metav1.PartialObjectMetadataList
	crds.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	if err := o.client.List(ctx, &crds); err != nil {
		return nil, fmt.Errorf("list CRDs: %w", err)
	}
	return slices.DeleteFunc(crds.Items, func(crd metav1.PartialObjectMetadata) bool {
		return !slices.ContainsFunc(crd.ManagedFields, func(m metav1.ManagedFieldsEntry) bool { return m.Manager == installerManager })
	}), nil
}

func (o *Operator) planCRDs(ctx context.Context, r *record, plan *removal) error {
	crds, err := o.installedCRDs(ctx)
	if err != nil {
		return err
	}
	deleting := settings.DeleteCRDs.Of(o.settings)
	if !deleting && len(crds) > 0 {
		plan.kept = append(plan.kept, fmt.Sprintf("keeps %s: %s=1 deletes those that nothing else uses", phrase.Count(len(crds), "CRD"), settings.DeleteCRDs.Name))
	}
	var ours []string
	users := map[string]string{}
	for i := range crds {
		crd := &crds[i]
		if !r.predates(crd) {
			ours = append(ours, crd.Name)
		} else if deleting {
			plan.kept = append(plan.kept, "keeps CRD "+crd.Name+": it was there before hcpkit's install")
		}
		if deleting && users[family(crd.Name)] == "" {
			if users[family(crd.Name)], err = o.otherUse(ctx, crd); err != nil {
				return err
			}
		}
	}
	for _, name := range ours {
		use := users[family(name)]
		if deleting && use == "" {
			plan.doomed = append(plan.doomed, crdRef(name))
			continue
		}
		plan.keptCRDs = append(plan.keptCRDs, crdRef(name))
		if deleting {
			plan.kept = append(plan.kept, "keeps CRD "+name+": "+use)
		}
	}
	return nil
}

// family groups CRDs that are kept together: a controller that uses one kind of Cluster API fails without the others.
func family(crd string) string {
	if strings.HasSuffix(crd, ".cluster.x-k8s.io") && !strings.HasSuffix(crd, ".ipam.cluster.x-k8s.io") {
		return "cluster.x-k8s.io"
	}
	_, group, _ := strings.Cut(crd, ".")
	return group
}

// otherUse says why a CRD seems to serve other software, or is empty.
func (o *Operator) otherUse(ctx context.Context, meta *metav1.PartialObjectMetadata) (string, error) {
	if len(meta.OwnerReferences) > 0 || meta.Labels["olm.managed"] != "" || meta.Labels["clusterctl.cluster.x-k8s.io"] != "" {
		return "other software manages " + meta.Name, nil
	}
	for _, entry := range meta.ManagedFields {
		if entry.Operation == metav1.ManagedFieldsOperationApply && entry.Manager != installerManager {
			return entry.Manager + " also applies " + meta.Name, nil
		}
	}
	if strings.HasPrefix(meta.Name, "clustersizingconfigurations.") {
		return "", nil // The operator makes the one object of this kind itself.
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if found, err := o.client.Find(ctx, "", meta.Name, &crd); !found {
		return "", err
	}
	var objects metav1.PartialObjectMetadataList
	for _, version := range crd.Spec.Versions {
		if version.Storage { // Any other version needs the operator's conversion webhook.
			objects.SetGroupVersionKind(schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind + "List"})
		}
	}
	if err := o.client.ListAny(ctx, &objects, client.Limit(1)); err != nil {
		return fmt.Sprintf("cannot tell whether %s is in use: %v", meta.Name, err), ctx.Err()
	}
	if len(objects.Items) > 0 {
		user := kube.Ref{APIVersion: objects.APIVersion, Kind: crd.Spec.Names.Kind, Namespace: objects.Items[0].Namespace, Name: objects.Items[0].Name}
		return user.Key() + " still exists", nil
	}
	return "", nil
}

func crdRef(name string) kube.Ref {
	return kube.Ref{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition", Name: name}
}

// hasCRD spares the server sending a schema of up to a megabyte.
func (o *Operator) hasCRD(ctx context.Context, name string) (bool, error) {
	return o.client.Find(ctx, "", name, crdRef(name).Object())
}

func platformCRD(platform string) string {
	return platform + "clusters.infrastructure.cluster.x-k8s.io"
}
