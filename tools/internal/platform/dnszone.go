package platform

import (
	"context"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
)

// ZoneRules are what External DNS asks of a zone's steps on every cloud. The zero value asks nothing.
type ZoneRules struct {
	// IfMissing, if set, is the conflict of a zone that does not exist, and must not be created.
	IfMissing error
	// InUse, if set, says why the zone and its delegation have to stay, or returns "".
	InUse func(context.Context) (string, error)
}

// ForDelegation are the rules for a step other than the zone's own, which may always be created.
func (r ZoneRules) ForDelegation() ZoneRules { return ZoneRules{InUse: r.InUse} }

// AddZoneStep adds a step that keeps the rules.
func AddZoneStep[T any](b *graph.Builder, rules ZoneRules, spec graph.Spec[T]) graph.Out[T] {
	ruled := spec
	ruled.Look = func(ctx context.Context) (T, graph.State, error) {
		value, state, err := spec.Look(ctx)
		if rules.IfMissing != nil && !state.Exists && err == nil {
			state.Conflict = rules.IfMissing
		}
		return value, state, err
	}
	if rules.InUse == nil {
		return graph.Add(b, ruled)
	}
	// The plan only notes the use, since the records may be gone by the time of the removal.
	ruled.BeforeRemove = func(ctx context.Context, _ graph.Seen[T]) ([]string, error) {
		why, err := rules.InUse(ctx)
		if why == "" {
			return nil, err
		}
		return []string{"will stay: " + why}, err
	}
	ruled.Remove = func(ctx context.Context, seen graph.Seen[T]) error {
		why, err := rules.InUse(ctx)
		switch {
		case err != nil:
			return err
		case why != "":
			return graph.Kept(why)
		}
		return spec.Remove(ctx, seen)
	}
	ruled.ExplainRemove = func(ctx context.Context, seen graph.Seen[T]) []string {
		why, err := rules.InUse(ctx)
		switch {
		case err != nil:
			return []string{shell.Unshowable(err)}
		case why != "":
			return nil
		}
		return spec.ExplainRemove(ctx, seen)
	}
	return graph.Add(b, ruled)
}
