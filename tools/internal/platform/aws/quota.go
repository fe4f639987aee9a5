package aws

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"

	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform"
)

// quota is a limit in Service Quotas.
type quota struct{ service, code, what string }

var (
	vpcQuota     = quota{"vpc", "L-F678F1CE", "VPCs"}
	addressQuota = quota{"ec2", "L-0263D0A3", "Elastic IPs"}
	cpuQuota     = quota{"ec2", "L-1216C47A", "vCPUs of standard on-demand instances"}
)

// demand is what a run's clusters need in one region.
type demand struct {
	*clients
	accountID string
	// vpcNames and addressNames are Name tags, by which those that exist already are told.
	vpcNames, addressNames []string
	machines               []platform.Machines
}

func (d *demand) addNetwork(c *cloud) {
	d.clients = c.clients
	d.accountID = c.caller.AccountID
	d.vpcNames = append(d.vpcNames, c.vpcName())
	for _, z := range c.zones {
		d.addressNames = append(d.addressNames, c.addressName(z))
	}
}

func (d *demand) addMachines(c *cloud) {
	d.machines = append(append(d.machines, c.firstMachines()), c.ExtraMachines...)
}

func (d demand) checks() []check.Check {
	return []check.Check{
		signedIn("aws/quota-vpcs-"+d.region, "", d.checkVPCs),
		signedIn("aws/quota-elastic-ips-"+d.region, "", d.checkAddresses),
		signedIn("aws/quota-vcpus-"+d.region, "", d.checkMachines),
	}
}

func (d demand) checkVPCs(ctx context.Context) (string, error) {
	existing, err := d.vpcs(ctx, filter("owner-id", d.accountID))
	if err != nil {
		return "", err
	}
	return d.fits(ctx, vpcQuota, len(existing), countMissing(d.vpcNames, existing))
}

func (d demand) checkAddresses(ctx context.Context) (string, error) {
	all, err := d.addresses(ctx)
	if err != nil {
		return "", err
	}
	// Addresses from a range of the user's own, or that a service manages, do not count.
	counted := all.without(func(a types.Address) bool {
		return strings.HasPrefix(sdk.ToString(a.PublicIpv4Pool), "ipv4pool-") || a.ServiceManaged != ""
	})
	return d.fits(ctx, addressQuota, len(counted), countMissing(d.addressNames, counted))
}

func (d demand) checkMachines(ctx context.Context) (string, error) {
	// A size that does not exist fails its own check.
	known := slices.DeleteFunc(slices.Clone(d.machines), func(m platform.Machines) bool {
		return m.Size == "" || errOf(d.instanceType(ctx, m.Size)) != nil
	})
	return d.checkCPUs(ctx, known...)
}

func countMissing[T any](names []string, existing items[T]) (count int) {
	for _, name := range names {
		if !slices.ContainsFunc(existing, func(it *item[T]) bool { return it.tags["Name"] == name }) {
			count++
		}
	}
	return count
}

// fits only warns when the limit cannot be read, since the write may well succeed.
func (c *clients) fits(ctx context.Context, q quota, used, needed int) (string, error) {
	if needed == 0 {
		return "", nil
	}
	out, err := c.quotas.GetServiceQuota(ctx, &servicequotas.GetServiceQuotaInput{ServiceCode: &q.service, QuotaCode: &q.code})
	if err != nil {
		return "", fault.Warn("could not read the limit on %s in %s: %w", q.what, c.region, err)
	}
	limit := int(sdk.ToFloat64(out.Quota.Value))
	if used+needed > limit {
		return "", fault.New("%s allows %d %s; %d are in use and %d more are needed", c.region, limit, q.what, used, needed).
			Fix("Free some, or run `aws service-quotas request-service-quota-increase "+
				"--region %s --service-code %s --quota-code %s --desired-value %d`.", c.region, q.service, q.code, used+needed)
	}
	return fmt.Sprintf("%s: %d needed, %d free", q.what, needed, limit-used), nil
}

// standardFamily matches the sizes that share cpuQuota. The others, such as those with GPUs, are not checked.
var standardFamily = regexp.MustCompile(`^([acdhimrtz]|im|is)\d`)

// standardCPUs is how much of cpuQuota the machines take.
func (c *clients) standardCPUs(ctx context.Context, machines []platform.Machines) (total int, _ error) {
	for _, m := range machines {
		if !standardFamily.MatchString(m.Size) {
			continue
		}
		info, err := c.instanceType(ctx, m.Size)
		if err != nil {
			return 0, err
		}
		if info.VCpuInfo != nil {
			total += max(m.Count, 0) * int(sdk.ToInt32(info.VCpuInfo.DefaultVCpus))
		}
	}
	return total, nil
}

// checkCPUs is for sizes that exist.
func (c *clients) checkCPUs(ctx context.Context, requests ...platform.Machines) (string, error) {
	needed, err := c.standardCPUs(ctx, requests)
	if needed == 0 {
		return "", err
	}
	instances, err := c.instances(ctx)
	if err != nil {
		return "", err
	}
	var running []platform.Machines
	for _, i := range instances {
		if takesCPUs(i.raw) {
			running = append(running, platform.Machines{Size: string(i.raw.InstanceType), Count: 1})
		}
	}
	used, err := c.standardCPUs(ctx, running)
	if err != nil {
		return "", err
	}
	return c.fits(ctx, cpuQuota, used, needed)
}

// takesCPUs reports an on-demand instance that is running or about to.
func takesCPUs(i types.Instance) bool {
	return i.InstanceLifecycle == "" && i.State != nil &&
		(i.State.Name == types.InstanceStateNameRunning || i.State.Name == types.InstanceStateNamePending)
}
