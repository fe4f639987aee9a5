package aws

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
)

// A /16 has 16 subnets of size /20: the public ones first, then the private ones.
const mostZones = 8

// zone is the cluster's part of an availability zone.
type zone struct {
	name string
	slot int
	// pooled is false for a zone that the network has but AVAILABILITY_ZONES no longer names.
	pooled bool

	public, private, address, nat *resource
}

func (z *zone) variable(prefix string) string {
	return strings.ToUpper(prefix + "_" + strings.ReplaceAll(z.name, "-", "_"))
}

func subnetRange(vpc netip.Prefix, slot int) netip.Prefix {
	address := vpc.Addr().As4()
	address[2] = byte(16 * slot)
	return netip.PrefixFrom(netip.AddrFrom4(address), 20)
}

// chooseZones keeps every zone that has a subnet already, so that teardown finds it whatever the settings say.
func (c *cloud) chooseZones(ctx context.Context) error {
	wanted := settings.AvailabilityZones.Of(c.Settings)
	subnets, err := c.subnets(ctx, c.tagged()...)
	if err != nil {
		return err
	}
	slots := map[string]int{}
	for _, subnet := range subnets {
		name, label := sdk.ToString(subnet.AvailabilityZone), ec2Found(nil, subnet.Tags).tags["Name"]
		prefix, err := netip.ParsePrefix(sdk.ToString(subnet.CidrBlock))
		if err != nil || label != c.id+"-public-"+name && label != c.id+"-private-"+name {
			continue
		}
		slots[name] = int(prefix.Addr().As4()[2]) / 16 % mostZones
		if !c.Settings.IsSet(settings.VPCCIDR) {
			c.cidr = netip.PrefixFrom(prefix.Addr(), 16).Masked()
		}
	}
	if len(wanted) == 0 && len(slots) == 0 {
		first, err := c.firstZone(ctx)
		if err != nil {
			return err
		}
		wanted = []string{first}
	}
	c.zones, err = layOut(wanted, slots)
	return err
}

// layOut lists the wanted zones, then the other existing ones. New zones take the lowest free slots.
func layOut(wanted []string, existing map[string]int) ([]*zone, error) {
	var zones, others []*zone
	var taken []int
	for name, slot := range existing {
		if taken = append(taken, slot); !slices.Contains(wanted, name) {
			others = append(others, &zone{name: name, slot: slot, pooled: len(wanted) == 0})
		}
	}
	for _, name := range wanted {
		slot, exists := existing[name]
		for !exists && slices.Contains(taken, slot) {
			slot++
		}
		if slot >= mostZones {
			return nil, fault.New("the VPC has room for %d zones, and %s would be one more", mostZones, name).Fix("Name fewer in AVAILABILITY_ZONES.")
		}
		taken, zones = append(taken, slot), append(zones, &zone{name: name, slot: slot, pooled: true})
	}
	slices.SortFunc(others, func(a, b *zone) int { return cmp.Compare(a.slot, b.slot) })
	return append(zones, others...), nil
}

func (c *cloud) pooledZones() (zones []*zone) {
	return slices.DeleteFunc(slices.Clone(c.zones), func(z *zone) bool { return !z.pooled })
}

// firstZone is the first that offers the machine size, since older zones lack the newer sizes.
func (c *cloud) firstZone(ctx context.Context) (string, error) {
	zones, err := c.availableZones(ctx)
	if err != nil {
		return "", err
	}
	offering, err := c.zonesOffering(ctx, settings.VMSize.Of(c.Settings))
	if err != nil {
		return "", err
	}
	// With none, the check of the size says why.
	return zones[max(0, slices.IndexFunc(zones, func(name string) bool { return slices.Contains(offering, name) }))], nil
}

func (c *clients) availableZones(ctx context.Context) ([]string, error) {
	return c.zoneNames.Get(func() (zones []string, err error) {
		out, err := c.ec2.DescribeAvailabilityZones(ctx, &ec2.DescribeAvailabilityZonesInput{})
		if err != nil {
			return nil, err
		}
		for _, z := range out.AvailabilityZones {
			if z.State == types.AvailabilityZoneStateAvailable && sdk.ToString(z.ZoneType) == "availability-zone" {
				zones = append(zones, sdk.ToString(z.ZoneName))
			}
		}
		if len(zones) == 0 {
			return nil, fault.New("region %s has no available zone", c.region).Fix("Check AWS_REGION.")
		}
		return slices.Sorted(slices.Values(zones)), nil
	})
}

func (c *clients) zonesOffering(ctx context.Context, size string) ([]string, error) {
	return c.offerings.Get(size, func() ([]string, error) {
		return all(ctx, ec2.NewDescribeInstanceTypeOfferingsPaginator(c.ec2, &ec2.DescribeInstanceTypeOfferingsInput{
			LocationType: types.LocationTypeAvailabilityZone, Filters: []types.Filter{filter("instance-type", size)},
		}), func(p *ec2.DescribeInstanceTypeOfferingsOutput) (zones []string) {
			for _, offering := range p.InstanceTypeOfferings {
				zones = append(zones, sdk.ToString(offering.Location))
			}
			return zones
		})
	})
}

func zoneNames(zones []*zone) (list []string) {
	for _, z := range zones {
		list = append(list, z.name)
	}
	return list
}
