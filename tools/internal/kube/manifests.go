package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/wait"
)

// Ref names an object of any kind.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// RefTo names a parsed manifest.
func RefTo(obj *unstructured.Unstructured) Ref {
	return Ref{obj.GetAPIVersion(), obj.GetKind(), obj.GetNamespace(), obj.GetName()}
}

// Object is enough of the object to read its metadata or delete it.
func (r Ref) Object() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: r.APIVersion, Kind: r.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name},
	}
}

// Key is unique among a cluster's objects, and fit for a step's name.
func (r Ref) Key() string {
	return strings.ToLower(r.Kind) + "/" + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

// ApplyObject creates obj, or takes over the fields that it sets, by server-side apply.
func (c *Client) ApplyObject(ctx context.Context, obj client.Object) error {
	_, err := c.serverSideApply(ctx, obj)
	return applyError(obj, err)
}

func (c *Client) serverSideApply(
	ctx context.Context, obj client.Object, options ...client.PatchOption,
) (*unstructured.Unstructured, error) {
	manifest, err := Manifest(obj)
	if err != nil {
		return nil, err
	}
	data, err := manifest.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return manifest, c.Patch(ctx, manifest, client.RawPatch(types.ApplyPatchType, data), append(options, client.ForceOwnership)...)
}

func applyError(obj client.Object, err error) error {
	if err != nil {
		return fmt.Errorf("apply %s: %w", Title(obj), err)
	}
	return nil
}

// DiscardAll deletes objects in order, and waits until they are gone. The last
// one, which may record the others, is deleted only then.
func (c *Client) DiscardAll(ctx context.Context, refs []Ref) error {
	for _, ref := range refs[:max(0, len(refs)-1)] {
		if err := c.Discard(ctx, ref.Object()); err != nil {
			return fmt.Errorf("delete %s: %w", Title(ref.Object()), err)
		}
	}
	for _, ref := range refs {
		if ref.Kind == "Namespace" {
			wait.Progress(ctx, "waiting until namespace %s is gone", ref.Name)
		}
		if err := c.DiscardAndWait(ctx, ref.Object()); err != nil {
			return fmt.Errorf("delete %s: %w", Title(ref.Object()), err)
		}
	}
	return nil
}

// EnsureNamespace creates a namespace as ours unless it exists, and first lets a deleted one go.
func (c *Client) EnsureNamespace(ctx context.Context, name string) error {
	return wait.Until(ctx, func() error {
		var live corev1.Namespace
		found, err := c.Find(ctx, "", name, &live)
		if !found && err == nil {
			return c.Ensure(ctx, &corev1.Namespace{ObjectMeta: Meta("", name)})
		}
		if live.DeletionTimestamp != nil {
			return wait.NotYet("waiting until the deleted namespace %s is gone", name)
		}
		return err
	})
}

// Afterwards is a context for tidying up, which outlasts ctx. After Ctrl-C it does so only briefly.
func Afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := time.Minute
	if errors.Is(ctx.Err(), context.Canceled) {
		limit = 800 * time.Millisecond
	}
	return context.WithTimeout(context.WithoutCancel(ctx), limit)
}
