package azurecloud

import (
	"strings"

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

func (c *Cloud) listLocations(*call) (reply, *refusal) {
	return ok(page[armsubscriptions.Location]{Value: mapped(regions, func(r region) armsubscriptions.Location {
		return armsubscriptions.Location{
			ID: new(subscriptionPath + "/locations/" + r.name()), Name: new(r.name()), DisplayName: new(r.displayName),
			Metadata: &armsubscriptions.LocationMetadata{RegionType: new(armsubscriptions.RegionTypePhysical)},
		}
	})})
}
