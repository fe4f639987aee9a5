// Package parallel does the same work for many items, a few at a time.
package parallel

import "golang.org/x/sync/errgroup"

// Map calls do for every item, with at most limit calls at once, and returns the results in the items' order.
func Map[T, R any](limit int, items []T, do func(T) R) []R {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			results[i] = do(item)
			return nil
		})
	}
	_ = group.Wait() // No call returns an error to the group.
	return results
}
