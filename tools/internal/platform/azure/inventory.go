package azure

import (
	"context"
	"slices"
	"strings"

	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// Inventory implements platform.Cloud.
func (c *Cloud) Inventory(ctx context.Context) (all []platform.Resource, _ error) {
	for _, group := range append(slices.Clip(c.ownGroups), c.persistent) {
		held, err := c.contents(ctx, group.name)
		if err != nil {
			return all, access.Describe(err)
		}
		for _, r := range held {
			// The persistent group holds other clusters' resources too.
			if owner := tags(r.Tags).owner(); group == c.persistent && owner.InfraID != c.InfraID && !owner.Shared {
				continue
			}
			all = append(all, platform.Resource{ID: value(r.ID), Type: value(r.Type), Tags: convert[map[string]string](r.Tags)})
		}
	}
	slices.SortFunc(all, func(a, b platform.Resource) int { return strings.Compare(a.ID, b.ID) })
	return all, nil
}
