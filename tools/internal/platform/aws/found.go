package aws

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"hcpkit/tools/internal/engine/graph"
)

// found is a resource as it is.
type found struct {
	id string
	// uid tells it from a later one, where the id is made from a name.
	uid  string
	tags tagSet
	// ours is for what cannot be tagged at creation, and shows its owner otherwise.
	ours bool
	// failed marks what will never work, and what AWS deletes by itself.
	failed  bool
	repairs []repair
	// left and conflict are as in graph.State.
	left     []graph.Diff
	conflict error
}

// uidsOf is the graph.State.UID of a step's things.
func uidsOf(all []found) string {
	var uids []string
	for _, f := range all {
		uids = append(uids, cmp.Or(f.uid, f.id))
	}
	return strings.Join(uids, ", ")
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

func (f *found) diffs() (diffs []graph.Diff) {
	for _, fix := range f.repairs {
		diffs = append(diffs, fix.Diff)
	}
	return diffs
}

func (f *found) repair(ctx context.Context, retryable func(error) bool) error {
	for _, fix := range f.repairs {
		if err := retryFor(ctx, visibleWithin, retryable, func() error { return fix.do(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func idsOf(list []found) (ids []string) {
	for _, f := range list {
		ids = append(ids, f.id)
	}
	return ids
}

// item is a found resource, with the service's own description of it.
type item[T any] struct {
	found
	raw T
}

type items[T any] []*item[T]

// without leaves out the items whose description matches.
func (list items[T]) without(match func(T) bool) items[T] {
	return slices.DeleteFunc(list, func(it *item[T]) bool { return match(it.raw) })
}

// asFound drops the descriptions from the result of a list.
func asFound[T any](described items[T], err error) (list []found, _ error) {
	for _, it := range described {
		list = append(list, it.found)
	}
	return list, err
}
