package azure

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armsubscriptions"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/platform/azure/access"
)

// PublicZones implements platform.Account.
func (a *Account) PublicZones(ctx context.Context, v *settings.Values) (names []string, _ error) {
	zones, err := a.publicZones(ctx, settings.DNSZoneGroup.Of(v))
	for _, zone := range zones {
		names = append(names, strings.ToLower(value(zone.Name)))
	}
	return names, access.Describe(err)
}

// Regions lists those that the subscription may use.
func (a *Account) Regions(ctx context.Context) (names []string, _ error) {
	locations, err := access.All(ctx, a.subscriptions.NewListLocationsPager(a.SubscriptionID, nil),
		func(page armsubscriptions.ClientListLocationsResponse) []*armsubscriptions.Location {
			return page.Value
		})
	for _, location := range locations {
		if value(value(location.Metadata).RegionType) != armsubscriptions.RegionTypeLogical {
			names = append(names, value(location.Name))
		}
	}
	slices.Sort(names)
	return names, access.Describe(err)
}

// ScopeValue implements platform.Account.
func (a *Account) ScopeValue() (subscription string, lacking bool) {
	return a.SubscriptionID, a.SubscriptionID == unknownSubscription && a.TenantID != "" && a.ClientID != ""
}
