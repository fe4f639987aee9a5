package clouds

import (
	"context"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/platform/azure/azurezones"
)

// AzureDNSConfig is external-dns's azure.json.
type AzureDNSConfig = azurezones.Config

// AzureZone is a DNS zone's resource ID and name.
type AzureZone = azurezones.Zone

// AzureZones lists the public or the private zones that external-dns would see.
func AzureZones(ctx context.Context, v *settings.Values, c AzureDNSConfig, private bool) ([]AzureZone, error) {
	return azurezones.List(ctx, v, c, private)
}
