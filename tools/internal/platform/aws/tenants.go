package aws

import (
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
)

// keepForTenants keeps a part of the network while the VPC has tenants, which would lose their routes or names.
func (f *foundation) keepForTenants(spec *graph.Spec[listing]) {
	remove := spec.Remove
	spec.Remove = func(ctx context.Context, seen graph.Seen[listing]) error {
		tenants, err := f.vpcTenants.Get(func() ([]string, error) { return f.tenants(ctx) })
		if err != nil {
			return err
		}
		if len(tenants) > 0 {
			return fault.New("the network stays, because VPC %s holds what is not the cluster's: %s", f.vpc.id(ctx), phrase.Some(tenants)).
				Fix("Delete or move those, and run the task again.")
		}
		return remove(ctx, seen)
	}
}

// announceTenants names them in the plan of a removal.
func (f *foundation) announceTenants(spec *graph.Spec[listing]) {
	before := spec.BeforeRemove
	spec.BeforeRemove = func(ctx context.Context, seen graph.Seen[listing]) ([]string, error) {
		notes, refusal := before(ctx, seen)
		tenants, err := f.tenants(ctx)
		if len(tenants) > 0 {
			notes = append(notes, "the network will stay while it holds what is not the cluster's: "+phrase.Some(tenants))
		}
		return notes, errors.Join(refusal, err)
	}
}

// tenants lists what is in the VPC without the cluster's tag.
func (f *foundation) tenants(ctx context.Context) (ids []string, errs error) {
	if !f.vpc.exists(ctx) {
		return nil, nil
	}
	add := func(list []found, err error) {
		ids = append(ids, idsOf(slices.DeleteFunc(list, f.hasClusterTag))...)
		errs = errors.Join(errs, err)
	}
	inside := filter("vpc-id", idsOf(f.vpc.existing(ctx))...)
	add(asFound(f.subnets(ctx, inside)))
	add(asFound(f.instances(ctx, inside)))
	add(asFound(f.endpoints(ctx, inside)))
	add(asFound(f.natGateways(ctx, inside)))
	groups, err := f.securityGroups(ctx, inside)
	add(asFound(without(groups, isDefaultGroup), err))
	tables, err := f.routeTables(ctx, inside)
	add(asFound(without(tables, isMainTable), err))
	// Databases, functions and the like show only as interfaces.
	interfaces, err := f.interfaces(ctx, inside)
	add(asFound(without(interfaces, judgedWithItsOwner), err))
	add(asFound(f.balancers(ctx)))
	return ids, errs
}

func isDefaultGroup(g types.SecurityGroup) bool { return sdk.ToString(g.GroupName) == "default" }

func isMainTable(t types.RouteTable) bool { return slices.ContainsFunc(t.Associations, isMain) }

// judgedWithItsOwner reports the interface of a machine, load balancer, NAT gateway or endpoint.
func judgedWithItsOwner(n types.NetworkInterface) bool {
	if n.Attachment != nil && sdk.ToString(n.Attachment.InstanceId) != "" {
		return true
	}
	return slices.ContainsFunc([]string{"ELB ", "Interface for NAT Gateway ", "VPC Endpoint Interface "}, func(start string) bool {
		return strings.HasPrefix(sdk.ToString(n.Description), start)
	})
}
