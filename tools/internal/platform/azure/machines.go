package azure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// demand is a request for machines in a region.
type demand struct {
	platform.Machines
	location  string
	encrypted bool
}

// CheckMachines implements platform.Cloud.
func (c *Cloud) CheckMachines(ctx context.Context, machines platform.Machines) error {
	demands := []demand{{Machines: machines, location: c.location}}
	_, err := c.canSupply(ctx, demands, demands)
	return access.Describe(err)
}

// canSupply checks the sizes of one cluster, and the quotas that they draw on for all that the run asks of its region.
func (a *Account) canSupply(ctx context.Context, own, all []demand) (string, error) {
	unfit := map[string]error{}
	needed := map[string]int64{}
	for _, d := range own {
		size, err := a.findSize(ctx, d.location, d.Size)
		if err != nil {
			return "", err
		}
		if err := fits(size, d); err != nil {
			unfit[err.Error()] = err
		}
		if size != nil && d.Count > 0 {
			needed["cores"], needed[strings.ToLower(value(size.Family))] = 0, 0
		}
	}
	for _, d := range all {
		size, _ := a.findSize(ctx, d.location, d.Size) // The region's list has been read above.
		if size == nil {
			continue
		}
		cores, _ := strconv.ParseInt(capability(size, "vCPUs"), 10, 64) // A size that does not say counts as none.
		for _, quota := range []string{"cores", strings.ToLower(value(size.Family))} {
			if _, drawn := needed[quota]; drawn {
				needed[quota] += cores * int64(d.Count)
			}
		}
	}
	var faults []error
	for _, text := range slices.Sorted(maps.Keys(unfit)) {
		faults = append(faults, unfit[text])
	}
	faults = append(faults, a.withinQuota(ctx, own[0].location, needed))
	return fmt.Sprintf("the VM size is available, with quota for %d vCPUs", needed["cores"]), errors.Join(faults...)
}

func (a *Account) findSize(ctx context.Context, location, name string) (*armcompute.ResourceSKU, error) {
	sizes, err := a.sizes.Get(location, func() ([]*armcompute.ResourceSKU, error) {
		pager := newClient(a, armcompute.NewResourceSKUsClient).NewListPager(&armcompute.ResourceSKUsClientListOptions{Filter: new("location eq '" + location + "'")})
		return access.All(ctx, pager, func(page armcompute.ResourceSKUsClientListResponse) []*armcompute.ResourceSKU { return page.Value })
	})
	for _, size := range sizes {
		if value(size.ResourceType) == "virtualMachines" && strings.EqualFold(value(size.Name), name) {
			return size, nil
		}
	}
	return nil, err
}

func capability(size *armcompute.ResourceSKU, name string) string {
	for _, c := range size.Capabilities {
		if value(c.Name) == name {
			return value(c.Value)
		}
	}
	return ""
}

func fits(size *armcompute.ResourceSKU, d demand) error {
	another := fmt.Sprintf("Choose another VM_SIZE; `az vm list-skus --location %s --output table` lists them.", d.location)
	if size == nil {
		return fault.New("VM size %s is not offered in %s", d.Size, d.location).Fix("%s", another)
	}
	var zones []string
	for _, info := range size.LocationInfo {
		for _, zone := range info.Zones {
			zones = append(zones, value(zone))
		}
	}
	for _, restriction := range size.Restrictions {
		if value(restriction.Type) == armcompute.ResourceSKURestrictionsTypeLocation {
			return fault.New("VM size %s is not available to this subscription in %s (%s)", d.Size, d.location, value(restriction.ReasonCode)).Fix("%s", another)
		}
		for _, zone := range value(restriction.RestrictionInfo).Zones {
			zones = slices.DeleteFunc(zones, func(z string) bool { return z == value(zone) })
		}
	}
	slices.Sort(zones)
	arch := map[string]string{"x64": "amd64", "Arm64": "arm64"}[capability(size, "CpuArchitectureType")]
	missing := slices.IndexFunc(d.Zones, func(zone string) bool { return !slices.Contains(zones, zone) })
	switch {
	case value(size.Name) != d.Size:
		return fault.New("VM size %s must be spelt %s for HyperShift", d.Size, value(size.Name)).Fix("Set VM_SIZE=%s.", value(size.Name))
	case missing >= 0:
		return fault.New("VM size %s is not available in zone %s of %s, only in zones %v", d.Size, d.Zones[missing], d.location, zones).Fix("Change AVAILABILITY_ZONES or VM_SIZE.")
	case arch != "" && d.Arch != "" && arch != d.Arch:
		return fault.New("VM size %s is %s, but ARCH is %s", d.Size, arch, d.Arch).Fix("Set ARCH=%s, or choose another VM_SIZE.", arch)
	case d.encrypted && strings.EqualFold(capability(size, "EncryptionAtHostSupported"), "False"):
		return fault.New("VM size %s does not support encryption at host, which HyperShift's nodes use by default", d.Size).Fix("%s", another)
	}
	return nil
}

func (a *Account) withinQuota(ctx context.Context, location string, needed map[string]int64) error {
	usages, err := a.usages.Get(location, func() ([]*armcompute.Usage, error) {
		return access.All(ctx, newClient(a, armcompute.NewUsageClient).NewListPager(location, nil),
			func(page armcompute.UsageClientListResponse) []*armcompute.Usage { return page.Value })
	})
	faults := []error{access.Describe(err)}
	for _, usage := range usages {
		name, limit := value(usage.Name), value(usage.Limit)
		if need, free := needed[strings.ToLower(value(name.Value))], limit-int64(value(usage.CurrentValue)); need > 0 && need > free {
			faults = append(faults, fault.New("quota: the nodes need %d vCPUs of %q (%s) in %s, but only %d of %d are free",
				need, value(name.LocalizedValue), value(name.Value), location, max(free, 0), limit).
				Fix("Ask for more quota in the Azure portal, or use fewer replicas, another VM_SIZE or another LOCATION."))
		}
	}
	return errors.Join(faults...)
}
