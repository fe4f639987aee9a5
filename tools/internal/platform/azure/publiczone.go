package azure

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/azure/access"
)

const publicZoneStep = "azure/public-zone"

// PublicZones lists the subscription's public zones, or one group's, once in a run.
func (a *Account) PublicZones(ctx context.Context, group string) ([]*armdns.Zone, error) {
	return a.zones.Get(strings.ToLower(group), func() (zones []*armdns.Zone, err error) {
		client := a.dns.NewZonesClient()
		if group == "" {
			zones, err = access.All(ctx, client.NewListPager(nil), func(page armdns.ZonesClientListResponse) []*armdns.Zone { return page.Value })
		} else {
			zones, err = access.All(ctx, client.NewListByResourceGroupPager(group, nil),
				func(page armdns.ZonesClientListByResourceGroupResponse) []*armdns.Zone { return page.Value })
		}
		return slices.DeleteFunc(zones, func(z *armdns.Zone) bool { return value(value(z.Properties).ZoneType) == armdns.ZoneTypePrivate }), a.unlessGroupGone(ctx, err, group)
	})
}

func groupIn(id string) string {
	parsed, err := arm.ParseResourceID(id)
	if err != nil {
		return ""
	}
	return parsed.ResourceGroupName
}

// dnsGroup is empty until the public zone has been found.
func (c *Cloud) dnsGroup() string { return groupIn(value(value(c.publicZone.Load()).ID)) }

// publicZoneStep only looks: the zone is the user's.
func (c *Cloud) publicZoneStep() *graph.Step {
	name := settings.ParentDNSZone.Of(c.Settings)
	return &graph.Step{Name: publicZoneStep, Title: "public DNS zone " + name, Look: func(ctx context.Context) (graph.State, error) {
		zones, err := c.PublicZones(ctx, settings.DNSZoneGroup.Of(c.Settings))
		if err != nil || name == "" {
			return graph.State{}, err
		}
		var matches []*armdns.Zone
		var others, groups []string
		for _, zone := range zones {
			if !strings.EqualFold(value(zone.Name), name) {
				others = append(others, value(zone.Name))
				continue
			}
			matches, groups = append(matches, zone), append(groups, groupIn(value(zone.ID)))
			if c.Existing != nil && strings.EqualFold(value(zone.ID), c.Existing.Spec.DNS.PublicZoneID) {
				matches = []*armdns.Zone{zone}
				break
			}
		}
		switch len(matches) {
		case 0:
			return graph.State{Conflict: c.noZone(name, others)}, nil
		case 1:
			c.publicZone.Store(matches[0])
			return graph.State{Exists: true, Foreign: true, Conflict: c.managedGroupClash()}, nil
		}
		return graph.State{}, fault.New("PARENT_DNS_ZONE: there is a zone of that name in each of the groups %s", strings.Join(groups, ", ")).
			Fix("Set DNS_ZONE_RG_NAME to the group of the one that is delegated.")
	}}
}

func (c *Cloud) noZone(name string, others []string) error {
	const mostShown = 8
	where, seen := "subscription "+c.SubscriptionID, "It has none."
	if group := settings.DNSZoneGroup.Of(c.Settings); group != "" {
		where = "resource group " + group + " (DNS_ZONE_RG_NAME)"
	}
	if len(others) > 0 {
		seen = "It has " + strings.Join(others[:min(len(others), mostShown)], ", ") + "."
	}
	return fault.New("PARENT_DNS_ZONE: there is no public DNS zone %s in %s", name, where).
		Fix("%s Name one that exists, or create it with `az network dns zone create` and delegate it.", seen)
}

// managedGroupClash refuses a managed group that holds what must outlive the cluster.
func (c *Cloud) managedGroupClash() error {
	if c.managed != c.persistent && !strings.EqualFold(c.managed.name, c.dnsGroup()) {
		return nil
	}
	return fault.New("MANAGED_RG_NAME is %s, which is also the persistent or the DNS group, but the cluster controls all that is in its managed group", c.managed.name).
		Fix("Give the cluster a managed group of its own.")
}
