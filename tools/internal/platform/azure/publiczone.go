package azure

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/azure/access"
)

// publicZone is the step that finds PARENT_DNS_ZONE. Its value is the zone's ID, or "".
type publicZone struct{ graph.Out[string] }

func (z publicZone) group(ctx context.Context) string { return groupIn(z.Get(ctx).Value) }

// publicZones lists the subscription's, or one group's, once in a run.
func (a *Account) publicZones(ctx context.Context, group string) ([]*armdns.Zone, error) {
	return a.zones.Get(strings.ToLower(group), func() ([]*armdns.Zone, error) {
		zones, err := listZones(ctx, a.dnsZones, group)
		private := func(z *armdns.Zone) bool { return value(value(z.Properties).ZoneType) == armdns.ZoneTypePrivate }
		return slices.DeleteFunc(zones, private), a.unlessGroupGone(ctx, err, group)
	})
}

func listZones(ctx context.Context, client *armdns.ZonesClient, group string) ([]*armdns.Zone, error) {
	if group == "" {
		return access.All(ctx, client.NewListPager(nil), func(page armdns.ZonesClientListResponse) []*armdns.Zone { return page.Value })
	}
	return access.All(ctx, client.NewListByResourceGroupPager(group, nil),
		func(page armdns.ZonesClientListByResourceGroupResponse) []*armdns.Zone { return page.Value })
}

// zoneIDs lists the IDs of the zones of that name.
func zoneIDs(zones []*armdns.Zone, name string) (ids []string) {
	for _, zone := range zones {
		if strings.EqualFold(value(zone.Name), name) {
			ids = append(ids, value(zone.ID))
		}
	}
	return ids
}

// findZoneGroup names the public zone's group for a check, or returns "". The zone's step reports a missing or ambiguous one.
func (c *Cloud) findZoneGroup(ctx context.Context) (string, error) {
	zones, err := c.publicZones(ctx, c.zoneGroup)
	if ids := zoneIDs(zones, c.BaseDomain); len(ids) > 0 {
		return groupIn(ids[0]), nil
	}
	return "", err
}

// addPublicZone adds a step that only looks: the zone is the user's.
func (c *Cloud) addPublicZone(b *graph.Builder) publicZone {
	return publicZone{graph.Add(b.In(phaseShared), graph.Spec[string]{
		ID:    "azure/public-zone",
		Title: "public DNS zone " + c.BaseDomain,
		Look:  c.lookPublicZone,
	})}
}

func (c *Cloud) lookPublicZone(ctx context.Context) (string, graph.State, error) {
	zones, err := c.publicZones(ctx, c.zoneGroup)
	if err != nil || c.BaseDomain == "" {
		return "", graph.State{}, err
	}
	ids := zoneIDs(zones, c.BaseDomain)
	if len(ids) == 0 {
		return "", graph.State{Conflict: c.noZone(zones)}, nil
	}
	var groups []string
	for _, id := range ids {
		if len(ids) == 1 || c.Existing != nil && strings.EqualFold(id, c.Existing.Spec.DNS.PublicZoneID) {
			return id, graph.State{Exists: true, Foreign: true, Conflict: c.managedGroupClash(groupIn(id))}, nil
		}
		groups = append(groups, groupIn(id))
	}
	const cause = "PARENT_DNS_ZONE: there is a zone of that name in each of the groups %s"
	return "", graph.State{}, fault.New(cause, strings.Join(groups, ", ")).Fix(chooseZoneGroup)
}

const chooseZoneGroup = "Set DNS_ZONE_RG_NAME to the group of the one that is delegated."

func (c *Cloud) noZone(others []*armdns.Zone) error {
	const mostShown = 8
	where := "subscription " + c.SubscriptionID
	if c.zoneGroup != "" {
		where = "resource group " + c.zoneGroup + " (DNS_ZONE_RG_NAME)"
	}
	var names []string
	for _, zone := range others[:min(len(others), mostShown)] {
		names = append(names, value(zone.Name))
	}
	return fault.New("PARENT_DNS_ZONE: there is no public DNS zone %s in %s", c.BaseDomain, where).
		Fix("It has %s. Name one that exists, or create it with `az network dns zone create` and delegate it.",
			cmp.Or(strings.Join(names, ", "), "none"))
}

// managedGroupClash refuses a managed group that holds what must outlive the cluster.
func (c *Cloud) managedGroupClash(zoneGroup string) error {
	if c.managed != c.persistent && !strings.EqualFold(c.managed.name, zoneGroup) {
		return nil
	}
	const cause = "MANAGED_RG_NAME is %s, which is also the persistent or the DNS group, " +
		"but the cluster controls all that is in its managed group"
	return fault.New(cause, c.managed.name).Fix("Give the cluster a managed group of its own.")
}
