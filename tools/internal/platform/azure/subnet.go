package azure

import (
	"cmp"
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
)

// subnetStep has no Remove: a subnet takes no tags, so it is ours only through its network, and goes with it.
func (c *Cloud) subnetStep() *graph.Step {
	n, cidr := c.net, settings.SubnetCIDR.Of(c.Settings)
	ours := func() bool { return n.vnet.own != brought && n.vnet.ours() }
	return &graph.Step{
		Name: subnetStep, Title: "subnet " + n.subnetName, Needs: []string{vnetStep, nsgStep},
		Look: func(context.Context) (graph.State, error) {
			state := c.examineSubnet(ours())
			state.Conflict = cmp.Or(n.fault, state.Conflict)
			return state, nil
		},
		Apply: func(ctx context.Context, _ graph.State) error {
			want := armnetwork.Subnet{Properties: &armnetwork.SubnetPropertiesFormat{AddressPrefix: new(cidr.String())}}
			if live := c.liveSubnet(); live != nil {
				want = armnetwork.Subnet{Properties: clone(live.Properties)}
			}
			want.Properties.NetworkSecurityGroup = &armnetwork.SecurityGroup{ID: &n.nsg.id}
			return finish(ctx, func() (*runtime.Poller[armnetwork.SubnetsClientCreateOrUpdateResponse], error) {
				return newClient(c.Account, armnetwork.NewSubnetsClient).BeginCreateOrUpdate(ctx, n.vnetGroup, n.vnetName, n.subnetName, want, nil)
			})
		},
		Explain: func() []string {
			if !ours() {
				return nil
			}
			return []string{shell.Cmd("az", "network", "vnet", "subnet", "create", "--resource-group", n.vnetGroup, "--vnet-name", n.vnetName,
				"--name", n.subnetName, "--address-prefixes", cidr.String(), "--network-security-group", n.nsg.id, "--output", "none")}
		},
	}
}

// liveSubnet comes with its network's own description.
func (c *Cloud) liveSubnet() *armnetwork.Subnet {
	for _, subnet := range value(value(c.net.vnet.live).Properties).Subnets {
		if strings.EqualFold(value(subnet.Name), c.net.subnetName) && subnet.Properties != nil {
			return subnet
		}
	}
	return nil
}

func (c *Cloud) examineSubnet(ours bool) graph.State {
	n, live, cidr := c.net, c.liveSubnet(), settings.SubnetCIDR.Of(c.Settings)
	if live == nil {
		whole := settings.VNetCIDR.Of(c.Settings)
		switch {
		case !ours && n.vnet.live != nil:
			return graph.State{Conflict: fault.New("%s has no subnet %s, and hcpkit does not change a network that it did not create", n.vnet.title, n.subnetName).
				Fix("Create the subnet, or correct VNET_SUBNET1 or SUBNET_ID.")}
		case ours && cidr.IsValid() && whole.IsValid() && (!whole.Contains(cidr.Addr()) || cidr.Bits() < whole.Bits()):
			return graph.State{Conflict: fault.New("SUBNET_CIDR %s lies outside VNET_CIDR %s", cidr, whole).Fix("Choose a subnet inside the network.")}
		}
		return graph.State{}
	}
	have := live.Properties
	state := graph.State{Exists: true, Foreign: !ours, Unfinished: ours && !settled(string(value(have.ProvisioningState))) && c.Existing == nil}
	if attached := value(value(have.NetworkSecurityGroup).ID); !strings.EqualFold(attached, n.nsg.id) {
		diffs := graph.Compare("network security group", n.nsg.id, attached)
		if ours && attached == "" {
			state.Diffs = diffs
		} else {
			state.Left, state.Advice = diffs, fault.Advise("The cluster opens its ports in the security group that it is given, so attach that one to the subnet.")
		}
	}
	if ranges := prefixes(append(have.AddressPrefixes, have.AddressPrefix)); ours && cidr.IsValid() && len(ranges) == 1 {
		state.Left = append(state.Left, graph.Compare("address range", cidr, ranges[0])...)
	}
	return state
}
