package cli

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
	// Hold waits for as long as waitCtx allows, and tells waiting who is ahead. held ends if the lock is lost, with the cause.
	// A warning in place of an error says that the lock cannot be had at all.
	Hold(ctx, waitCtx context.Context, waiting func(whom string)) (held context.Context, release func() error, err error)
}

// errLookAgain has the command run again from its start, since what it saw may no longer hold.
var errLookAgain = errors.New("look again")

// turn is a Lock that this run holds.
type turn struct {
	held    context.Context
	release func() error
}

// awaitTurn is takeTurn before the look. Unless always, it writes nothing if nobody is ahead.
func (s *Session) awaitTurn(ctx context.Context, always bool) error {
	if s.Target.Lock == nil || s.turn != nil {
		return nil
	}
	if !always {
		// A lock that cannot be read is reported when it is needed.
		if busy, _ := s.Target.Lock.Busy(ctx); !busy {
			return nil
		}
	}
	return s.takeTurn(ctx)
}

// takeTurn returns errLookAgain if another run was ahead.
func (s *Session) takeTurn(ctx context.Context) error {
	if s.Target.Lock == nil || s.turn != nil {
		return nil
	}
	waitCtx, cancel := context.WithTimeout(ctx, s.timeout())
	defer cancel()
	defer s.Report.Watch("waiting for its turn", 0)()
	var ahead string
	held, release, err := s.Target.Lock.Hold(ctx, waitCtx, func(whom string) {
		ahead = whom
		s.Report.Say("Waiting for %s.", whom)
	})
	switch {
	case fault.IsWarning(err):
		s.Report.Fault(err)
		s.turn = &turn{held: ctx, release: func() error { return nil }}
		return nil
	case err != nil && ahead != "" && waitCtx.Err() != nil:
		return fault.New("TIMEOUT passed while waiting for %s, and nothing was changed", ahead).Fix("Run the task again when that has ended.")
	case err != nil:
		return err
	}
	s.turn = &turn{held, sync.OnceValue(release)}
	if ahead != "" {
		return errLookAgain
	}
	return nil
}

// endTurn lets the next run go on. A lock that stays behind only delays that run.
func (s *Session) endTurn() error {
	t := s.turn
	if s.turn = nil; t == nil {
		return nil
	}
	err := t.release()
	if lost := t.lost(); lost != nil {
		return lost
	}
	if err != nil {
		s.Report.Fault(fault.Warn("the next run has to wait for this one's lock to lapse: %w", err))
	}
	return nil
}

func (t *turn) lost() error {
	if cause := context.Cause(t.held); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// during ties a walk of the steps to the turn: the walk stops if the lock is lost,
// and the lock goes once only waits and local files remain, which may take long.
func (t *turn) during(ctx context.Context, steps []*graph.Step, observer graph.Observer) (context.Context, graph.Observer, func()) {
	ctx, cancel := context.WithCancel(ctx)
	if t == nil {
		return ctx, observer, cancel
	}
	context.AfterFunc(t.held, func() {
		if t.lost() != nil {
			cancel()
		}
	})
	w := &lastWrite{Observer: observer, turn: t}
	w.left.Store(int64(count(steps, isResource)))
	return ctx, w, cancel
}

func isResource(step *graph.Step) bool { return step.Kind == graph.Resource }

// lastWrite releases the turn when the last resource has been dealt with.
type lastWrite struct {
	graph.Observer
	turn *turn
	left atomic.Int64
}

func (w *lastWrite) Finished(o graph.Outcome) {
	w.Observer.Finished(o)
	if isResource(o.Step) && w.left.Add(-1) == 0 {
		_ = w.turn.release() // endTurn gets the same answer, and reports it.
	}
}
