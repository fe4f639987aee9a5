package aws

import (
	"context"
	"slices"
	"strconv"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
)

func (c *cloud) newDHCPOptions() *resource {
	domain := c.region + ".compute.internal"
	if c.region == "us-east-1" {
		domain = "ec2.internal"
	}
	options := []types.NewDhcpConfiguration{
		{Key: new("domain-name"), Values: []string{domain}},
		{Key: new("domain-name-servers"), Values: []string{"AmazonProvidedDNS"}},
	}
	return c.inEC2(&resource{
		name: "aws/dhcp-options", title: "DHCP options", variable: "DHCP_OPTIONS_ID",
		remove: func(ctx context.Context, id string) error {
			return only(c.ec2.DeleteDhcpOptions(ctx, &ec2.DeleteDhcpOptionsInput{DhcpOptionsId: &id}))
		},
	}, c.id+"-dhcp", ec2Kind{
		kind: types.ResourceTypeDhcpOptions, nameless: true,
		list: func(ctx context.Context) ([]found, error) {
			list, err := c.dhcpOptions(ctx, c.tagged()...)
			return each(list, err, func(o types.DhcpOptions) found { return ec2Found(o.DhcpOptionsId, o.Tags) })
		},
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			return only(c.ec2.CreateDhcpOptions(ctx, &ec2.CreateDhcpOptionsInput{DhcpConfigurations: options, TagSpecifications: tags}, noResend))
		},
		createArgs: func() []string { return []string{"create-dhcp-options", "--dhcp-configurations", compact(options)} },
		query:      "DhcpOptions.DhcpOptionsId", deleteArgs: []string{"delete-dhcp-options", "--dhcp-options-id"},
	})
}

func (c *cloud) newVPC() *resource {
	return c.inEC2(&resource{
		name: "aws/vpc", title: "VPC", variable: "VPC_ID", needs: []string{c.dhcp.name},
		remove: func(ctx context.Context, id string) error {
			return only(c.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: &id}))
		},
		explainRest: func(id string) []string {
			return []string{
				c.command("ec2", "wait", "vpc-available", "--vpc-ids", id),
				c.command("ec2", "modify-vpc-attribute", "--vpc-id", id, "--enable-dns-hostnames"),
				c.command("ec2", "associate-dhcp-options", "--vpc-id", id, "--dhcp-options-id", c.dhcp.id()),
			}
		},
	}, c.id+"-vpc", ec2Kind{
		kind: types.ResourceTypeVpc, list: c.findVPCs,
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			return only(c.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new(c.cidr.String()), TagSpecifications: tags}, noResend))
		},
		createArgs: func() []string { return []string{"create-vpc", "--cidr-block", c.cidr.String()} },
		query:      "Vpc.VpcId", deleteArgs: []string{"delete-vpc", "--vpc-id"},
	})
}

func (c *cloud) findVPCs(ctx context.Context) (list []found, err error) {
	vpcs, err := c.vpcs(ctx, c.tagged()...)
	for _, vpc := range vpcs {
		f := ec2Found(vpc.VpcId, vpc.Tags)
		if have := sdk.ToString(vpc.CidrBlock); have != c.cidr.String() {
			f.conflict = fault.New("VPC %s has the range %s, which cannot be changed to %s", f.id, have, c.cidr).Fix("Set VPC_CIDR=%s, or run `%s` first.", have, tasks.Teardown)
		}
		on := &types.AttributeBooleanValue{Value: new(true)}
		for _, attribute := range []struct {
			name   types.VpcAttributeName
			change ec2.ModifyVpcAttributeInput
		}{
			{types.VpcAttributeNameEnableDnsSupport, ec2.ModifyVpcAttributeInput{VpcId: vpc.VpcId, EnableDnsSupport: on}},
			{types.VpcAttributeNameEnableDnsHostnames, ec2.ModifyVpcAttributeInput{VpcId: vpc.VpcId, EnableDnsHostnames: on}},
		} {
			out, err := c.ec2.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: vpc.VpcId, Attribute: attribute.name})
			if err != nil {
				return nil, err
			}
			have := slices.ContainsFunc([]*types.AttributeBooleanValue{out.EnableDnsSupport, out.EnableDnsHostnames},
				func(v *types.AttributeBooleanValue) bool { return v != nil && sdk.ToBool(v.Value) })
			f.expect(string(attribute.name), "true", strconv.FormatBool(have), func(ctx context.Context) error {
				return only(c.ec2.ModifyVpcAttribute(ctx, &attribute.change))
			})
		}
		f.expect("DHCP options", c.dhcp.shown(), sdk.ToString(vpc.DhcpOptionsId), func(ctx context.Context) error {
			return only(c.ec2.AssociateDhcpOptions(ctx, &ec2.AssociateDhcpOptionsInput{VpcId: vpc.VpcId, DhcpOptionsId: new(c.dhcp.id())}))
		})
		list = append(list, f)
	}
	return list, err
}

func (c *cloud) newInternetGateway() *resource {
	attachment := func(verb, id string) []string {
		return []string{c.command("ec2", verb+"-internet-gateway", "--internet-gateway-id", id, "--vpc-id", c.vpc.id())}
	}
	return c.inEC2(&resource{
		name: "aws/internet-gateway", title: "internet gateway", variable: "GATEWAY_ID", needs: []string{c.vpc.name},
		remove:        c.removeInternetGateway,
		explainRest:   func(id string) []string { return attachment("attach", id) },
		explainRemove: func(id string) []string { return attachment("detach", id) },
	}, c.id+"-igw", ec2Kind{
		kind: types.ResourceTypeInternetGateway,
		list: func(ctx context.Context) ([]found, error) {
			list, err := c.gateways(ctx, c.tagged()...)
			return each(list, err, func(g types.InternetGateway) found {
				f, attached := ec2Found(g.InternetGatewayId, g.Tags), ""
				if len(g.Attachments) > 0 {
					attached = sdk.ToString(g.Attachments[0].VpcId)
				}
				f.expect("VPC", c.vpc.shown(), attached, func(ctx context.Context) error {
					err := only(c.ec2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: g.InternetGatewayId, VpcId: new(c.vpc.id())}))
					if attached != "" {
						return err
					}
					return unless(err, "AlreadyAssociated")
				})
				return f
			})
		},
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			return only(c.ec2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{TagSpecifications: tags}, noResend))
		},
		createArgs: func() []string { return []string{"create-internet-gateway"} },
		query:      "InternetGateway.InternetGatewayId", deleteArgs: []string{"delete-internet-gateway", "--internet-gateway-id"},
	})
}

func (c *cloud) removeInternetGateway(ctx context.Context, id string) error {
	for _, vpc := range c.vpc.seen {
		err := only(c.ec2.DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: &id, VpcId: &vpc.id}))
		if err := unless(err, "NotAttached"); err != nil {
			return err
		}
	}
	return only(c.ec2.DeleteInternetGateway(ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: &id}))
}

func (c *cloud) newSubnet(z *zone, reach string, slot int, tags map[string]string) *resource {
	cidr := subnetRange(c.cidr, slot).String()
	return c.inEC2(&resource{
		name: "aws/" + reach + "-subnet-" + z.name, title: "subnet", variable: z.variable(reach + "_SUBNET"), needs: []string{c.vpc.name}, tags: tags,
		remove: func(ctx context.Context, id string) error {
			return only(c.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &id}))
		},
	}, c.id+"-"+reach+"-"+z.name, ec2Kind{
		kind: types.ResourceTypeSubnet,
		list: func(ctx context.Context) ([]found, error) {
			list, err := c.subnets(ctx, c.tagged()...)
			return each(list, err, func(s types.Subnet) found { return ec2Found(s.SubnetId, s.Tags) })
		},
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			return only(c.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{
				VpcId: new(c.vpc.id()), AvailabilityZone: &z.name, CidrBlock: &cidr, TagSpecifications: tags,
			}, noResend))
		},
		createArgs: func() []string {
			return []string{"create-subnet", "--vpc-id", c.vpc.id(), "--availability-zone", z.name, "--cidr-block", cidr}
		},
		query: "Subnet.SubnetId", deleteArgs: []string{"delete-subnet", "--subnet-id"},
	})
}
