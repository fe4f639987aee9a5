package aws

import (
	"context"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// clusterTag is how Kubernetes's controllers and the hypershift CLI mark, and find, what belongs to a cluster.
func (c *cloud) clusterTag() string { return "kubernetes.io/cluster/" + c.id }

const owned = "owned"

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// tagged selects the cluster's resources. Callers check the tag again, since a deletion may follow.
func (c *cloud) tagged() []types.Filter { return []types.Filter{filter("tag:"+c.clusterTag(), owned)} }

func (c *cloud) marked(tags map[string]string) bool { return tags[c.clusterTag()] == owned }

func ec2Tag(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} }

func ec2Found(id *string, tags []types.Tag) found {
	return found{id: sdk.ToString(id), tags: tagMap(tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value })}
}

// ec2Kind is what differs between EC2's kinds of resource.
type ec2Kind struct {
	kind types.ResourceType
	// list may return others of the kind too.
	list   func(context.Context) ([]found, error)
	create func(context.Context, []types.TagSpecification) error
	// createArgs and deleteArgs are the CLI's; the ID follows deleteArgs, and query selects it from the output.
	createArgs func() []string
	query      string
	deleteArgs []string
	// nameless kinds have no Name tag when the hypershift CLI makes them.
	nameless bool
}

// inEC2 completes a resource that is found by the cluster's tag and its Name.
func (c *cloud) inEC2(r *resource, name string, k ec2Kind) *resource {
	r.kind, r.title = "ec2:"+string(k.kind), r.title+" "+name
	if r.tags == nil {
		r.tags = map[string]string{}
	}
	r.tags["Name"], r.tags[c.clusterTag()] = name, owned
	specification := func(tags map[string]string) []types.TagSpecification {
		return []types.TagSpecification{{ResourceType: k.kind, Tags: tagList(tags, ec2Tag)}}
	}
	r.find = func(ctx context.Context) ([]found, error) {
		list, err := k.list(ctx)
		return slices.DeleteFunc(list, func(f found) bool { return !c.marked(f.tags) || f.tags["Name"] != name && !k.nameless }), err
	}
	r.create = func(ctx context.Context, tags map[string]string) error { return k.create(ctx, specification(tags)) }
	r.tag = func(ctx context.Context, id string, tags map[string]string) error {
		return only(c.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: tagList(tags, ec2Tag)}))
	}
	r.explain = func(tags map[string]string) string {
		return c.command(slices.Concat([]string{"ec2"}, k.createArgs(),
			[]string{"--tag-specifications", compact(specification(tags)), "--query", k.query, "--output", "text"})...)
	}
	before := r.explainRemove
	r.explainRemove = func(id string) (commands []string) {
		if before != nil {
			commands = before(id)
		}
		return append(commands, c.command(slices.Concat([]string{"ec2"}, k.deleteArgs, []string{id})...))
	}
	return r
}

func (c *clients) vpcs(ctx context.Context, filters ...types.Filter) ([]types.Vpc, error) {
	return all(ctx, ec2.NewDescribeVpcsPaginator(c.ec2, &ec2.DescribeVpcsInput{Filters: filters}),
		func(p *ec2.DescribeVpcsOutput) []types.Vpc { return p.Vpcs })
}

func (c *clients) dhcpOptions(ctx context.Context, filters ...types.Filter) ([]types.DhcpOptions, error) {
	return all(ctx, ec2.NewDescribeDhcpOptionsPaginator(c.ec2, &ec2.DescribeDhcpOptionsInput{Filters: filters}),
		func(p *ec2.DescribeDhcpOptionsOutput) []types.DhcpOptions { return p.DhcpOptions })
}

func (c *clients) subnets(ctx context.Context, filters ...types.Filter) ([]types.Subnet, error) {
	return all(ctx, ec2.NewDescribeSubnetsPaginator(c.ec2, &ec2.DescribeSubnetsInput{Filters: filters}),
		func(p *ec2.DescribeSubnetsOutput) []types.Subnet { return p.Subnets })
}

func (c *clients) addresses(ctx context.Context, filters ...types.Filter) ([]types.Address, error) {
	out, err := c.ec2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: filters})
	if err != nil {
		return nil, err
	}
	return out.Addresses, nil
}

func (c *clients) gateways(ctx context.Context, filters ...types.Filter) ([]types.InternetGateway, error) {
	return all(ctx, ec2.NewDescribeInternetGatewaysPaginator(c.ec2, &ec2.DescribeInternetGatewaysInput{Filters: filters}),
		func(p *ec2.DescribeInternetGatewaysOutput) []types.InternetGateway { return p.InternetGateways })
}

func (c *clients) routeTables(ctx context.Context, filters ...types.Filter) ([]types.RouteTable, error) {
	return all(ctx, ec2.NewDescribeRouteTablesPaginator(c.ec2, &ec2.DescribeRouteTablesInput{Filters: filters}),
		func(p *ec2.DescribeRouteTablesOutput) []types.RouteTable { return p.RouteTables })
}

// natGateways leaves out the deleted ones, which AWS lists for another hour.
func (c *clients) natGateways(ctx context.Context, filters ...types.Filter) ([]types.NatGateway, error) {
	list, err := all(ctx, ec2.NewDescribeNatGatewaysPaginator(c.ec2, &ec2.DescribeNatGatewaysInput{Filter: filters}),
		func(p *ec2.DescribeNatGatewaysOutput) []types.NatGateway { return p.NatGateways })
	return slices.DeleteFunc(list, func(n types.NatGateway) bool { return n.State == types.NatGatewayStateDeleted }), err
}

// endpoints leaves out those that are gone or going. EC2 spells their states in lower case, unlike the SDK.
func (c *clients) endpoints(ctx context.Context, filters ...types.Filter) ([]types.VpcEndpoint, error) {
	list, err := all(ctx, ec2.NewDescribeVpcEndpointsPaginator(c.ec2, &ec2.DescribeVpcEndpointsInput{Filters: filters}),
		func(p *ec2.DescribeVpcEndpointsOutput) []types.VpcEndpoint { return p.VpcEndpoints })
	return slices.DeleteFunc(list, func(e types.VpcEndpoint) bool {
		return slices.Contains([]types.State{"deleted", "deleting", types.StateDeleted, types.StateDeleting}, e.State)
	}), err
}

// instances leaves out the terminated ones.
func (c *clients) instances(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
	filters = append(filters, filter("instance-state-name", "pending", "running", "shutting-down", "stopping", "stopped"))
	return all(ctx, ec2.NewDescribeInstancesPaginator(c.ec2, &ec2.DescribeInstancesInput{Filters: filters}),
		func(p *ec2.DescribeInstancesOutput) (list []types.Instance) {
			for _, reservation := range p.Reservations {
				list = append(list, reservation.Instances...)
			}
			return list
		})
}

func (c *clients) securityGroups(ctx context.Context, filters ...types.Filter) ([]types.SecurityGroup, error) {
	return all(ctx, ec2.NewDescribeSecurityGroupsPaginator(c.ec2, &ec2.DescribeSecurityGroupsInput{Filters: filters}),
		func(p *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup { return p.SecurityGroups })
}

func (c *clients) interfaces(ctx context.Context, filters ...types.Filter) ([]types.NetworkInterface, error) {
	return all(ctx, ec2.NewDescribeNetworkInterfacesPaginator(c.ec2, &ec2.DescribeNetworkInterfacesInput{Filters: filters}),
		func(p *ec2.DescribeNetworkInterfacesOutput) []types.NetworkInterface { return p.NetworkInterfaces })
}
