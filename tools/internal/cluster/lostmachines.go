package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// askCloudEvery is how often a deletion that goes on asks whether the machines are lost.
const askCloudEvery = 30 * time.Second

// lostMachines finishes the deletion of machines that the cloud no longer has. Their provider cannot,
// since its right to ask went with them, and HyperShift would wait for it for ever.
type lostMachines struct {
	cloud     platform.Cloud
	mgmt      *kube.Client
	namespace string

	known *platform.LostMachines
	asked time.Time
}

func (l *lostMachines) ask(ctx context.Context) (err error) {
	l.asked = time.Now()
	if l.known, err = l.cloud.LostMachines(ctx); err != nil {
		return fmt.Errorf("asking whether the cluster's machines still exist: %w", err)
	}
	return nil
}

// confirm asks twice before it believes in a loss.
func (l *lostMachines) confirm(ctx context.Context) error {
	if err := l.ask(ctx); err != nil || l.known == nil {
		return err
	}
	return l.ask(ctx)
}

// release takes the provider's finalizer off each lost machine that is being deleted. The rest of the deletion stays HyperShift's.
func (l *lostMachines) release(ctx context.Context) error {
	if l.known == nil && time.Since(l.asked) > askCloudEvery {
		return l.ask(ctx)
	}
	if l.known == nil {
		return nil
	}
	held, err := l.held(ctx, l.known.Kind, l.known.Finalizer)
	if len(held) == 0 {
		return err
	}
	// One "not found" may be a passing fault of the cloud's, and a wrong release would orphan a machine.
	if err := l.ask(ctx); err != nil || l.known == nil {
		return err
	}
	for i := range held {
		machine := &held[i]
		machine.SetGroupVersionKind(l.known.Kind)
		err := l.mgmt.Change(ctx, machine, func() {
			machine.Finalizers = slices.DeleteFunc(machine.Finalizers, func(name string) bool { return name == l.known.Finalizer })
		})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("releasing %s %s: %w", l.known.Kind.Kind, machine.Name, err)
		}
	}
	return nil
}

func (l *lostMachines) held(ctx context.Context, kind schema.GroupVersionKind, finalizer string) ([]metav1.PartialObjectMetadata, error) {
	var machines metav1.PartialObjectMetadataList
	machines.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := l.mgmt.ListAny(ctx, &machines, client.InNamespace(l.namespace))
	return slices.DeleteFunc(machines.Items, func(machine metav1.PartialObjectMetadata) bool {
		return machine.DeletionTimestamp == nil || !slices.Contains(machine.Finalizers, finalizer)
	}), err
}
