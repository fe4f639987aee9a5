package azure

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

const (
	nsgStep    = "azure/security-group"
	vnetStep   = "azure/virtual-network"
	subnetStep = "azure/subnet"
)

// network is where the nodes live. Its IDs are spelt as HyperShift's CRD demands, whatever the user or Azure wrote.
type network struct {
	vnetGroup, vnetName, subnetName, nsgGroup, nsgName string
	vnetGroupStep, nsgGroupStep                        string
	vnet                                               *resource[armnetwork.VirtualNetwork]
	nsg                                                *resource[armnetwork.SecurityGroup]
	// fault is what is wrong with the settings taken together.
	fault error
}

func (n network) subnetID() string { return n.vnet.id + "/subnets/" + n.subnetName }

// broughtIn reports whether the user's own network or security group lies in the group.
func (n network) broughtIn(group string) bool {
	return n.vnet.own == brought && strings.EqualFold(n.vnetGroup, group) || n.nsg.own == brought && strings.EqualFold(n.nsgGroup, group)
}

func (c *Cloud) networkID(group, kind, name string) string {
	return c.groupID(group) + "/providers/Microsoft.Network/" + kind + "/" + name
}

func (c *Cloud) newNetwork() network {
	v := c.Settings
	n := network{
		vnetGroup: settings.VNetGroup.Of(v), vnetName: settings.VNetName.Of(v), subnetName: settings.SubnetName.Of(v),
		nsgGroup: settings.NSGGroup.Of(v), nsgName: settings.NSGName.Of(v),
	}
	parse := func(s settings.Key[string]) *arm.ResourceID {
		id, _ := arm.ParseResourceID(s.Of(v)) // Nil if it is unset, or faulty and so reported.
		if id != nil && c.Fault == nil && !strings.EqualFold(id.SubscriptionID, c.SubscriptionID) {
			n.fault = fault.New("%s is in subscription %s, but the cluster is in %s", s.Name, id.SubscriptionID, c.SubscriptionID).Fix("HyperShift needs them in one subscription.")
		}
		return id
	}
	vnet, subnet, nsg := parse(settings.VNetID), parse(settings.SubnetID), parse(settings.NSGID)
	switch {
	case subnet == nil && vnet != nil:
		n.fault = fault.New("VNET_ID is set without SUBNET_ID").Fix("Set SUBNET_ID to the nodes' subnet in that network.")
	case subnet != nil && nsg == nil:
		n.fault = fault.New("SUBNET_ID is set without NSG_ID").Fix("Set NSG_ID to the security group that is attached to that subnet.")
	case subnet != nil && vnet != nil && !strings.EqualFold(subnet.Parent.String(), vnet.String()):
		n.fault = fault.New("SUBNET_ID is not a subnet of VNET_ID").Fix("Correct one of them.")
	}
	vnetOwn, nsgOwn := borrowable, borrowable
	if subnet != nil {
		vnetOwn, n.vnetGroup, n.vnetName, n.subnetName = brought, subnet.ResourceGroupName, subnet.Parent.Name, subnet.Name
	}
	if nsg != nil {
		nsgOwn, n.nsgGroup, n.nsgName = brought, nsg.ResourceGroupName, nsg.Name
	}
	n.vnet, n.nsg = c.newVNet(n.vnetGroup, n.vnetName, vnetOwn), c.newNSG(n.nsgGroup, n.nsgName, nsgOwn)
	n.vnetGroupStep, n.nsgGroupStep = vnetStep, nsgStep
	if vnetOwn != brought {
		n.vnet.in = c.groupNamed(n.vnetGroup, borrowable)
		n.vnetGroupStep = n.vnet.in.step.Name
	}
	if nsgOwn != brought {
		n.nsg.in = c.groupNamed(n.nsgGroup, borrowable)
		n.nsgGroupStep = n.nsg.in.step.Name
	}
	return n
}

// infraSteps returns the zone link apart, since the cluster need not wait for it.
func (c *Cloud) infraSteps() (steps []*graph.Step, link *graph.Step) {
	n := c.net
	nsg, vnet := n.nsg.step(nsgStep), n.vnet.step(vnetStep)
	// Azure refuses to delete what is in use: the nodes' interfaces hold the subnet, and the subnet the security group.
	nsg.RemoveAfter = []string{vnetStep}
	managed := func(group string) bool { return strings.EqualFold(group, c.managed.name) }
	if !managed(n.nsgGroup) {
		nsg.RemoveAfter = append(nsg.RemoveAfter, c.managed.step.Name)
		if !managed(n.vnetGroup) {
			vnet.RemoveAfter = []string{c.managed.step.Name}
		}
	}
	// A network that the user has brought may lie in one of the cluster's own groups.
	for step, group := range map[*graph.Step]string{nsg: n.nsgGroup, vnet: n.vnetGroup} {
		if g := c.ownGroups[strings.ToLower(group)]; g != nil {
			step.Parents = []string{g.step.Name}
		}
	}
	platform.Spare(vnet, c.usersOf(n.vnet.id))
	platform.Spare(nsg, c.usersOf(n.nsg.id, n.vnet.id))
	if c.managed != c.persistent {
		platform.Spare(c.managed.step, c.usersOf(c.managed.id))
	}
	nsg.Explain = func() []string {
		return n.nsg.az("network", "nsg", "create", "--resource-group", n.nsgGroup, "--name", n.nsgName, "--location", c.location)
	}
	vnet.Explain = func() []string {
		return n.vnet.az("network", "vnet", "create", "--resource-group", n.vnetGroup, "--name", n.vnetName,
			"--location", c.location, "--address-prefixes", settings.VNetCIDR.Of(c.Settings).String())
	}
	zone, link := c.privateZoneSteps()
	own := slices.Concat([]*graph.Step{nsg, vnet, c.subnetStep(), zone}, c.loadBalancerSteps())
	for _, g := range []*group{c.managed, n.vnet.in, n.nsg.in} {
		if g != nil && g != c.persistent && !slices.Contains(steps, g.step) {
			steps = append(steps, g.step)
		}
	}
	graph.For(c.Name, PhaseInfra, link)
	return slices.Concat(steps, graph.For(c.Name, phaseShared, c.publicZoneStep()), graph.For(c.Name, PhaseInfra, own...)), link
}

func (c *Cloud) newNSG(group, name string, own tenure) *resource[armnetwork.SecurityGroup] {
	client := newClient(c.Account, armnetwork.NewSecurityGroupsClient)
	return &resource[armnetwork.SecurityGroup]{
		cloud: c, title: "network security group " + name, id: c.networkID(group, "networkSecurityGroups", name), own: own, regional: true,
		get: func(ctx context.Context) (armnetwork.SecurityGroup, error) {
			reply, err := client.Get(ctx, group, name, nil)
			return reply.SecurityGroup, err
		},
		envelope: func(g armnetwork.SecurityGroup) envelope {
			return envelope{g.Tags, value(g.Location), string(value(value(g.Properties).ProvisioningState))}
		},
		want: func() armnetwork.SecurityGroup {
			return armnetwork.SecurityGroup{Location: &c.location, Tags: c.tagsFor(own)}
		},
		put: func(ctx context.Context, want armnetwork.SecurityGroup) (armnetwork.SecurityGroup, error) {
			reply, err := access.Complete(ctx, func() (*runtime.Poller[armnetwork.SecurityGroupsClientCreateOrUpdateResponse], error) {
				return client.BeginCreateOrUpdate(ifMatch(ctx, want.Etag), group, name, want, nil)
			})
			return reply.SecurityGroup, err
		},
		delete: func(ctx context.Context) error {
			return finish(ctx, func() (*runtime.Poller[armnetwork.SecurityGroupsClientDeleteResponse], error) {
				return client.BeginDelete(ctx, group, name, nil)
			})
		},
	}
}

func (c *Cloud) newVNet(group, name string, own tenure) *resource[armnetwork.VirtualNetwork] {
	client, cidr := newClient(c.Account, armnetwork.NewVirtualNetworksClient), settings.VNetCIDR.Of(c.Settings)
	r := &resource[armnetwork.VirtualNetwork]{
		cloud: c, title: "virtual network " + name, id: c.networkID(group, "virtualNetworks", name), own: own, regional: true,
		get: func(ctx context.Context) (armnetwork.VirtualNetwork, error) {
			reply, err := client.Get(ctx, group, name, nil)
			return reply.VirtualNetwork, err
		},
		envelope: func(n armnetwork.VirtualNetwork) envelope {
			return envelope{n.Tags, value(n.Location), string(value(value(n.Properties).ProvisioningState))}
		},
		want: func() armnetwork.VirtualNetwork {
			return armnetwork.VirtualNetwork{Location: &c.location, Tags: c.tagsFor(own), Properties: &armnetwork.VirtualNetworkPropertiesFormat{
				AddressSpace: &armnetwork.AddressSpace{AddressPrefixes: []*string{new(cidr.String())}},
			}}
		},
		put: func(ctx context.Context, want armnetwork.VirtualNetwork) (armnetwork.VirtualNetwork, error) {
			reply, err := access.Complete(ctx, func() (*runtime.Poller[armnetwork.VirtualNetworksClientCreateOrUpdateResponse], error) {
				return client.BeginCreateOrUpdate(ifMatch(ctx, want.Etag), group, name, want, nil)
			})
			return reply.VirtualNetwork, err
		},
	}
	r.inspect = func(_ context.Context, state *graph.State) error {
		ranges := []netip.Prefix{cidr}
		if r.live != nil {
			ranges = prefixes(value(value(r.live.Properties).AddressSpace).AddressPrefixes)
		}
		if r.live != nil && r.ours() && cidr.IsValid() && !slices.Contains(ranges, cidr) {
			state.Left = graph.Compare("address range", cidr.String(), fmt.Sprint(ranges))
		}
		state.Conflict = errors.Join(state.Conflict, hosted.Overlaps(c.Cluster, "the range of "+r.title+" (VNET_CIDR)", ranges...))
		return nil
	}
	r.delete = func(ctx context.Context) error {
		// Read at the last moment: deleting the cluster can take many minutes, and a network takes its subnets and peerings along.
		live, err := r.get(ctx)
		if err != nil {
			return err
		}
		if err := c.onlyOurSubnet(value(live.Properties)); err != nil {
			return err
		}
		return finish(ctx, func() (*runtime.Poller[armnetwork.VirtualNetworksClientDeleteResponse], error) {
			return client.BeginDelete(ctx, group, name, nil)
		})
	}
	return r
}

func prefixes(texts []*string) (ranges []netip.Prefix) {
	for _, text := range texts {
		if prefix, err := netip.ParsePrefix(value(text)); err == nil {
			ranges = append(ranges, prefix)
		}
	}
	return ranges
}

func (c *Cloud) onlyOurSubnet(live armnetwork.VirtualNetworkPropertiesFormat) error {
	var foreign []string
	for _, subnet := range live.Subnets {
		if !strings.EqualFold(value(subnet.Name), c.net.subnetName) {
			foreign = append(foreign, "subnet "+value(subnet.Name))
		}
	}
	for _, peering := range live.VirtualNetworkPeerings {
		foreign = append(foreign, "peering "+value(peering.Name))
	}
	if len(foreign) == 0 {
		return nil
	}
	return fault.New("it is not deleted, because it holds what hcpkit did not create: %s", strings.Join(foreign, ", ")).
		Fix("Delete that, and run the task again. To keep the network for good, remove the %s tag from it, its security group and their groups.", tagInfraID)
}
