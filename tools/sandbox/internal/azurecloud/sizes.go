package azurecloud

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
)

const (
	quotaCores       = "cores"
	quotaMachines    = "virtualMachines"
	quotaPublicIPs   = "PublicIPAddresses"
	quotaAssignments = "roleAssignments"
)

// defaultQuota holds for each region. A two-node cluster takes 8 vCPUs.
var defaultQuota = map[string]int64{
	quotaCores: 1000, quotaMachines: 25000, quotaPublicIPs: 1000, quotaAssignments: 4000,
	"standardDSv5Family": 1000, "standardDSv3Family": 1000, "standardDPSv5Family": 1000,
	"standardESv5Family": 1000, "standardDSv2Family": 1000, "standardAv2Family": 1000,
}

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
		shown.Capabilities = append(shown.Capabilities, &armcompute.ResourceSKUCapabilities{Name: &capability[0], Value: &capability[1]})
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

// computeUse adds up a region's machines, but for the one that is being replaced.
func (c *Cloud) computeUse(location string, except *resource) map[string]int64 {
	use := map[string]int64{}
	for _, machine := range c.inRegion(typeMachine, location) {
		if machine != except {
			for name, amount := range sizeOf(modelOf[armcompute.VirtualMachineProperties](machine)).needs() {
				use[name] += amount
			}
		}
	}
	return use
}

func (s *size) needs() map[string]int64 {
	return map[string]int64{quotaCores: s.vCPUs, s.family: s.vCPUs, quotaMachines: 1}
}

func (c *Cloud) listComputeUsages(r *call) (reply, *refusal) {
	counted := slices.DeleteFunc(slices.Collect(maps.Keys(defaultQuota)), func(name string) bool { return name == quotaPublicIPs || name == quotaAssignments })
	return c.listUsages(r, counted, func(location string) map[string]int64 { return c.computeUse(location, nil) })
}

func (c *Cloud) listNetworkUsages(r *call) (reply, *refusal) {
	return c.listUsages(r, []string{quotaPublicIPs}, func(location string) map[string]int64 {
		return map[string]int64{quotaPublicIPs: int64(len(c.inRegion(typePublicIP, location)))}
	})
}

// getAssignmentUsage is in one version of the API only.
func (c *Cloud) getAssignmentUsage(r *call) (reply, *refusal) {
	if version := r.query.Get("api-version"); version != "2019-08-01-preview" {
		return reply{}, notFound("InvalidResourceType", "The resource type 'roleAssignmentsUsageMetrics' could not be found for api version '%s'.", version)
	}
	limit, count := c.knobs.quota(quotaAssignments), int64(len(c.byType[typeAssignment]))
	return ok(struct {
		SubscriptionID string `json:"subscriptionId"`
		Limit          int64  `json:"roleAssignmentsLimit"`
		Count          int64  `json:"roleAssignmentsCurrentCount"`
		Remaining      int64  `json:"roleAssignmentsRemainingCount"`
	}{subscriptionID, limit, count, max(limit-count, 0)})
}

func (c *Cloud) listUsages(r *call, counted []string, useIn func(location string) map[string]int64) (reply, *refusal) {
	region := findRegion(lastSegment(r.parentID))
	if region == nil {
		return reply{}, badRequest("NoRegisteredProviderFound", "No registered resource provider found for location '%s'.", lastSegment(r.parentID))
	}
	type usageName struct {
		Value          string `json:"value"`
		LocalizedValue string `json:"localizedValue"`
	}
	type usage struct {
		Name    usageName `json:"name"`
		Unit    string    `json:"unit"`
		Current int64     `json:"currentValue"`
		Limit   int64     `json:"limit"`
	}
	use := useIn(region.name())
	labels := map[string]string{quotaCores: "Total Regional vCPUs", quotaMachines: "Virtual Machines", quotaPublicIPs: "Public IP Addresses"}
	return paged(r, counted, strings.ToLower, func(name string) usage {
		family := "Standard " + strings.TrimSuffix(strings.TrimPrefix(name, "standard"), "Family") + " Family vCPUs"
		return usage{usageName{name, cmp.Or(labels[name], family)}, "Count", use[name], c.knobs.quota(name)}
	})
}
