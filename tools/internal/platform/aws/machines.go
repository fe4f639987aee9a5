package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform"
)

// firstMachines are those of a new cluster's pools.
func (c *cloud) firstMachines() platform.Machines {
	m := c.config.pool
	m.Zones = c.pooledZones()
	m.Count *= len(m.Zones)
	return m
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
	return errOf(c.checkCPUs(ctx, m))
}

func (c *clients) instanceType(ctx context.Context, size string) (types.InstanceTypeInfo, error) {
	return c.sizes.Get(size, func() (types.InstanceTypeInfo, error) {
		in := &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(size)}}
		out, err := c.ec2.DescribeInstanceTypes(ctx, in)
		if err == nil && len(out.InstanceTypes) > 0 {
			return out.InstanceTypes[0], nil
		}
		if err == nil || hasCode(err, "InvalidInstanceType", "InvalidInstanceType.NotFound") {
			err = fault.New("%s is not an instance type in %s", size, c.region).
				Fix("Set VM_SIZE to one that `aws ec2 describe-instance-type-offerings` lists, such as m5.large.")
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
	if cpu := info.ProcessorInfo; arch != "" && cpu != nil && !slices.Contains(cpu.SupportedArchitectures, arch) {
		return fault.New("%s runs %v, but ARCH is %s", m.Size, cpu.SupportedArchitectures, m.Arch).Fix("Change VM_SIZE or ARCH.")
	}
	offering, err := c.zonesOffering(ctx, m.Size)
	if err != nil {
		return err
	}
	for _, name := range m.Zones {
		if !slices.Contains(offering, name) {
			err = errors.Join(err, fault.New("%s is not offered in %s", m.Size, name).
				Fix("Change VM_SIZE, or choose AVAILABILITY_ZONES among %s.", strings.Join(sorted(offering), ", ")))
		}
	}
	return err
}
