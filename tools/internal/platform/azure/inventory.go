package azure

import (
	"context"
	"maps"
	"slices"
	"strings"

	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// Inventory implements platform.Cloud.
func (c *Cloud) Inventory(ctx context.Context) ([]platform.Resource, error) {
	var all []platform.Resource
	for _, g := range append(slices.Collect(maps.Values(c.ownGroups)), c.persistent) {
		held, err := c.contents(ctx, g.name)
		if err != nil {
			return all, access.Describe(err)
		}
		for _, r := range held {
			// Other clusters' resources in the persistent group are not this case's business.
			if other := tags(r.Tags).get(tagInfraID); g == c.persistent && other != c.infraID && tags(r.Tags).get(tagShared) == "" {
				continue
			}
			item := platform.Resource{ID: value(r.ID), Type: value(r.Type), Tags: map[string]string{}}
			for name, text := range r.Tags {
				item.Tags[name] = value(text)
			}
			all = append(all, item)
		}
	}
	slices.SortFunc(all, func(a, b platform.Resource) int { return strings.Compare(a.ID, b.ID) })
	return all, nil
}
