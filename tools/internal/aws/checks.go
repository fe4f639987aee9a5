package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"

	"hcpkit/tools/internal/check"
	"hcpkit/tools/internal/cluster"
	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/settings"
)

func (a *account) Checks(steps []*graph.Step) (checks []check.Check) {
	planned := map[[2]string]bool{}
	phases := map[string]bool{}
	for _, step := range steps {
		planned[[2]string{step.Cluster, step.Name}], phases[step.Phase] = true, true
	}
	signedIn := []string{signInCheck}
	networks, newClusters := map[*clients][]*cloud{}, map[*clients][]*cloud{}
	for _, c := range a.clouds {
		checks = append(checks, check.Known("aws/tags", c.Name, checkTags(settings.Tags.Of(c.Settings))))
		for i, machines := range c.Further {
			checks = append(checks, check.Check{Name: fmt.Sprint("aws/further-machines/", i), Cluster: c.Name, Needs: signedIn,
				Run: func(ctx context.Context) (string, error) { return "", c.CheckMachines(ctx, machines) }})
		}
		if !planned[[2]string{c.Name, c.vpc.name}] || c.unzoned != nil {
			continue
		}
		networks[c.clients] = append(networks[c.clients], c)
		checks = append(checks, check.Check{Name: "aws/zones", Cluster: c.Name, Needs: signedIn, Run: c.checkZones},
			check.Known("aws/vpc-range", c.Name, cluster.Overlaps(c.Cluster, "the VPC's range (VPC_CIDR)", c.cidr)))
		if c.Existing == nil && planned[[2]string{c.Name, cluster.SubmitStep}] {
			newClusters[c.clients] = append(newClusters[c.clients], c)
			checks = append(checks,
				check.Check{Name: "aws/instance-type", Cluster: c.Name, Run: c.checkFirstMachines,
					Needs: []string{signInCheck, "aws/zones", settings.VMSize.CheckName(), settings.Arch.CheckName()}},
				check.Check{Name: "aws/apps-record", Cluster: c.Name, Needs: []string{signInCheck, settings.ParentDNSZone.CheckName()}, Run: c.checkAppsRecord})
		}
	}
	for _, region := range slices.SortedFunc(maps.Keys(networks), func(a, b *clients) int { return strings.Compare(a.region, b.region) }) {
		add := func(name string, clouds []*cloud, run func(context.Context, []*cloud) (string, error)) {
			checks = append(checks, check.Check{Name: "aws/quota-" + name + "-" + region.region, Needs: signedIn,
				Run: func(ctx context.Context) (string, error) { return run(ctx, clouds) }})
		}
		add("vpcs", networks[region], region.checkVPCQuota)
		add("elastic-ips", networks[region], region.checkAddressQuota)
		add("vcpus", newClusters[region], region.checkFirstCPUs)
	}
	return append(checks, check.Check{Name: "aws/rights", Needs: signedIn, Run: func(ctx context.Context) (string, error) { return a.checkRights(ctx, phases) }})
}

// HyperShift's CRD is stricter than AWS here.
var tagText = regexp.MustCompile(`^[0-9A-Za-z_.:/=+@-]+$`)

func checkTags(tags map[string]string) error {
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if strings.HasPrefix(strings.ToLower(key), "aws:") || key == "Name" {
			faults = append(faults, fault.New("TAGS sets %s, which is reserved", key).Fix("Rename that tag."))
		} else if !tagText.MatchString(key) || !tagText.MatchString(tags[key]) {
			faults = append(faults, fault.New("TAGS has %s=%q, but on AWS a tag's name and value must be letters, digits and _.:/=+@-", key, tags[key]).
				Fix("Leave out spaces, and give each tag a value."))
		}
	}
	return errors.Join(faults...)
}

func zoneNames(zones []*zone) (list []string) {
	for _, z := range zones {
		list = append(list, z.name)
	}
	return list
}

func (c *cloud) checkZones(ctx context.Context) (string, error) {
	available, err := c.availableZones(ctx)
	wanted := zoneNames(c.pooledZones())
	for _, name := range wanted {
		if len(available) > 0 && !slices.Contains(available, name) {
			err = errors.Join(err, fault.New("AVAILABILITY_ZONES names %s, which is not an available zone of %s", name, c.region).
				Fix("Choose among %s.", strings.Join(available, ", ")))
		}
	}
	return "zones " + strings.Join(wanted, ", ") + " are available", err
}

func (c *cloud) checkAppsRecord(ctx context.Context) (string, error) {
	zone, _ := c.account.publicZone(ctx, c.baseDomain) // The zone's step reports a failure.
	if zone == "" {
		return "", nil
	}
	records, err := c.recordsNamed(ctx, zone, c.appsName())
	if len(records) > 0 {
		return "", fault.New("the public zone has %s already, pointing at %s; the new cluster would take it over", c.appsName(), targetOf(records[0])).
			Fix("Choose another CLUSTER_NAME, or delete the record if nothing uses it.")
	}
	return "", err
}

func (c *cloud) firstMachines() platform.Machines {
	zones := zoneNames(c.pooledZones())
	return platform.Machines{
		Size: settings.VMSize.Of(c.Settings), Arch: settings.Arch.Of(c.Settings), Zones: zones,
		Count: len(zones) * int(settings.NodePoolReplicas.Of(c.Settings)),
	}
}

func (c *cloud) checkFirstMachines(ctx context.Context) (string, error) {
	m := c.firstMachines()
	return fmt.Sprintf("%s is offered in %s", m.Size, strings.Join(m.Zones, ", ")), c.checkSize(ctx, m)
}

func (c *cloud) CheckMachines(ctx context.Context, m platform.Machines) error {
	if c.unusable != nil {
		return c.unusable
	}
	if err := c.checkSize(ctx, m); err != nil {
		return err
	}
	_, err := c.checkCPUs(ctx, m)
	return err
}

func (c *clients) instanceType(ctx context.Context, size string) (types.InstanceTypeInfo, error) {
	return c.sizes.Get(size, func() (types.InstanceTypeInfo, error) {
		out, err := c.ec2.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(size)}})
		if err == nil && len(out.InstanceTypes) > 0 {
			return out.InstanceTypes[0], nil
		}
		if err == nil || is(err, "InvalidInstanceType", "InvalidInstanceType.NotFound") {
			err = fault.New("%s is not an instance type in %s", size, c.region).Fix("Set VM_SIZE to one that `aws ec2 describe-instance-type-offerings` lists, such as m5.large.")
		}
		return types.InstanceTypeInfo{}, err
	})
}

func (c *clients) checkSize(ctx context.Context, m platform.Machines) error {
	info, err := c.instanceType(ctx, m.Size)
	if err != nil {
		return err
	}
	arch := types.ArchitectureType(strings.Replace(m.Arch, "amd64", "x86_64", 1))
	if arch != "" && info.ProcessorInfo != nil && !slices.Contains(info.ProcessorInfo.SupportedArchitectures, arch) {
		return fault.New("%s runs %v, but ARCH is %s", m.Size, info.ProcessorInfo.SupportedArchitectures, m.Arch).Fix("Change VM_SIZE or ARCH.")
	}
	offering, err := c.zonesOffering(ctx, m.Size)
	if err != nil {
		return err
	}
	for _, name := range m.Zones {
		if !slices.Contains(offering, name) {
			err = errors.Join(err, fault.New("%s is not offered in %s", m.Size, name).
				Fix("Change VM_SIZE, or choose AVAILABILITY_ZONES among %s.", strings.Join(slices.Sorted(slices.Values(offering)), ", ")))
		}
	}
	return err
}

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
			Fix("Free some, or run `%s`.", fmt.Sprintf("aws service-quotas request-service-quota-increase --region %s --service-code %s --quota-code %s --desired-value %d",
				c.region, q.service, q.code, used+needed))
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
