package aws

import (
	"maps"
	"slices"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/openshift/hypershift/api/util/ipnet"

	"hcpkit/tools/internal/config/settings"
)

func (c *cloud) Shape(hc *hyperv1.HostedCluster, template *hyperv1.NodePool) (pools []*hyperv1.NodePool) {
	infra, identities := c.infra(), c.iamOutput()
	// The cloud provider keeps the zone that it started with, in whatever order the zones are named later.
	first := infra.Zones[0]
	if spec := existingSpec(c.Cluster); spec != nil && spec.CloudProviderConfig != nil {
		if i := slices.IndexFunc(c.zones, func(z *zone) bool { return z.name == spec.CloudProviderConfig.Zone }); i >= 0 {
			first = infraZone{c.zones[i].name, c.zones[i].private.id()}
		}
	}
	spec := &hyperv1.AWSPlatformSpec{
		Region: infra.Region, RolesRef: identities.Roles, EndpointAccess: hyperv1.Public,
		CloudProviderConfig: &hyperv1.AWSCloudProviderConfig{VPC: infra.VPCID, Zone: first.Name, Subnet: &hyperv1.AWSResourceReference{ID: &first.SubnetID}},
	}
	tags := settings.Tags.Of(c.Settings)
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		spec.ResourceTags = append(spec.ResourceTags, hyperv1.AWSResourceTag{Key: key, Value: tags[key]})
	}
	hc.Spec.Platform = hyperv1.PlatformSpec{Type: hyperv1.AWSPlatform, AWS: spec}
	hc.Spec.IssuerURL = identities.IssuerURL
	hc.Spec.DNS = hyperv1.DNSSpec{BaseDomain: infra.BaseDomain, PublicZoneID: infra.PublicZoneID, PrivateZoneID: infra.PrivateZoneID}
	hc.Spec.Networking.MachineNetwork = []hyperv1.MachineNetworkEntry{{CIDR: *ipnet.MustParseCIDR(infra.MachineCIDR)}}

	for _, z := range infra.Zones {
		pool := template.DeepCopy()
		pool.Name = c.Name + "-" + z.Name
		pool.Spec.Platform = hyperv1.NodePoolPlatform{Type: hyperv1.AWSPlatform, AWS: &hyperv1.AWSNodePoolPlatform{
			InstanceType: settings.VMSize.Of(c.Settings), InstanceProfile: identities.ProfileName,
			Subnet: hyperv1.AWSResourceReference{ID: &z.SubnetID}, RootVolume: &hyperv1.Volume{Size: 120, Type: "gp3"},
		}}
		pools = append(pools, pool)
	}
	return pools
}
