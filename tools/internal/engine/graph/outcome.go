package graph

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/wait"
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

func (o Outcome) interrupted() Outcome { return o.skipped("interrupted") }

func (o Outcome) skipped(why string) Outcome {
	o.Status, o.Notes = Skipped, []string{why}
	return o
}

func (o Outcome) staying(why Kept) Outcome {
	o.Action, o.Status, o.Notes = None, Stays, []string{string(why)}
	return o
}

// Observer is told of a run as it goes, from many goroutines.
type Observer interface {
	Started(*Step, Action)
	Progress(*Step, string)
	Finished(Outcome)
	// TimeoutAdvice is the fix for a step that has run out of time.
	TimeoutAdvice() fault.Remedy
}

// perform runs one change, and completes o with how it went.
func perform(ctx context.Context, o Outcome, observer Observer, change func(context.Context) error) Outcome {
	var mu sync.Mutex
	var waitingFor string
	ctx = wait.WithProgress(o.Step.enter(ctx), func(text string) {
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
	kept, isKept := errors.AsType[Kept](err)
	switch {
	case err == nil:
		o.Status = Done
	case isKept:
		return o.staying(kept)
	case errors.Is(ctx.Err(), context.Canceled):
		return o.interrupted()
	case ctx.Err() != nil && fault.FixOf(err) == "":
		o.Status = Failed
		o.Err = fault.New("TIMEOUT passed: %s", cmp.Or(waitingFor, err.Error())).Fix("%s", observer.TimeoutAdvice())
	default:
		o.Status, o.Err = Failed, err
	}
	return o
}

// run walks the graph, gives each step that nothing blocks to do, and returns the outcomes in the graph's order.
func (g *Graph) run(ctx context.Context, before edges, observer Observer, plan, do func(*Step) Outcome) []Outcome {
	outcomes := make([]Outcome, len(g.steps))
	index := make(map[*Step]int, len(g.steps))
	for i, s := range g.steps {
		index[s] = i
	}
	g.walk(before, func(s, blocker *Step) bool {
		stopped := blocker != nil || ctx.Err() != nil
		o := plan(s)
		switch {
		case !stopped:
			o = do(s)
		case o.Status != Planned:
		case blocker != nil:
			o = o.skipped("waits for " + blocker.Title)
		default:
			o = o.interrupted()
		}
		outcomes[index[s]] = o
		observer.Finished(o)
		return !stopped && !o.Undone()
	})
	return outcomes
}
