package aws

import (
	"context"
	"errors"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/signing"
)

// Inventory looks at the resources in a graph of its own, since each tells those that need it where to look.
func (c *cloud) Inventory(ctx context.Context) (list []platform.Resource, errs error) {
	if c.unusable != nil {
		return nil, c.unusable
	}
	b := graph.NewBuilder().For(c.Name)
	f := c.addFoundation(b, signing.Key{})
	f.AddLeftovers(b)
	whole, err := b.Graph()
	if err != nil {
		return nil, err
	}
	resources := whole.Only(graph.OneOf(graph.Nodes(f.resources...)...))
	resources.Survey(ctx)
	for _, outcome := range resources.Plan() {
		errs = errors.Join(errs, outcome.Err)
	}
	for _, r := range f.resources {
		for _, have := range r.existing(ctx) {
			list = append(list, platform.Resource{ID: have.id, Type: r.kind, Tags: have.tags})
		}
	}
	return list, errs
}
