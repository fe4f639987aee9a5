package aws

import (
	"context"
	"errors"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/pending"
	"hcpkit/tools/internal/engine/shell"
)

// publicZone is the step that finds PARENT_DNS_ZONE. Its value is the zone's ID, or "".
type publicZone struct{ graph.Out[string] }

func pendingPublicZone(id string) pending.Text { return pending.ID(id, "PUBLIC_ZONE_ID") }

func (z publicZone) pendingID(ctx context.Context) pending.Text {
	return pendingPublicZone(z.Get(ctx).Value)
}

// addPublicZone adds a step that only looks: the zone is the user's.
func (c *cloud) addPublicZone(b *graph.Builder) publicZone {
	return publicZone{graph.Add(b, graph.Spec[string]{
		ID: "aws/public-zone", Title: "public zone " + c.BaseDomain,
		Look: c.lookAtPublicZone,
		Explain: func(_ context.Context, id graph.Seen[string]) []string {
			return []string{shell.Comment("It is yours: " + pendingPublicZone(id.Value).OrVariable())}
		},
	})}
}

func (c *cloud) lookAtPublicZone(ctx context.Context) (string, graph.State, error) {
	if c.unusable != nil {
		return "", graph.State{}, c.unusable
	}
	state := graph.State{Exists: true, Foreign: true}
	if c.BaseDomain == "" {
		return "", state, errors.New("PARENT_DNS_ZONE is missing or faulty")
	}
	id, err := c.account.publicZone(ctx, c.BaseDomain)
	if err == nil && id == "" {
		const format = "PARENT_DNS_ZONE is %s, but account %s has no public Route 53 zone of exactly that name"
		state.Conflict = fault.New(format, c.BaseDomain, c.caller.AccountID).
			Fix("Choose one that `aws route53 list-hosted-zones` shows, or create the zone and delegate the domain to it.")
	}
	state.Conflict = errors.Join(state.Conflict, c.regionConflict())
	return id, state, err
}

// regionConflict refuses to move an existing cluster.
func (c *cloud) regionConflict() error {
	if existingSpec(c.Cluster) == nil || !c.config.regionChosen || c.config.region == c.region {
		return nil
	}
	return fault.New("cluster %s is in %s, which cannot be changed to AWS_REGION's %s", c.Name, c.region, c.config.region).
		Fix("Set AWS_REGION=%s, or choose another CLUSTER_NAME.", c.region)
}
