package karmadasim

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const appliedPlacement = "policy.karmada.io/applied-placement"

// placement is the part of Karmada's that is simulated: members by name, and equal weights.
type placement struct {
	ClusterAffinity   struct{ ClusterNames []string }
	ReplicaScheduling struct{ ReplicaSchedulingType string }
}

func (p placement) divides(b *binding) bool {
	return p.ReplicaScheduling.ReplicaSchedulingType == "Divided" && b.Spec.Replicas > 0
}

func (r *round) schedule(ctx context.Context, b *binding) error {
	var p placement
	if b.Spec.Placement != nil {
		if err := json.Unmarshal(b.Spec.Placement, &p); err != nil {
			return err
		}
	}
	status := b.Status
	targets := place(r.clusters, b, p)
	if !r.due(b, p, targets) {
		status.SchedulerObservedGeneration = b.Generation
		return b.setStatus(ctx, r, status)
	}
	if !slices.Equal(targets, b.Spec.Clusters) || b.Annotations[appliedPlacement] != string(b.Spec.Placement) {
		b.Spec.Clusters = targets
		metav1.SetMetaDataAnnotation(&b.ObjectMeta, appliedPlacement, string(b.Spec.Placement))
		if err := b.save(ctx, r); err != nil {
			return err
		}
	}
	if len(targets) == 0 {
		message := fmt.Sprintf("0/%d clusters are available.", len(r.clusters))
		status.conditions = status.with("Scheduled", "False", "NoClusterFit", message)
	} else {
		status.conditions = status.with("Scheduled", "True", "Success", "Binding has been scheduled successfully.")
		status.SchedulerObservedGeneration = b.Generation
		status.LastScheduledTime = new(metav1.Now())
	}
	return b.setStatus(ctx, r, status)
}

// due says whether to place a binding again. A member that has come since is no reason to divide replicas anew.
func (r *round) due(b *binding, p placement, targets []target) bool {
	last, asked := b.Status.LastScheduledTime, b.Spec.RescheduleTriggeredAt
	placementChanged := b.Annotations[appliedPlacement] != string(b.Spec.Placement)
	if last == nil || last.Before(asked) || len(b.Spec.Clusters) == 0 || placementChanged {
		return true
	}
	if !p.divides(b) {
		return !slices.Equal(targets, b.Spec.Clusters)
	}
	var placed int64
	for _, t := range b.Spec.Clusters {
		if cl := r.member(t.Name); cl != nil && cl.DeletionTimestamp != nil {
			return true
		}
		placed += t.Replicas
	}
	return placed != b.Spec.Replicas
}

// place passes over a member that is leaving, and one that is not Ready unless it has the object already.
func place(members []*cluster, b *binding, p placement) (targets []target) {
	for _, member := range members {
		named := len(p.ClusterAffinity.ClusterNames) == 0 || slices.Contains(p.ClusterAffinity.ClusterNames, member.Name)
		if named && member.DeletionTimestamp == nil && (isReady(member) || b.Spec.names(member.Name)) {
			targets = append(targets, target{member.Name, b.Spec.Replicas})
		}
	}
	if !p.divides(b) {
		return targets
	}
	count := int64(len(targets))
	for i := range count {
		targets[i].Replicas = (b.Spec.Replicas + count - 1 - i) / count
	}
	return slices.DeleteFunc(targets, func(t target) bool { return t.Replicas == 0 })
}
