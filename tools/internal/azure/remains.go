package azure

import (
	"context"
	"slices"

	"hcpkit/tools/internal/platform"
)

// Remains implements platform.Cloud.
func (c *Cloud) Remains(ctx context.Context) ([]platform.Resource, error) {
	all, err := c.Inventory(ctx)
	return slices.DeleteFunc(all, func(r platform.Resource) bool { return r.Tags[tagInfraID] != c.infraID }), err
}
