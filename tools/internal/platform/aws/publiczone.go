package aws

import (
	"context"
	"errors"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
)

// addPublicZone adds a step that only looks for PARENT_DNS_ZONE, which is the user's.
func (c *cloud) addPublicZone(b *graph.Builder) handle {
	zone := handle{resource: resource{variable: "PUBLIC_ZONE_ID"}}
	zone.Out = graph.Add(b, graph.Spec[listing]{
		ID: "aws/public-zone", Title: "public zone " + c.BaseDomain,
		Look: c.lookAtPublicZone,
		Explain: func(ctx context.Context, _ graph.Seen[listing]) []string {
			return []string{shell.Comment("It is yours: " + zone.inScript(ctx))}
		},
	})
	return zone
}

func (c *cloud) lookAtPublicZone(ctx context.Context) (seen listing, _ graph.State, _ error) {
	if c.unusable != nil {
		return seen, graph.State{}, c.unusable
	}
	state := graph.State{Exists: true, Foreign: true}
	if c.BaseDomain == "" {
		return seen, state, errors.New("PARENT_DNS_ZONE is missing or faulty")
	}
	id, err := c.account.publicZone(ctx, c.BaseDomain)
	if id != "" {
		seen.existing = []found{{id: id}}
	} else if err == nil {
		const format = "PARENT_DNS_ZONE is %s, but account %s has no public Route 53 zone of exactly that name"
		state.Conflict = fault.New(format, c.BaseDomain, c.caller.AccountID).
			Fix("Choose one that `aws route53 list-hosted-zones` shows, or create the zone and delegate the domain to it.")
	}
	state.Conflict = errors.Join(state.Conflict, c.regionConflict())
	return seen, state, err
}

// regionConflict refuses to move an existing cluster.
func (c *cloud) regionConflict() error {
	if existingSpec(c.Cluster) == nil || !c.config.regionChosen || c.config.region == c.region {
		return nil
	}
	return fault.New("cluster %s is in %s, which cannot be changed to AWS_REGION's %s", c.Name, c.region, c.config.region).
		Fix("Set AWS_REGION=%s, or choose another CLUSTER_NAME.", c.region)
}
