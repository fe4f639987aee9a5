package aws

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hcpkit/tools/internal/engine/graph"
)

const deleteEndpointCommand = "ec2 delete-vpc-endpoints --vpc-endpoint-ids"

func (c *clients) s3Service() string { return "com.amazonaws." + c.region + ".s3" }

func (c *clients) servesS3(e types.VpcEndpoint) bool {
	return sdk.ToString(e.ServiceName) == c.s3Service()
}

// addS3Endpoint keeps the registry's traffic off the NAT gateways, which charge by the byte.
func (f *foundation) addS3Endpoint(b *graph.Builder, tables []handle) handle {
	return f.addEC2(b, ec2Resource{
		stepID: "aws/s3-endpoint", noun: "S3 endpoint", name: f.named("s3"), variable: "ENDPOINT_ID",
		kind: types.ResourceTypeVpcEndpoint, nameless: true, needs: graph.Nodes(tables...),
		list: func(ctx context.Context) ([]found, error) { return f.findS3Endpoints(ctx, tables) },
		create: func(ctx context.Context, tags []types.TagSpecification) error {
			in := &ec2.CreateVpcEndpointInput{
				VpcId:             new(f.vpc.id(ctx)),
				ServiceName:       new(f.s3Service()),
				VpcEndpointType:   types.VpcEndpointTypeGateway,
				TagSpecifications: tags,
				ClientToken:       f.clientToken("s3"),
			}
			for _, table := range tables {
				in.RouteTableIds = append(in.RouteTableIds, table.id(ctx))
			}
			return errOf(f.ec2.CreateVpcEndpoint(ctx, in, noResend))
		},
		remove: f.removeEndpoint,
		explain: func(ctx context.Context, _, tags string) []string {
			const line = "create-vpc-endpoint --vpc-id ? --vpc-endpoint-type Gateway --service-name ? --route-table-ids"
			values := []string{f.vpc.inScript(ctx), f.s3Service()}
			for _, table := range tables {
				values = append(values, table.inScript(ctx))
			}
			return []string{f.createCommand(tags, "VpcEndpoint.VpcEndpointId", line, values...)}
		},
		explainRemove: f.commandsOn(deleteEndpointCommand),
	})
}

func (c *cloud) findS3Endpoints(ctx context.Context, tables []handle) ([]found, error) {
	endpoints, err := c.endpoints(ctx, c.clusterFilter())
	endpoints = endpoints.without(func(e types.VpcEndpoint) bool { return !c.servesS3(e) })
	for _, e := range endpoints {
		for _, table := range tables {
			id := table.id(ctx)
			if slices.Contains(e.raw.RouteTableIds, id) {
				continue
			}
			e.expect(table.title, "attached", "not attached", func(ctx context.Context) error {
				in := &ec2.ModifyVpcEndpointInput{VpcEndpointId: &e.id, AddRouteTableIds: []string{id}}
				return errOf(c.ec2.ModifyVpcEndpoint(ctx, in))
			})
		}
	}
	return asFound(endpoints, err)
}

// removeEndpoint reads the reply, in which EC2 reports a failure with status 200.
func (c *clients) removeEndpoint(ctx context.Context, id string) error {
	out, err := c.ec2.DeleteVpcEndpoints(ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{id}})
	if err != nil {
		return err
	}
	gone := []string{"InvalidVpcEndpoint.NotFound", "InvalidVpcEndpointId.NotFound"}
	for _, failure := range out.Unsuccessful {
		if e := failure.Error; e != nil && !slices.Contains(gone, sdk.ToString(e.Code)) {
			return fmt.Errorf("%s: %s", sdk.ToString(e.Code), sdk.ToString(e.Message))
		}
	}
	return nil
}
