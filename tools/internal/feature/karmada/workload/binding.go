package workload

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

// binding is Karmada's account of where one object goes.
type binding struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Resource              resourceSelector `json:"resource"`
		Replicas              int64            `json:"replicas"`
		ReplicaRequirements   *struct{}        `json:"replicaRequirements"`
		Placement             placement        `json:"placement"`
		Clusters              []target         `json:"clusters"`
		RescheduleTriggeredAt metav1.Time      `json:"rescheduleTriggeredAt"`
	} `json:"spec"`
	Status struct {
		SchedulerObservedGeneration int64              `json:"schedulerObservedGeneration"`
		LastScheduledTime           metav1.Time        `json:"lastScheduledTime"`
		Conditions                  []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// target is a member that the scheduler has chosen.
type target struct {
	Name     string `json:"name"`
	Replicas int32  `json:"replicas"`
}

// bindingKey is where Karmada keeps an object's binding.
func bindingKey(obj *unstructured.Unstructured) string {
	return obj.GetNamespace() + "/" + strings.ToLower(strings.ReplaceAll(obj.GetName(), ":", ".")+"-"+obj.GetKind())
}

// bindings reads those of the file's namespaces, by bindingKey.
func (w *workload) bindings(ctx context.Context) (map[string]*binding, error) {
	all := map[string]*binding{}
	for _, namespace := range w.namespaces {
		found, err := kube.ListAs[binding](ctx, w.plane.Client, karmada.BindingKind, namespace.GetName())
		if err != nil {
			return nil, err
		}
		for _, b := range found {
			all[b.Namespace+"/"+b.Name] = &b
		}
	}
	return all, nil
}

// replicasOf reads the number that Karmada shares out, for the kinds that it knows by itself.
func replicasOf(obj *unstructured.Unstructured) (replicas int64, found bool) {
	// The server has checked the fields' types.
	switch obj.GroupVersionKind().Group {
	case "apps":
		replicas, found, _ = unstructured.NestedInt64(obj.Object, "spec", "replicas")
	case "batch":
		replicas, found, _ = unstructured.NestedInt64(obj.Object, "spec", "parallelism")
	}
	return replicas, found
}

// behind reports that the binding has not caught up with the file.
func (b *binding) behind(obj *unstructured.Unstructured, want placement) bool {
	replicas, found := replicasOf(obj)
	if completions, limited, _ := unstructured.NestedInt64(obj.Object, "spec", "completions"); limited {
		replicas = min(replicas, completions) // Karmada counts no more of a Job's Pods than can run.
	}
	if found && replicas != b.Spec.Replicas {
		return true
	}
	have := b.Spec.Placement
	return have.ReplicaScheduling.Type != want.ReplicaScheduling.Type || !slices.Equal(have.members(), want.members())
}

// share is what the scheduler has given a member. A nil binding has given nothing.
func (b *binding) share(member string) (replicas int32, chosen bool) {
	if b == nil {
		return 0, false
	}
	for _, t := range b.Spec.Clusters {
		if t.Name == member {
			return t.Replicas, true
		}
	}
	return 0, false
}

// passedOver lists those of the candidates that a new scheduling would give more.
func (b *binding) passedOver(candidates []string) (names []string) {
	if b.Spec.Replicas == 0 && b.Spec.ReplicaRequirements != nil {
		return nil // Karmada sends a workload with no replicas nowhere.
	}
	divided := b.Spec.Placement.divided() && b.Spec.Replicas > 0
	var largest int32
	for _, t := range b.Spec.Clusters {
		largest = max(largest, t.Replicas)
	}
	for _, name := range candidates {
		replicas, chosen := b.share(name)
		short := !chosen
		if divided && largest > 0 {
			short = replicas < largest-1
		}
		if short {
			names = append(names, name)
		}
	}
	return names
}

func (b *binding) object() *unstructured.Unstructured {
	return kube.Named(karmada.BindingKind, b.Namespace, b.Name)
}

// reschedulePatch asks for a new scheduling, as Karmada's own WorkloadRebalancer does. The scheduler compares
// the time with that of its last decision, so it is counted from there, and this machine's clock does not matter.
func (b *binding) reschedulePatch() []byte {
	known := []time.Time{b.CreationTimestamp.Time, b.Status.LastScheduledTime.Time, b.Spec.RescheduleTriggeredAt.Time}
	at := slices.MaxFunc(known, time.Time.Compare).Add(time.Second)
	return fmt.Appendf(nil, `{"spec":{"rescheduleTriggeredAt":%q}}`, at.UTC().Format(time.RFC3339))
}

func (b *binding) reschedule(ctx context.Context, plane *kube.Client) error {
	_, err := kube.MergePatch(ctx, plane, b.object(), b.reschedulePatch())
	return err
}

// scheduled reports that the scheduler has seen the binding as it is now, and has found it a place.
func (b *binding) scheduled() bool {
	return b.Status.SchedulerObservedGeneration >= b.Generation && meta.IsStatusConditionTrue(b.Status.Conditions, "Scheduled")
}
