package azure

import (
	"context"
	"strings"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/feature/wizard"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// Wizard is Azure's part of `task init`.
var Wizard = wizard.Cloud{
	Platform: Platform, Credentials: settings.AzureCreds.Setting, Region: settings.Location,
	// The second is where the OpenShift installer keeps them.
	UsualFiles: []string{"azure-creds.json", "~/.azure/osServicePrincipal.json"},
	Zones: func(ctx context.Context, account platform.Account, v *settings.Values) (names []string, err error) {
		zones, err := account.(*Account).PublicZones(ctx, settings.DNSZoneGroup.Of(v))
		for _, zone := range zones {
			names = append(names, strings.ToLower(value(zone.Name)))
		}
		return names, access.Describe(err)
	},
	Regions: func(ctx context.Context, account platform.Account) ([]string, error) {
		regions, err := account.(*Account).Regions(ctx)
		return regions, access.Describe(err)
	},
	Scope: settings.SubscriptionID.Setting,
	ScopeOf: func(account platform.Account) (string, bool) {
		a := account.(*Account)
		return a.SubscriptionID, a.SubscriptionID == unknownSubscription && a.TenantID != "" && a.ClientID != ""
	},
}
