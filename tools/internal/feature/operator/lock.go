package operator

import (
	"context"
	"errors"

	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

const lockName = "hcpkit-operator"

type lockedKey struct{}

func locked(ctx context.Context) bool { return ctx.Value(lockedKey{}) != nil }

// Exclusively runs work while no other run, on any machine, works on the operator. It cannot be nested.
// Whatever an installer has left by then belongs to a dead run, and is cleared first.
func (o *Operator) Exclusively(ctx context.Context, work func(context.Context) error) error {
	lock := kube.Lock{Client: o.client, Leases: map[string]string{lockName: "the operator"}, Task: "hcpkit"}
	waiting := func(whom string) { wait.Progress(ctx, "waiting for %s", whom) }
	held, release, err := lock.Hold(context.WithValue(ctx, lockedKey{}, true), ctx, waiting)
	if err != nil {
		return err
	}
	err = o.clearLeftovers(held)
	if err == nil {
		err = work(held)
	}
	if ctx.Err() == nil && held.Err() != nil { // Another run has taken the lock over.
		err = context.Cause(held)
	}
	return errors.Join(err, release())
}

func (o *Operator) clearLeftovers(ctx context.Context) error {
	names, err := o.installerNamespaces(ctx)
	for _, name := range names {
		err = errors.Join(err, removeInstaller(ctx, o.client, name))
	}
	if err != nil {
		return err
	}
	uid, err := o.client.UID(ctx)
	if err != nil {
		return err
	}
	return removeLocalFolders(uid)
}
