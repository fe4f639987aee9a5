package aws

import (
	"context"
	"maps"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"hcpkit/tools/internal/engine/graph"
)

// tagSet holds tags by their keys.
type tagSet = map[string]string

// found is a resource as it is.
type found struct {
	id   string
	tags tagSet
	// ours is for what cannot be tagged at creation, and shows its owner otherwise.
	ours bool
	// failed marks what will never work, and what AWS deletes by itself.
	failed   bool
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

// asFound drops the descriptions from the result of a list.
func asFound[T any](items []*item[T], err error) (list []found, _ error) {
	for _, it := range items {
		list = append(list, it.found)
	}
	return list, err
}

// without leaves out the items whose description matches.
func without[T any](items []*item[T], match func(T) bool) []*item[T] {
	return slices.DeleteFunc(items, func(it *item[T]) bool { return match(it.raw) })
}

type pager[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// allPages reads every page of a list.
func allPages[Page, Options, T any](ctx context.Context, pages pager[Page, Options], of func(Page) []T) ([]T, error) {
	var list []T
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		list = append(list, of(page)...)
	}
	return list, nil
}

// tagMap reads any service's own type of tag.
func tagMap[T any](tags []T, pair func(T) (key, value *string)) tagSet {
	byKey := make(tagSet, len(tags))
	for _, tag := range tags {
		key, value := pair(tag)
		byKey[sdk.ToString(key)] = sdk.ToString(value)
	}
	return byKey
}

// tagList writes any service's own type of tag.
func tagList[T any](tags tagSet, tag func(key, value *string) T) (list []T) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, tag(&key, new(tags[key])))
	}
	return list
}
