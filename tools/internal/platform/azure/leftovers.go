package azure

import (
	"context"
	"slices"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/azure/access"
)

func (f *foundation) AddLeftovers(b *graph.Builder) {
	b = b.Describing(access.Describe)
	f.addAppsRecord(b, f.publicZone, f.groups.managed)
	f.addDanglingRoles(b, f.publicZone, f.identities)
}

// addDanglingRoles removes the assignments of identities that someone else has deleted, which Azure keeps.
func (c *Cloud) addDanglingRoles(b *graph.Builder, zone publicZone, identities []*identity) {
	look := func(ctx context.Context) (dangling []string, _ graph.State, _ error) {
		var principals []string
		for _, i := range identities {
			principals = append(principals, i.principalID(ctx))
		}
		for _, s := range []scope{managedScope, vnetScope, nsgScope, dnsScope} {
			scopeID := c.scopeID(ctx, s, zone)
			if scopeID == "" {
				continue
			}
			ids, err := c.markedAssignments(ctx, scopeID, principals...)
			if err != nil {
				return nil, graph.State{}, err
			}
			dangling = append(dangling, ids...)
		}
		slices.Sort(dangling) // One group may serve several purposes.
		return slices.Compact(dangling), graph.State{Exists: len(dangling) > 0}, nil
	}
	graph.Add(b, graph.Spec[[]string]{
		ID:            "azure/dangling-roles",
		Title:         "role assignments of deleted identities",
		Needs:         append([]graph.Node{zone}, graph.Nodes(identities...)...),
		Look:          look,
		Remove:        func(ctx context.Context, seen graph.Seen[[]string]) error { return c.unassign(ctx, seen.Value...) },
		ExplainRemove: func(_ context.Context, seen graph.Seen[[]string]) []string { return explainUnassign(seen.Value...) },
	})
}
