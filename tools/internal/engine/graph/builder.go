package graph

import (
	"errors"
	"slices"
)

// Builder gathers a run's steps, in the order in which plans show them.
// Its methods return further builders for the same steps, which give what they add a cluster, a phase and so on.
type Builder struct {
	*added
	cluster, phase string
	records        []Node
	describe       func(error) error
	amend          func(title string, seen State) State
}

// added is what all the builders of a graph share.
type added struct {
	steps []*Step
	byID  map[stepID]*Step
	ranks map[string]int
	err   error
}

type stepID struct{ cluster, id string }

// NewBuilder starts a graph. The steps that it adds are shared by all clusters.
func NewBuilder() *Builder {
	return &Builder{
		added:    &added{byID: map[stepID]*Step{}, ranks: map[string]int{"": 0}},
		describe: func(err error) error { return err },
	}
}

// For adds one cluster's steps.
func (b Builder) For(cluster string) *Builder {
	b.cluster = cluster
	return &b
}

// Shared adds steps that belong to no cluster.
func (b Builder) Shared() *Builder {
	b.cluster, b.records = "", nil
	return &b
}

// In adds the steps of a phase.
func (b Builder) In(phase string) *Builder {
	b.phase = phase
	return &b
}

// RecordedIn adds steps that need the records, and are Spec.RecordedIn each, so that no later run loses track of them.
func (b Builder) RecordedIn(records ...Node) *Builder {
	b.records = records
	return &b
}

// Describing adds steps whose errors all go through describe, which puts an SDK's errors into words.
func (b Builder) Describing(describe func(error) error) *Builder {
	b.describe = describe
	return &b
}

// Amending adds steps that take amend's word for what each of their looks saw.
func (b Builder) Amending(amend func(title string, seen State) State) *Builder {
	b.amend = amend
	return &b
}

// Added lists the steps of this builder's cluster so far, or for a shared builder the shared ones.
func (b *Builder) Added() []Node {
	return Nodes(slices.DeleteFunc(slices.Clone(b.steps), func(s *Step) bool { return s.Cluster != b.cluster })...)
}

// Steps lists all steps so far, needs first. A nil Builder has none.
func (b *Builder) Steps() []*Step {
	if b == nil {
		return nil
	}
	return slices.Clip(b.steps)
}

// Graph holds all steps so far. It fails if one was added twice, or if no order could remove them.
func (b *Builder) Graph() (*Graph, error) {
	if b == nil {
		return &Graph{}, nil
	}
	_, cycle := ordered(b.steps, removeFirstOf)
	return &Graph{steps: b.Steps(), all: b.Steps()}, errors.Join(b.err, cycle)
}
