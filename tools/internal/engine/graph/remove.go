package graph

import (
	"context"
	"errors"
	"slices"
	"sync"

	"hcpkit/tools/internal/engine/fault"
)

const notOurs Kept = "hcpkit did not create it"

// PlanRemoval says what Remove would do, in an order in which it could be done.
// A failed outcome is a refusal.
func (g *Graph) PlanRemoval(ctx context.Context) []Outcome {
	order := g.removalOrder()
	notes, refusals := make([][]string, len(order)), make([]error, len(order))
	var wg sync.WaitGroup
	for i, n := range order {
		if n.removable() && !n.state.Foreign && n.BeforeRemove != nil {
			wg.Go(func() { notes[i], refusals[i] = n.beforeRemove(ctx) })
		}
	}
	wg.Wait()
	for _, n := range order {
		n.keepForChildren()
	}
	for _, n := range order {
		n.orphaned = slices.ContainsFunc(n.parents, func(parent *node) bool { return parent.stays() != "" })
	}
	plan := make([]Outcome, len(order))
	for i, n := range order {
		if plan[i] = n.planRemoval(); plan[i].Status == Planned {
			plan[i].Notes = notes[i]
		}
		if refusals[i] != nil && plan[i].Status != Stays {
			plan[i].Status, plan[i].Err = Failed, refusals[i]
		}
	}
	return plan
}

// beforeRemove sorts what the step says into notes, a reason to keep it, and refusals.
func (n *node) beforeRemove(ctx context.Context) (notes []string, refusal error) {
	notes, err := n.BeforeRemove(n.within(ctx))
	for _, e := range fault.Split(err) {
		switch {
		case errors.As(e, &n.kept):
		case fault.IsWarning(e):
			notes = append(notes, e.Error())
		default:
			refusal = errors.Join(refusal, e)
		}
	}
	return notes, refusal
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

func (n *node) removable() bool { return n.seen && n.state.Exists && n.Remove != nil }

// stays says why the thing is left although it exists, or is empty.
func (n *node) stays() Kept {
	if n.kept == "" && n.removable() && n.state.Foreign && !n.state.GoesWithParent {
		return notOurs
	}
	return n.kept
}

// keepForChildren keeps a parent whose removal would take along something that stays, and the record of what is spared.
func (n *node) keepForChildren() {
	for _, child := range n.children {
		if child.stays() != "" && n.stays() == "" && n.removable() {
			n.kept = Kept("it holds " + child.Title + ", which stays")
		}
	}
	for _, other := range n.recorded {
		if other.kept != "" && n.stays() == "" && n.removable() {
			n.kept = Kept("it is needed for " + other.Title + ", which stays")
		}
	}
}

func (n *node) planRemoval() Outcome {
	o := n.plan()
	switch {
	case !n.seen:
	case n.stays() != "":
		o.Action, o.Status, o.Notes = None, Stays, []string{string(n.stays())}
	case !n.removable() || n.state.GoesWithParent && !n.orphaned:
		o.Action, o.Status = None, Done
	case n.state.Foreign:
		o.Action, o.Status, o.Notes = None, Stays, []string{string(notOurs)}
	default:
		o.Action, o.Status = Delete, Planned
	}
	return o
}

// Remove deletes what hcpkit created, each step after all that need it.
func (g *Graph) Remove(ctx context.Context, observer Observer) []Outcome {
	return g.run(ctx, removeFirstOf, observer, (*node).planRemoval, func(n *node) Outcome {
		n.keepForChildren()
		o := n.planRemoval()
		if o.Status != Planned {
			return o
		}
		if o = perform(n.within(ctx), o, observer, n.Remove); o.Status == Stays {
			n.kept = Kept(o.Notes[0])
		}
		return o
	})
}
