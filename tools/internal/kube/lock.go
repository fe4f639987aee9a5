package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/wait"
)

const (
	renewEvery     = 4 * time.Second
	abandonedAfter = 15 * time.Second
	// runAnnotation tells a waiting run who is ahead of it.
	runAnnotation = "hcpkit/run"
)

// Lock is a set of Leases in kube-system, which one run at a time holds.
// Each exists only while it is held, unlike that of client-go's leader election.
type Lock struct {
	Client *Client
	// Leases maps the name of each to what it guards: "cluster clusters/demo-hc".
	Leases map[string]string
	// Task is the one that wants them.
	Task string
}

// Busy reports whether any of the Leases is held.
func (l Lock) Busy(ctx context.Context) (bool, error) {
	var held coordinationv1.LeaseList
	err := l.Client.List(ctx, &held, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{OwnerLabel: Owner})
	return slices.ContainsFunc(held.Items, func(lease coordinationv1.Lease) bool { return l.Leases[lease.Name] != "" }), err
}

// Hold takes the Leases in the order of their names, so that two runs never wait for each other.
// It waits for as long as waitCtx allows. held ends with a cause if another run takes one over.
func (l Lock) Hold(
	ctx, waitCtx context.Context, waiting func(whom string),
) (held context.Context, release func() error, err error) {
	me, err := newHolder()
	if err != nil {
		return nil, nil, err
	}
	held, stop := context.WithCancelCause(ctx)
	var keeping sync.WaitGroup
	freeErrs := make([]error, len(l.Leases))
	release = func() error {
		stop(nil)
		keeping.Wait()
		return errors.Join(errors.Join(freeErrs...), me.retire())
	}
	for i, name := range slices.Sorted(maps.Keys(l.Leases)) {
		one := lease{Lock: l, name: name, holder: me.id}
		err := one.acquire(waitCtx, waiting)
		// Even a failed attempt may have written the Lease.
		keeping.Go(func() {
			if err == nil {
				stop(one.keep(held))
			}
			freeErr := one.free(ctx)
			if err == nil {
				freeErrs[i] = freeErr
			}
		})
		if err != nil {
			return nil, nil, errors.Join(fmt.Errorf("take Lease %s/%s: %w", metav1.NamespaceSystem, name, err), release())
		}
	}
	return held, release, nil
}

// lease is one of a Lock's.
type lease struct {
	Lock
	name, holder string
}

// read returns the Lease, or nil, and whether it is ours.
func (l lease) read(ctx context.Context) (live *coordinationv1.Lease, ours bool, err error) {
	live = &coordinationv1.Lease{}
	if found, err := l.Client.Find(ctx, metav1.NamespaceSystem, l.name, live); !found {
		return nil, false, err
	}
	return live, ptr.Deref(live.Spec.HolderIdentity, "") == l.holder, nil
}

func (l lease) claim(live *coordinationv1.Lease) *coordinationv1.Lease {
	machine, _ := os.Hostname() // It only helps a person to find the run.
	metav1.SetMetaDataAnnotation(&live.ObjectMeta, runAnnotation, l.Task+" on "+machine)
	live.Spec = coordinationv1.LeaseSpec{
		HolderIdentity:       &l.holder,
		RenewTime:            new(metav1.NowMicro()),
		LeaseDurationSeconds: new(int32(abandonedAfter.Seconds())),
	}
	return live
}

// acquire judges a holder dead by our own clock alone, since two machines' clocks may differ.
func (l lease) acquire(ctx context.Context, waiting func(whom string)) error {
	var version, ahead string
	var since time.Time
	return wait.Until(ctx, func() error {
		live, ours, err := l.read(ctx)
		if ours || err != nil {
			return err
		}
		if live != nil && live.ResourceVersion != version {
			version, since = live.ResourceVersion, time.Now()
		}
		switch {
		case live == nil:
			err = l.Client.Create(ctx, l.claim(&coordinationv1.Lease{ObjectMeta: Meta(metav1.NamespaceSystem, l.name)}))
		case time.Since(since) >= abandonedAfter || diedHere(ptr.Deref(live.Spec.HolderIdentity, "")):
			err = l.Client.Update(ctx, l.claim(live))
		default:
			if whom := l.describe(live); whom != ahead {
				ahead = whom
				waiting(whom)
			}
			return wait.ErrNotYet
		}
		if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			return wait.ErrNotYet
		}
		return err
	})
}

func (l lease) describe(live *coordinationv1.Lease) string {
	whom := "another run that works on " + l.Leases[l.name]
	if run := live.Annotations[runAnnotation]; run != "" {
		whom += fmt.Sprintf(" (%q)", run)
	}
	return whom
}

// keep renews the Lease until ctx ends or it is lost. A failed renewal is made up for by the next.
func (l lease) keep(ctx context.Context) error {
	for wait.Sleep(ctx, renewEvery) == nil {
		switch live, ours, err := l.read(ctx); {
		case ours:
			_ = l.Client.Update(ctx, l.claim(live))
		case err == nil:
			return fault.New("this run stalled, and another took over its work on %s", l.Leases[l.name]).Fix("Run the task again.")
		}
	}
	return nil
}

func (l lease) free(ctx context.Context) error {
	ctx, cancel := Afterwards(ctx)
	defer cancel()
	live, ours, err := l.read(ctx)
	if !ours {
		return err
	}
	return client.IgnoreNotFound(l.Client.Delete(ctx, live, client.Preconditions{UID: &live.UID}))
}
