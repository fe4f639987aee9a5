package graph

import (
	"context"
	"errors"

	"hcpkit/tools/internal/engine/fault"
)

// Spec describes one thing that should be so. T is the value that later steps read through its handle.
type Spec[T any] struct {
	// ID is the step's stable name in JSON, and unique within its cluster. Nothing parses it.
	ID string
	// Title names the thing for people: "resource group demo-vnet-rg".
	Title string
	Kind  Kind
	Class Class
	// Rights are what the rights check asks the cloud about.
	Rights []Right

	// Needs are applied before this step and removed after it. Look and Apply may read them, and their needs.
	Needs []Node
	// Parent's removal would take this thing along. While this one stays, so does the parent.
	Parent Node
	// RemoveAfter and RemoveBefore order a removal further.
	RemoveAfter, RemoveBefore []Node
	// RecordedIn is the step whose thing tells a later run of this one. It goes after this one, and stays if this one is spared.
	RecordedIn Node

	// Look only reads. It runs after the Look of each need, though those may not exist yet,
	// and again once any of them has changed. Without it, the thing is taken to be missing.
	Look func(context.Context) (T, State, error)
	// Apply creates or repairs what Look saw. It must be safe to interrupt.
	Apply func(context.Context, Seen[T]) (T, error)
	// Remove is nil for a thing that stays, or always goes with its parent.
	Remove func(context.Context, Seen[T]) error
	// BeforeRemove may list what else would be lost, refuse the whole removal, or with Kept spare this thing alone.
	BeforeRemove func(context.Context, Seen[T]) ([]string, error)
	// Spare returns Kept while others use the thing. It is asked for the plan, and again just before Remove.
	Spare func(context.Context) error

	// Explain and ExplainRemove give the equivalent shell commands.
	Explain, ExplainRemove func(context.Context, Seen[T]) []string
}

// NoValue is the T of a step that gives later steps nothing to read. Its Look and Apply return nil for it.
type NoValue = *struct{}

// Add puts a step in the graph, after its needs. A shared step that is added again is taken once.
func Add[T any](b *Builder, spec Spec[T]) Out[T] {
	if earlier := b.byID[stepID{b.cluster, spec.ID}]; earlier != nil {
		if out, sameType := earlier.handle.(Out[T]); sameType && b.cluster == "" {
			return out
		}
		b.refuseRepeat(spec.ID)
	}
	s := newStep()
	out := Out[T]{s, &cell[T]{}}
	s.ID, s.Title, s.Kind, s.Class, s.Rights = spec.ID, spec.Title, spec.Kind, spec.Class, spec.Rights
	s.handle = out
	s.work = spec.bind(out.cell, b.describe)

	s.need(spec.Needs...)
	for _, parent := range stepsOf(spec.Parent) {
		s.parents = append(s.parents, parent)
		parent.children = append(parent.children, s)
	}
	s.removeFirst = stepsOf(spec.RemoveAfter...)
	s.removeBefore(spec.Parent)
	s.removeBefore(spec.RemoveBefore...)
	s.recordIn(spec.RecordedIn)
	b.add(s)
	return out
}

// AddWait adds a step that only waits for, or proves, something.
func AddWait(b *Builder, id, title string, wait func(context.Context) error, needs ...Node) Node {
	return Add(b, Spec[NoValue]{
		ID: id, Title: title, Kind: Wait, Needs: needs,
		Apply: func(ctx context.Context, _ Seen[NoValue]) (NoValue, error) { return nil, wait(ctx) },
	})
}

// bind hides the type of the value, which it keeps in c. Every error goes through describe.
func (spec Spec[T]) bind(c *cell[T], describe func(error) error) work {
	w := work{explain: c.explaining(spec.Explain), explainRemove: c.explaining(spec.ExplainRemove)}
	w.look = func(ctx context.Context) (State, error) {
		if spec.Look == nil {
			return State{}, nil
		}
		value, state, err := spec.Look(ctx)
		c.set(Seen[T]{State: state, Value: value})
		return state, describe(err)
	}
	w.apply = func(ctx context.Context) error {
		before := c.get()
		value, err := spec.Apply(ctx, before)
		if err == nil {
			after := State{Exists: true, Foreign: before.Foreign, AllowedBy: before.AllowedBy}
			c.set(Seen[T]{State: after, Value: value, Created: !before.Exists, Updated: before.Exists})
		}
		return describe(err)
	}
	if spec.Remove == nil {
		return w
	}
	spare := func(ctx context.Context) error {
		if spec.Spare == nil {
			return nil
		}
		return spec.Spare(ctx)
	}
	w.beforeRemove = func(ctx context.Context) (notes []string, err error) {
		if spec.BeforeRemove != nil {
			notes, err = spec.BeforeRemove(ctx, c.get())
		}
		return notes, describe(errors.Join(err, spare(ctx)))
	}
	w.remove = func(ctx context.Context) error {
		if err := spare(ctx); fault.Stops(err) {
			return describe(err)
		}
		return describe(spec.Remove(ctx, c.get()))
	}
	return w
}
