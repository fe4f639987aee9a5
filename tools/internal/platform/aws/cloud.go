package aws

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform"
)

const (
	publicZoneStep = "aws/public-zone"
	clusterNameTag = "hypershift.openshift.io/cluster-name"
)

// cloud is one cluster's part of the account.
type cloud struct {
	*platform.Cluster
	*clients
	owner
	account    *account
	caller     arn.ARN
	baseDomain string
	cidr       netip.Prefix
	tokenSeed  string
	// unzoned stops the steps of the network.
	unzoned error

	bucket     *bucket
	zones      []*zone
	publicZone string

	dhcp, vpc, gateway, endpoint, privateZone, localZone, provider, profile *resource

	roles  []*resource
	steps  []*graph.Step
	vacant memo.Value[struct{}]
}

func (a *account) For(ctx context.Context, cluster *platform.Cluster) platform.Cloud {
	v := cluster.Settings
	region := cmp.Or(settings.AWSRegion.Of(v), a.config.Region)
	if spec := existingSpec(cluster); spec != nil {
		region = spec.Region
	}
	c := &cloud{
		Cluster: cluster, clients: a.in(region), account: a, baseDomain: settings.ParentDNSZone.Of(v),
		cidr: cmp.Or(settings.VPCCIDR.Of(v), netip.MustParsePrefix(settings.VPCCIDR.Default)),
	}
	c.values, c.id, c.title, c.tokenSeed = v, settings.InfraID.Of(v), cluster.Title(), rand.Text()
	c.commonTags = map[string]string{"hypershift.openshift.io/infra-id": c.id, clusterNameTag: c.Name}
	if c.caller, c.unusable = a.identity(ctx); c.unusable == nil && c.id == "" {
		c.unusable = errors.New("the cluster has no infra ID")
	}
	if c.unusable == nil {
		if cluster.Unknown == nil {
			c.management, _ = c.Mgmt.UID(ctx) // The check of the management cluster reports a failure.
		}
		c.unzoned = c.chooseZones(ctx)
		c.chooseBucket(ctx)
	}
	if len(c.zones) == 0 {
		// Shape must work whatever else has failed.
		c.zones = []*zone{{name: region + "a", pooled: true}}
	}
	c.steps = slices.Concat(c.issuerSteps(), c.providerSteps(), c.infraSteps(), c.iamSteps())
	a.mu.Lock()
	defer a.mu.Unlock()
	a.clouds = append(a.clouds, c)
	return c
}

func existingSpec(cluster *platform.Cluster) *hyperv1.AWSPlatformSpec {
	if cluster.Existing == nil {
		return nil
	}
	return cluster.Existing.Spec.Platform.AWS
}

func (c *cloud) Steps() []*graph.Step { return c.steps }

func (c *cloud) providerSteps() []*graph.Step {
	c.provider = c.newProvider()
	step := c.step(c.provider)
	c.spareIssuer(step)
	return graph.For(c.Name, PhaseOIDC, step)
}

func (c *cloud) infraSteps() []*graph.Step {
	c.dhcp = c.newDHCPOptions()
	if c.unzoned != nil {
		c.dhcp.find = func(context.Context) ([]found, error) { return nil, c.unzoned }
	}
	c.vpc = c.newVPC()
	c.gateway = c.newInternetGateway()
	network := []*resource{c.dhcp, c.vpc, c.gateway}
	var tables, public []*resource
	for _, z := range c.zones {
		z.public = c.newSubnet(z, "public", z.slot, map[string]string{"kubernetes.io/role/elb": "1"})
		z.private = c.newSubnet(z, "private", mostZones+z.slot, map[string]string{"kubernetes.io/role/internal-elb": "1", "karpenter.sh/discovery": c.id})
		z.address = c.newAddress(z)
		z.nat = c.newNATGateway(z)
		network, public = append(network, z.public, z.private, z.address, z.nat), append(public, z.public)
		tables = append(tables, c.newRouteTable("private-"+z.name, z.variable("ROUTES"), z.nat, z.private))
	}
	tables = append(tables, c.newRouteTable("public", "PUBLIC_ROUTES", c.gateway, public...))
	c.endpoint = c.newS3Endpoint(tables)
	c.privateZone = c.newPrivateZone("aws/private-zone", "PRIVATE_ZONE_ID", c.Name+"."+c.baseDomain)
	c.localZone = c.newPrivateZone("aws/local-zone", "LOCAL_ZONE_ID", c.Name+".hypershift.local")

	steps := []*graph.Step{c.publicZoneStep()}
	for _, r := range slices.Concat(network, tables, []*resource{c.endpoint, c.privateZone, c.localZone}) {
		step := c.onceVacant(c.step(r), r == c.vpc)
		if r != c.privateZone && r != c.localZone {
			platform.Spare(step, c.NeighboursThat(c.livesInVPC))
		}
		steps = append(steps, step)
	}
	return graph.For(c.Name, PhaseInfra, append(steps, c.jsonFile("infra.json", c.networkIDs(), func() any { return c.infra() }))...)
}

func (c *cloud) iamSteps() []*graph.Step {
	for _, p := range components {
		c.roles = append(c.roles, c.newComponentRole(p))
	}
	worker := c.newWorkerRole()
	c.profile = c.newWorkerProfile(worker)
	var steps []*graph.Step
	for _, r := range append(slices.Clone(c.roles), worker, c.profile) {
		steps = append(steps, c.step(r))
	}
	return graph.For(c.Name, PhaseIAM, append(steps, c.jsonFile("iam.json", append(slices.Clone(c.roles), c.profile), func() any { return c.iamOutput() }))...)
}

// publicZoneStep only looks: the zone is the user's.
func (c *cloud) publicZoneStep() *graph.Step {
	return &graph.Step{
		Name: publicZoneStep, Title: "public zone " + c.baseDomain,
		Look: c.ifUsable(func(ctx context.Context) (state graph.State, err error) {
			state = graph.State{Exists: true, Foreign: true}
			if c.baseDomain == "" {
				return state, errors.New("PARENT_DNS_ZONE is missing or faulty")
			}
			if c.publicZone, err = c.account.publicZone(ctx, c.baseDomain); err == nil && c.publicZone == "" {
				state.Conflict = fault.New("PARENT_DNS_ZONE is %s, but account %s has no public Route 53 zone of exactly that name", c.baseDomain, c.caller.AccountID).
					Fix("Choose one that `aws route53 list-hosted-zones` shows, or create the zone and delegate the domain to it.")
			}
			if spec := existingSpec(c.Cluster); spec != nil && c.Settings.IsSet(settings.AWSRegion) && settings.AWSRegion.Of(c.Settings) != spec.Region {
				state.Conflict = errors.Join(state.Conflict, fault.New("cluster %s is in %s, which cannot be changed to AWS_REGION's %s", c.Name, spec.Region, settings.AWSRegion.Of(c.Settings)).
					Fix("Set AWS_REGION=%s, or choose another CLUSTER_NAME.", spec.Region))
			}
			return state, err
		}),
		Explain: func() []string { return []string{shell.Comment("It is yours: " + c.publicZoneID())} },
	}
}

func (c *cloud) publicZoneID() string { return cmp.Or(c.publicZone, shell.Var("PUBLIC_ZONE_ID")) }

// networkIDs are the resources whose IDs the cluster is given.
func (c *cloud) networkIDs() []*resource {
	list := []*resource{c.vpc, c.privateZone, c.localZone}
	for _, z := range c.pooledZones() {
		list = append(list, z.private)
	}
	return list
}

// Ready leaves out the NAT gateways and routes, which take minutes and which only nodes need.
func (c *cloud) Ready() []string {
	return append(names(slices.Concat(c.networkIDs(), c.roles, []*resource{c.profile})...), publicZoneStep)
}
