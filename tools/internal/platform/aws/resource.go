package aws

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/ownership"
	"hcpkit/tools/internal/engine/shell"
)

// resource is one thing that hcpkit makes for a cluster, in any service.
type resource struct {
	name, title, kind string
	needs             []string
	// variable stands for an ID that AWS chooses, in scripts.
	variable string
	// tags are those beyond the cluster's common ones.
	tags map[string]string

	// find only reads. More than one result is a conflict.
	find   func(context.Context) ([]found, error)
	create func(ctx context.Context, tags map[string]string) error
	tag    func(ctx context.Context, id string, tags map[string]string) error
	remove func(ctx context.Context, id string) error

	// explain gives the creating command, which prints the ID, and explainRest what follows it.
	explain       func(tags map[string]string) string
	explainRest   func(id string) []string
	explainRemove func(id string) []string

	seen []found
	// deleted are the IDs that this run has deleted, which AWS may go on listing for a while.
	deleted []string
}

// found is a resource as it is.
type found struct {
	id   string
	tags map[string]string
	// ours is for what cannot be tagged at creation, and shows its owner otherwise.
	ours     bool
	repairs  []repair
	left     []graph.Diff
	conflict error
}

// repair is a difference, and the call that mends it.
type repair struct {
	graph.Diff
	do func(context.Context) error
}

// expect adds a repair unless the field is as it should be.
func (f *found) expect(field, want, have string, do func(context.Context) error) {
	if want != have {
		f.repairs = append(f.repairs, repair{graph.Diff{Field: field, Want: want, Have: have}, do})
	}
}

// id is the resource's ID once looked, or its variable while it does not exist.
func (r *resource) id() string {
	if len(r.seen) == 0 {
		return shell.Var(r.variable)
	}
	return r.seen[0].id
}

func (r *resource) exists() bool { return len(r.seen) > 0 }

func (o *owner) step(r *resource) *graph.Step {
	o.resources = append(o.resources, r)
	return &graph.Step{
		Name: r.name, Title: r.title, Needs: r.needs,
		Look: o.ifUsable(func(ctx context.Context) (state graph.State, err error) {
			if r.seen, err = r.find(ctx); err != nil || !r.exists() {
				return state, err
			}
			state, _ = o.judge(r)
			return state, nil
		}),
		Apply:        func(ctx context.Context, _ graph.State) error { return o.apply(ctx, r) },
		BeforeRemove: func(context.Context) ([]string, error) { return nil, o.mayRemove(&r.seen[0]) },
		Remove:       func(ctx context.Context) error { return o.remove(ctx, r) },
		Explain: func() []string {
			if r.exists() {
				return []string{shell.Comment("It exists: " + r.id())}
			}
			commands := []string{r.explain(o.tagsFor(r))}
			if r.variable != "" {
				commands[0] = shell.Capture(r.variable, commands[0])
			}
			if r.explainRest != nil {
				commands = append(commands, r.explainRest(r.id())...)
			}
			return commands
		},
		ExplainRemove: func() (commands []string) {
			for _, f := range o.removable(r) {
				commands = append(commands, r.explainRemove(f.id)...)
			}
			return commands
		},
	}
}

// judge says how an existing resource stands, and which repairs hcpkit may make.
func (o *owner) judge(r *resource) (graph.State, []repair) {
	f := r.seen[0]
	verdict := o.verdict(f)
	state := verdict.State(settings.Adopt.Of(o.values))
	state.Foreign, state.Left, state.Conflict = !slices.ContainsFunc(r.seen, o.takes), f.left, f.conflict
	switch {
	case len(r.seen) > 1:
		state.Conflict = fault.New("%s exists more than once, as happens when two runs make it at the same time: %s", r.title, strings.Join(ids(r.seen), ", ")).
			Fix("Delete the one that is not in use. `%s` deletes all that hcpkit made.", tasks.AWSCleanup)
	case verdict == ownership.AnotherClusters:
		state.Conflict = fault.New("%s belongs to another cluster, %s", r.title, strings.TrimSpace(f.tags[clusterTitleTag]+" with infra ID "+f.tags[infraTag])).
			Fix("Give this cluster an INFRA_ID and an issuer of its own.")
	case verdict == ownership.AnotherManagements:
		var move error
		state.AllowedBy, move = o.mayMove(f)
		state.Conflict = errors.Join(state.Conflict, move)
	}
	if state.Foreign {
		for _, fix := range f.repairs {
			state.Left = append(state.Left, fix.Diff)
		}
		return state, nil
	}
	wanted := o.tagsFor(r)
	missing := maps.Clone(wanted)
	delete(missing, clusterTitleTag)
	maps.DeleteFunc(missing, func(key, value string) bool { have, ok := f.tags[key]; return ok && have == value })
	for _, key := range slices.Sorted(maps.Keys(missing)) {
		state.Diffs = append(state.Diffs, graph.Diff{Field: "tag " + key, Want: missing[key], Have: f.tags[key]})
	}
	var repairs []repair
	if len(missing) > 0 {
		repairs = []repair{{do: func(ctx context.Context) error { return r.tag(ctx, f.id, missing) }}}
	}
	for _, fix := range f.repairs {
		state.Diffs = append(state.Diffs, fix.Diff)
	}
	return state, append(repairs, f.repairs...)
}

func ids(list []found) []string {
	names := make([]string, len(list))
	for i, f := range list {
		names[i] = f.id
	}
	return names
}

func (o *owner) apply(ctx context.Context, r *resource) error {
	if !r.exists() {
		if err := o.create(ctx, r); err != nil {
			return err
		}
	}
	state, repairs := o.judge(r)
	if fault.Stops(state.Conflict) {
		return state.Conflict
	}
	for _, fix := range repairs {
		if err := patiently(ctx, visibleWithin, tooEarly, fix.do); err != nil {
			return err
		}
	}
	return nil
}

// tooEarly reports an error about something that was made a moment ago.
func tooEarly(err error) bool {
	return absent(err) || is(err, "InvalidSubnet", "InvalidVPCId") || is(err, "MalformedPolicyDocument") && strings.Contains(err.Error(), "Invalid principal")
}

var errUnseen = errors.New("AWS has made it, but does not list it yet")

// create returns once the resource is listed. A request whose reply was lost is repeated only if it left nothing.
func (o *owner) create(ctx context.Context, r *resource) error {
	const lostReplyPatience, tries = 5 * time.Second, 8
	for try := 1; ; try++ {
		failure := patiently(ctx, visibleWithin, tooEarly, func(ctx context.Context) error { return r.create(ctx, o.tagsFor(r)) })
		patience := visibleWithin
		if failure != nil {
			if !passing(failure) || try == tries {
				return failure
			}
			patience = lostReplyPatience
		}
		err := patiently(ctx, patience, func(err error) bool { return errors.Is(err, errUnseen) || absent(err) }, func(ctx context.Context) (err error) {
			if r.seen, err = r.find(ctx); err == nil && !r.exists() {
				return errUnseen
			}
			return err
		})
		if failure == nil || !errors.Is(err, errUnseen) {
			return err
		}
	}
}

// removable leaves out the namesakes that are someone else's.
func (o *owner) removable(r *resource) []found {
	return slices.DeleteFunc(slices.Clone(r.seen), func(f found) bool { return !o.takes(f) })
}

func (o *owner) remove(ctx context.Context, r *resource) error {
	for _, f := range o.removable(r) {
		if err := whenFree(ctx, f.id, r.remove, r.find); err != nil {
			return fmt.Errorf("%s: %w", f.id, err)
		}
		r.deleted = append(r.deleted, f.id)
	}
	return nil
}

// whenFree deletes something as soon as what used it has let go. A "not found" may be
// about whatever held it, so it counts only once list no longer has the thing itself.
func whenFree(ctx context.Context, id string, remove func(context.Context, string) error, list func(context.Context) ([]found, error)) error {
	return patiently(ctx, releasedWithin, func(err error) bool {
		return absent(err) || is(err, "DependencyViolation", "InUse", "DeleteConflict")
	}, func(ctx context.Context) error {
		err := remove(ctx, id)
		if !absent(err) {
			return err
		}
		present, listErr := list(ctx)
		if listErr != nil || !slices.Contains(ids(present), id) {
			return listErr
		}
		return err
	})
}

// command is a call of the aws CLI in the cluster's region.
func (c *clients) command(args ...string) string {
	return shell.Cmd(slices.Concat([]string{"aws"}, args, []string{"--region", c.region})...)
}

func names(resources ...*resource) []string {
	list := make([]string, len(resources))
	for i, r := range resources {
		list[i] = r.name
	}
	return list
}

// shown is id for a message.
func (r *resource) shown() string {
	if !r.exists() {
		return "the new " + r.title
	}
	return r.id()
}

// tagMap and tagList convert between a map and any service's own type of tag.
func tagMap[T any](tags []T, pair func(T) (key, value *string)) map[string]string {
	byKey := make(map[string]string, len(tags))
	for _, tag := range tags {
		key, value := pair(tag)
		byKey[sdk.ToString(key)] = sdk.ToString(value)
	}
	return byKey
}

func tagList[T any](tags map[string]string, tag func(key, value *string) T) (list []T) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, tag(&key, new(tags[key])))
	}
	return list
}

// each maps a list that may have failed.
func each[T any](list []T, err error, describe func(T) found) ([]found, error) {
	described := make([]found, len(list))
	for i, item := range list {
		described[i] = describe(item)
	}
	return described, err
}

// compact is JSON for a command line.
func compact(value any) string {
	text, _ := json.Marshal(value) // Only plain structs come here.
	return string(text)
}
