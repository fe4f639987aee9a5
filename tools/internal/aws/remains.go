package aws

import (
	"context"
	"slices"

	"hcpkit/tools/internal/platform"
)

func (c *cloud) Remains(ctx context.Context) ([]platform.Resource, error) {
	all, err := c.Inventory(ctx)
	return slices.DeleteFunc(all, func(r platform.Resource) bool { return r.Tags[infraTag] != c.id }), err
}
