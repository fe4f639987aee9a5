package azurecloud

import (
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armsubscriptions"
)

type region struct {
	displayName string
	zoneless    bool
	// noFederation marks regions whose identities cannot have federated credentials.
	noFederation bool
}

var regions = []region{
	{displayName: "East US"}, {displayName: "East US 2"}, {displayName: "Central US"}, {displayName: "South Central US"},
	{displayName: "West US", zoneless: true}, {displayName: "West US 2"}, {displayName: "West US 3"},
	{displayName: "North Central US", zoneless: true}, {displayName: "Canada Central"}, {displayName: "Brazil South"},
	{displayName: "North Europe"}, {displayName: "West Europe"}, {displayName: "UK South"}, {displayName: "France Central"},
	{displayName: "Germany West Central"}, {displayName: "Sweden Central"}, {displayName: "Switzerland North"},
	{displayName: "Central India"}, {displayName: "Southeast Asia"}, {displayName: "Japan East"}, {displayName: "Australia East"},
	{displayName: "Malaysia South", zoneless: true, noFederation: true},
}

func (r region) name() string { return strings.ToLower(strings.ReplaceAll(r.displayName, " ", "")) }

func (r region) zones() []string {
	if r.zoneless {
		return nil
	}
	return []string{"1", "2", "3"}
}

func findRegion(name string) *region {
	for i, r := range regions {
		if strings.EqualFold(r.name(), name) || strings.EqualFold(r.displayName, name) {
			return &regions[i]
		}
	}
	return nil
}

const encryptionAtHost = "Microsoft.Compute/EncryptionAtHost"

var (
	providers = []string{
		"Microsoft.Authorization", "Microsoft.Compute", "Microsoft.Features", "Microsoft.ManagedIdentity",
		"Microsoft.Network", "Microsoft.Resources", "Microsoft.Storage",
	}
	features = []string{encryptionAtHost}
)

// getEndpoints names /adfs as the login endpoint, since with any other az asks Microsoft's own host about it.
func (c *Cloud) getEndpoints() (reply, *refusal) {
	type authentication struct {
		LoginEndpoint string   `json:"loginEndpoint"`
		Audiences     []string `json:"audiences"`
	}
	return ok(struct {
		ResourceManager string         `json:"resourceManager"`
		Gallery         string         `json:"galleryEndpoint"`
		Portal          string         `json:"portalEndpoint"`
		Graph           string         `json:"graphEndpoint"`
		MicrosoftGraph  string         `json:"microsoftGraphResourceId"`
		Authentication  authentication `json:"authentication"`
	}{c.ARMEndpoint, c.ARMEndpoint, c.ARMEndpoint, c.GraphEndpoint, c.GraphEndpoint, authentication{c.AuthorityHost + "/adfs", []string{c.ARMEndpoint}}})
}

func (c *Cloud) listTenants(*call) (reply, *refusal) {
	return ok(page[armsubscriptions.TenantIDDescription]{Value: []armsubscriptions.TenantIDDescription{{ID: new("/tenants/" + tenantID), TenantID: new(tenantID)}}})
}

func (c *Cloud) getSubscriptions(r *call) (reply, *refusal) {
	subscription := armsubscriptions.Subscription{
		ID: new(subscriptionPath), SubscriptionID: new(subscriptionID), TenantID: new(tenantID),
		DisplayName: new("hcpkit sandbox"), State: new(armsubscriptions.SubscriptionStateEnabled),
	}
	refused := c.requireAnyRole(r)
	if r.name != "" {
		answer, _ := ok(subscription)
		return answer, refused
	}
	visible := []armsubscriptions.Subscription{}
	if refused == nil {
		visible = append(visible, subscription)
	}
	return ok(page[armsubscriptions.Subscription]{Value: visible})
}

func (c *Cloud) listLocations(*call) (reply, *refusal) {
	return ok(page[armsubscriptions.Location]{Value: mapped(regions, func(r region) armsubscriptions.Location {
		return armsubscriptions.Location{
			ID: new(subscriptionPath + "/locations/" + r.name()), Name: new(r.name()), DisplayName: new(r.displayName),
			Metadata: &armsubscriptions.LocationMetadata{RegionType: new(armsubscriptions.RegionTypePhysical)},
		}
	})})
}

func registration(unregistered []string, name string) string {
	if containsFold(unregistered, name) {
		return "NotRegistered"
	}
	return "Registered"
}

func (c *Cloud) showProvider(namespace string) armresources.Provider {
	provider := armresources.Provider{
		ID: new(subscriptionPath + "/providers/" + namespace), Namespace: &namespace,
		RegistrationState: new(registration(c.knobs.UnregisteredProviders, namespace)),
	}
	for _, k := range allKinds() {
		if name, found := strings.CutPrefix(k.typ, namespace+"/"); found {
			provider.ResourceTypes = append(provider.ResourceTypes, &armresources.ProviderResourceType{
				ResourceType: &name, APIVersions: []*string{new("2024-01-01")},
				Locations: mapped(regions, func(r region) *string { return &r.displayName }),
			})
		}
	}
	return provider
}

func (c *Cloud) getProvider(namespace string) (reply, *refusal) {
	if i := slices.IndexFunc(providers, func(known string) bool { return strings.EqualFold(known, namespace) }); i >= 0 {
		return ok(c.showProvider(providers[i]))
	}
	return reply{}, notFound("InvalidResourceNamespace", "The resource namespace '%s' is invalid.", namespace)
}

func (c *Cloud) getProviders(r *call) (reply, *refusal) {
	if r.name == "" {
		return paged(r, providers, strings.ToLower, c.showProvider)
	}
	return c.getProvider(r.name)
}

func (c *Cloud) registerProvider(r *call) (reply, *refusal) {
	namespace := lastSegment(r.parentID)
	if refused := c.authorize(r, namespace+"/register/action", subscriptionPath); refused != nil {
		return reply{}, refused
	}
	c.knobs.UnregisteredProviders = withoutFold(c.knobs.UnregisteredProviders, namespace)
	return c.getProvider(namespace)
}

func (c *Cloud) showFeature(name string) envelope {
	shown := envelope{
		ID:   subscriptionPath + "/providers/Microsoft.Features/providers/" + strings.Replace(name, "/", "/features/", 1),
		Name: name, Type: "Microsoft.Features/providers/features", Properties: fields{},
	}
	shown.Properties.set("state", registration(c.knobs.UnregisteredFeatures, name))
	return shown
}

func featureName(t target) string { return lastSegment(t.parentID) + "/" + t.name }

func (c *Cloud) getFeature(name string) (reply, *refusal) {
	if i := slices.IndexFunc(features, func(known string) bool { return strings.EqualFold(known, name) }); i >= 0 {
		return ok(c.showFeature(features[i]))
	}
	return reply{}, notFound("FeatureNotFound", "The feature '%s' could not be found.", name)
}

func (c *Cloud) getFeatures(r *call) (reply, *refusal) {
	if r.name != "" {
		return c.getFeature(featureName(r.target))
	}
	offered := slices.DeleteFunc(slices.Clone(features), func(name string) bool { return !within(name, lastSegment(r.parentID)) })
	return paged(r, offered, strings.ToLower, c.showFeature)
}

func (c *Cloud) registerFeature(r *call) (reply, *refusal) {
	name := featureName(parseTarget(r.parentID))
	c.knobs.UnregisteredFeatures = withoutFold(c.knobs.UnregisteredFeatures, name)
	return c.getFeature(name)
}
