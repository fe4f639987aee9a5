package karmadasim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubeapi"
)

// reserved says whether Karmada propagates nothing from the namespace.
func reserved(namespace string) bool {
	own := namespace == "karmada-system" || namespace == clusterNamespace || strings.HasPrefix(namespace, namespacePrefix)
	return own || strings.HasPrefix(namespace, "kube-")
}

func (r *round) template(ctx context.Context, namespace string, of objectReference) (*unstructured.Unstructured, error) {
	template := kubeapi.Untyped(schema.FromAPIVersionAndKind(of.APIVersion, of.Kind), namespace, of.Name)
	return template, r.Get(ctx, client.ObjectKeyFromObject(template), template)
}

// detect keeps a binding for each object that a policy names. A binding outlives its policy, and goes with its object.
func (r *round) detect(ctx context.Context) error {
	policies, err := list[policy](ctx, r, policyKind)
	for _, p := range policies {
		if reserved(p.Namespace) {
			continue
		}
		for _, selector := range p.Spec.ResourceSelectors {
			template, bindErr := r.template(ctx, p.Namespace, selector)
			if bindErr == nil {
				bindErr = r.bind(ctx, p, template)
			}
			err = errors.Join(err, client.IgnoreNotFound(bindErr))
		}
	}
	return err
}

func (r *round) bind(ctx context.Context, p *policy, template *unstructured.Unstructured) error {
	claim := metav1.ObjectMeta{
		Labels:      map[string]string{ofPolicy + idLabel: string(p.UID)},
		Annotations: map[string]string{ofPolicy + "namespace": p.Namespace, ofPolicy + "name": p.Name},
	}
	if template.GetLabels()[ofPolicy+idLabel] != string(p.UID) {
		patch := fmt.Appendf(nil, `{"metadata":{"labels":%s,"annotations":%s}}`, mustJSON(claim.Labels), mustJSON(claim.Annotations))
		if err := r.Patch(ctx, template, client.RawPatch(types.MergePatchType, patch)); err != nil {
			return err
		}
	}
	name := strings.ToLower(strings.ReplaceAll(template.GetName(), ":", ".") + "-" + template.GetKind())
	b := &binding{TypeMeta: typeOf(bindingKind), ObjectMeta: metav1.ObjectMeta{
		Namespace: p.Namespace,
		Name:      name,
		Labels:    map[string]string{ofBinding + idLabel: string(uuid.NewUUID())},
	}}
	at := slices.IndexFunc(r.bindings, func(b *binding) bool { return b.Namespace == p.Namespace && b.Name == name })
	if at >= 0 {
		b = r.bindings[at]
	}
	before := mustJSON(b)
	b.Labels = labels.Merge(b.Labels, claim.Labels)
	b.Annotations = labels.Merge(b.Annotations, claim.Annotations)
	b.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(template, template.GroupVersionKind())}
	b.Spec.Resource = objectReference{
		APIVersion: template.GetAPIVersion(), Kind: template.GetKind(), Namespace: p.Namespace, Name: template.GetName(),
		UID: template.GetUID(), ResourceVersion: template.GetResourceVersion(),
	}
	b.Spec.Replicas, _, _ = unstructured.NestedInt64(template.Object, "spec", "replicas") // Most kinds have none.
	b.Spec.Placement = p.Spec.Placement
	b.Spec.ConflictResolution = p.Spec.ConflictResolution
	if mustJSON(b) == before {
		return nil
	}
	err := b.save(ctx, r)
	if err == nil && at < 0 {
		r.bindings = append(r.bindings, b)
	}
	return err
}
