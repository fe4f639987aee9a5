package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/platform"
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
			check.Known("aws/vpc-range", c.Name, hosted.Overlaps(c.Cluster, "the VPC's range (VPC_CIDR)", c.cidr)))
		if c.Existing == nil && planned[[2]string{c.Name, hosted.SubmitStep}] {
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
