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

// demand is a request for machines.
type demand struct {
	platform.Machines
	encrypted bool
}

// demands are the machines that the run asks for on the cluster's behalf.
func (c *Cloud) demands() (demands []demand) {
	if c.Existing != nil && len(c.ExtraMachines) == 0 {
		return nil
	}
	// The pools depend on no step, so an empty foundation gives them.
	pools := c.FirstPools(context.Background(), &foundation{Cloud: c})
	if len(pools) == 0 {
		return nil // A faulty patch is reported by the HostedCluster's step.
	}
	encrypted := false
	for _, pool := range pools {
		spec := value(pool.Spec.Platform.Azure)
		// The CRD turns encryption at host on unless a patch turns it off.
		encrypted = spec.EncryptionAtHost != "Disabled"
		machines := platform.Machines{Size: spec.VMSize, Arch: pool.Spec.Arch, Count: int(value(pool.Spec.Replicas))}
		if scaling := pool.Spec.AutoScaling; scaling != nil {
			machines.Count = int(scaling.Min)
		}
		if spec.AvailabilityZone != "" {
			machines.Zones = []string{spec.AvailabilityZone}
		}
		if c.Existing == nil {
			demands = append(demands, demand{machines, encrypted})
		}
	}
	for _, machines := range c.ExtraMachines {
		demands = append(demands, demand{machines, encrypted})
	}
	return demands
}

// CheckMachines implements platform.Cloud.
func (c *Cloud) CheckMachines(ctx context.Context, machines platform.Machines) error {
	demands := []demand{{Machines: machines}}
	return access.Describe(errOf(c.canSupply(ctx, c.location, demands, demands)))
}

// canSupply checks the sizes of one cluster, and the quotas that they draw on for all that the run asks of its region.
func (a *Account) canSupply(ctx context.Context, location string, own, all []demand) (string, error) {
	sizes, err := a.sizesIn(ctx, location)
	if err != nil {
		return "", err
	}
	// Several pools may have the same fault, so they are kept by their text.
	unfit := map[string]error{}
	needed := map[string]int64{}
	for _, d := range own {
		size := findSize(sizes, d.Size)
		if err := fits(size, d, location); err != nil {
			unfit[err.Error()] = err
		}
		if size != nil && d.Count > 0 {
			for _, quota := range quotasOf(size) {
				needed[quota] = coresOf(all, sizes, quota)
			}
		}
	}
	var errs []error
	for _, text := range slices.Sorted(maps.Keys(unfit)) {
		errs = append(errs, unfit[text])
	}
	errs = append(errs, a.withinQuota(ctx, location, needed))
	return fmt.Sprintf("the VM size is available, with quota for %d vCPUs", needed["cores"]), errors.Join(errs...)
}

// quotasOf names, in lower case, the quotas that a size draws on: the region's, and its family's.
func quotasOf(size *armcompute.ResourceSKU) []string {
	return []string{"cores", strings.ToLower(value(size.Family))}
}

// coresOf adds up what the demands draw on one quota.
func coresOf(demands []demand, sizes []*armcompute.ResourceSKU, quota string) (total int64) {
	for _, d := range demands {
		if size := findSize(sizes, d.Size); size != nil && slices.Contains(quotasOf(size), quota) {
			cores, _ := strconv.ParseInt(capability(size, "vCPUs"), 10, 64) // A size that does not say counts as none.
			total += cores * int64(d.Count)
		}
	}
	return total
}

func (a *Account) sizesIn(ctx context.Context, location string) ([]*armcompute.ResourceSKU, error) {
	return a.sizes.Get(location, func() ([]*armcompute.ResourceSKU, error) {
		options := &armcompute.ResourceSKUsClientListOptions{Filter: new("location eq '" + location + "'")}
		return access.All(ctx, newClient(a, armcompute.NewResourceSKUsClient).NewListPager(options),
			func(page armcompute.ResourceSKUsClientListResponse) []*armcompute.ResourceSKU { return page.Value })
	})
}

func findSize(sizes []*armcompute.ResourceSKU, name string) *armcompute.ResourceSKU {
	for _, size := range sizes {
		if value(size.ResourceType) == "virtualMachines" && strings.EqualFold(value(size.Name), name) {
			return size
		}
	}
	return nil
}

func capability(size *armcompute.ResourceSKU, name string) string {
	for _, c := range size.Capabilities {
		if value(c.Name) == name {
			return value(c.Value)
		}
	}
	return ""
}

func fits(size *armcompute.ResourceSKU, d demand, location string) error {
	const another = "Choose another VM_SIZE; `az vm list-skus --location %s --output table` lists them."
	if size == nil {
		return fault.New("VM size %s is not offered in %s", d.Size, location).Fix(another, location)
	}
	var zones []string
	for _, info := range size.LocationInfo {
		zones = append(zones, values(info.Zones)...)
	}
	for _, restriction := range size.Restrictions {
		if value(restriction.Type) == armcompute.ResourceSKURestrictionsTypeLocation {
			const cause = "VM size %s is not available to this subscription in %s (%s)"
			return fault.New(cause, d.Size, location, value(restriction.ReasonCode)).Fix(another, location)
		}
		closed := values(value(restriction.RestrictionInfo).Zones)
		zones = slices.DeleteFunc(zones, func(zone string) bool { return slices.Contains(closed, zone) })
	}
	slices.Sort(zones)
	arch := map[string]string{"x64": "amd64", "Arm64": "arm64"}[capability(size, "CpuArchitectureType")]
	missing := slices.IndexFunc(d.Zones, func(zone string) bool { return !slices.Contains(zones, zone) })
	switch name := value(size.Name); {
	case name != d.Size:
		return fault.New("VM size %s must be spelt %s for HyperShift", d.Size, name).Fix("Set VM_SIZE=%s.", name)
	case missing >= 0:
		return fault.New("VM size %s is not available in zone %s of %s, only in zones %v", name, d.Zones[missing], location, zones).
			Fix("Change AVAILABILITY_ZONES or VM_SIZE.")
	case arch != "" && d.Arch != "" && arch != d.Arch:
		return fault.New("VM size %s is %s, but ARCH is %s", name, arch, d.Arch).Fix("Set ARCH=%s, or choose another VM_SIZE.", arch)
	case d.encrypted && strings.EqualFold(capability(size, "EncryptionAtHostSupported"), "False"):
		return fault.New("VM size %s does not support encryption at host, which HyperShift's nodes use by default", name).
			Fix(another, location)
	}
	return nil
}

func (a *Account) withinQuota(ctx context.Context, location string, needed map[string]int64) error {
	usages, err := a.usages.Get(location, func() ([]*armcompute.Usage, error) {
		return access.All(ctx, newClient(a, armcompute.NewUsageClient).NewListPager(location, nil),
			func(page armcompute.UsageClientListResponse) []*armcompute.Usage { return page.Value })
	})
	errs := []error{access.Describe(err)}
	for _, usage := range usages {
		name, limit := value(usage.Name), value(usage.Limit)
		need := needed[strings.ToLower(value(name.Value))]
		free := max(limit-int64(value(usage.CurrentValue)), 0)
		if need > free {
			errs = append(errs, fault.New("quota: the nodes need %d vCPUs of %q (%s) in %s, but only %d of %d are free",
				need, value(name.LocalizedValue), value(name.Value), location, free, limit).
				Fix("Ask for more quota in the Azure portal, or use fewer replicas, another VM_SIZE or another LOCATION."))
		}
	}
	return errors.Join(errs...)
}
