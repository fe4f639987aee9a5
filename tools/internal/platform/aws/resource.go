package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/ownership"
	"hcpkit/tools/internal/engine/pending"
	"hcpkit/tools/internal/engine/shell"
)

type (
	findFunc   = func(context.Context) ([]found, error)
	removeFunc = func(ctx context.Context, id string) error
)

// resource describes one thing that hcpkit makes, in any service. owner.spec turns it into a step.
type resource struct {
	stepID, title string
	// kind is its type in an inventory.
	kind   string
	class  graph.Class
	rights []graph.Right
	needs  []graph.Node
	// variable stands for an ID that AWS chooses, in scripts.
	variable string
	// tags are those beyond the owner's.
	tags tagSet
	// values are what a plan shows of a new one.
	values []graph.Value

	// find only reads. More than one result is a conflict.
	find   findFunc
	create func(ctx context.Context, tags tagSet) error
	tag    func(ctx context.Context, id string, tags tagSet) error
	remove removeFunc

	// These three may be nil. spare is as in graph.Spec, notes go in the plan of a removal, and guard may refuse the removal itself.
	spare func(context.Context) error
	notes func(context.Context) ([]string, error)
	guard func(context.Context) error

	// explain starts with the creating command. With a variable, that command prints the ID, and id stands for it.
	explain       func(ctx context.Context, id string, tags tagSet) []string
	explainRemove func(ctx context.Context, id string) []string
}

// listing is the value of a resource's step.
type listing struct {
	existing []found
	// failed are the IDs of those that had failed before this run made one.
	failed []string
}

// handle is a resource's step, for the steps that need its ID.
type handle struct {
	graph.Out[listing]
	resource
}

func (h handle) existing(ctx context.Context) []found { return h.Get(ctx).Value.existing }

func (h handle) exists(ctx context.Context) bool { return len(h.existing(ctx)) > 0 }

// id is empty while the resource does not exist.
func (h handle) id(ctx context.Context) string {
	if !h.exists(ctx) {
		return ""
	}
	return h.existing(ctx)[0].id
}

func (h handle) pendingID(ctx context.Context) pending.Text { return pending.ID(h.id(ctx), h.variable) }

// inScript is the ID for a command.
func (h handle) inScript(ctx context.Context) string { return h.pendingID(ctx).OrVariable() }

// inMessage is the ID for people.
func (h handle) inMessage(ctx context.Context) string {
	if !h.exists(ctx) {
		return "the new " + h.title
	}
	return h.id(ctx)
}

// is reports whether the resource exists, and has that ID.
func (h handle) is(ctx context.Context, id *string) bool {
	return id != nil && h.exists(ctx) && *id == h.id(ctx)
}

func (o *owner) spec(r resource) graph.Spec[listing] {
	return graph.Spec[listing]{
		ID: r.stepID, Title: r.title, Class: r.class, Rights: r.rights, Needs: r.needs, Spare: r.spare,
		Look: func(ctx context.Context) (listing, graph.State, error) { return o.look(ctx, r) },
		Apply: func(ctx context.Context, seen graph.Seen[listing]) (listing, error) {
			return o.apply(ctx, r, seen.Value)
		},
		BeforeRemove: func(ctx context.Context, seen graph.Seen[listing]) (notes []string, err error) {
			if r.notes != nil {
				notes, err = r.notes(ctx)
			}
			return notes, errors.Join(o.mayRemove(seen.Value.existing[0]), err)
		},
		Remove: func(ctx context.Context, seen graph.Seen[listing]) error {
			if r.guard != nil {
				if err := r.guard(ctx); err != nil {
					return err
				}
			}
			for _, id := range o.removable(seen.Value) {
				if err := removeWhenFree(ctx, id, r.remove, r.find); err != nil {
					return fmt.Errorf("%s: %w", id, err)
				}
				o.deleted.Store(id, true)
			}
			return nil
		},
		Explain: func(ctx context.Context, seen graph.Seen[listing]) []string {
			if existing := seen.Value.existing; len(existing) > 0 {
				return []string{shell.Comment("It exists: " + existing[0].id)}
			}
			commands := r.explain(ctx, shell.Var(r.variable), o.tagsFor(r))
			if r.variable != "" {
				commands[0] = shell.Capture(r.variable, commands[0])
			}
			return commands
		},
		ExplainRemove: func(ctx context.Context, seen graph.Seen[listing]) (commands []string) {
			for _, id := range o.removable(seen.Value) {
				commands = append(commands, r.explainRemove(ctx, id)...)
			}
			return commands
		},
	}
}

func (o *owner) look(ctx context.Context, r resource) (seen listing, _ graph.State, _ error) {
	if o.unusable != nil {
		return seen, graph.State{}, o.unusable
	}
	all, err := r.find(ctx)
	for _, f := range all {
		if f.failed {
			seen.failed = append(seen.failed, f.id)
		} else {
			seen.existing = append(seen.existing, f)
		}
	}
	if err != nil || len(seen.existing) == 0 {
		return seen, graph.State{Values: r.values}, err
	}
	return seen, o.judge(r, seen.existing), nil
}

// judge says how an existing resource stands.
func (o *owner) judge(r resource, existing []found) graph.State {
	f := existing[0]
	verdict := o.verdict(f)
	state := verdict.State(o.switches.Adopt)
	state.Foreign = !slices.ContainsFunc(existing, o.takes)
	state.UID = uidsOf(existing)
	state.Left = f.left
	state.Conflict = f.conflict
	switch {
	case len(existing) > 1:
		ids := strings.Join(idsOf(existing), ", ")
		state.Conflict = fault.New("%s exists more than once, as happens when two runs make it at the same time: %s", r.title, ids).
			Fix("Delete the one that is not in use. `%s` deletes all that hcpkit made.", tasks.AWSCleanup)
	case verdict == ownership.AnotherClusters:
		other := strings.TrimSpace(f.tags[clusterTitleTag] + " with infra ID " + f.tags[infraTag])
		state.Conflict = fault.New("%s belongs to another cluster, %s", r.title, other).
			Fix("Give this cluster an INFRA_ID and an issuer of its own.")
	case verdict == ownership.AnotherManagements:
		allowedBy, err := o.mayMove(f)
		state.AllowedBy = allowedBy
		state.Conflict = errors.Join(f.conflict, err)
	}
	if state.Foreign {
		state.Left = slices.Concat(f.left, f.diffs())
		return state
	}
	missing := o.missingTags(r, f)
	for _, key := range slices.Sorted(maps.Keys(missing)) {
		state.Diffs = append(state.Diffs, graph.Diff{Field: "tag " + key, Want: missing[key], Have: f.tags[key], Tag: true})
	}
	state.Diffs = append(state.Diffs, f.diffs()...)
	return state
}

func (o *owner) apply(ctx context.Context, r resource, seen listing) (_ listing, err error) {
	if len(seen.existing) == 0 {
		seen.existing, err = o.create(ctx, r, seen.failed)
		if err != nil {
			return seen, err
		}
	}
	state := o.judge(r, seen.existing)
	if fault.Stops(state.Conflict) && !o.onlyMarks {
		return seen, state.Conflict
	}
	if state.Foreign {
		return seen, nil
	}
	f := seen.existing[0]
	if missing := o.missingTags(r, f); len(missing) > 0 {
		if err := retryFor(ctx, visibleWithin, tooEarly, func() error { return r.tag(ctx, f.id, missing) }); err != nil {
			return seen, err
		}
	}
	if o.onlyMarks {
		return seen, nil
	}
	err = f.repair(ctx, tooEarly)
	f.repairs = nil
	return listing{existing: []found{f}}, err
}

// create returns once the resource is listed. A request whose reply was lost is repeated only if it left nothing.
func (o *owner) create(ctx context.Context, r resource, failedBefore []string) ([]found, error) {
	const lostReplyShowsWithin, tries = 5 * time.Second, 8
	for try := 1; ; try++ {
		err := retryFor(ctx, visibleWithin, tooEarly, func() error { return r.create(ctx, o.tagsFor(r)) })
		// IAM and Route 53 give these codes when the SDK has repeated a request that did take effect.
		if err == nil || hasCode(err, "EntityAlreadyExists", "HostedZoneAlreadyExists") {
			return r.awaitListed(ctx, visibleWithin, failedBefore)
		}
		if !transient(err) || try == tries {
			return nil, err
		}
		made, err := r.awaitListed(ctx, lostReplyShowsWithin, failedBefore)
		if !errors.Is(err, errUnlisted) {
			return made, err
		}
	}
}

// awaitListed takes a new resource that has failed for listed, so that its repair reports the cause.
func (r resource) awaitListed(ctx context.Context, limit time.Duration, failedBefore []string) (made []found, err error) {
	err = retryFor(ctx, limit, unlisted, func() error {
		all, err := r.find(ctx)
		made = slices.DeleteFunc(all, func(f found) bool { return slices.Contains(failedBefore, f.id) })
		if err == nil && len(made) == 0 {
			return errUnlisted
		}
		return err
	})
	return made, err
}
