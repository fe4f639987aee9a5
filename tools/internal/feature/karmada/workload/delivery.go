package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/report"
)

var bindingKind = schema.GroupVersionKind{Group: "work.karmada.io", Version: "v1alpha2", Kind: "ResourceBinding"}

// binding is Karmada's account of where one object goes.
type binding struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Resource  resourceSelector `json:"resource"`
		Replicas  int64            `json:"replicas"`
		Placement placement        `json:"placement"`
		Clusters  []struct {
			Name     string `json:"name"`
			Replicas int32  `json:"replicas"`
		} `json:"clusters"`
	} `json:"spec"`
	Status struct {
		SchedulerObservedGeneration int64              `json:"schedulerObservedGeneration"`
		Conditions                  []metav1.Condition `json:"conditions"`
		AggregatedStatus            []struct {
			ClusterName    string `json:"clusterName"`
			Applied        bool   `json:"applied"`
			AppliedMessage string `json:"appliedMessage"`
		} `json:"aggregatedStatus"`
	} `json:"status"`
}

// delivery is one object on one member.
type delivery struct {
	Object   string `json:"object"`
	Member   string `json:"member"`
	Replicas int32  `json:"replicas,omitempty"`
	Applied  bool   `json:"applied"`
	Message  string `json:"message,omitempty"`
}

// behind reports that the binding has not caught up with the file.
func (b *binding) behind(obj *unstructured.Unstructured, want placement) bool {
	replicas, hasReplicas, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas") // The server has checked its type.
	// Karmada counts replicas only for the kinds that it knows.
	if hasReplicas && obj.GroupVersionKind().Group == "apps" && replicas != b.Spec.Replicas {
		return true
	}
	have := b.Spec.Placement
	return have.ReplicaScheduling.Type != want.ReplicaScheduling.Type || !slices.Equal(have.members(), want.members())
}

// deliveries also says what is still to happen, if anything.
func (b *binding) deliveries(obj *unstructured.Unstructured, want placement) (all []delivery, pending string) {
	scheduled := meta.FindStatusCondition(b.Status.Conditions, "Scheduled")
	switch {
	case b.behind(obj, want):
		return nil, "Karmada has not taken up the change yet"
	case scheduled != nil && scheduled.Status == metav1.ConditionFalse:
		return nil, "it cannot be scheduled: " + scheduled.Message
	case scheduled == nil || b.Status.SchedulerObservedGeneration < b.Generation:
		return nil, "Karmada has not scheduled it yet"
	}
	for _, target := range b.Spec.Clusters {
		d := delivery{Object: kube.Title(obj), Member: target.Name, Replicas: target.Replicas}
		for _, status := range b.Status.AggregatedStatus {
			if status.ClusterName == target.Name {
				d.Applied, d.Message = status.Applied, status.AppliedMessage
			}
		}
		if !d.Applied && pending == "" {
			pending = "on " + target.Name + ": " + cmp.Or(d.Message, "not applied yet")
		}
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b delivery) int { return cmp.Compare(a.Member, b.Member) })
	return all, pending
}

// deliveries lists those of every object, and the first thing that is still to happen.
func (w *workload) deliveries(ctx context.Context) (all []delivery, pending string, err error) {
	var bindings []binding
	for _, namespace := range w.namespaces {
		found, err := kube.ListAs[binding](ctx, w.plane.Client, bindingKind, namespace.GetName())
		if err != nil {
			return nil, "", err
		}
		bindings = append(bindings, found...)
	}
	for _, obj := range w.objects {
		if !forMembers(obj) {
			continue
		}
		var own []delivery
		why := "Karmada has not bound it to its policy yet"
		for _, b := range bindings {
			if b.Namespace == obj.GetNamespace() && b.Spec.Resource.Kind == obj.GetKind() && b.Spec.Resource.Name == obj.GetName() {
				own, why = b.deliveries(obj, w.placement)
			}
		}
		all = append(all, own...)
		if why != "" && pending == "" {
			pending = kube.Title(obj) + ": " + why
		}
	}
	return all, pending, nil
}

// addWait comes after all the steps so far.
func (w *workload) addWait(b *graph.Builder) {
	command := karmada.OnPlane.OC("get", "resourcebindings."+bindingKind.Group, "--all-namespaces")
	delivered := func(ctx context.Context) error {
		_, pending, err := w.deliveries(ctx)
		if pending != "" {
			return wait.NotYet("%s", pending)
		}
		return err
	}
	karmada.AddWait(b, "karmada/landed", "the members have the workload", command, delivered, b.Added()...)
}

func (w *workload) printDeliveries(ctx context.Context, r *report.Reporter) error {
	all, _, err := w.deliveries(ctx)
	if len(all) == 0 {
		return err
	}
	report.Table(r, []string{"OBJECT", "MEMBER", "REPLICAS", "APPLIED", ""}, all, func(d delivery) []string {
		replicas := "-"
		if d.Replicas > 0 {
			replicas = fmt.Sprint(d.Replicas)
		}
		return []string{d.Object, d.Member, replicas, fmt.Sprint(d.Applied), d.Message}
	})
	return nil
}
