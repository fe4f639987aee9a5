package karmadasim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubeapi"
)

// link is the way to a member, from the controller manager or from the member's own agent.
type link struct {
	member   client.Client
	server   *discovery.DiscoveryClient
	reported time.Time
	// applied holds each Work's last generation that the member took. The Work itself does not say which that was.
	applied map[types.UID]int64
}

// execute carries out a member's Works. For one that is not Ready it only lets deleted Works go, and only if it is leaving.
func (l *link) execute(ctx context.Context, plane client.Client, cl *cluster, works []*work) (err error) {
	if l.applied == nil {
		l.applied = map[types.UID]int64{}
	}
	reachable := isReady(cl) && l.member != nil
	for _, w := range works {
		deleted := w.DeletionTimestamp != nil
		switch {
		case deleted && reachable:
			err = errors.Join(err, l.retract(ctx, plane, cl, w))
		case deleted && cl.DeletionTimestamp != nil && !ptr.Deref(w.Spec.PreserveResources, false):
			err = errors.Join(err, l.release(ctx, plane, w))
		case !deleted && reachable && l.applied[w.UID] != w.Generation && !ptr.Deref(w.Spec.SuspendDispatching, false):
			err = errors.Join(err, l.deliver(ctx, plane, cl, w))
		}
	}
	return err
}

// find says whether the object exists in the member, and whether Karmada put it there.
func (l *link) find(ctx context.Context, manifest *unstructured.Unstructured) (exists, managed bool, err error) {
	have := kubeapi.Untyped(manifest.GroupVersionKind(), "", "")
	err = l.member.Get(ctx, client.ObjectKeyFromObject(manifest), have)
	return err == nil, have.GetLabels()[managedLabel] == "true", client.IgnoreNotFound(err)
}

func (l *link) apply(ctx context.Context, cl *cluster, manifest *unstructured.Unstructured) error {
	exists, managed, err := l.find(ctx, manifest)
	if err != nil {
		return err
	}
	if exists && !managed && manifest.GetAnnotations()[conflictAnnotation] != "overwrite" {
		return fmt.Errorf("resource(kind=%s, %s/%s) already exists in the cluster %s and the %s strategy value is empty, "+
			"Karmada will not manage this resource",
			manifest.GetKind(), manifest.GetNamespace(), manifest.GetName(), cl.Name, conflictAnnotation)
	}
	return kubeapi.Apply(ctx, l.member, "karmada", manifest.DeepCopy())
}

// deliver is tried again until the member takes the Work. Applied keeps its last answer until the member gives the next.
func (l *link) deliver(ctx context.Context, plane client.Client, cl *cluster, w *work) error {
	var refusals []string
	for _, manifest := range w.Spec.Workload.Manifests {
		if err := l.apply(ctx, cl, manifest); err != nil {
			refusals = append(refusals, err.Error())
		}
	}
	status := w.Status.with("Dispatching", "True", "Dispatching", "Work is being dispatched to member clusters.")
	if len(refusals) > 0 {
		total := len(w.Spec.Workload.Manifests)
		message := fmt.Sprintf("Failed to apply all manifests (%d/%d): %s", total-len(refusals), total, strings.Join(refusals, ", "))
		return w.setStatus(ctx, plane, status.with("Applied", "False", "AppliedFailed", message))
	}
	err := w.setStatus(ctx, plane, status.with("Applied", "True", "AppliedSuccessful", "Manifest has been successfully applied"))
	if err == nil {
		l.applied[w.UID] = w.Generation
	}
	return err
}

func (l *link) retract(ctx context.Context, plane client.Client, cl *cluster, w *work) error {
	takeBack := l.delete
	if ptr.Deref(w.Spec.PreserveResources, false) {
		takeBack = func(ctx context.Context, manifest *unstructured.Unstructured) error {
			return l.disown(ctx, cl, manifest)
		}
	}
	for _, manifest := range w.Spec.Workload.Manifests {
		if err := takeBack(ctx, manifest.DeepCopy()); err != nil {
			return err
		}
	}
	return l.release(ctx, plane, w)
}

func (l *link) delete(ctx context.Context, manifest *unstructured.Unstructured) error {
	_, managed, err := l.find(ctx, manifest)
	if !managed {
		return err
	}
	return client.IgnoreNotFound(l.member.Delete(ctx, manifest, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// disown takes Karmada's marks off an object that stays. As upstream, it fails for one that is missing or is not Karmada's.
func (l *link) disown(ctx context.Context, cl *cluster, manifest *unstructured.Unstructured) error {
	if err := l.member.Get(ctx, client.ObjectKeyFromObject(manifest), manifest.DeepCopy()); err != nil {
		return err
	}
	unmarked := func(marks map[string]string) map[string]string {
		maps.DeleteFunc(marks, func(key, _ string) bool { return key == managedLabel || strings.Contains(key, ".karmada.io/") })
		return marks
	}
	manifest.SetLabels(unmarked(manifest.GetLabels()))
	manifest.SetAnnotations(unmarked(manifest.GetAnnotations()))
	return l.apply(ctx, cl, manifest)
}

// release uses update, since an agent may not patch a Work.
func (l *link) release(ctx context.Context, plane client.Client, w *work) error {
	delete(l.applied, w.UID)
	w.Finalizers = nil
	return client.IgnoreNotFound(w.save(ctx, plane))
}
