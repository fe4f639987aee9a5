package azure

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

// appsRecord is the cluster's public wildcard record, with the addresses that the cluster has been seen to hold.
type appsRecord struct {
	armdns.RecordSet
	addresses []string
}

// appsRecordIn takes the group of the public zone.
func (c *Cloud) appsRecordIn(group string, kind armdns.RecordType) recordSet {
	return recordSet{group, c.BaseDomain, strings.TrimSuffix("*.apps."+c.Domain(), "."+c.BaseDomain), kind}
}

// readAppsRecord returns one without an ID if there is none.
func (c *Cloud) readAppsRecord(ctx context.Context, at recordSet) (record appsRecord, err error) {
	record.RecordSet, err = c.readRecordSet(ctx, at)
	if record.ID != nil {
		record.addresses, err = c.publicIPs(ctx)
	}
	return record, err
}

// pointsHere also accepts the mark that OpenShift's ingress operator leaves, for when the address is gone already.
func (c *Cloud) pointsHere(record appsRecord) bool {
	have := value(record.Properties)
	elsewhere := func(a *armdns.ARecord) bool { return !slices.Contains(record.addresses, value(a.IPv4Address)) }
	if len(have.ARecords) > 0 && !slices.ContainsFunc(have.ARecords, elsewhere) {
		return true
	}
	plain := strings.NewReplacer("-", "_", ".", "_")
	for key := range have.Metadata {
		if strings.HasSuffix(plain.Replace(key), "cluster_"+plain.Replace(c.InfraID)) {
			return true
		}
	}
	return false
}

// addAppsRecord removes the record. Left pointing at a released address, it would send the cluster's users to its next owner.
func (c *Cloud) addAppsRecord(b *graph.Builder, zone publicZone, managed group) {
	at := func(ctx context.Context) recordSet { return c.appsRecordIn(zone.group(ctx), armdns.RecordTypeA) }
	graph.Add(b, graph.Spec[appsRecord]{
		ID:    "azure/apps-record",
		Title: "DNS record *.apps." + c.Domain(),
		Class: graph.AppsRecord,
		Needs: []graph.Node{zone, managed},
		Look: func(ctx context.Context) (appsRecord, graph.State, error) {
			if !zone.Get(ctx).Exists {
				return appsRecord{}, graph.State{}, nil
			}
			record, err := c.readAppsRecord(ctx, at(ctx))
			if record.ID == nil {
				// A cluster that is still booting may make the record before it is deleted.
				return record, graph.State{Exists: c.Existing != nil, Unfinished: true}, err
			}
			return record, graph.State{Exists: true, Foreign: !c.pointsHere(record)}, err
		},
		Remove: func(ctx context.Context, seen graph.Seen[appsRecord]) error {
			record, err := c.readAppsRecord(ctx, at(ctx))
			if err != nil || record.ID == nil {
				return err
			}
			// By now the cluster has released the addresses that the look saw.
			record.addresses = append(record.addresses, seen.Value.addresses...)
			if !c.pointsHere(record) {
				return graph.Kept("it does not point at this cluster")
			}
			return c.deleteRecordSet(ctx, at(ctx), record.Etag)
		},
		ExplainRemove: func(ctx context.Context, _ graph.Seen[appsRecord]) []string {
			set := at(ctx)
			return []string{az("network dns record-set a delete",
				"--resource-group", set.group, "--zone-name", set.zone, "--name", set.label, "--yes").String()}
		},
	})
}

// appsRecordFree refuses a new cluster whose ingress would overwrite someone's record, which its teardown would then delete.
func (c *Cloud) appsRecordFree(ctx context.Context) (string, error) {
	group, err := c.findZoneGroup(ctx)
	if group == "" {
		return "", err
	}
	for _, kind := range []armdns.RecordType{armdns.RecordTypeA, armdns.RecordTypeCNAME} {
		at := c.appsRecordIn(group, kind)
		record, err := c.readAppsRecord(ctx, at)
		if err != nil {
			return "", err
		}
		if record.ID != nil && !c.pointsHere(record) {
			const cause = "the %s record %s.%s exists and is not this cluster's, whose ingress needs that name"
			return "", fault.New(cause, kind, at.label, at.zone).
				Fix("Delete the record if nothing uses it, or choose another PREFIX or CLUSTER_NAME.")
		}
	}
	return "", nil
}
