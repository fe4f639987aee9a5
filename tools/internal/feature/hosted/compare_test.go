package hosted

import (
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
)

func TestImmutableFields(t *testing.T) {
	type spec = hyperv1.HostedClusterSpec
	azure := hyperv1.PlatformSpec{Type: hyperv1.AzurePlatform, Azure: &hyperv1.AzurePlatformSpec{
		SubscriptionID: "sub", Location: "eastus", ResourceGroupName: "group", SubnetID: "subnet", SecurityGroupID: "nsg",
	}}
	aws := hyperv1.PlatformSpec{Type: hyperv1.AWSPlatform, AWS: &hyperv1.AWSPlatformSpec{Region: "us-east-1"}}
	both, onAzure, onAWS := []hyperv1.PlatformSpec{azure, aws}, []hyperv1.PlatformSpec{azure}, []hyperv1.PlatformSpec{aws}
	availability := func(s *spec) { s.ControllerAvailabilityPolicy = "Other" }
	hostName := func(s *spec) { s.Services = Services("demo-hc", "dns.example.com") }
	ranges := func(s *spec) { s.Networking.ServiceNetwork = nil }
	const patch = "CLUSTER_PATCH={}"

	w := newWorld(t)
	for name, c := range map[string]struct {
		platforms []hyperv1.PlatformSpec
		edit      func(*spec)
		// given is a further setting, and refused the field that is refused, if any.
		given, refused string
	}{
		"nothing":                 {both, func(*spec) {}, patch, ""},
		"the release":             {both, func(s *spec) { s.Release.Image = "other" }, "", ""},
		"only the case":           {both, func(s *spec) { s.DNS.PublicZoneID = "ZONE" }, "", ""},
		"a value that is unknown": {both, func(s *spec) { s.IssuerURL, s.DNS.PublicZoneID = "", "" }, "", ""},
		"infra ID":                {both, func(s *spec) { s.InfraID = "other" }, "", "infraID"},
		"issuer":                  {both, func(s *spec) { s.IssuerURL = "other" }, "", "issuerURL"},
		"base domain":             {both, func(s *spec) { s.DNS.BaseDomain = "other" }, "", "dns.baseDomain"},
		"public zone":             {both, func(s *spec) { s.DNS.PublicZoneID = "other" }, "", "dns.publicZoneID"},
		"availability by default": {both, availability, "", ""},
		"availability":            {both, availability, "CONTROL_PLANE_AVAILABILITY=SingleReplica", "controllerAvailabilityPolicy"},
		"host name by default":    {both, hostName, "", ""},
		"host name":               {both, hostName, "EXTERNAL_DNS_DOMAIN=old.example.com", "services"},
		"ranges by default":       {both, ranges, "", ""},
		"ranges":                  {both, ranges, patch, "networking"},
		"FIPS":                    {both, func(s *spec) { s.FIPS = true }, patch, "fips"},

		"to AWS":         {onAzure, func(s *spec) { s.Platform = aws }, "", "platform.type"},
		"subscription":   {onAzure, func(s *spec) { s.Platform.Azure.SubscriptionID = "x" }, "", "platform.azure.subscriptionID"},
		"location":       {onAzure, func(s *spec) { s.Platform.Azure.Location = "x" }, "", "platform.azure.location"},
		"resource group": {onAzure, func(s *spec) { s.Platform.Azure.ResourceGroupName = "x" }, "", "platform.azure.resourceGroup"},
		"subnet":         {onAzure, func(s *spec) { s.Platform.Azure.SubnetID = "x" }, "", "platform.azure.subnetID"},
		"security group": {onAzure, func(s *spec) { s.Platform.Azure.SecurityGroupID = "x" }, "", "platform.azure.securityGroupID"},

		"to Azure": {onAWS, func(s *spec) { s.Platform = azure }, "", "platform.type"},
		"region":   {onAWS, func(s *spec) { s.Platform.AWS.Region = "x" }, "", "platform.aws.region"},
	} {
		for _, cloud := range c.platforms {
			t.Run(name+" on "+string(cloud.Type), func(t *testing.T) {
				cluster := w.open(c.given)
				live := NewHostedCluster(cluster)
				live.Spec.Platform, live.Spec.IssuerURL, live.Spec.DNS.PublicZoneID = cloud, issuerURL, "zone"
				want := live.DeepCopy()
				c.edit(&want.Spec)
				err := immutableChanges(cluster, want, live)
				if c.refused == "" {
					require.NoError(t, err)
					return
				}
				require.Len(t, fault.Split(err), 1)
				require.ErrorContains(t, err, "would change spec."+c.refused+" of cluster demo-hc")
			})
		}
	}
}
