package azure

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/privatedns/armprivatedns"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/azure/access"
)

const privateZoneStep = "azure/private-zone"

// privateZoneName is an existing cluster's own, since older tooling chose another.
func (c *Cloud) privateZoneName() string {
	if c.Existing != nil && c.Existing.Spec.DNS.PrivateZoneID != "" {
		return path.Base(c.Existing.Spec.DNS.PrivateZoneID)
	}
	return c.Name + "." + settings.ParentDNSZone.Of(c.Settings)
}

func (c *Cloud) privateZoneID() string {
	return c.networkID(c.managed.name, "privateDnsZones", c.privateZoneName())
}

func (c *Cloud) privateZoneSteps() (zoneStep, linkStep *graph.Step) {
	client, group, name := c.privateDNS.NewPrivateZonesClient(), c.managed.name, c.privateZoneName()
	zone := &resource[armprivatedns.PrivateZone]{
		cloud: c, title: "private DNS zone " + name, id: c.privateZoneID(), in: c.managed,
		get: func(ctx context.Context) (armprivatedns.PrivateZone, error) {
			reply, err := client.Get(ctx, group, name, nil)
			return reply.PrivateZone, err
		},
		envelope: func(z armprivatedns.PrivateZone) envelope {
			return envelope{tags: z.Tags, progress: string(value(value(z.Properties).ProvisioningState))}
		},
		want: func() armprivatedns.PrivateZone {
			return armprivatedns.PrivateZone{Location: new("global"), Tags: c.tagsFor(exclusive)}
		},
		put: func(ctx context.Context, want armprivatedns.PrivateZone) (armprivatedns.PrivateZone, error) {
			reply, err := access.Complete(ctx, func() (*runtime.Poller[armprivatedns.PrivateZonesClientCreateOrUpdateResponse], error) {
				return client.BeginCreateOrUpdate(ctx, group, name, want, nil)
			})
			return reply.PrivateZone, err
		},
		delete: func(ctx context.Context) error {
			return finish(ctx, func() (*runtime.Poller[armprivatedns.PrivateZonesClientDeleteResponse], error) {
				return client.BeginDelete(ctx, group, name, nil)
			})
		},
	}
	zoneStep = zone.step(privateZoneStep)
	zoneStep.Explain = func() []string {
		return zone.az("network", "private-dns", "zone", "create", "--resource-group", group, "--name", name)
	}
	link := c.newLink(zone)
	linkStep = link.step("azure/zone-link", privateZoneStep, vnetStep)
	linkStep.Explain = func() []string {
		return link.az("network", "private-dns", "link", "vnet", "create", "--resource-group", group, "--zone-name", name,
			"--name", path.Base(link.id), "--virtual-network", c.net.vnet.id, "--registration-enabled", "false")
	}
	return zoneStep, linkStep
}

func (c *Cloud) newLink(zone *resource[armprivatedns.PrivateZone]) *resource[armprivatedns.VirtualNetworkLink] {
	client, group, zoneName := c.privateDNS.NewVirtualNetworkLinksClient(), c.managed.name, c.privateZoneName()
	const longestName = 80
	name := c.Name[:min(len(c.Name), longestName-1-len(c.infraID))] + "-" + c.infraID
	link := &resource[armprivatedns.VirtualNetworkLink]{
		cloud: c, title: "link of the private zone to the network", id: zone.id + "/virtualNetworkLinks/" + name, in: c.managed,
		envelope: func(l armprivatedns.VirtualNetworkLink) envelope {
			return envelope{tags: l.Tags, progress: string(value(value(l.Properties).ProvisioningState))}
		},
		want: func() armprivatedns.VirtualNetworkLink {
			return armprivatedns.VirtualNetworkLink{Location: new("global"), Tags: c.tagsFor(exclusive), Properties: &armprivatedns.VirtualNetworkLinkProperties{
				VirtualNetwork: &armprivatedns.SubResource{ID: &c.net.vnet.id}, RegistrationEnabled: new(false),
			}}
		},
		mend: func(l *armprivatedns.VirtualNetworkLink) []graph.Diff {
			return set("auto-registration", &l.Properties.RegistrationEnabled, false)
		},
		put: func(ctx context.Context, want armprivatedns.VirtualNetworkLink) (armprivatedns.VirtualNetworkLink, error) {
			reply, err := access.Complete(ctx, func() (*runtime.Poller[armprivatedns.VirtualNetworkLinksClientCreateOrUpdateResponse], error) {
				return client.BeginCreateOrUpdate(ctx, group, zoneName, name, want, nil)
			})
			return reply.VirtualNetworkLink, err
		},
		delete: func(ctx context.Context) error {
			return finish(ctx, func() (*runtime.Poller[armprivatedns.VirtualNetworkLinksClientDeleteResponse], error) {
				return client.BeginDelete(ctx, group, zoneName, name, nil)
			})
		},
	}
	// A zone and a network have one link, under whatever name.
	link.get = func(ctx context.Context) (armprivatedns.VirtualNetworkLink, error) {
		found, err := c.linkOf(ctx, group, zoneName)
		if found == nil {
			return armprivatedns.VirtualNetworkLink{}, cmp.Or[error](err, &azcore.ResponseError{StatusCode: http.StatusNotFound})
		}
		name, link.id = value(found.Name), value(found.ID)
		return *found, nil
	}
	link.inspect = func(ctx context.Context, state *graph.State) error {
		if link.live != nil || !c.net.vnet.state.Exists {
			return nil
		}
		rival, err := c.rivalZone(ctx)
		if rival != "" {
			state.Conflict = fault.New("%s is already linked to another private zone named %s, in group %s, so the cluster's own link would clash",
				c.net.vnet.title, zoneName, rival).Fix("Delete that link if it is left over, or give the cluster another name.")
		}
		return err
	}
	return link
}

// linkOf returns a zone's link to the cluster's network, or nil.
func (c *Cloud) linkOf(ctx context.Context, group, zone string) (*armprivatedns.VirtualNetworkLink, error) {
	links, err := access.All(ctx, c.privateDNS.NewVirtualNetworkLinksClient().NewListPager(group, zone, nil),
		func(page armprivatedns.VirtualNetworkLinksClientListResponse) []*armprivatedns.VirtualNetworkLink {
			return page.Value
		})
	for _, link := range links {
		if strings.EqualFold(value(value(value(link.Properties).VirtualNetwork).ID), c.net.vnet.id) {
			return link, nil
		}
	}
	return nil, unlessGone(err, func() error {
		_, err := c.privateDNS.NewPrivateZonesClient().Get(ctx, group, zone, nil)
		return err
	})
}

// rivalZone returns the group of another zone of the same name that is linked to the network, or "".
func (c *Cloud) rivalZone(ctx context.Context) (string, error) {
	zones, err := c.privateZones.Get(func() ([]*armprivatedns.PrivateZone, error) {
		return access.All(ctx, c.privateDNS.NewPrivateZonesClient().NewListPager(nil),
			func(page armprivatedns.PrivateZonesClientListResponse) []*armprivatedns.PrivateZone {
				return page.Value
			})
	})
	for _, zone := range zones {
		group := groupIn(value(zone.ID))
		if !strings.EqualFold(value(zone.Name), c.privateZoneName()) || strings.EqualFold(group, c.managed.name) {
			continue
		}
		link, linkErr := c.linkOf(ctx, group, value(zone.Name))
		if err = errors.Join(err, linkErr); link != nil {
			return group, nil
		}
	}
	return "", err
}
