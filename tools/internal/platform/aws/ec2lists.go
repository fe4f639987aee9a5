package aws

import (
	"context"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

func ec2Items[T any](list []T, idAndTags func(T) (*string, []types.Tag)) (items []*item[T]) {
	for _, raw := range list {
		id, tags := idAndTags(raw)
		byKey := tagMap(tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value })
		items = append(items, &item[T]{found{id: sdk.ToString(id), tags: byKey}, raw})
	}
	return items
}

func (c *clients) vpcs(ctx context.Context, filters ...types.Filter) ([]*item[types.Vpc], error) {
	pages := ec2.NewDescribeVpcsPaginator(c.ec2, &ec2.DescribeVpcsInput{Filters: filters})
	list, err := allPages(ctx, pages, func(p *ec2.DescribeVpcsOutput) []types.Vpc { return p.Vpcs })
	return ec2Items(list, func(v types.Vpc) (*string, []types.Tag) { return v.VpcId, v.Tags }), err
}

func (c *clients) dhcpOptions(ctx context.Context, filters ...types.Filter) ([]*item[types.DhcpOptions], error) {
	pages := ec2.NewDescribeDhcpOptionsPaginator(c.ec2, &ec2.DescribeDhcpOptionsInput{Filters: filters})
	list, err := allPages(ctx, pages, func(p *ec2.DescribeDhcpOptionsOutput) []types.DhcpOptions { return p.DhcpOptions })
	return ec2Items(list, func(o types.DhcpOptions) (*string, []types.Tag) { return o.DhcpOptionsId, o.Tags }), err
}

func (c *clients) subnets(ctx context.Context, filters ...types.Filter) ([]*item[types.Subnet], error) {
	pages := ec2.NewDescribeSubnetsPaginator(c.ec2, &ec2.DescribeSubnetsInput{Filters: filters})
	list, err := allPages(ctx, pages, func(p *ec2.DescribeSubnetsOutput) []types.Subnet { return p.Subnets })
	return ec2Items(list, func(s types.Subnet) (*string, []types.Tag) { return s.SubnetId, s.Tags }), err
}

func (c *clients) addresses(ctx context.Context, filters ...types.Filter) ([]*item[types.Address], error) {
	out, err := c.ec2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: filters})
	if err != nil {
		return nil, err
	}
	return ec2Items(out.Addresses, func(a types.Address) (*string, []types.Tag) { return a.AllocationId, a.Tags }), nil
}

func (c *clients) gateways(ctx context.Context, filters ...types.Filter) ([]*item[types.InternetGateway], error) {
	pages := ec2.NewDescribeInternetGatewaysPaginator(c.ec2, &ec2.DescribeInternetGatewaysInput{Filters: filters})
	list, err := allPages(ctx, pages, func(p *ec2.DescribeInternetGatewaysOutput) []types.InternetGateway {
		return p.InternetGateways
	})
	return ec2Items(list, func(g types.InternetGateway) (*string, []types.Tag) { return g.InternetGatewayId, g.Tags }), err
}

func (c *clients) routeTables(ctx context.Context, filters ...types.Filter) ([]*item[types.RouteTable], error) {
	pages := ec2.NewDescribeRouteTablesPaginator(c.ec2, &ec2.DescribeRouteTablesInput{Filters: filters})
	list, err := allPages(ctx, pages, func(p *ec2.DescribeRouteTablesOutput) []types.RouteTable { return p.RouteTables })
	return ec2Items(list, func(t types.RouteTable) (*string, []types.Tag) { return t.RouteTableId, t.Tags }), err
}

// natGateways leaves out the deleted ones, which AWS lists for another hour.
func (c *clients) natGateways(ctx context.Context, filters ...types.Filter) ([]*item[types.NatGateway], error) {
	pages := ec2.NewDescribeNatGatewaysPaginator(c.ec2, &ec2.DescribeNatGatewaysInput{Filter: filters})
	list, err := allPages(ctx, pages, func(p *ec2.DescribeNatGatewaysOutput) []types.NatGateway { return p.NatGateways })
	list = slices.DeleteFunc(list, func(n types.NatGateway) bool { return n.State == types.NatGatewayStateDeleted })
	return ec2Items(list, func(n types.NatGateway) (*string, []types.Tag) { return n.NatGatewayId, n.Tags }), err
}

// endpoints leaves out those that are gone or going. EC2 spells their states in lower case, unlike the SDK.
func (c *clients) endpoints(ctx context.Context, filters ...types.Filter) ([]*item[types.VpcEndpoint], error) {
	pages := ec2.NewDescribeVpcEndpointsPaginator(c.ec2, &ec2.DescribeVpcEndpointsInput{Filters: filters})
	list, err := allPages(ctx, pages, func(p *ec2.DescribeVpcEndpointsOutput) []types.VpcEndpoint { return p.VpcEndpoints })
	list = slices.DeleteFunc(list, func(e types.VpcEndpoint) bool {
		return slices.Contains([]types.State{"deleted", "deleting", types.StateDeleted, types.StateDeleting}, e.State)
	})
	return ec2Items(list, func(e types.VpcEndpoint) (*string, []types.Tag) { return e.VpcEndpointId, e.Tags }), err
}

// instances leaves out the terminated ones.
func (c *clients) instances(ctx context.Context, filters ...types.Filter) ([]*item[types.Instance], error) {
	filters = append(filters, filter("instance-state-name", "pending", "running", "shutting-down", "stopping", "stopped"))
	pages := ec2.NewDescribeInstancesPaginator(c.ec2, &ec2.DescribeInstancesInput{Filters: filters})
	list, err := allPages(ctx, pages, func(p *ec2.DescribeInstancesOutput) (list []types.Instance) {
		for _, reservation := range p.Reservations {
			list = append(list, reservation.Instances...)
		}
		return list
	})
	return ec2Items(list, func(i types.Instance) (*string, []types.Tag) { return i.InstanceId, i.Tags }), err
}

func (c *clients) securityGroups(ctx context.Context, filters ...types.Filter) ([]*item[types.SecurityGroup], error) {
	pages := ec2.NewDescribeSecurityGroupsPaginator(c.ec2, &ec2.DescribeSecurityGroupsInput{Filters: filters})
	list, err := allPages(ctx, pages, func(p *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup { return p.SecurityGroups })
	return ec2Items(list, func(g types.SecurityGroup) (*string, []types.Tag) { return g.GroupId, g.Tags }), err
}

func (c *clients) interfaces(ctx context.Context, filters ...types.Filter) ([]*item[types.NetworkInterface], error) {
	pages := ec2.NewDescribeNetworkInterfacesPaginator(c.ec2, &ec2.DescribeNetworkInterfacesInput{Filters: filters})
	list, err := allPages(ctx, pages, func(p *ec2.DescribeNetworkInterfacesOutput) []types.NetworkInterface {
		return p.NetworkInterfaces
	})
	return ec2Items(list, func(n types.NetworkInterface) (*string, []types.Tag) { return n.NetworkInterfaceId, n.TagSet }), err
}

// volumes leaves out those that are gone or going.
func (c *clients) volumes(ctx context.Context, filters ...types.Filter) ([]*item[types.Volume], error) {
	pages := ec2.NewDescribeVolumesPaginator(c.ec2, &ec2.DescribeVolumesInput{Filters: filters})
	list, err := allPages(ctx, pages, func(p *ec2.DescribeVolumesOutput) []types.Volume { return p.Volumes })
	list = slices.DeleteFunc(list, func(v types.Volume) bool {
		return v.State == types.VolumeStateDeleting || v.State == types.VolumeStateDeleted
	})
	return ec2Items(list, func(v types.Volume) (*string, []types.Tag) { return v.VolumeId, v.Tags }), err
}
