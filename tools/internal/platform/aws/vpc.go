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
	"hcpkit/tools/internal/engine/graph"
)

func (f *foundation) addDHCPOptions(b *graph.Builder) handle {
	domain := f.region + ".compute.internal"
	if f.region == "us-east-1" {
		domain = "ec2.internal"
	}
	options := []types.NewDhcpConfiguration{
		{Key: new("domain-name"), Values: []string{domain}},
		{Key: new("domain-name-servers"), Values: []string{"AmazonProvidedDNS"}},
	}
	return f.addEC2(b, ec2Resource{
		stepID: "aws/dhcp-options", noun: "DHCP options", name: f.named("dhcp"), variable: "DHCP_OPTIONS_ID",
		kind: types.ResourceTypeDhcpOptions, nameless: true,
		list: func(ctx context.Context) ([]found, error) {
			if f.zonesErr != nil {
				return nil, f.zonesErr // The rest of the network needs this step.
			}
			return asFound(f.dhcpOptions(ctx, f.clusterFilter()))
		},
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			in := &ec2.CreateDhcpOptionsInput{DhcpConfigurations: options, TagSpecifications: tags}
			return errOf(f.ec2.CreateDhcpOptions(ctx, in, noResend))
		},
		remove: func(ctx context.Context, id string) error {
			return errOf(f.ec2.DeleteDhcpOptions(ctx, &ec2.DeleteDhcpOptionsInput{DhcpOptionsId: &id}))
		},
		explain: func(_ context.Context, _, tags string) []string {
			const line = "create-dhcp-options --dhcp-configurations"
			return []string{f.createCommand(tags, "DhcpOptions.DhcpOptionsId", line, compact(options))}
		},
		explainRemove: f.commandsOn("ec2 delete-dhcp-options --dhcp-options-id"),
	})
}

func (c *cloud) vpcName() string { return c.named("vpc") }

func (f *foundation) addVPC(b *graph.Builder, dhcp handle) handle {
	cidr := f.cidr.String()
	return f.addEC2(b, ec2Resource{
		stepID: "aws/vpc", noun: "VPC", name: f.vpcName(), variable: "VPC_ID",
		kind: types.ResourceTypeVpc, needs: graph.Nodes(dhcp),
		values: []graph.Value{{Name: "address range", Value: cidr}},
		list: func(ctx context.Context) ([]found, error) {
			vpcs, err := f.vpcs(ctx, f.clusterFilter())
			for _, vpc := range vpcs {
				if err := f.examineVPC(ctx, vpc, dhcp); err != nil {
					return nil, err
				}
			}
			return asFound(vpcs, err)
		},
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			return errOf(f.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: &cidr, TagSpecifications: tags}, noResend))
		},
		remove: func(ctx context.Context, id string) error {
			return errOf(f.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: &id}))
		},
		explain: func(ctx context.Context, id, tags string) []string {
			return []string{
				f.createCommand(tags, "Vpc.VpcId", "create-vpc --cidr-block", cidr),
				f.command("ec2 wait vpc-available --vpc-ids", id),
				f.command("ec2 modify-vpc-attribute --vpc-id ? --enable-dns-hostnames", id),
				f.command("ec2 associate-dhcp-options --vpc-id ? --dhcp-options-id ?", id, dhcp.inScript(ctx)),
			}
		},
		explainRemove: f.commandsOn("ec2 delete-vpc --vpc-id"),
		notes:         f.noteTenants,
	})
}

func (c *cloud) examineVPC(ctx context.Context, vpc *item[types.Vpc], dhcp handle) error {
	if have := sdk.ToString(vpc.raw.CidrBlock); have != c.cidr.String() {
		vpc.conflict = fault.New("VPC %s has the range %s, which cannot be changed to %s", vpc.id, have, c.cidr).
			Fix("Set VPC_CIDR=%s, or run `%s` first.", have, tasks.Teardown)
	}
	on := &types.AttributeBooleanValue{Value: new(true)}
	isOn := func(v *types.AttributeBooleanValue) bool { return v != nil && sdk.ToBool(v.Value) }
	for _, attribute := range []struct {
		name   types.VpcAttributeName
		turnOn *ec2.ModifyVpcAttributeInput
	}{
		{types.VpcAttributeNameEnableDnsSupport, &ec2.ModifyVpcAttributeInput{VpcId: &vpc.id, EnableDnsSupport: on}},
		{types.VpcAttributeNameEnableDnsHostnames, &ec2.ModifyVpcAttributeInput{VpcId: &vpc.id, EnableDnsHostnames: on}},
	} {
		out, err := c.ec2.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: &vpc.id, Attribute: attribute.name})
		if err != nil {
			return err
		}
		// The reply holds only the attribute that was asked for.
		have := isOn(out.EnableDnsSupport) || isOn(out.EnableDnsHostnames)
		vpc.expect(string(attribute.name), "true", strconv.FormatBool(have), func(ctx context.Context) error {
			return errOf(c.ec2.ModifyVpcAttribute(ctx, attribute.turnOn))
		})
	}
	vpc.expect("DHCP options", dhcp.inMessage(ctx), sdk.ToString(vpc.raw.DhcpOptionsId), func(ctx context.Context) error {
		in := &ec2.AssociateDhcpOptionsInput{VpcId: &vpc.id, DhcpOptionsId: new(dhcp.id(ctx))}
		return errOf(c.ec2.AssociateDhcpOptions(ctx, in))
	})
	return nil
}

// isVPC reports whether id is that of the cluster's VPC, or of a namesake.
func (f *foundation) isVPC(ctx context.Context, id string) bool {
	return slices.Contains(idsOf(f.vpc.existing(ctx)), id)
}

// addSubnet adds the subnet of a zone whose tier is "public" or "private".
func (f *foundation) addSubnet(b *graph.Builder, z availabilityZone, tier string, slot int, tags tagSet) handle {
	cidr := subnetRange(f.cidr, slot).String()
	return f.addEC2(b, ec2Resource{
		stepID: "aws/" + tier + "-subnet-" + z.name, noun: "subnet", name: f.named(tier + "-" + z.name),
		variable: z.variable(tier + "_SUBNET"),
		kind:     types.ResourceTypeSubnet, needs: graph.Nodes(f.vpc), tags: tags,
		values: []graph.Value{{Name: "address range", Value: cidr}},
		list:   func(ctx context.Context) ([]found, error) { return asFound(f.subnets(ctx, f.clusterFilter())) },
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			in := &ec2.CreateSubnetInput{VpcId: new(f.vpc.id(ctx)), AvailabilityZone: &z.name, CidrBlock: &cidr, TagSpecifications: tags}
			return errOf(f.ec2.CreateSubnet(ctx, in, noResend))
		},
		remove: func(ctx context.Context, id string) error {
			return errOf(f.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &id}))
		},
		explain: func(ctx context.Context, _, tags string) []string {
			const line = "create-subnet --vpc-id ? --availability-zone ? --cidr-block ?"
			return []string{f.createCommand(tags, "Subnet.SubnetId", line, f.vpc.inScript(ctx), z.name, cidr)}
		},
		explainRemove: f.commandsOn("ec2 delete-subnet --subnet-id"),
	})
}
