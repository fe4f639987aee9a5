package azure

import (
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
)

// warnOutsidePublicCloud is no refusal, since a later HyperShift may differ. Today's never sets
// azureEnvironment on the AzureCluster, and Cluster API then defaults to the public cloud.
func warnOutsidePublicCloud(v *settings.Values) error {
	cloud := settings.AzureCloud.Of(v)
	if cloud == "" || cloud == settings.AzureCloud.Default {
		return nil
	}
	const cause = "AZURE_CLOUD is %s, where the cluster will probably get no machines: " +
		"HyperShift does not pass the cloud on to Cluster API, which then asks the public cloud for them"
	return fault.Warn(cause, cloud).
		Fix("Use a subscription in AzurePublicCloud, unless your HyperShift sets azureEnvironment on the AzureCluster.")
}
