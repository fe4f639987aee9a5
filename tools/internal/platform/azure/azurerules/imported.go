package azurerules

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/platform"
)

var importRules = platform.ImportRules{Settings: importedSettings, Platform: importedPlatform}

var resourceID = regexp.MustCompile(`(?i)/resourceGroups/([^/]+)/providers/[^/]+/[^/]+/([^/]+)(?:/[^/]+/([^/]+))?$`)

// namesIn takes a resource's ID apart. child is that of a subnet. All are empty for a faulty ID.
func namesIn(id string) (group, name, child string) {
	if match := resourceID.FindStringSubmatch(id); match != nil {
		return match[1], match[2], match[3]
	}
	return "", "", ""
}

// importedSettings name a network that was made for the cluster, which ADOPT=1 may then take over.
// Any other they give by its IDs, as one that the user has brought.
func importedSettings(hc *hyperv1.HostedCluster) map[*settings.Setting]string {
	azure := cmp.Or(hc.Spec.Platform.Azure, &hyperv1.AzurePlatformSpec{})
	zoneGroup, _, _ := namesIn(hc.Spec.DNS.PublicZoneID)
	found := map[*settings.Setting]string{
		settings.SubscriptionID.Setting: azure.SubscriptionID,
		settings.TenantID.Setting:       azure.TenantID,
		settings.Location.Setting:       azure.Location,
		settings.ManagedGroup.Setting:   azure.ResourceGroupName,
		settings.DNSZoneGroup.Setting:   zoneGroup,
	}
	if azure.Cloud != settings.AzureCloud.Default {
		found[settings.AzureCloud.Setting] = azure.Cloud
	}

	vnetGroup, vnet, subnet := namesIn(azure.SubnetID)
	nsgGroup, nsg, _ := namesIn(azure.SecurityGroupID)
	ownVNet := madeFor(hc, vnetGroup, vnet, "vnet")
	if ownVNet {
		found[settings.VNetGroup.Setting], found[settings.VNetName.Setting] = vnetGroup, vnet
		found[settings.SubnetName.Setting] = subnet
	} else {
		found[settings.VNetID.Setting], found[settings.SubnetID.Setting] = azure.VnetID, azure.SubnetID
	}
	if ownVNet && madeFor(hc, nsgGroup, nsg, "nsg") {
		found[settings.NSGGroup.Setting], found[settings.NSGName.Setting] = nsgGroup, nsg
	} else {
		found[settings.NSGID.Setting] = azure.SecurityGroupID
	}
	return found
}

// madeFor recognises the names that the hypershift CLI and the preview give a cluster's "vnet" or "nsg", and its group.
func madeFor(hc *hyperv1.HostedCluster, group, name, kind string) bool {
	infra := "-" + hc.Spec.InfraID
	byCLI := strings.HasSuffix(strings.TrimSuffix(name, "-nsg"), infra) && strings.HasSuffix(group, "-"+kind+infra)
	inPreview := strings.TrimSuffix(hc.Name, "-hc") + "-" + kind
	return byCLI || name == inPreview && group == inPreview+"-rg"
}

func importedPlatform(v *settings.Values) hyperv1.PlatformSpec {
	subscription := settings.SubscriptionID.Of(v)
	inNetwork := func(group settings.Key[string], kind string, name settings.Key[string]) string {
		const id = "/subscriptions/%s/resourceGroups/%s/providers/Microsoft.Network/%s/%s"
		return fmt.Sprintf(id, subscription, group.Of(v), kind, name.Of(v))
	}
	vnet := inNetwork(settings.VNetGroup, "virtualNetworks", settings.VNetName)
	subnet := cmp.Or(settings.SubnetID.Of(v), vnet+"/subnets/"+settings.SubnetName.Of(v))
	vnet, _, _ = strings.Cut(subnet, "/subnets/")
	azure := &hyperv1.AzurePlatformSpec{
		SubscriptionID:    subscription,
		TenantID:          settings.TenantID.Of(v),
		Location:          settings.Location.Of(v),
		ResourceGroupName: settings.ManagedGroup.Of(v),
		VnetID:            cmp.Or(settings.VNetID.Of(v), vnet),
		SubnetID:          subnet,
		SecurityGroupID:   cmp.Or(settings.NSGID.Of(v), inNetwork(settings.NSGGroup, "networkSecurityGroups", settings.NSGName)),
	}
	if v.IsSet(settings.AzureCloud) {
		azure.Cloud = settings.AzureCloud.Of(v)
	}
	return hyperv1.PlatformSpec{Type: hyperv1.AzurePlatform, Azure: azure}
}
