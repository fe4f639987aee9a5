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
			Fix("Free some, or run `aws service-quotas request-service-quota-increase --region %s --service-code %s --quota-code %s --desired-value %d`.",
				c.region, q.service, q.code, used+needed)
	}
	return fmt.Sprintf("%s: %d needed, %d free", q.what, needed, limit-used), nil
}

// lacking counts the resources that are not among the existing ones.
func lacking(existing []found, wanted []*resource) (count int) {
	for _, r := range wanted {
		if !slices.ContainsFunc(existing, func(f found) bool { return f.tags["Name"] == r.tags["Name"] }) {
			count++
		}
	}
	return count
}

func (c *clients) checkVPCQuota(ctx context.Context, clouds []*cloud) (string, error) {
	vpcs, err := c.vpcs(ctx, filter("owner-id", clouds[0].caller.AccountID))
	existing, err := each(vpcs, err, func(v types.Vpc) found { return ec2Found(v.VpcId, v.Tags) })
	if err != nil {
		return "", err
	}
	var wanted []*resource
	for _, cloud := range clouds {
		wanted = append(wanted, cloud.vpc)
	}
	return c.fits(ctx, vpcQuota, len(existing), lacking(existing, wanted))
}

func (c *clients) checkAddressQuota(ctx context.Context, clouds []*cloud) (string, error) {
	addresses, err := c.addresses(ctx)
	// Addresses from a range of the user's own, or that a service manages, do not count.
	addresses = slices.DeleteFunc(addresses, func(a types.Address) bool {
		return strings.HasPrefix(sdk.ToString(a.PublicIpv4Pool), "ipv4pool-") || a.ServiceManaged != ""
	})
	existing, err := each(addresses, err, func(a types.Address) found { return ec2Found(a.AllocationId, a.Tags) })
	if err != nil {
		return "", err
	}
	var wanted []*resource
	for _, cloud := range clouds {
		for _, z := range cloud.zones {
			wanted = append(wanted, z.address)
		}
	}
	return c.fits(ctx, addressQuota, len(existing), lacking(existing, wanted))
}

func (c *clients) checkFirstCPUs(ctx context.Context, clouds []*cloud) (string, error) {
	var requests []platform.Machines
	for _, cloud := range clouds {
		// A size that does not exist fails its own check.
		for _, m := range append([]platform.Machines{cloud.firstMachines()}, cloud.Further...) {
			if m.Size != "" && only(c.instanceType(ctx, m.Size)) == nil {
				requests = append(requests, m)
			}
		}
	}
	return c.checkCPUs(ctx, requests...)
}

// standardFamily matches the sizes that share cpuQuota. The others, such as those with GPUs, are not checked.
var standardFamily = regexp.MustCompile(`^([acdhimrtz]|im|is)\d`)

func (c *clients) checkCPUs(ctx context.Context, requests ...platform.Machines) (string, error) {
	needed, used := 0, 0
	for _, m := range requests {
		info, err := c.instanceType(ctx, m.Size)
		if err != nil {
			return "", err
		}
		if standardFamily.MatchString(m.Size) && info.VCpuInfo != nil {
			needed += max(m.Count, 0) * int(sdk.ToInt32(info.VCpuInfo.DefaultVCpus))
		}
	}
	if needed == 0 {
		return "", nil
	}
	instances, err := c.instances(ctx)
	if err != nil {
		return "", err
	}
	for _, i := range instances {
		running := i.State != nil && (i.State.Name == types.InstanceStateNameRunning || i.State.Name == types.InstanceStateNamePending)
		if !running || i.InstanceLifecycle != "" || !standardFamily.MatchString(string(i.InstanceType)) {
			continue
		}
		info, err := c.instanceType(ctx, string(i.InstanceType))
		if err != nil {
			return "", err
		}
		if info.VCpuInfo != nil {
			used += int(sdk.ToInt32(info.VCpuInfo.DefaultVCpus))
		}
	}
	return c.fits(ctx, cpuQuota, used, needed)
}
