package karmada

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/report"
)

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

// Landing is one object on one member.
type Landing struct {
	Object   string `json:"object"`
	Member   string `json:"member"`
	Replicas int32  `json:"replicas,omitempty"`
	Applied  bool   `json:"applied"`
	Message  string `json:"message,omitempty"`
}

// landings also says what is still to happen, if anything. A binding that has not caught up with the file says nothing yet.
func (b *binding) landings(obj *unstructured.Unstructured, want placement) (landings []Landing, pending string) {
	replicas, hasReplicas, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas") // The server has checked its type.
	// Karmada counts replicas only for the kinds that it knows.
	outdated := hasReplicas && obj.GroupVersionKind().Group == "apps" && replicas != b.Spec.Replicas
	if outdated || b.Spec.Placement.ReplicaScheduling.Type != want.ReplicaScheduling.Type || !slices.Equal(b.Spec.Placement.members(), want.members()) {
		return nil, "Karmada has not taken up the change yet"
	}
	scheduled := meta.FindStatusCondition(b.Status.Conditions, "Scheduled")
	if scheduled != nil && scheduled.Status == metav1.ConditionFalse {
		return nil, "it cannot be scheduled: " + scheduled.Message
	}
	if scheduled == nil || b.Status.SchedulerObservedGeneration < b.Generation {
		return nil, "Karmada has not scheduled it yet"
	}
	for _, target := range b.Spec.Clusters {
		landing := Landing{Object: kube.Title(obj), Member: target.Name, Replicas: target.Replicas}
		for _, status := range b.Status.AggregatedStatus {
			if status.ClusterName == target.Name {
				landing.Applied, landing.Message = status.Applied, status.AppliedMessage
			}
		}
		if !landing.Applied {
			pending = cmp.Or(pending, "on "+target.Name+": "+cmp.Or(landing.Message, "not applied yet"))
		}
		landings = append(landings, landing)
	}
	slices.SortFunc(landings, func(a, b Landing) int { return cmp.Compare(a.Member, b.Member) })
	return landings, pending
}

func (w *workload) landings(ctx context.Context) (all []Landing, pending string, err error) {
	bindings := map[string][]binding{}
	for _, namespace := range w.namespaces {
		if bindings[namespace.GetName()], err = list[binding](ctx, w.plane.Client, bindingKind, namespace.GetName()); err != nil {
			return nil, "", err
		}
	}
	for _, obj := range w.sent() {
		var landings []Landing
		why := "Karmada has not bound it to its policy yet"
		for _, b := range bindings[obj.GetNamespace()] {
			if b.Spec.Resource.Kind == obj.GetKind() && b.Spec.Resource.Name == obj.GetName() {
				landings, why = b.landings(obj, w.placement)
			}
		}
		if all = append(all, landings...); why != "" {
			pending = cmp.Or(pending, fmt.Sprintf("%s: %s", kube.Title(obj), why))
		}
	}
	return all, pending, nil
}

func (w *workload) landedStep(needs []string) *graph.Step {
	command := onPlane(shell.Cmd("oc", "get", "resourcebindings."+bindingKind.Group, "--all-namespaces"))
	step := waitStep("karmada/landed", "the members have the workload", command, func(ctx context.Context) (string, error) {
		_, pending, err := w.landings(ctx)
		return pending, err
	})
	step.Needs = needs
	return step
}

func (w *workload) printLandings(ctx context.Context, r *report.Reporter) error {
	landings, _, err := w.landings(ctx)
	if len(landings) == 0 {
		return err
	}
	report.Table(r, []string{"OBJECT", "MEMBER", "REPLICAS", "APPLIED", ""}, landings, func(l Landing) []string {
		replicas := "-"
		if l.Replicas > 0 {
			replicas = fmt.Sprint(l.Replicas)
		}
		return []string{l.Object, l.Member, replicas, fmt.Sprint(l.Applied), l.Message}
	})
	return nil
}
