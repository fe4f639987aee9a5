package graph

import (
	"context"
	"errors"
	"slices"
	"sync"

	"hcpkit/tools/internal/engine/fault"
)

const notOurs Kept = "hcpkit did not create it"

// PlanRemoval says what Remove would do, in an order in which it could be done. A failed outcome is a refusal.
func (g *Graph) PlanRemoval(ctx context.Context) []Outcome {
	included := reachable(g.steps, noEdges)
	lastFirst := g.Steps()
	slices.Reverse(lastFirst)
	order, _ := ordered(lastFirst, removeFirstOf) // Builder.Graph has refused cycles.
	order = slices.DeleteFunc(order, func(s *Step) bool { return !included[s] })
	for _, s := range order {
		s.inRemoval = true
	}

	notes := make([][]string, len(order))
	refusals := make([]error, len(order))
	var wg sync.WaitGroup
	for i, s := range order {
		if s.removable() && !s.state.Foreign {
			wg.Go(func() { notes[i], refusals[i] = s.askBeforeRemoval(ctx) })
		}
	}
	wg.Wait()
	for _, s := range order {
		s.keepForOthers()
	}
	plan := make([]Outcome, len(order))
	for i, s := range order {
		s.parentStays = slices.ContainsFunc(s.parents, func(parent *Step) bool { return !included[parent] || parent.stays() != "" })
		plan[i] = s.planRemoval()
		if plan[i].Status == Planned {
			plan[i].Notes = notes[i]
		}
		if refusals[i] != nil && plan[i].Status != Stays {
			plan[i].Status, plan[i].Err = Failed, refusals[i]
		}
	}
	return plan
}

// askBeforeRemoval sorts what the step says into notes, a reason to keep it, and refusals.
func (s *Step) askBeforeRemoval(ctx context.Context) (notes []string, refusal error) {
	notes, all := s.beforeRemove(s.enter(ctx))
	for _, err := range fault.Split(all) {
		kept, isKept := errors.AsType[Kept](err)
		switch {
		case isKept:
			s.kept = kept
		case fault.IsWarning(err):
			notes = append(notes, err.Error())
		default:
			refusal = errors.Join(refusal, err)
		}
	}
	return notes, refusal
}

func (s *Step) removable() bool { return s.looked() && s.state.Exists && s.remove != nil }

// stays says why the thing is left although it exists, or is empty.
func (s *Step) stays() Kept {
	if s.kept == "" && s.removable() && s.state.Foreign && !s.state.GoesWithParent {
		return notOurs
	}
	return s.kept
}

// keepForOthers keeps a parent whose removal would take along something that stays, and the record of what is spared.
func (s *Step) keepForOthers() {
	if !s.removable() || s.stays() != "" {
		return
	}
	for _, child := range s.children {
		if child.stays() != "" {
			s.kept = Kept("it holds " + child.Title + ", which stays")
			return
		}
	}
	for _, other := range s.recorded {
		if other.kept != "" {
			s.kept = Kept("it is needed for " + other.Title + ", which stays")
			return
		}
	}
}

func (s *Step) planRemoval() Outcome {
	o := s.plan()
	o.State.Recovers = false
	switch {
	case !s.looked():
	case s.stays() != "":
		return o.staying(s.stays())
	case !s.removable(), s.state.GoesWithParent && !s.parentStays:
		o.Action, o.Status = None, Done
	case s.state.Foreign:
		return o.staying(notOurs)
	default:
		o.Action, o.Status = Delete, Planned
	}
	return o
}

// Remove deletes what hcpkit created, each step after all that need it.
func (g *Graph) Remove(ctx context.Context, observer Observer) []Outcome {
	return g.run(ctx, removeFirstOf, observer, (*Step).planRemoval, func(s *Step) Outcome {
		s.keepForOthers()
		o := s.planRemoval()
		if o.Status != Planned {
			return o
		}
		o = perform(ctx, o, observer, s.remove)
		if o.Status == Stays {
			s.kept = Kept(o.Notes[0])
		}
		return o
	})
}
