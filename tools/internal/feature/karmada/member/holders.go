package member

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

// This file knows what keeps a deleted Cluster in Karmada: its bindings, its namespace and its own finalizer.

// checkScheduler refuses to wait for a scheduler that has no Pod.
func (l leaver) checkScheduler(ctx context.Context, s sides) error {
	if l.Force {
		return nil
	}
	bindings, err := l.bindings(ctx, s)
	if len(bindings) == 0 {
		return err
	}
	stopped, err := l.plane.Stopped(ctx, "scheduler")
	if len(stopped) > 0 {
		return fault.New("karmada-scheduler is not running, and only it takes the member off %s", kube.Title(bindings[0].object)).
			Fix("`%s` shows Karmada's Pods. FORCE=1 goes on without it.", tasks.KarmadaStatus)
	}
	return err
}

// whoHolds names the part of Karmada that a deleted Cluster without Works waits for.
func (l leaver) whoHolds(ctx context.Context, s sides) error {
	const waiting = "waiting for %s (FORCE=1 goes on without it)"
	bindings, err := l.bindings(ctx, s)
	if err != nil {
		return err
	}
	if len(bindings) > 0 {
		return wait.NotYet(waiting, "karmada-scheduler to take the member off "+kube.Title(bindings[0].object))
	}
	var namespace corev1.Namespace
	if _, err := s.plane.Find(ctx, "", l.name.workNamespace(), &namespace); err != nil {
		return err
	}
	if namespace.DeletionTimestamp != nil {
		return wait.NotYet(waiting, "Karmada's kube-controller-manager to delete namespace "+namespace.Name)
	}
	return wait.NotYet(waiting, "karmada-controller-manager to let the member go")
}

// forceOut does what Karmada's stopped parts have not. Unlike `karmadactl unjoin --force` it also takes the member
// off the bindings: the scheduler moves a member's share of the replicas only when it is missing there, or is being deleted.
func (l leaver) forceOut(ctx context.Context, s sides) error {
	bindings, err := l.bindings(ctx, s)
	if err != nil {
		return err
	}
	for _, b := range bindings {
		path := fmt.Sprintf("/spec/clusters/%d", b.position)
		patch := fmt.Appendf(nil, `[{"op":"test","path":"%s/name","value":%q},{"op":"remove","path":%[1]q}]`, path, l.name)
		err := s.plane.Patch(ctx, b.object, client.RawPatch(types.JSONPatchType, patch))
		if apierrors.IsInvalid(err) { // Another member has left the same list meanwhile.
			return wait.NotYet("%s: %v", kube.Title(b.object), err)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: l.name.workNamespace()}}
	if err := s.plane.Discard(ctx, namespace); err != nil {
		return err
	}
	// The namespace has no Works left, and this request has no finalizers.
	if err := s.plane.SubResource("finalize").Update(ctx, namespace); client.IgnoreNotFound(err) != nil {
		return err
	}
	return client.IgnoreNotFound(s.plane.Patch(ctx, kube.Named(karmada.ClusterKind, "", string(l.name)), noFinalizers))
}

// binding is one whose scheduled clusters include the member, at that position. A Cluster stays until there is none.
type binding struct {
	object   client.Object
	position int
}

func (l leaver) bindings(ctx context.Context, s sides) (found []binding, err error) {
	type scheduled struct {
		metav1.ObjectMeta `json:"metadata"`
		Spec              struct {
			Clusters []corev1.LocalObjectReference `json:"clusters"`
		} `json:"spec"`
	}
	clusterWide := karmada.BindingKind.GroupVersion().WithKind("ClusterResourceBinding")
	for _, kind := range []schema.GroupVersionKind{karmada.BindingKind, clusterWide} {
		all, err := kube.ListAs[scheduled](ctx, s.plane.Client, kind, "")
		if err != nil && !kube.Absent(err) {
			return nil, err
		}
		for _, b := range all {
			if at := slices.Index(b.Spec.Clusters, corev1.LocalObjectReference{Name: string(l.name)}); at >= 0 {
				found = append(found, binding{kube.Named(kind, b.Namespace, b.Name), at})
			}
		}
	}
	return found, nil
}
