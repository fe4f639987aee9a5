package kube

import (
	"context"
	"fmt"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/ownership"
	"hcpkit/tools/internal/engine/wait"
)

// The label that marks what hcpkit created.
const (
	OwnerLabel = "app.kubernetes.io/managed-by"
	Owner      = "hcpkit"
)

// FleetLabel holds a fleet's name on its HostedClusters and their extra node pools.
const FleetLabel = "hcpkit/fleet"

// Strict has the API server refuse a misspelt field, which it would otherwise drop.
const Strict = client.FieldValidation(metav1.FieldValidationStrict)

// Meta names an object that hcpkit is about to create, and marks it as ours.
func Meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{OwnerLabel: Owner}}
}

// Owned reports whether hcpkit created the object.
func Owned(obj metav1.Object) bool { return obj.GetLabels()[OwnerLabel] == Owner }

// Marks are what an object's labels say of its owner.
func Marks(obj metav1.Object) ownership.Marks {
	return ownership.Marks{Made: Owned(obj), Fleet: obj.GetLabels()[FleetLabel]}
}

// Standing says whether an existing object is left alone, or is this run's only because ADOPT=1 is on.
func Standing(obj metav1.Object, adopt bool) graph.State {
	return ownership.Judge(Marks(obj), ownership.Marks{}).State(adopt)
}

// AddLabels sets labels and keeps the others.
func AddLabels(obj metav1.Object, labels map[string]string) {
	all := map[string]string{}
	maps.Copy(all, obj.GetLabels())
	maps.Copy(all, labels)
	obj.SetLabels(all)
}

// Absent reports that an object is not there, or not even its CRD.
func Absent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// Find reads an object into obj, and reports whether it exists.
func (c *Client) Find(ctx context.Context, namespace, name string, obj client.Object) (bool, error) {
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, obj)
	if Absent(err) {
		return false, nil
	}
	return err == nil, err
}

// ListAny is List for a kind whose CRD may not be installed.
func (c *Client) ListAny(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := c.List(ctx, list, options...); !Absent(err) {
		return err
	}
	return nil
}

// Ensure creates obj unless it exists, as it does after a lost reply or a concurrent run.
func (c *Client) Ensure(ctx context.Context, obj client.Object, options ...client.CreateOption) error {
	return client.IgnoreAlreadyExists(c.Create(ctx, obj, options...))
}

// Change sends what edit does to obj as a merge patch, which leaves unknown
// fields alone. A list is replaced whole, so edit lists of objects with a JSON patch instead.
func (c *Client) Change(ctx context.Context, obj client.Object, edit func()) error {
	before := client.MergeFrom(obj.DeepCopyObject().(client.Object))
	edit()
	return c.Patch(ctx, obj, before)
}

// Discard deletes obj, which may be gone already.
func (c *Client) Discard(ctx context.Context, obj client.Object) error {
	if err := c.Delete(ctx, obj, client.PropagationPolicy(metav1.DeletePropagationBackground)); !Absent(err) {
		return err
	}
	return nil
}

// DiscardAndWait deletes obj and waits until it is gone, naming the finalizers that hold it.
func (c *Client) DiscardAndWait(ctx context.Context, obj client.Object) error {
	if err := c.Discard(ctx, obj); err != nil {
		return err
	}
	return wait.Until(ctx, func() error {
		live := obj.DeepCopyObject().(client.Object)
		found, err := c.Find(ctx, obj.GetNamespace(), obj.GetName(), live)
		if found && len(live.GetFinalizers()) > 0 {
			return wait.NotYet("held by finalizer %s", strings.Join(live.GetFinalizers(), ", "))
		}
		if found {
			return wait.ErrNotYet
		}
		return err
	})
}

// Title names an object for people: "Secret clusters/demo-hc-pull-secret".
func Title(obj client.Object) string {
	return kindOf(obj) + " " + strings.TrimPrefix(obj.GetNamespace()+"/"+obj.GetName(), "/")
}

func kindOf(obj client.Object) string {
	gvk, err := apiutil.GVKForObject(obj, Scheme)
	if err != nil {
		return fmt.Sprintf("%T", obj)
	}
	return gvk.Kind
}

// IsSecret reports whether obj, typed or not, is a Secret.
func IsSecret(obj client.Object) bool { return kindOf(obj) == "Secret" }

// clearServerFields removes the metadata that a server has set, and would refuse to be sent.
func clearServerFields(obj client.Object) {
	obj.SetUID("")
	obj.SetResourceVersion("")
	obj.SetGeneration(0)
	obj.SetSelfLink("")
	obj.SetManagedFields(nil)
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	if !obj.GetCreationTimestamp().Time.IsZero() {
		obj.SetCreationTimestamp(metav1.Time{})
	}
}

// Manifest is obj as one would write it: with its kind, and without a status or the server's metadata.
func Manifest(obj client.Object) (*unstructured.Unstructured, error) {
	gvk, err := apiutil.GVKForObject(obj, Scheme)
	if err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	manifest := &unstructured.Unstructured{Object: fields}
	manifest.SetGroupVersionKind(gvk)
	unstructured.RemoveNestedField(fields, "status")
	clearServerFields(manifest)
	return manifest, nil
}

// YAML writes objects as one stream of manifests.
func YAML(objects ...client.Object) (string, error) {
	documents := make([]string, len(objects))
	for i, obj := range objects {
		manifest, err := Manifest(obj)
		if err != nil {
			return "", err
		}
		text, err := yaml.Marshal(manifest.Object)
		if err != nil {
			return "", err
		}
		documents[i] = string(text)
	}
	return strings.Join(documents, "---\n"), nil
}
