package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"hcpkit/tools/internal/engine/fault"
)

// Add puts a step in the graph, after its needs. A shared step that is added again is taken once.
func Add[T any](b *Builder, spec Spec[T]) Out[T] {
	id := stepID{b.cluster, spec.ID}
	if earlier := b.byID[id]; earlier != nil {
		if _, sameType := earlier.seen.Load().(Seen[T]); sameType && b.cluster == "" {
			return Out[T]{earlier}
		}
		b.err = errors.Join(b.err, fmt.Errorf("step %s of %q is added twice", spec.ID, b.cluster))
	}
	if _, met := b.ranks[b.cluster]; !met {
		b.ranks[b.cluster] = len(b.ranks)
	}
	s := &Step{
		ID: spec.ID, Title: spec.Title, Kind: spec.Kind, Class: spec.Class, Rights: spec.Rights,
		Cluster:   b.cluster,
		Phase:     b.phase,
		graph:     b.added,
		rank:      b.ranks[b.cluster],
		surveyed:  make(chan struct{}),
		surveyErr: fmt.Errorf("this task does not look at the %s", spec.Title),
	}
	s.markSurveyed = sync.OnceFunc(func() { close(s.surveyed) })
	if b.amend != nil && spec.Look != nil {
		spec.Look = spec.amendedLook(b.amend)
	}
	spec.link(s, b.records)
	spec.bind(s, b.describe)
	b.steps = append(b.steps, s)
	b.byID[id] = s
	return Out[T]{s}
}

// AddWait adds a step that only waits for, or proves, something.
func AddWait(b *Builder, id, title string, wait func(context.Context) error, needs ...Node) Node {
	return Add(b, Spec[NoValue]{
		ID: id, Title: title, Kind: Wait, Needs: needs,
		Apply: func(ctx context.Context, _ Seen[NoValue]) (NoValue, error) { return nil, wait(ctx) },
	})
}

func (spec Spec[T]) amendedLook(amend func(string, State) State) func(context.Context) (T, State, error) {
	return func(ctx context.Context) (T, State, error) {
		value, state, err := spec.Look(ctx)
		if err != nil {
			return value, state, err
		}
		return value, amend(spec.Title, state), nil
	}
}

// link gives the step its edges, both ways. It also needs each of the builder's records, unless one of its needs does.
func (spec Spec[T]) link(s *Step, records []Node) {
	s.needs = stepsOf(spec.Needs...)
	for _, record := range stepsOf(records...) {
		if !reachable(s.needs, needsOf)[record] {
			s.needs = append(s.needs, record)
		}
	}
	s.allNeeds = sync.OnceValue(func() map[*Step]bool { return reachable(s.needs, needsOf) })
	s.parents = stepsOf(spec.Parent)
	s.removeFirst = stepsOf(spec.RemoveAfter...)
	recordedIn := append(stepsOf(spec.RecordedIn), stepsOf(records...)...)

	for _, need := range s.needs {
		need.dependents = append(need.dependents, s)
	}
	for _, parent := range s.parents {
		parent.children = append(parent.children, s)
	}
	for _, record := range recordedIn {
		record.recorded = append(record.recorded, s)
	}
	for _, later := range slices.Concat(s.needs, s.parents, recordedIn, stepsOf(spec.RemoveBefore...)) {
		later.removeFirst = append(later.removeFirst, s)
	}
}

// bind gives the step its work, which hides the type of the value. Every error goes through describe.
func (spec Spec[T]) bind(s *Step, describe func(error) error) {
	seen := Out[T]{s}.seen
	s.seen.Store(Seen[T]{})
	s.look = func(ctx context.Context) (State, error) {
		if spec.Look == nil {
			return State{}, nil
		}
		value, state, err := spec.Look(ctx)
		s.seen.Store(Seen[T]{State: state, Value: value})
		return state, describe(err)
	}
	s.draft = spec.Draft
	s.apply = func(ctx context.Context) error {
		before := seen()
		value, err := spec.Apply(ctx, before)
		if err == nil {
			after := State{Exists: true, Foreign: before.Foreign, AllowedBy: before.AllowedBy}
			s.seen.Store(Seen[T]{State: after, Value: value, Created: !before.Exists, Updated: before.Exists})
		}
		return describe(err)
	}
	s.Explain = func(ctx context.Context, removal bool) []string {
		explain := spec.Explain
		if removal {
			explain = spec.ExplainRemove
		}
		if explain == nil {
			return nil
		}
		return explain(ctx, seen())
	}
	if spec.Remove == nil {
		return
	}
	if spec.Spare == nil {
		spec.Spare = func(context.Context) error { return nil }
	}
	s.beforeRemove = func(ctx context.Context) (notes []string, err error) {
		if spec.BeforeRemove != nil {
			notes, err = spec.BeforeRemove(ctx, seen())
		}
		return notes, describe(errors.Join(err, spec.Spare(ctx)))
	}
	s.remove = func(ctx context.Context) error {
		if err := spec.Spare(ctx); fault.Stops(err) {
			return describe(err)
		}
		return describe(spec.Remove(ctx, seen()))
	}
}
