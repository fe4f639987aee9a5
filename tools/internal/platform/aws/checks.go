package aws

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

const zonesCheck = "aws/zones"

// signedIn is a check that needs the sign-in, and the checks in needs.
func signedIn(name, cluster string, run func(context.Context) (string, error), needs ...string) check.Check {
	return check.Check{Name: name, Cluster: cluster, Needs: append([]string{signInCheck}, needs...), Run: run}
}

func (a *account) Checks(steps []*graph.Step) (checks []check.Check) {
	demands := map[string]*demand{}
	for _, c := range a.clouds {
		checks = append(checks, c.namingChecks()...)
		if c.zonesErr != nil || !slices.Contains(rightsOf(steps, c.Name), networkRight) {
			continue
		}
		checks = append(checks,
			signedIn(zonesCheck, c.Name, c.checkZones),
			check.Known("aws/vpc-range", c.Name, c.Overlaps("the VPC's range (VPC_CIDR)", c.cidr)))
		d := cmp.Or(demands[c.region], &demand{})
		demands[c.region] = d
		d.addNetwork(c)
		isNew := c.isCreatedBy(steps)
		checks = append(checks, d.addMachines(c, isNew)...)
		if isNew {
			checks = append(checks, signedIn("aws/apps-record", c.Name, c.checkAppsRecord, settings.ParentDNSZone.CheckName()))
		}
	}
	for _, region := range slices.Sorted(maps.Keys(demands)) {
		checks = append(checks, demands[region].checks()...)
	}
	checks = slices.Concat(checks, a.regionChecks(), a.guardRails(steps))
	hasRights := func(ctx context.Context) (string, error) { return a.checkRights(ctx, steps) }
	return append(checks, signedIn("aws/rights", "", hasRights).ForWriter())
}

func (c *cloud) isCreatedBy(steps []*graph.Step) bool {
	submits := func(s *graph.Step) bool { return s.Cluster == c.Name && s.Class == graph.HostedCluster }
	return c.Existing == nil && slices.ContainsFunc(steps, submits)
}

func (c *cloud) checkZones(ctx context.Context) (string, error) {
	available, err := c.availableZones(ctx)
	if err != nil {
		return "", err
	}
	for _, name := range c.pooledZones() {
		if !slices.Contains(available, name) {
			err = errors.Join(err, fault.New("AVAILABILITY_ZONES names %s, which is not an available zone of %s", name, c.region).
				Fix("Choose among %s.", strings.Join(available, ", ")))
		}
	}
	return "zones " + strings.Join(c.pooledZones(), ", ") + " are available", err
}

func (c *cloud) checkAppsRecord(ctx context.Context) (string, error) {
	zone, _ := c.account.publicZone(ctx, c.BaseDomain) // The zone's step reports a failure.
	if zone == "" {
		return "", nil
	}
	records, err := c.publicAppsRecords(ctx, zone, anyTime)
	if len(records) == 0 {
		return "", err
	}
	const format = "the public zone has %s already, pointing at %s; the new cluster would take it over"
	return "", fault.New(format, c.appsName(), targetOf(records[0])).
		Fix("Choose another CLUSTER_NAME, or delete the record if nothing uses it.")
}
