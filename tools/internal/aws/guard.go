package aws

import (
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/report"
)

func (c *cloud) Guard(ctx context.Context) error {
	vpcs, err := c.vpcs(ctx, c.tagged()...)
	if err != nil {
		return err
	}
	for _, vpc := range vpcs {
		if f := ec2Found(vpc.VpcId, vpc.Tags); c.marked(f.tags) {
			if err := c.hostedHere("VPC "+f.id, f); err != nil {
				return err
			}
		}
	}
	if c.Existing != nil {
		return nil
	}
	machines, err := c.ownInstances(ctx)
	if err != nil || len(machines) == 0 {
		return err
	}
	return fault.New("this management cluster has no cluster %s, but %s of it remain: %s", c.Name, report.Count(len(machines), "machine"), report.Some(ids(machines))).
		Fix("Check MGMT_KUBECONFIG and CLUSTER_NAMESPACE. If the cluster is really gone, FORCE=1 terminates them.")
}

// LostMachines is always nil: on AWS no one deletion takes the instances and the cluster's roles together.
func (*cloud) LostMachines(context.Context) (*platform.LostMachines, error) { return nil, nil }

// onceVacant keeps a part of the network while anything foreign lives in the VPC, which would lose its routes or names.
// With announce, the step also says so before the confirmation.
func (c *cloud) onceVacant(step *graph.Step, announce bool) *graph.Step {
	remove, before := step.Remove, step.BeforeRemove
	step.Remove = func(ctx context.Context) error {
		_, err := c.vacant.Get(func() (struct{}, error) {
			tenants, err := c.tenants(ctx)
			if err == nil && len(tenants) > 0 {
				err = fault.New("the network stays, because VPC %s holds what is not the cluster's: %s", c.vpc.id(), report.Some(tenants)).
					Fix("Delete or move those, and run the task again.")
			}
			return struct{}{}, err
		})
		if err != nil {
			return err
		}
		return remove(ctx)
	}
	if announce {
		step.BeforeRemove = func(ctx context.Context) ([]string, error) {
			notes, refusal := before(ctx)
			tenants, err := c.tenants(ctx)
			if len(tenants) > 0 {
				notes = append(notes, "the network will stay while it holds what is not the cluster's: "+report.Some(tenants))
			}
			return notes, errors.Join(refusal, err)
		}
	}
	return step
}

// tenants lists what is in the VPC without the cluster's tag.
func (c *cloud) tenants(ctx context.Context) (list []string, _ error) {
	if !c.vpc.exists() {
		return nil, nil
	}
	inside := filter("vpc-id", ids(c.vpc.seen)...)
	var failures []error
	add := func(described []found, err error) {
		failures = append(failures, err)
		for _, f := range described {
			if !c.marked(f.tags) && !f.ours {
				list = append(list, f.id)
			}
		}
	}
	subnets, err := c.subnets(ctx, inside)
	add(each(subnets, err, func(s types.Subnet) found { return ec2Found(s.SubnetId, s.Tags) }))
	instances, err := c.instances(ctx, inside)
	add(each(instances, err, func(i types.Instance) found { return ec2Found(i.InstanceId, i.Tags) }))
	endpoints, err := c.endpoints(ctx, inside)
	add(each(endpoints, err, func(e types.VpcEndpoint) found { return ec2Found(e.VpcEndpointId, e.Tags) }))
	gateways, err := c.natGateways(ctx, inside)
	add(each(gateways, err, func(n types.NatGateway) found { return ec2Found(n.NatGatewayId, n.Tags) }))
	groups, err := c.securityGroups(ctx, inside)
	add(each(groups, err, func(g types.SecurityGroup) found {
		f := ec2Found(g.GroupId, g.Tags)
		f.ours = sdk.ToString(g.GroupName) == "default"
		return f
	}))
	tables, err := c.routeTables(ctx, inside)
	add(each(tables, err, func(t types.RouteTable) found {
		f := ec2Found(t.RouteTableId, t.Tags)
		f.ours = slices.ContainsFunc(t.Associations, func(a types.RouteTableAssociation) bool { return sdk.ToBool(a.Main) })
		return f
	}))
	// Databases, functions and the like show only as interfaces. Those of the kinds above are judged with their owners.
	interfaces, err := c.interfaces(ctx, inside)
	add(each(interfaces, err, func(n types.NetworkInterface) found {
		f, description := ec2Found(n.NetworkInterfaceId, n.TagSet), sdk.ToString(n.Description)
		f.ours = n.Attachment != nil && sdk.ToString(n.Attachment.InstanceId) != "" || slices.ContainsFunc(
			[]string{"ELB ", "Interface for NAT Gateway ", "VPC Endpoint Interface "}, func(start string) bool { return strings.HasPrefix(description, start) })
		return f
	}))
	balancers, err := c.balancers(ctx)
	add(each(balancers, err, func(b balancer) found { return b.found }))
	return list, errors.Join(failures...)
}
