package azurecloud

import (
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
)

type size struct {
	name, family     string
	vCPUs, memoryGB  int64
	architecture     string
	encryptionAtHost bool
}

var sizes = []size{
	{"Standard_D2s_v5", "standardDSv5Family", 2, 8, "x64", true},
	{"Standard_D4s_v5", "standardDSv5Family", 4, 16, "x64", true},
	{"Standard_D8s_v5", "standardDSv5Family", 8, 32, "x64", true},
	{"Standard_D16s_v5", "standardDSv5Family", 16, 64, "x64", true},
	{"Standard_D2s_v3", "standardDSv3Family", 2, 8, "x64", true},
	{"Standard_D4s_v3", "standardDSv3Family", 4, 16, "x64", true},
	{"Standard_D8s_v3", "standardDSv3Family", 8, 32, "x64", true},
	{"Standard_D4ps_v5", "standardDPSv5Family", 4, 16, "Arm64", true},
	{"Standard_D8ps_v5", "standardDPSv5Family", 8, 32, "Arm64", true},
	{"Standard_E4s_v5", "standardESv5Family", 4, 32, "x64", true},
	{"Standard_E8s_v5", "standardESv5Family", 8, 64, "x64", true},
	{"Standard_DS2_v2", "standardDSv2Family", 2, 7, "x64", true},
	{"Standard_A4_v2", "standardAv2Family", 4, 8, "x64", false},
}

func findSize(name string) *size {
	if i := slices.IndexFunc(sizes, func(s size) bool { return strings.EqualFold(s.name, name) }); i >= 0 {
		return &sizes[i]
	}
	return nil
}

func (c *Cloud) restrictionsOn(s size, location string) []SKURestriction {
	return slices.DeleteFunc(slices.Clone(c.knobs.SKURestrictions), func(r SKURestriction) bool {
		return !strings.EqualFold(r.Size, s.name) || findRegion(r.Location).name() != location
	})
}

type offer struct {
	size
	region region
}

func (c *Cloud) listSizes(r *call) (reply, *refusal) {
	terms, refused := parseFilter(r, "location")
	if refused != nil {
		return reply{}, refused
	}
	var offers []offer
	for _, region := range regions {
		if terms.allows("location", region.name()) {
			offers = append(offers, mapped(sizes, func(s size) offer { return offer{s, region} })...)
		}
	}
	return paged(r, offers, func(o offer) string { return o.region.name() + "/" + o.name }, c.showOffer)
}

func (c *Cloud) showOffer(o offer) armcompute.ResourceSKU {
	location := o.region.name()
	shown := armcompute.ResourceSKU{
		ResourceType: new("virtualMachines"), Name: &o.name, Tier: new("Standard"), Size: new(strings.TrimPrefix(o.name, "Standard_")),
		Family: &o.family, Locations: []*string{&location}, Restrictions: []*armcompute.ResourceSKURestrictions{},
		LocationInfo: []*armcompute.ResourceSKULocationInfo{{Location: &location, Zones: pointers(o.region.zones())}},
	}
	encrypts := "False"
	if o.encryptionAtHost {
		encrypts = "True"
	}
	for _, capability := range [][2]string{
		{"vCPUs", strconv.FormatInt(o.vCPUs, 10)}, {"MemoryGB", strconv.FormatInt(o.memoryGB, 10)},
		{"CpuArchitectureType", o.architecture}, {"EncryptionAtHostSupported", encrypts},
	} {
		entry := &armcompute.ResourceSKUCapabilities{Name: &capability[0], Value: &capability[1]}
		shown.Capabilities = append(shown.Capabilities, entry)
	}
	for _, restriction := range c.restrictionsOn(o.size, location) {
		typ := armcompute.ResourceSKURestrictionsTypeLocation
		if len(restriction.Zones) > 0 {
			typ = armcompute.ResourceSKURestrictionsTypeZone
		}
		shown.Restrictions = append(shown.Restrictions, &armcompute.ResourceSKURestrictions{
			Type: &typ, Values: shown.Locations, ReasonCode: new(armcompute.ResourceSKURestrictionsReasonCodeNotAvailableForSubscription),
			RestrictionInfo: &armcompute.ResourceSKURestrictionInfo{Locations: shown.Locations, Zones: pointers(restriction.Zones)},
		})
	}
	return shown
}
