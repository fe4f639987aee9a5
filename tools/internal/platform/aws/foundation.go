package aws

import (
	"context"
	"errors"
	"slices"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/signing"
)

// foundation implements platform.Foundation. It holds the handles of one cluster's steps.
type foundation struct {
	*cloud
	publicZone publicZone

	provider, vpc, endpoint, privateZone, localZone, profile handle
	// privateSubnets has one for each zone, by name, and roles one for each component, in order.
	privateSubnets map[string]handle
	roles          []handle
	// resources are all the steps that have a handle.
	resources []handle

	// vpcTenants is one look into the VPC, for the removal of all its parts.
	vpcTenants memo.Value[[]string]
}

func (c *cloud) Add(b *graph.Builder, key signing.Key) platform.Foundation {
	return c.addFoundation(b, key)
}

func (c *cloud) addFoundation(b *graph.Builder, key signing.Key) *foundation {
	f := &foundation{cloud: c, privateSubnets: map[string]handle{}}

	b = b.In(PhaseOIDC)
	documents := f.addIssuer(b, key)
	f.provider = f.addProvider(b, documents)

	b = b.In(PhaseInfra)
	f.publicZone = f.addPublicZone(b)
	dhcp := f.addDHCPOptions(b)
	f.vpc = f.addVPC(b, dhcp)
	gateway := f.addInternetGateway(b)
	var publicSubnets, nats, tables []handle
	for _, z := range f.zones {
		public := f.addPublicSubnet(b, z)
		f.privateSubnets[z.name] = f.addPrivateSubnet(b, z)
		address := f.addAddress(b, z, public)
		publicSubnets = append(publicSubnets, public)
		nats = append(nats, f.addNATGateway(b, z, gateway, public, address))
	}
	for i, z := range f.zones {
		tables = append(tables, f.addRouteTable(b, "private-"+z.name, z.variable("ROUTES"), nats[i], f.privateSubnets[z.name]))
	}
	tables = append(tables, f.addRouteTable(b, "public", "PUBLIC_ROUTES", gateway, publicSubnets...))
	f.endpoint = f.addS3Endpoint(b, tables)
	f.privateZone = f.addPrivateZone(b, "aws/private-zone", "PRIVATE_ZONE_ID", f.Name+"."+f.BaseDomain)
	f.localZone = f.addPrivateZone(b, "aws/local-zone", "LOCAL_ZONE_ID", f.Name+".hypershift.local")
	addJSONFile(b, f, "infra.json", f.infraFile, f.network())

	b = b.In(PhaseIAM)
	for _, p := range components {
		f.roles = append(f.roles, f.addComponentRole(b, p))
	}
	f.profile = f.addWorkerProfile(b, f.addWorkerRole(b))
	addJSONFile(b, f, "iam.json", f.iamFile, f.identities())
	return f
}

// stepOption changes a resource's step before it is added.
type stepOption func(*graph.Spec[listing])

func (f *foundation) add(b *graph.Builder, r resource, options ...stepOption) handle {
	spec := f.spec(r)
	for _, apply := range options {
		apply(&spec)
	}
	h := r.handle(graph.Add(b, spec))
	f.resources = append(f.resources, h)
	return h
}

// network lists the resources whose IDs the cluster is given.
func (f *foundation) network() []handle {
	list := []handle{f.vpc, f.privateZone, f.localZone}
	for _, name := range f.pooledZones() {
		list = append(list, f.privateSubnets[name])
	}
	return list
}

func (f *foundation) identities() []handle { return append(slices.Clip(f.roles), f.profile) }

// Ready leaves out the NAT gateways and routes, which take minutes and which only nodes need.
func (f *foundation) Ready() []graph.Node {
	ready := slices.Concat(f.network(), f.identities())
	if name := f.providerZone(); !slices.Contains(f.pooledZones(), name) {
		ready = append(ready, f.privateSubnets[name])
	}
	return append(graph.Nodes(ready...), f.publicZone)
}

// Inventory looks at the resources in a graph of its own, since each tells those that need it where to look.
func (c *cloud) Inventory(ctx context.Context) (list []platform.Resource, errs error) {
	if c.unusable != nil {
		return nil, c.unusable
	}
	b := graph.NewBuilder().For(c.Name)
	f := c.addFoundation(b, signing.Key{})
	whole, err := b.Graph()
	if err != nil {
		return nil, err
	}
	resources := whole.Only(graph.OneOf(graph.Nodes(f.resources...)...))
	resources.Survey(ctx)
	for _, outcome := range resources.Plan() {
		errs = errors.Join(errs, outcome.Err)
	}
	add := func(kind string, existing []found) {
		for _, have := range existing {
			list = append(list, platform.Resource{ID: have.id, Type: kind, Tags: have.tags})
		}
	}
	for _, r := range f.resources {
		add(r.kind, r.existing(ctx))
	}
	for _, s := range f.sweeps() {
		existing, err := f.findOwn(ctx, s)
		errs = errors.Join(errs, err)
		add(s.kind, existing)
	}
	return list, errs
}
