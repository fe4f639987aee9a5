package graph

import (
	"context"
	"slices"
	"sync"

	"hcpkit/tools/internal/runlog"
)

// PlanRemoval says what Remove would do, in an order in which it could be done.
// A failed outcome is a refusal.
func (g *Graph) PlanRemoval(ctx context.Context) []Outcome {
	plan := make([]Outcome, 0, len(g.nodes))
	for _, n := range g.removalOrder() {
		plan = append(plan, n.planRemoval())
	}
	var wg sync.WaitGroup
	for i := range plan {
		if o := &plan[i]; o.Status == Planned && o.Step.BeforeRemove != nil {
			wg.Go(func() {
				ctx := runlog.InStep(ctx, o.Step.Name, o.Step.Cluster)
				if o.Notes, o.Err = o.Step.BeforeRemove(ctx); o.Err != nil {
					o.Status = Failed
				}
			})
		}
	}
	wg.Wait()
	return plan
}

func (g *Graph) removalOrder() []*node {
	inGraph := make(map[*node]bool, len(g.nodes))
	for _, n := range g.nodes {
		inGraph[n] = true
	}
	start := slices.Clone(g.nodes)
	slices.Reverse(start)
	order, _ := ordered(start, removeFirstOf) // New has refused cycles.
	return slices.DeleteFunc(order, func(n *node) bool { return !inGraph[n] })
}

func (n *node) planRemoval() Outcome {
	o := n.plan()
	switch {
	case !n.seen:
	case !n.state.Exists || n.state.GoesWithParent || n.Remove == nil:
		o.Action, o.Status = None, Done
	case n.state.Foreign:
		o.Action, o.Status, o.Notes = None, Stays, []string{"hcpkit did not create it"}
	default:
		o.Action, o.Status = Delete, Planned
	}
	return o
}

// Remove deletes what hcpkit created, each step after all that need it.
func (g *Graph) Remove(ctx context.Context, observer Observer) []Outcome {
	return g.run(ctx, removeFirstOf, observer, (*node).planRemoval, func(n *node) Outcome {
		o := n.planRemoval()
		if o.Status != Planned {
			return o
		}
		return perform(n.within(ctx), o, observer, n.Remove)
	})
}
