package day2

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/hosted/applied"
	"hcpkit/tools/internal/kube"
)

// StillAsSeen reads an object again just before a write, since the steps ahead of it may have taken an hour.
// It refuses a namesake, and a patch that would overwrite what someone has changed meanwhile. patch may be nil.
func (r *Run) StillAsSeen(ctx context.Context, seen client.Object, patch []byte) error {
	now, found, err := kube.Lookup(ctx, r.Mgmt, seen)
	if !found {
		return err // The write itself deals with an object that is gone.
	}
	return changedSince(seen, now, patch)
}

func changedSince(seen, now client.Object, patch []byte) error {
	const fix = "What is done stays done. Review a new plan for the rest."
	if now.GetUID() != seen.GetUID() {
		return fault.New("it was left alone, since it has been deleted and made again during this run").Fix(fix)
	}
	if patch == nil {
		return nil
	}
	planned, err := kube.PatchDiffs(seen, patch)
	if err != nil {
		return err
	}
	due, err := kube.PatchDiffs(now, patch)
	for _, diff := range due {
		if !applied.IsOfRecord(diff) && !slices.Contains(planned, diff) {
			return fault.New("it was left alone, since its %s has been changed during this run", diff.Field).Fix(fix)
		}
	}
	return err
}
