package hosted

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// askCloudEvery is how often a deletion that goes on asks whether the machines are lost.
const askCloudEvery = 30 * time.Second

const machinesAtOnce = 20

// lostMachines finishes the deletion of machines whose provider has lost its rights. HyperShift would wait for it for ever.
type lostMachines struct {
	cloud     platform.Foundation
	mgmt      *kube.Client
	namespace string

	known *platform.LostMachines
	asked time.Time
}

func (l *lostMachines) ask(ctx context.Context) (err error) {
	l.asked = time.Now()
	l.known, err = l.cloud.LostMachines(ctx)
	if err != nil {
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

// release finishes each lost machine that is being deleted, and so has been drained. The rest of the deletion stays HyperShift's.
func (l *lostMachines) release(ctx context.Context) error {
	if l.known == nil && time.Since(l.asked) > askCloudEvery {
		return l.ask(ctx)
	}
	if l.known == nil {
		return nil
	}
	held, err := l.held(ctx)
	if len(held) == 0 {
		return err
	}
	// One "not found" may be a passing fault of the cloud's, and a wrong release would orphan a machine.
	if err := l.ask(ctx); err != nil || l.known == nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(machinesAtOnce)
	for i := range held {
		group.Go(func() error { return l.finish(ctx, &held[i]) })
	}
	return group.Wait()
}

// finish deletes a machine if it may remain, and only then takes the provider's finalizer off.
func (l *lostMachines) finish(ctx context.Context, machine *metav1.PartialObjectMetadata) error {
	if l.known.Delete != nil {
		if err := l.known.Delete(ctx, machine.Name); err != nil {
			return fmt.Errorf("deleting machine %s: %w", machine.Name, err)
		}
	}
	machine.SetGroupVersionKind(l.known.Kind)
	err := l.mgmt.Change(ctx, machine, func() {
		machine.Finalizers = slices.DeleteFunc(machine.Finalizers, func(name string) bool { return name == l.known.Finalizer })
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("releasing %s %s: %w", l.known.Kind.Kind, machine.Name, err)
	}
	return nil
}

// held lists the machines that are being deleted and wait for the provider.
func (l *lostMachines) held(ctx context.Context) ([]metav1.PartialObjectMetadata, error) {
	kind := l.known.Kind
	var machines metav1.PartialObjectMetadataList
	machines.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := l.mgmt.ListAny(ctx, &machines, client.InNamespace(l.namespace))
	return slices.DeleteFunc(machines.Items, func(machine metav1.PartialObjectMetadata) bool {
		return machine.DeletionTimestamp == nil || !slices.Contains(machine.Finalizers, l.known.Finalizer)
	}), err
}
