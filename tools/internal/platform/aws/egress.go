package aws

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
)

const anywhere = "0.0.0.0/0"

// clientToken is the same for each request of a run that makes one thing, so that EC2 makes it once though a reply was lost.
// Another run needs another, or it would be handed what has since been deleted.
func (c *cloud) clientToken(name string) *string {
	return new(fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.tokenSeed+name))))
}

// newAddress is a step of its own, so that a run that dies before the NAT gateway leaves an address that the next one finds.
// It needs the subnet because later runs learn the cluster's zones from the subnets.
func (c *cloud) newAddress(z *zone) *resource {
	return c.inEC2(&resource{
		name: "aws/elastic-ip-" + z.name, title: "Elastic IP", variable: z.variable("ADDRESS"), needs: []string{z.public.name},
		remove: func(ctx context.Context, id string) error {
			// For a while after its NAT gateway has gone, EC2 answers AuthFailure.
			return patiently(ctx, visibleWithin, func(err error) bool { return is(err, "AuthFailure") }, func(ctx context.Context) error {
				return only(c.ec2.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: &id}))
			})
		},
	}, c.id+"-eip-"+z.name, ec2Kind{
		kind: types.ResourceTypeElasticIp,
		list: func(ctx context.Context) ([]found, error) {
			list, err := c.addresses(ctx, c.tagged()...)
			return each(list, err, func(a types.Address) found { return ec2Found(a.AllocationId, a.Tags) })
		},
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			return only(c.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{Domain: types.DomainTypeVpc, TagSpecifications: tags}, noResend))
		},
		createArgs: func() []string { return []string{"allocate-address", "--domain", "vpc"} },
		query:      "AllocationId", deleteArgs: []string{"release-address", "--allocation-id"},
	})
}

func (c *cloud) newNATGateway(z *zone) *resource {
	name := c.id + "-nat-" + z.name
	// failed are those that had failed before this run made one.
	var failed []string
	created := false
	r := c.inEC2(&resource{
		name: "aws/nat-gateway-" + z.name, title: "NAT gateway", variable: z.variable("NAT"),
		needs: []string{c.gateway.name, z.public.name, z.address.name},
		remove: func(ctx context.Context, id string) error {
			if err := only(c.ec2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: &id})); err != nil {
				return err
			}
			return c.awaitNAT(ctx, id, types.NatGatewayStateDeleted)
		},
		explainRest: func(id string) []string {
			return []string{c.command("ec2", "wait", "nat-gateway-available", "--nat-gateway-ids", id)}
		},
	}, name, ec2Kind{
		kind: types.ResourceTypeNatgateway,
		list: func(ctx context.Context) (list []found, err error) {
			gateways, err := c.natGateways(ctx, c.tagged()...)
			for _, n := range gateways {
				f := ec2Found(n.NatGatewayId, n.Tags)
				if n.State == types.NatGatewayStateFailed && !created {
					failed = append(failed, f.id)
				}
				if n.State == types.NatGatewayStateDeleting || slices.Contains(failed, f.id) {
					continue
				}
				f.expect("state", string(types.NatGatewayStateAvailable), string(n.State), func(ctx context.Context) error {
					return c.awaitNAT(ctx, f.id, types.NatGatewayStateAvailable)
				})
				list = append(list, f)
			}
			return list, err
		},
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			created = true
			return only(c.ec2.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{
				SubnetId: new(z.public.id()), AllocationId: new(z.address.id()), TagSpecifications: tags, ClientToken: c.clientToken(name),
			}, noResend))
		},
		createArgs: func() []string {
			return []string{"create-nat-gateway", "--subnet-id", z.public.id(), "--allocation-id", z.address.id()}
		},
		query: "NatGateway.NatGatewayId", deleteArgs: []string{"delete-nat-gateway", "--nat-gateway-id"},
	})
	deletion := r.explainRemove
	r.explainRemove = func(id string) []string {
		return append(deletion(id), c.command("ec2", "wait", "nat-gateway-deleted", "--nat-gateway-ids", id))
	}
	return r
}

func (c *cloud) awaitNAT(ctx context.Context, id string, want types.NatGatewayState) error {
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		list, err := c.natGateways(ctx, filter("nat-gateway-id", id))
		if err != nil || len(list) == 0 {
			return want == types.NatGatewayStateDeleted, err
		}
		if n := list[0]; n.State == types.NatGatewayStateFailed && want == types.NatGatewayStateAvailable {
			return true, fault.New("%s failed: %s: %s", id, sdk.ToString(n.FailureCode), sdk.ToString(n.FailureMessage)).
				Fix("Mend the cause and run the task again; AWS deletes a failed gateway by itself.")
		}
		wait.Progress(ctx, "it is %s", list[0].State)
		return list[0].State == want || list[0].State == types.NatGatewayStateFailed, nil
	})
}

// newRouteTable sends the subnets' traffic to target, which is the internet gateway or a NAT gateway.
func (c *cloud) newRouteTable(suffix, variable string, target *resource, subnets ...*resource) *resource {
	option := "--nat-gateway-id"
	if target == c.gateway {
		option = "--gateway-id"
	}
	return c.inEC2(&resource{
		name: "aws/routes-" + suffix, title: "route table", variable: variable, needs: append(names(subnets...), target.name),
		remove: c.removeRouteTable,
		explainRest: func(id string) []string {
			commands := []string{c.command("ec2", "create-route", "--route-table-id", id, "--destination-cidr-block", anywhere, option, target.id())}
			for _, subnet := range subnets {
				commands = append(commands, c.command("ec2", "associate-route-table", "--route-table-id", id, "--subnet-id", subnet.id()))
			}
			return commands
		},
		explainRemove: func(id string) []string {
			return []string{"for association in $(" + c.command("ec2", "describe-route-tables", "--route-table-ids", id,
				"--query", "RouteTables[].Associations[].RouteTableAssociationId", "--output", "text") + "); do\n  " +
				c.command("ec2", "disassociate-route-table") + ` --association-id "$association"` + "\ndone"}
		},
	}, c.id+"-"+suffix, ec2Kind{
		kind: types.ResourceTypeRouteTable,
		list: func(ctx context.Context) ([]found, error) {
			list, err := c.routeTables(ctx, c.tagged()...)
			return each(list, err, func(t types.RouteTable) found {
				f := ec2Found(t.RouteTableId, t.Tags)
				c.expectRoute(&f, t, target)
				for _, subnet := range subnets {
					if !slices.ContainsFunc(t.Associations, func(a types.RouteTableAssociation) bool { return sdk.ToString(a.SubnetId) == subnet.id() }) {
						f.expect(subnet.title, "associated", "not associated", func(ctx context.Context) error { return c.associate(ctx, f.id, subnet.id()) })
					}
				}
				return f
			})
		},
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			return only(c.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: new(c.vpc.id()), TagSpecifications: tags, ClientToken: c.clientToken(suffix)}, noResend))
		},
		createArgs: func() []string { return []string{"create-route-table", "--vpc-id", c.vpc.id()} },
		query:      "RouteTable.RouteTableId", deleteArgs: []string{"delete-route-table", "--route-table-id"},
	})
}

func (c *cloud) expectRoute(f *found, table types.RouteTable, target *resource) {
	const field = "route to " + anywhere
	var gateway, nat *string
	if target == c.gateway {
		gateway = new(target.id())
	} else {
		nat = new(target.id())
	}
	i := slices.IndexFunc(table.Routes, func(r types.Route) bool { return sdk.ToString(r.DestinationCidrBlock) == anywhere })
	if i < 0 {
		f.expect(field, target.shown(), "", func(ctx context.Context) error {
			return unless(only(c.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{
				RouteTableId: table.RouteTableId, DestinationCidrBlock: new(anywhere), GatewayId: gateway, NatGatewayId: nat,
			})), "RouteAlreadyExists")
		})
		return
	}
	route := table.Routes[i]
	have := strings.Join(sdk.ToStringSlice([]*string{route.GatewayId, route.NatGatewayId, route.TransitGatewayId, route.NetworkInterfaceId}), "")
	if route.State != types.RouteStateBlackhole {
		// Someone has sent the traffic elsewhere on purpose, such as through a firewall.
		f.left = graph.Compare(field, target.shown(), have)
		return
	}
	f.expect(field, target.shown(), have+" (blackhole)", func(ctx context.Context) error {
		return only(c.ec2.ReplaceRoute(ctx, &ec2.ReplaceRouteInput{
			RouteTableId: table.RouteTableId, DestinationCidrBlock: new(anywhere), GatewayId: gateway, NatGatewayId: nat,
		}))
	})
}

func (c *cloud) associate(ctx context.Context, table, subnet string) error {
	refused := only(c.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: &table, SubnetId: &subnet}))
	if !is(refused, "AlreadyAssociated") {
		return refused
	}
	tables, err := c.routeTables(ctx, filter("association.subnet-id", subnet))
	if err != nil || len(tables) == 0 || sdk.ToString(tables[0].RouteTableId) == table {
		return err
	}
	return fault.New("subnet %s uses route table %s, which hcpkit leaves alone", subnet, sdk.ToString(tables[0].RouteTableId)).
		Fix("Disassociate the two, and run the task again.")
}

func (c *cloud) removeRouteTable(ctx context.Context, id string) error {
	tables, err := c.routeTables(ctx, filter("route-table-id", id))
	if err != nil || len(tables) == 0 {
		return err
	}
	for _, association := range tables[0].Associations {
		if sdk.ToBool(association.Main) {
			return nil // It goes with the VPC.
		}
		if err := unlessAbsent(only(c.ec2.DisassociateRouteTable(ctx, &ec2.DisassociateRouteTableInput{AssociationId: association.RouteTableAssociationId}))); err != nil {
			return err
		}
	}
	return only(c.ec2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: &id}))
}

func (c *cloud) s3Service() string { return "com.amazonaws." + c.region + ".s3" }

// newS3Endpoint keeps the registry's traffic off the NAT gateways, which charge by the byte.
func (c *cloud) newS3Endpoint(tables []*resource) *resource {
	tableIDs := func() (list []string) {
		for _, table := range tables {
			list = append(list, table.id())
		}
		return list
	}
	return c.inEC2(&resource{
		name: "aws/s3-endpoint", title: "S3 endpoint", variable: "ENDPOINT_ID", needs: names(tables...), remove: c.removeEndpoint,
	}, c.id+"-s3", ec2Kind{
		kind: types.ResourceTypeVpcEndpoint, nameless: true,
		list: func(ctx context.Context) ([]found, error) {
			list, err := c.endpoints(ctx, c.tagged()...)
			list = slices.DeleteFunc(list, func(e types.VpcEndpoint) bool { return sdk.ToString(e.ServiceName) != c.s3Service() })
			return each(list, err, func(e types.VpcEndpoint) found {
				f := ec2Found(e.VpcEndpointId, e.Tags)
				for _, table := range tables {
					if !slices.Contains(e.RouteTableIds, table.id()) {
						f.expect(table.title, "attached", "not attached", func(ctx context.Context) error {
							return only(c.ec2.ModifyVpcEndpoint(ctx, &ec2.ModifyVpcEndpointInput{VpcEndpointId: e.VpcEndpointId, AddRouteTableIds: []string{table.id()}}))
						})
					}
				}
				return f
			})
		},
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			return only(c.ec2.CreateVpcEndpoint(ctx, &ec2.CreateVpcEndpointInput{
				VpcId: new(c.vpc.id()), ServiceName: new(c.s3Service()), VpcEndpointType: types.VpcEndpointTypeGateway,
				RouteTableIds: tableIDs(), TagSpecifications: tags, ClientToken: c.clientToken("s3"),
			}, noResend))
		},
		createArgs: func() []string {
			return append([]string{"create-vpc-endpoint", "--vpc-id", c.vpc.id(), "--vpc-endpoint-type", "Gateway", "--service-name", c.s3Service(), "--route-table-ids"}, tableIDs()...)
		},
		query: "VpcEndpoint.VpcEndpointId", deleteArgs: []string{"delete-vpc-endpoints", "--vpc-endpoint-ids"},
	})
}

// removeEndpoint reads the reply, in which EC2 reports a failure with status 200.
func (c *cloud) removeEndpoint(ctx context.Context, id string) error {
	out, err := c.ec2.DeleteVpcEndpoints(ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{id}})
	if err != nil {
		return err
	}
	for _, item := range out.Unsuccessful {
		if e := item.Error; e != nil && !slices.Contains([]string{"InvalidVpcEndpoint.NotFound", "InvalidVpcEndpointId.NotFound"}, sdk.ToString(e.Code)) {
			return fmt.Errorf("%s: %s", sdk.ToString(e.Code), sdk.ToString(e.Message))
		}
	}
	return nil
}
