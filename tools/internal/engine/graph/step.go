// Package graph runs steps in dependency order, as many at once as that order allows.
// Plan, apply, drift, explain and removal are all walks over the same steps.
package graph

import (
	"context"
	"fmt"

	"hcpkit/tools/internal/engine/fault"
)

// Kind says what a step acts on.
type Kind int

const (
	// Resource is something in a cloud or a cluster.
	Resource Kind = iota
	// File is a local file. A missing one is not drift.
	File
	// Wait changes nothing: its Apply waits for, or proves, what Look does not see yet.
	Wait
)

// Step is one thing that should be so.
type Step struct {
	// Name is stable, and unique within Cluster.
	Name string
	// Cluster is empty for a step that all clusters of a run share.
	Cluster string
	// Title names the thing for people: "resource group demo-vnet-rg".
	Title string
	// Phase groups the steps that one task selects.
	Phase string
	Kind  Kind
	// Needs are applied before this step and removed after it.
	Needs []string
	// RemoveAfter names further steps to remove first, where a graph has them.
	RemoveAfter []string
	// Parents name the steps whose removal would take this one along. While it stays, so do they.
	Parents []string
	// Records names steps of which this one is the record. It goes after them, and stays while one of them is spared.
	Records []string

	// Look only reads. It runs after the Look of each need, though those may
	// not exist yet, and again once any of them has changed.
	Look func(context.Context) (State, error)
	// Apply creates or repairs what Look saw. It must be safe to interrupt.
	Apply func(context.Context, State) error
	// Remove is nil for a thing that stays, or always goes with its parent.
	Remove func(context.Context) error
	// BeforeRemove may list what else would be lost, or refuse the whole removal.
	// With Kept it spares this thing alone.
	BeforeRemove func(context.Context) ([]string, error)

	// Explain and ExplainRemove give the equivalent shell commands.
	Explain, ExplainRemove func() []string
}

// State is what Look saw.
type State struct {
	Exists bool
	// UID, where a thing has one, tells it from a later one of the same name.
	UID string
	// Foreign marks what hcpkit did not create: it is used, but never removed.
	Foreign bool
	// GoesWithParent marks what a need's removal takes along.
	GoesWithParent bool
	// Unfinished marks a thing whose creation failed or is still under way.
	Unfinished bool
	// NoDrift marks hcpkit's own bookkeeping, which says nothing of the cluster and which older clusters lack.
	NoDrift bool
	// Diffs are what Apply would repair.
	Diffs []Diff
	// Left are differences that drift reports and Apply leaves alone. Advice says how to settle them.
	Left   []Diff
	Advice fault.Remedy
	// Conflict refuses the run before its first write. It does not stop a removal, and a warning stops nothing.
	Conflict error
	// AllowedBy is the switch without which the thing would be left alone.
	AllowedBy fault.Switch
}

// Diff is one field that is not as it should be. It never holds a secret.
type Diff struct {
	Field string `json:"field"`
	Want  string `json:"want"`
	Have  string `json:"have"`
}

func (d Diff) String() string { return fmt.Sprintf("%s is %q, should be %q", d.Field, d.Have, d.Want) }

// Compare returns the difference between two values, if there is one.
func Compare[T comparable](field string, want, have T) []Diff {
	if want == have {
		return nil
	}
	return []Diff{{field, fmt.Sprint(want), fmt.Sprint(have)}}
}

// Settled reports whether Apply has nothing to do.
func (s State) Settled() bool { return s.Exists && !s.Unfinished && len(s.Diffs) == 0 }

// Kept is what Remove or BeforeRemove returns when the thing rightly stays, with the reason.
type Kept string

func (k Kept) Error() string { return string(k) }

type progressKey struct{}

// Progress says what the running step is waiting for. The last such text
// also explains a timeout.
func Progress(ctx context.Context, format string, args ...any) {
	if say, ok := ctx.Value(progressKey{}).(func(string)); ok {
		say(fmt.Sprintf(format, args...))
	}
}

// For gives steps their cluster and phase.
func For(cluster, phase string, steps ...*Step) []*Step {
	for _, s := range steps {
		s.Cluster, s.Phase = cluster, phase
	}
	return steps
}

// Names lists the steps' names, for another step's Needs.
func Names(steps []*Step) []string {
	names := make([]string, len(steps))
	for i, s := range steps {
		names[i] = s.Name
	}
	return names
}
