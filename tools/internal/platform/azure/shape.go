package azure

import (
	"cmp"
	"context"
	"encoding/json"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
)

// Infra is the file that `hypershift create cluster azure --infra-json` reads.
type Infra struct {
	BaseDomain      string `json:"baseDomain"`
	PublicZoneID    string `json:"publicZoneID"`
	PrivateZoneID   string `json:"privateZoneID"`
	Location        string `json:"region"`
	ResourceGroup   string `json:"resourceGroupName"`
	VNetID          string `json:"vnetID"`
	SubnetID        string `json:"subnetID"`
	InfraID         string `json:"infraID"`
	SecurityGroupID string `json:"securityGroupID"`

	WorkloadIdentities *hyperv1.AzureWorkloadIdentities `json:"workloadIdentities,omitempty"`
}

func (c *Cloud) workloadIdentities() *hyperv1.AzureWorkloadIdentities {
	identities := &hyperv1.AzureWorkloadIdentities{}
	for _, i := range c.members {
		i.slot(identities).ClientID = hyperv1.AzureClientID(i.clientID())
	}
	return identities
}

func (c *Cloud) infra() Infra {
	return Infra{
		BaseDomain: settings.ParentDNSZone.Of(c.Settings), PublicZoneID: cmp.Or(value(value(c.publicZone.Load()).ID), shell.Var("PUBLIC_ZONE_ID")),
		PrivateZoneID: c.privateZoneID(), Location: c.location, ResourceGroup: c.managed.name, InfraID: c.infraID,
		VNetID: c.net.vnet.id, SubnetID: c.net.subnetID(), SecurityGroupID: c.net.nsg.id, WorkloadIdentities: c.workloadIdentities(),
	}
}

// outputSteps write upstream's two files. infra.json holds the identities too, as upstream's does.
func (c *Cloud) outputSteps(identities, infra []*graph.Step) []*graph.Step {
	file := func(name, phase string, needs []string, content func() any) *graph.Step {
		path := c.Settings.ClusterFile(name)
		encode := func() []byte { return append(must(json.MarshalIndent(content(), "", "  ")), '\n') }
		step := graph.DerivedFile("azure/"+name, path, needs, func(context.Context) ([]byte, error) {
			if text := encode(); !shell.HasVar(string(text)) {
				return text, nil
			}
			return nil, nil
		})
		step.Cluster, step.Phase = c.Name, phase
		step.Explain = func() []string { return shell.SaveInFolder(string(encode()), path) }
		return step
	}
	return []*graph.Step{
		file("workload-identities.json", PhaseIdentities, graph.Names(identities), func() any { return c.workloadIdentities() }),
		file("infra.json", PhaseInfra, append(graph.Names(infra), graph.Names(identities)...), func() any { return c.infra() }),
	}
}

// Shape implements platform.Cloud. It may be called while steps run.
func (c *Cloud) Shape(hc *hyperv1.HostedCluster, template *hyperv1.NodePool) []*hyperv1.NodePool {
	return Target{c.infra(), c.SubscriptionID, c.TenantID, c.issuerURL()}.Shape(c.Settings, hc, template)
}

// Target is all that a cluster's objects say of Azure.
type Target struct {
	Infra
	SubscriptionID, TenantID, IssuerURL string
}

// Shape completes the objects as `hypershift create cluster azure` renders them.
func (t Target) Shape(v *settings.Values, hc *hyperv1.HostedCluster, template *hyperv1.NodePool) []*hyperv1.NodePool {
	hc.Spec.IssuerURL, hc.Spec.DNS.PublicZoneID, hc.Spec.DNS.PrivateZoneID = t.IssuerURL, t.PublicZoneID, t.PrivateZoneID
	hc.Spec.Platform = hyperv1.PlatformSpec{Type: hyperv1.AzurePlatform, Azure: &hyperv1.AzurePlatformSpec{
		SubscriptionID: t.SubscriptionID, TenantID: t.TenantID, Location: t.Location, ResourceGroupName: t.ResourceGroup,
		VnetID: t.VNetID, SubnetID: t.SubnetID, SecurityGroupID: t.SecurityGroupID,
		AzureAuthenticationConfig: hyperv1.AzureAuthenticationConfiguration{
			AzureAuthenticationConfigType: hyperv1.AzureAuthenticationTypeWorkloadIdentities, WorkloadIdentities: t.WorkloadIdentities,
		},
	}}
	if cloud := settings.AzureCloud.Of(v); cloud != settings.AzureCloud.Default {
		hc.Spec.Platform.Azure.Cloud = cloud
	}
	pool := template.DeepCopy()
	pool.Spec.Platform = hyperv1.NodePoolPlatform{Type: hyperv1.AzurePlatform, Azure: &hyperv1.AzureNodePoolPlatform{
		VMSize: settings.VMSize.Of(v), SubnetID: t.SubnetID,
		Image:       hyperv1.AzureVMImage{Type: hyperv1.AzureMarketplace, AzureMarketplace: &hyperv1.AzureMarketplaceImage{}},
		OSDisk:      hyperv1.AzureNodePoolOSDisk{SizeGiB: 120, DiskStorageAccountType: hyperv1.DiskStorageAccountTypesPremiumLRS},
		Diagnostics: &hyperv1.Diagnostics{StorageAccountType: hyperv1.AzureDiagnosticsStorageAccountTypeManaged},
	}}
	zones := settings.AvailabilityZones.Of(v)
	if len(zones) == 0 {
		return []*hyperv1.NodePool{pool}
	}
	pools := make([]*hyperv1.NodePool, len(zones))
	for i, zone := range zones {
		pools[i] = pool.DeepCopy()
		pools[i].Name += "-" + zone
		pools[i].Spec.Platform.Azure.AvailabilityZone = zone
	}
	return pools
}
