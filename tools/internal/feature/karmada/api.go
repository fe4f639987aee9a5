package karmada

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/kube"
)

// Karmada's kinds. The types below hold only the fields that we use, since
// Karmada's own module would bring its controllers' dependencies with it.
var (
	clusterKind = schema.GroupVersionKind{Group: "cluster.karmada.io", Version: "v1alpha1", Kind: "Cluster"}
	workKind    = schema.GroupVersionKind{Group: "work.karmada.io", Version: "v1alpha1", Kind: "Work"}
	bindingKind = schema.GroupVersionKind{Group: "work.karmada.io", Version: "v1alpha2", Kind: "ResourceBinding"}
	policyKind  = schema.GroupVersionKind{Group: "policy.karmada.io", Version: "v1alpha1", Kind: "PropagationPolicy"}
	karmadaKind = schema.GroupVersionKind{Group: "operator.karmada.io", Version: "v1alpha1", Kind: "Karmada"}
)

// Mode says which side opens the connection.
type Mode string

// The modes, as Karmada spells them.
const (
	Push Mode = "Push"
	Pull Mode = "Pull"
)

// registration is Karmada's Cluster object.
type registration struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              registrationSpec `json:"spec"`
	Status            struct {
		KubernetesVersion string             `json:"kubernetesVersion"`
		Conditions        []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type registrationSpec struct {
	ID                    string                  `json:"id"`
	SyncMode              Mode                    `json:"syncMode"`
	APIEndpoint           string                  `json:"apiEndpoint"`
	SecretRef             *corev1.SecretReference `json:"secretRef"`
	ImpersonatorSecretRef *corev1.SecretReference `json:"impersonatorSecretRef"`
	Provider              string                  `json:"provider"`
	Region                string                  `json:"region"`
	Zones                 []string                `json:"zones"`
}

// readiness is Karmada's verdict on a member, and its reason.
func (r *registration) readiness() (status metav1.ConditionStatus, why string) {
	ready := meta.FindStatusCondition(r.Status.Conditions, "Ready")
	if ready == nil {
		return metav1.ConditionUnknown, "no status has been reported yet"
	}
	return ready.Status, ready.Reason + ": " + ready.Message
}

func (r *registration) ready() bool { return meta.IsStatusConditionTrue(r.Status.Conditions, "Ready") }

type work struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		PreserveResourcesOnDeletion bool `json:"preserveResourcesOnDeletion"`
		Workload                    struct {
			Manifests []metav1.PartialObjectMetadata `json:"manifests"`
		} `json:"workload"`
	} `json:"spec"`
}

// named is an object with only its kind and name.
func named(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

// manifest is an object of ours, with a pointer to a struct as its spec.
func manifest(kind schema.GroupVersionKind, namespace, name string, spec any) *unstructured.Unstructured {
	obj := named(kind, namespace, name)
	kube.AddLabels(obj, map[string]string{kube.OwnerLabel: kube.Owner})
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	utilruntime.Must(err) // Our specs hold only plain values.
	obj.Object["spec"] = fields
	return obj
}

// find returns nil for an object that does not exist.
func find[T any](ctx context.Context, c *kube.Client, kind schema.GroupVersionKind, namespace, name string) (*T, error) {
	obj := named(kind, namespace, name)
	if found, err := c.Find(ctx, namespace, name, obj); !found {
		return nil, err
	}
	typed := new(T)
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed)
}

func list[T any](ctx context.Context, c *kube.Client, kind schema.GroupVersionKind, namespace string) ([]T, error) {
	var all unstructured.UnstructuredList
	all.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := c.List(ctx, &all, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	typed := make([]T, len(all.Items))
	for i, obj := range all.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed[i]); err != nil {
			return nil, err
		}
	}
	return typed, nil
}

// live reads the object of want's kind and name, or returns nil.
func live(ctx context.Context, c *kube.Client, want client.Object) (*unstructured.Unstructured, error) {
	kind, err := c.GroupVersionKindFor(want)
	if err != nil {
		return nil, err
	}
	obj := named(kind, want.GetNamespace(), want.GetName())
	if found, err := c.Find(ctx, want.GetNamespace(), want.GetName(), obj); !found {
		return nil, err
	}
	return obj, nil
}
