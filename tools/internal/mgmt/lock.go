package mgmt

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/kube"
)

const (
	lockName  = "hcpkit-operator"
	renewal   = 2 * time.Second
	abandoned = 15 * time.Second
)

var errLockLost = fault.New("this run stalled, and another took over its work on the operator").Fix("Run the task again.")

type lockedKey struct{}

func locked(ctx context.Context) bool { return ctx.Value(lockedKey{}) != nil }

// Exclusively runs work while no other run, on any machine, works on the operator. It cannot be nested.
// Whatever an installer has left by then belongs to a dead run, and is cleared first.
func (o *Operator) Exclusively(ctx context.Context, work func(context.Context) error) (err error) {
	l := lock{o.client, rand.String(12)}
	if err := l.acquire(ctx); err != nil {
		return fmt.Errorf("take Lease kube-system/%s: %w", lockName, err)
	}
	held, stop := context.WithCancelCause(context.WithValue(ctx, lockedKey{}, true))
	var renewing sync.WaitGroup
	renewing.Go(func() { stop(l.keep(held)) })
	defer func() {
		stop(nil)
		renewing.Wait()
		if errors.Is(context.Cause(held), errLockLost) {
			err = errLockLost
			return
		}
		ctx, cancel := kube.Afterwards(ctx)
		defer cancel()
		err = errors.Join(err, l.release(ctx))
	}()
	if err := o.clearLeftovers(held); err != nil {
		return err
	}
	return work(held)
}

func (o *Operator) clearLeftovers(ctx context.Context) error {
	names, err := o.leftovers(ctx)
	for _, name := range names {
		err = errors.Join(err, dismantle(ctx, o.client, name))
	}
	if err != nil {
		return err
	}
	uid, err := o.client.UID(ctx)
	if err != nil {
		return err
	}
	return clearLocalLeftovers(uid)
}

// lock is a Lease that exists only while it is held, unlike that of client-go's leader election.
type lock struct {
	client *kube.Client
	holder string
}

// read returns the Lease, or nil, and whether it is ours.
func (l lock) read(ctx context.Context) (lease *coordinationv1.Lease, ours bool, err error) {
	lease = &coordinationv1.Lease{}
	if found, err := l.client.Find(ctx, metav1.NamespaceSystem, lockName, lease); !found {
		return nil, false, err
	}
	return lease, lease.Spec.HolderIdentity != nil && *lease.Spec.HolderIdentity == l.holder, nil
}

func (l lock) claim() coordinationv1.LeaseSpec {
	return coordinationv1.LeaseSpec{HolderIdentity: &l.holder, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(abandoned.Seconds()))}
}

// acquire judges a holder dead by our own clock alone, since two machines' clocks may differ.
func (l lock) acquire(ctx context.Context) error {
	var version string
	var since time.Time
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		lease, ours, err := l.read(ctx)
		switch {
		case ours || err != nil:
			return ours, err
		case lease == nil:
			err = l.client.Create(ctx, &coordinationv1.Lease{ObjectMeta: kube.Meta(metav1.NamespaceSystem, lockName), Spec: l.claim()})
		case lease.ResourceVersion != version:
			version, since = lease.ResourceVersion, time.Now()
			graph.Progress(ctx, "waiting for another run that works on the operator")
			return false, nil
		case time.Since(since) < abandoned:
			return false, nil
		default:
			lease.Spec = l.claim()
			err = l.client.Update(ctx, lease)
		}
		if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil, err
	})
}

// keep renews the Lease until ctx ends or it is lost. A failed renewal is made up for by the next.
func (l lock) keep(ctx context.Context) error {
	for graph.Sleep(ctx, renewal) == nil {
		if lease, ours, err := l.read(ctx); ours {
			lease.Spec = l.claim()
			_ = l.client.Update(ctx, lease)
		} else if err == nil {
			return errLockLost
		}
	}
	return nil
}

func (l lock) release(ctx context.Context) error {
	lease, ours, err := l.read(ctx)
	if !ours {
		return err
	}
	return client.IgnoreNotFound(l.client.Delete(ctx, lease, client.Preconditions{UID: &lease.UID}))
}
