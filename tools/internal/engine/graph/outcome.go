package graph

import (
	"context"
	"errors"
	"sync"
	"time"

	"hcpkit/tools/internal/engine/fault"
)

// Action is what a run does, or would do, to a step.
type Action string

// The actions, as JSON output spells them.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
	None   Action = "none"
)

// Status is where a step stands.
type Status string

// The statuses, as JSON output spells them.
const (
	Planned Status = "planned"
	Done    Status = "ok"
	Stays   Status = "kept"
	Failed  Status = "failed"
	Skipped Status = "skipped"
	Differs Status = "differs"
)

// Outcome is a step's line in a plan or in the record of a run.
type Outcome struct {
	Step   *Step
	Action Action
	Status Status
	State  State
	// Notes say what else goes with a removal, or why a step was kept or skipped.
	Notes []string
	Err   error
	// Took is zero for a step that had nothing to do.
	Took time.Duration
}

// Undone reports whether the step leaves work for another run.
func (o Outcome) Undone() bool { return o.Status == Failed || o.Status == Skipped }

// AllowedBy is the switch without which the action would not be taken, or "".
func (o Outcome) AllowedBy() fault.Switch {
	if o.Action == None {
		return ""
	}
	return o.State.AllowedBy
}

func (o Outcome) interrupted() Outcome {
	o.Status, o.Notes = Skipped, []string{"interrupted"}
	return o
}

// Observer is told of a run as it goes, from many goroutines.
type Observer interface {
	Started(*Step, Action)
	Progress(*Step, string)
	Finished(Outcome)
}

func (n *node) action() Action {
	switch {
	case n.Kind == Wait || n.state.Settled():
		return None
	case n.state.Exists:
		return Update
	default:
		return Create
	}
}

// perform runs one change, and completes o with how it went.
func perform(ctx context.Context, o Outcome, observer Observer, change func(context.Context) error) Outcome {
	var mu sync.Mutex
	var waitingFor string
	ctx = context.WithValue(ctx, progressKey{}, func(text string) {
		mu.Lock()
		defer mu.Unlock()
		if text != waitingFor {
			waitingFor = text
			observer.Progress(o.Step, text)
		}
	})
	observer.Started(o.Step, o.Action)
	start := time.Now()
	err := change(ctx)
	o.Took = max(time.Since(start), time.Nanosecond)

	mu.Lock()
	defer mu.Unlock()
	var kept Kept
	switch {
	case err == nil:
		o.Status = Done
	case errors.As(err, &kept):
		o.Action, o.Status, o.Notes = None, Stays, []string{string(kept)}
	case errors.Is(ctx.Err(), context.Canceled):
		o = o.interrupted()
	case ctx.Err() != nil && fault.FixOf(err) == "":
		if waitingFor == "" {
			waitingFor = err.Error()
		}
		o.Status, o.Err = Failed, fault.New("TIMEOUT passed: %s", waitingFor).
			Fix("Run the task again to go on, with a longer TIMEOUT if need be. `%s` looks for the cause.", fault.Task("doctor"))
	default:
		o.Status, o.Err = Failed, err
	}
	return o
}

// run walks the graph, giving each unblocked step to do, and returns the outcomes in the graph's order.
func (g *Graph) run(ctx context.Context, before edges, observer Observer, plan func(*node) Outcome, do func(*node) Outcome) []Outcome {
	outcomes := make([]Outcome, len(g.nodes))
	index := make(map[*node]int, len(g.nodes))
	for i, n := range g.nodes {
		index[n] = i
	}
	g.walk(before, func(n, blocker *node) bool {
		stopped := blocker != nil || ctx.Err() != nil
		o := plan(n)
		if !stopped {
			o = do(n)
		} else if o.Status == Planned {
			if o = o.interrupted(); blocker != nil {
				o.Notes = []string{"waits for " + blocker.Title}
			}
		}
		outcomes[index[n]] = o
		observer.Finished(o)
		return !stopped && !o.Undone()
	})
	return outcomes
}
