package aws

import (
	"context"
	"slices"
	"time"

	"hcpkit/tools/internal/engine/graph"
)

func (c *cloud) appsName() string { return "*.apps." + c.Domain() }

// addAppsRecord adds a step whose value is the cluster's ingress hosts, since its deletion may take that evidence away.
func (f *foundation) addAppsRecord(b *graph.Builder) graph.Node {
	return graph.Add(b, graph.Spec[[]string]{
		ID: "aws/apps-record", Title: "DNS record " + f.appsName(), Class: graph.AppsRecord, Needs: f.leftoverNeeds(),
		Look: func(ctx context.Context) ([]string, graph.State, error) {
			records, hosts, err := f.readAppsRecords(ctx, anyTime)
			present := len(records) > 0
			foreign := present && len(pointingAt(records, hosts)) == 0
			return hosts, graph.State{Exists: present || f.Existing != nil, Unfinished: !present, Foreign: foreign}, err
		},
		Remove: func(ctx context.Context, earlier graph.Seen[[]string]) error {
			hosts := earlier.Value
			return f.deleteRecords(ctx, f.publicZone.id(ctx), func() ([]recordSet, error) {
				records, current, err := f.readAppsRecords(ctx, time.Now())
				hosts = slices.Concat(hosts, current)
				return pointingAt(records, hosts), err
			})
		},
		ExplainRemove: func(ctx context.Context, _ graph.Seen[[]string]) []string {
			// Route 53 spells the wildcard \052.
			condition := "ends_with(Name, '" + f.appsName()[1:] + ".') && contains(Name, '052')"
			return f.explainDeleteRecords(f.publicZone.id(ctx), condition)
		},
	})
}

// readAppsRecords returns the public records of that name, whoever made them, and if there are any the ingress hosts.
func (f *foundation) readAppsRecords(ctx context.Context, since time.Time) (records []recordSet, hosts []string, err error) {
	zone := f.publicZone.id(ctx)
	if zone == "" {
		return nil, nil, nil
	}
	records, err = f.publicAppsRecords(ctx, zone, since)
	if len(records) > 0 {
		hosts, err = f.ingressHosts(ctx)
	}
	return records, hosts, err
}

// ingressHosts are the addresses that a record of the cluster's may point at. Records take no tags,
// so one is the cluster's if it names a load balancer with its tag, or what its private zone names.
func (f *foundation) ingressHosts(ctx context.Context) (hosts []string, _ error) {
	balancers, err := f.balancers(ctx)
	for _, b := range balancers {
		if f.hasClusterTag(b.found) {
			hosts = append(hosts, plainName(b.raw.host))
		}
	}
	if err != nil || !f.privateZone.exists(ctx) {
		return hosts, err
	}
	private, err := f.recordsNamed(ctx, f.privateZone.id(ctx), f.appsName())
	for _, r := range private {
		hosts = append(hosts, targetOf(r))
	}
	return hosts, err
}

func pointingAt(records []recordSet, hosts []string) []recordSet {
	return slices.DeleteFunc(records, func(r recordSet) bool { return !slices.Contains(hosts, targetOf(r)) })
}
