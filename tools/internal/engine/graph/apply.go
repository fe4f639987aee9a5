package graph

import (
	"context"
	"errors"
	"slices"

	"hcpkit/tools/internal/engine/fault"
)

// Survey looks at every step and changes nothing. It comes before every other walk.
func (g *Graph) Survey(ctx context.Context) {
	g.walk(needsOf, func(n, blocker *node) bool {
		if blocker == nil {
			n.state, n.lookErr = n.Look(n.within(ctx))
			n.seen = n.lookErr == nil
		}
		return n.seen
	})
}

// Plan says what Apply would do. A step that could not be looked at has failed,
// and those that need it are skipped.
func (g *Graph) Plan() []Outcome {
	plan := make([]Outcome, len(g.nodes))
	for i, n := range g.nodes {
		plan[i] = n.plan()
	}
	return plan
}

func (n *node) plan() Outcome {
	o := Outcome{Step: n.Step, Action: None, Status: Done, State: n.state, Err: n.lookErr}
	switch {
	case n.lookErr != nil:
		o.Status = Failed
	case !n.seen:
		o.Status = Skipped
	case !n.state.Settled():
		o.Action, o.Status = n.action(), Planned
	}
	return o
}

// Apply makes every step so. A failure stops only the steps that need the failed one.
func (g *Graph) Apply(ctx context.Context, observer Observer) []Outcome {
	return g.run(ctx, needsOf, observer, (*node).plan, func(n *node) Outcome {
		ctx := n.within(ctx)
		if slices.ContainsFunc(n.needs, func(need *node) bool { return need.changed }) {
			n.changed = true
			planned := n.plan()
			if n.state, n.lookErr = n.Look(ctx); n.lookErr != nil && errors.Is(ctx.Err(), context.Canceled) {
				return planned.interrupted()
			}
		}
		o := n.plan()
		if o.Err == nil && fault.Stops(n.state.Conflict) {
			o.Status, o.Err = Failed, n.state.Conflict
		}
		if o.Status != Planned {
			return o
		}
		n.changed = true
		return perform(ctx, o, observer, func(ctx context.Context) error { return n.Apply(ctx, n.state) })
	})
}
