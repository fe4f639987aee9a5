package gate

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

// Lock is held by the one run, on any machine, that may change some clusters.
type Lock interface {
	// Busy reports whether another run holds it.
	Busy(context.Context) (bool, error)
	// Hold waits for as long as waitCtx allows, and tells waiting who is ahead.
	// held ends if the lock is lost, with the cause.
	// A warning in place of an error says that the lock cannot be had at all.
	Hold(ctx, waitCtx context.Context, waiting func(whom string)) (held context.Context, release func() error, err error)
}

// turn is a Lock that this run holds.
type turn struct {
	held    context.Context
	release func() error
}

// awaitTurn is takeTurn before the look. Unless always, it writes nothing if nobody is ahead.
func (g *Gate) awaitTurn(ctx context.Context, always bool) error {
	if g.Options.Lock == nil || g.turn != nil {
		return nil
	}
	if !always {
		// A lock that cannot be read is reported when it is needed.
		if busy, _ := g.Options.Lock.Busy(ctx); !busy {
			return nil
		}
	}
	return g.takeTurn(ctx)
}

// takeTurn returns ErrLookAgain if another run was ahead.
func (g *Gate) takeTurn(ctx context.Context) error {
	if g.Options.Lock == nil || g.turn != nil {
		return nil
	}
	waitCtx, cancel := context.WithTimeout(ctx, g.Options.Timeout)
	defer cancel()
	defer g.User.Watch("waiting for its turn")()
	var ahead string
	held, release, err := g.Options.Lock.Hold(ctx, waitCtx, func(whom string) {
		ahead = whom
		g.User.Say("Waiting for %s.", whom)
	})
	switch {
	case fault.IsWarning(err):
		g.User.Fault(err)
		g.turn = &turn{held: ctx, release: func() error { return nil }}
		return nil
	case err != nil && ahead != "" && waitCtx.Err() != nil:
		return fault.New("TIMEOUT passed while waiting for %s, and nothing was changed", ahead).
			Fix("Run the task again when that has ended.")
	case err != nil:
		return err
	}
	g.turn = &turn{held, sync.OnceValue(release)}
	if ahead != "" {
		return ErrLookAgain
	}
	return nil
}

// EndTurn lets the next run go on. A lock that stays behind only delays that run.
func (g *Gate) EndTurn() error {
	t := g.turn
	if t == nil {
		return nil
	}
	g.turn = nil
	err := t.release()
	if lost := t.lost(); lost != nil {
		return lost
	}
	if err != nil {
		g.User.Fault(fault.Warn("the next run has to wait for this one's lock to lapse: %w", err))
	}
	return nil
}

func (t *turn) lost() error {
	if cause := context.Cause(t.held); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// watch ties a walk of the steps to the turn: stop is called if the lock is lost,
// and the lock goes once only waits and local files remain, which may take long.
func (t *turn) watch(steps []*graph.Step, observer graph.Observer, stop func()) graph.Observer {
	if t == nil {
		return observer
	}
	context.AfterFunc(t.held, func() {
		if t.lost() != nil {
			stop()
		}
	})
	w := &lastWrite{Observer: observer, turn: t}
	w.left.Store(int64(count(steps, isResource)))
	return w
}

// lastWrite releases the turn when the last resource has been dealt with.
type lastWrite struct {
	graph.Observer
	turn *turn
	left atomic.Int64
}

func (w *lastWrite) Finished(o graph.Outcome) {
	w.Observer.Finished(o)
	if isResource(o.Step) && w.left.Add(-1) == 0 {
		_ = w.turn.release() // EndTurn gets the same answer, and reports it.
	}
}
