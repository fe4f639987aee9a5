package aws

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/ownership"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/platform"
)

func (c *cloud) Guard(ctx context.Context) error {
	vpcs, err := c.vpcs(ctx, c.tagged()...)
	if err != nil {
		return err
	}
	var elsewhere error
	for _, vpc := range vpcs {
		if f := ec2Found(vpc.VpcId, vpc.Tags); c.marked(f.tags) {
			if c.verdict(f) == ownership.AnotherClusters {
				return fault.New("VPC %s bears this infra ID, but belongs to cluster %s", f.id, f.tags[clusterTitleTag]).Fix("Check CLUSTER_NAME, CLUSTER_NAMESPACE and INFRA_ID.")
			}
			elsewhere = cmp.Or(elsewhere, c.hostedHere(f))
		}
	}
	if c.Existing != nil {
		return elsewhere
	}
	machines, err := c.ownInstances(ctx)
	if len(machines) > 0 {
		err = fault.New("this management cluster has no cluster %s, but AWS still has %s of it: %s", c.Name, phrase.Count(len(machines), "machine"), phrase.Some(ids(machines))).
			Unless(fault.Force, "terminates them").Fix("Check MGMT_KUBECONFIG and CLUSTER_NAMESPACE.")
	}
	return errors.Join(elsewhere, err)
}

// livesInVPC reports another cluster that uses this one's network, though it may have no machine there at present.
func (c *cloud) livesInVPC(n platform.Neighbour) bool {
	if n.Hosted == nil || n.Hosted.Spec.Platform.AWS == nil || n.Hosted.Spec.Platform.AWS.CloudProviderConfig == nil {
		return false
	}
	return slices.Contains(ids(c.vpc.seen), n.Hosted.Spec.Platform.AWS.CloudProviderConfig.VPC)
}

// spareIssuer keeps a part of the issuer while another cluster or role relies on it.
// Whoever takes a freed address can assume every role that trusts it.
func (c *cloud) spareIssuer(step *graph.Step) {
	platform.Spare(step, c.outsideTrust, c.NeighboursThat(func(n platform.Neighbour) bool { return n.SignsFor(c.issuerURL()) }))
}

// outsideTrust names the roles that would go on trusting the cluster's issuer after the removal.
func (c *cloud) outsideTrust(ctx context.Context) (names []string, _ error) {
	roles, err := c.account.roles.Get(func() ([]iamtypes.Role, error) { return c.listRoles(ctx) })
	if denied(err) {
		return nil, fault.Warn("without knowing whether other roles trust this issuer, since iam:ListRoles is denied")
	}
	for _, role := range roles {
		own := slices.ContainsFunc(c.roles, func(r *resource) bool { return slices.Contains(ids(c.removable(r)), sdk.ToString(role.Arn)) })
		statements, _ := statementsIn(sdk.ToString(role.AssumeRolePolicyDocument)) // IAM stores only what parses.
		if !own && strings.Contains(strings.ReplaceAll(compact(statements), `\/`, "/"), `"`+c.providerARN()+`"`) {
			names = append(names, "role "+sdk.ToString(role.RoleName))
		}
	}
	return names, err
}

// LostMachines is always nil: on AWS HyperShift releases the machines of a cluster that cannot sign in, and the sweeps terminate them.
func (*cloud) LostMachines(context.Context) (*platform.LostMachines, error) { return nil, nil }

// onceVacant keeps a part of the network while anything foreign lives in the VPC, which would lose its routes or names.
// With announce, the step also says so before the confirmation.
func (c *cloud) onceVacant(step *graph.Step, announce bool) *graph.Step {
	remove, before := step.Remove, step.BeforeRemove
	step.Remove = func(ctx context.Context) error {
		_, err := c.vacant.Get(func() (struct{}, error) {
			tenants, err := c.tenants(ctx)
			if err == nil && len(tenants) > 0 {
				err = fault.New("the network stays, because VPC %s holds what is not the cluster's: %s", c.vpc.id(), phrase.Some(tenants)).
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
				notes = append(notes, "the network will stay while it holds what is not the cluster's: "+phrase.Some(tenants))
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
