package karmadasim

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubeapi"
)

const managedLabel = "karmada.io/managed"

// execute carries out a member's Works. With no member to reach, it lets deleted Works go, as
// Karmada does for a cluster that is leaving and not Ready.
func execute(ctx context.Context, plane, member client.Client, name string) error {
	works, err := list[work](ctx, plane, workKind, client.InNamespace(namespacePrefix+name))
	for i := range works {
		switch w := &works[i]; {
		case w.DeletionTimestamp != nil:
			err = errors.Join(err, retract(ctx, plane, member, w))
		case member != nil && !applied(w):
			err = errors.Join(err, deliver(ctx, plane, member, w))
		}
	}
	return err
}

func applied(w *work) bool {
	c := meta.FindStatusCondition(w.Status.Conditions, "Applied")
	return c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration == w.Generation
}

// inMember says whether the object exists there, and whether Karmada put it there.
func inMember(ctx context.Context, member client.Client, manifest *unstructured.Unstructured) (exists, managed bool, err error) {
	have := &unstructured.Unstructured{}
	have.SetGroupVersionKind(manifest.GroupVersionKind())
	err = member.Get(ctx, client.ObjectKeyFromObject(manifest), have)
	return err == nil, have.GetLabels()[managedLabel] == "true", client.IgnoreNotFound(err)
}

func deliver(ctx context.Context, plane, member client.Client, w *work) error {
	result := metav1.Condition{
		Type:               "Applied",
		Status:             metav1.ConditionTrue,
		Reason:             "AppliedSuccessful",
		Message:            "Manifest has been successfully applied",
		ObservedGeneration: w.Generation,
	}
	for _, manifest := range w.Spec.Workload.Manifests {
		exists, managed, err := inMember(ctx, member, manifest)
		if exists && !managed {
			err = fmt.Errorf("%s %s already exists in the cluster, and Karmada does not manage it", manifest.GetKind(), manifest.GetName())
		}
		if err == nil {
			err = kubeapi.Apply(ctx, member, "karmada", manifest.DeepCopy())
		}
		if err != nil {
			result.Status = metav1.ConditionFalse
			result.Reason = "AppliedFailed"
			result.Message = err.Error()
		}
	}
	return w.setStatus(ctx, plane, w.Status.with(result))
}

func retract(ctx context.Context, plane, member client.Client, w *work) error {
	for _, manifest := range w.Spec.Workload.Manifests {
		if member == nil {
			break
		}
		_, managed, err := inMember(ctx, member, manifest)
		if managed {
			background := client.PropagationPolicy(metav1.DeletePropagationBackground)
			err = client.IgnoreNotFound(member.Delete(ctx, manifest.DeepCopy(), background))
		}
		if err != nil {
			return err
		}
	}
	w.Finalizers = nil
	return client.IgnoreNotFound(w.send(func(o client.Object) error { return plane.Update(ctx, o) }))
}
