package graph

import (
	"context"
)

// Node is any step's handle, whatever the type of its value.
// A nil Node or a zero Out stands for a step that this run does not have, and is left out of every list.
type Node interface{ step() *Step }

// Out is the handle of a step whose value is a T. Holding it is the only way to depend on that step.
type Out[T any] struct{ owner *Step }

// Seen is what a step has last seen or made. It is zero until the step has looked.
type Seen[T any] struct {
	State
	// Value is shared with every reader, so nobody may change it.
	Value T
	// Created says that this run has made the thing, and Updated that it has changed one that existed.
	Created, Updated bool
}

// Get returns what the step has last seen or made.
// A Look or Apply that reads a step which it does not need fails, since what it got was a matter of timing.
func (o Out[T]) Get(ctx context.Context) Seen[T] {
	if o.owner == nil {
		return Seen[T]{}
	}
	noteRead(ctx, o.owner)
	return o.seen()
}

// Await is Get for a check, which runs beside the survey. It waits for the step's look, and fails if there was none.
func (o Out[T]) Await(ctx context.Context) (Seen[T], error) {
	if o.owner == nil {
		return Seen[T]{}, nil
	}
	select {
	case <-o.owner.surveyed:
		return o.seen(), o.owner.surveyErr
	case <-ctx.Done():
		return Seen[T]{}, ctx.Err()
	}
}

// InRemoval tells BeforeRemove, Spare and Remove whether the removal that is under way includes the step.
func (o Out[T]) InRemoval() bool { return o.owner != nil && o.owner.inRemoval }

func (o Out[T]) seen() Seen[T] { return o.owner.seen.Load().(Seen[T]) }

func (o Out[T]) step() *Step { return o.owner }

func (s *Step) step() *Step { return s }

// Nodes turns handles of one type into a list for Needs.
func Nodes[N Node](handles ...N) []Node {
	nodes := make([]Node, len(handles))
	for i, handle := range handles {
		nodes[i] = handle
	}
	return nodes
}

func stepsOf(nodes ...Node) (steps []*Step) {
	for _, n := range nodes {
		if n != nil && n.step() != nil {
			steps = append(steps, n.step())
		}
	}
	return steps
}
