package aws

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

const anywhere = "0.0.0.0/0"

func isNAT(h handle) bool { return h.kind == "ec2:"+string(types.ResourceTypeNatgateway) }

// addRouteTable sends the subnets' traffic to target, which is the internet gateway or a NAT gateway.
func (f *foundation) addRouteTable(b *graph.Builder, suffix, variable string, target handle, subnets ...handle) handle {
	targetOption := "--gateway-id"
	if isNAT(target) {
		targetOption = "--nat-gateway-id"
	}
	return f.addEC2(b, ec2Resource{
		stepID: "aws/routes-" + suffix, noun: "route table", name: f.named(suffix), variable: variable,
		kind: types.ResourceTypeRouteTable, needs: append(graph.Nodes(subnets...), target),
		list: func(ctx context.Context) ([]found, error) {
			tables, err := f.routeTables(ctx, f.clusterFilter())
			for _, table := range tables {
				f.expectRoute(ctx, table, target)
				for _, subnet := range subnets {
					f.expectAssociation(ctx, table, subnet)
				}
			}
			return asFound(tables, err)
		},
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			in := &ec2.CreateRouteTableInput{VpcId: new(f.vpc.id(ctx)), TagSpecifications: tags, ClientToken: f.clientToken(suffix)}
			return errOf(f.ec2.CreateRouteTable(ctx, in, noResend))
		},
		remove: f.removeRouteTable,
		explain: func(ctx context.Context, id, tags string) []string {
			commands := []string{
				f.createCommand(tags, "RouteTable.RouteTableId", "create-route-table --vpc-id", f.vpc.inScript(ctx)),
				f.command("ec2 create-route --route-table-id ? --destination-cidr-block ?", id, anywhere, targetOption, target.inScript(ctx)),
			}
			for _, subnet := range subnets {
				commands = append(commands, f.command("ec2 associate-route-table --route-table-id ? --subnet-id ?", id, subnet.inScript(ctx)))
			}
			return commands
		},
		explainRemove: func(_ context.Context, id string) []string {
			const query = "RouteTables[].Associations[].RouteTableAssociationId"
			list := f.command("ec2 describe-route-tables --route-table-ids ? --query ? --output text", id, query)
			disassociate := f.command("ec2 disassociate-route-table") + ` --association-id "$association"`
			return []string{
				"for association in $(" + list + "); do\n  " + disassociate + "\ndone",
				f.command("ec2 delete-route-table --route-table-id", id),
			}
		},
	})
}

func (c *clients) expectRoute(ctx context.Context, table *item[types.RouteTable], target handle) {
	const field = "route to " + anywhere
	want := target.inMessage(ctx)
	var gateway, nat *string
	if isNAT(target) {
		nat = new(target.id(ctx))
	} else {
		gateway = new(target.id(ctx))
	}
	at := slices.IndexFunc(table.raw.Routes, func(r types.Route) bool { return sdk.ToString(r.DestinationCidrBlock) == anywhere })
	if at < 0 {
		table.expect(field, want, "", func(ctx context.Context) error {
			_, err := c.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{
				RouteTableId: &table.id, DestinationCidrBlock: new(anywhere), GatewayId: gateway, NatGatewayId: nat,
			})
			return ignore(err, "RouteAlreadyExists")
		})
		return
	}
	route := table.raw.Routes[at]
	targets := []*string{route.GatewayId, route.NatGatewayId, route.TransitGatewayId, route.NetworkInterfaceId}
	have := strings.Join(sdk.ToStringSlice(targets), "")
	if route.State != types.RouteStateBlackhole {
		// Someone has sent the traffic elsewhere on purpose, such as through a firewall.
		table.left = graph.Compare(field, want, have)
		return
	}
	table.expect(field, want, have+" (blackhole)", func(ctx context.Context) error {
		return errOf(c.ec2.ReplaceRoute(ctx, &ec2.ReplaceRouteInput{
			RouteTableId: &table.id, DestinationCidrBlock: new(anywhere), GatewayId: gateway, NatGatewayId: nat,
		}))
	})
}

func (c *clients) expectAssociation(ctx context.Context, table *item[types.RouteTable], subnet handle) {
	if slices.ContainsFunc(table.raw.Associations, func(a types.RouteTableAssociation) bool { return subnet.is(ctx, a.SubnetId) }) {
		return
	}
	table.expect(subnet.title, "associated", "not associated", func(ctx context.Context) error {
		id := subnet.id(ctx)
		_, err := c.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: &table.id, SubnetId: &id})
		if !hasCode(err, "AlreadyAssociated") {
			return err
		}
		inUse, err := c.routeTables(ctx, filter("association.subnet-id", id))
		if err != nil || len(inUse) == 0 || inUse[0].id == table.id {
			return err
		}
		return fault.New("subnet %s uses route table %s, which hcpkit leaves alone", id, inUse[0].id).
			Fix("Disassociate the two, and run the task again.")
	})
}

func (c *clients) removeRouteTable(ctx context.Context, id string) error {
	tables, err := c.routeTables(ctx, filter("route-table-id", id))
	if err != nil || len(tables) == 0 {
		return err
	}
	for _, association := range tables[0].raw.Associations {
		if isMain(association) {
			return nil // It goes with the VPC.
		}
		in := &ec2.DisassociateRouteTableInput{AssociationId: association.RouteTableAssociationId}
		if _, err := c.ec2.DisassociateRouteTable(ctx, in); ignoreAbsent(err) != nil {
			return err
		}
	}
	return errOf(c.ec2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: &id}))
}

func isMain(a types.RouteTableAssociation) bool { return sdk.ToBool(a.Main) }
