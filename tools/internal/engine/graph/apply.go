package graph

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"hcpkit/tools/internal/engine/fault"
)

// Survey looks at every step and changes nothing. It comes before every other walk.
func (g *Graph) Survey(ctx context.Context) {
	included := reachable(g.steps, noEdges)
	for _, s := range g.all {
		if !included[s] {
			s.markSurveyed()
		}
	}
	g.walk(needsOf, func(s, blocker *Step) bool {
		defer s.markSurveyed()
		if blocker != nil {
			s.surveyErr = blocker.surveyErr
			return false
		}
		s.changed = false
		s.lookNow(ctx)
		s.surveyErr = s.lookErr
		return s.looked()
	})
}

func (s *Step) lookNow(ctx context.Context) {
	ctx = s.enter(ctx)
	state, err := s.look(ctx)
	s.state, s.lookErr = state, cmp.Or(unneededRead(ctx), err)
}

// Plan says what Apply would do. A step that could not be looked at has failed, and those that need it are skipped.
func (g *Graph) Plan() []Outcome {
	plan := make([]Outcome, len(g.steps))
	for i, s := range g.steps {
		plan[i] = s.plan()
		if plan[i].Status == Planned && s.state.Recovers {
			plan[i].Status = Done // Otherwise a fresh checkout would seem to have work left.
		}
	}
	return plan
}

func (s *Step) plan() Outcome {
	o := Outcome{Step: s, Action: None, Status: Done, State: s.state, Err: s.lookErr}
	switch {
	case s.lookErr != nil:
		o.Status = Failed
	case !s.looked():
		o.Status = Skipped
	case s.state.Settled():
	case s.Kind == Wait, s.state.Recovers:
		o.Status = Planned
	case s.state.Unwanted:
		o.Action, o.Status = Delete, Planned
	case s.state.Exists:
		o.Action, o.Status = Update, Planned
	default:
		o.Action, o.Status = Create, Planned
	}
	return o
}

// Apply makes every step so. A failure stops only the steps that need the failed one.
func (g *Graph) Apply(ctx context.Context, observer Observer) []Outcome {
	return g.run(ctx, needsOf, observer, (*Step).plan, func(s *Step) Outcome { return s.applyNow(ctx, observer, g.guard) })
}

func (s *Step) applyNow(ctx context.Context, observer Observer, guard func(Outcome) error) Outcome {
	s.changed = slices.ContainsFunc(s.needs, func(need *Step) bool { return need.changed })
	if s.changed {
		planned := s.plan()
		s.lookNow(ctx)
		// A file whose content this run has brought about is new, and not recovered.
		s.state.Recovers = s.state.Recovers && planned.State.Recovers
		if s.lookErr != nil && errors.Is(ctx.Err(), context.Canceled) {
			return planned.interrupted()
		}
	}
	o := s.plan()
	if o.Err == nil && fault.Stops(s.state.Conflict) {
		o.Status, o.Err = Failed, s.state.Conflict
	}
	if o.Err == nil && guard != nil {
		if o.Err = guard(o); o.Err != nil {
			o.Status = Failed
		}
	}
	if o.Status != Planned {
		return o
	}
	s.changed = s.changed || !s.state.Recovers
	return perform(ctx, o, observer, func(ctx context.Context) error {
		err := s.apply(ctx)
		return cmp.Or(unneededRead(ctx), err)
	})
}
