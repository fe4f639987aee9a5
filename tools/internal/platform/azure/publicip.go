package azure

import (
	"context"
	"strconv"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/azure/access"
)

// publicIPAddress is named after the infra ID, which is how HyperShift's controllers find it.
func (c *Cloud) publicIPAddress() address {
	return c.managed.resource("Microsoft.Network/publicIPAddresses", c.InfraID)
}

// addPublicIP adds the address from which the nodes reach the internet.
func (c *Cloud) addPublicIP(b *graph.Builder, managed group) graph.Node {
	client, at := newClient(c.Account, armnetwork.NewPublicIPAddressesClient), c.publicIPAddress()
	return graph.Add(b.In(PhaseInfra), resource[armnetwork.PublicIPAddress]{
		cloud:    c,
		stepID:   "azure/public-ip",
		title:    "public IP " + at.name,
		at:       at,
		in:       managed,
		regional: true,
		want: armnetwork.PublicIPAddress{
			Location: &c.location,
			Tags:     c.tagsFor(exclusive),
			SKU:      &armnetwork.PublicIPAddressSKU{Name: new(armnetwork.PublicIPAddressSKUNameStandard)},
			Properties: &armnetwork.PublicIPAddressPropertiesFormat{
				PublicIPAddressVersion:   new(armnetwork.IPVersionIPv4),
				PublicIPAllocationMethod: new(armnetwork.IPAllocationMethodStatic),
				IdleTimeoutInMinutes:     new(int32(idleMinutes)),
			},
		},
		create: at.az("network public-ip create", "--location", c.location,
			"--sku", "Standard", "--allocation-method", "Static", "--version", "IPv4", "--idle-timeout", strconv.Itoa(idleMinutes)),
		repair: func(ip *armnetwork.PublicIPAddress) []graph.Diff {
			if ip.Properties == nil {
				return nil
			}
			return set("idle timeout", &ip.Properties.IdleTimeoutInMinutes, idleMinutes)
		},
		calls: callsOf(at, client.Get, client.BeginCreateOrUpdate, client.BeginDelete),
	}.spec())
}

// publicIPs lists all those of the managed group, where the cluster makes its own too.
func (c *Cloud) publicIPs(ctx context.Context) (addresses []string, _ error) {
	ips, err := access.All(ctx, newClient(c.Account, armnetwork.NewPublicIPAddressesClient).NewListPager(c.managed.name, nil),
		func(page armnetwork.PublicIPAddressesClientListResponse) []*armnetwork.PublicIPAddress {
			return page.Value
		})
	for _, ip := range ips {
		addresses = append(addresses, value(value(ip.Properties).IPAddress))
	}
	return addresses, c.unlessGroupGone(ctx, err, c.managed.name)
}
