package azure

import (
	"context"
	"net/http"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"

	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

const zoneApex = "@"

// recordSet says where a record set is, whether or not it exists.
type recordSet struct {
	// label is the name within the zone.
	group, zone, label string
	kind               armdns.RecordType
}

func recordSetIn(group, zone string, record platform.DNSRecord) recordSet {
	label := strings.TrimSuffix(record.Name, "."+zone)
	if record.Name == zone {
		label = zoneApex
	}
	return recordSet{group, zone, label, armdns.RecordType(record.Type)}
}

// readRecordSet returns one without an ID if there is none.
func (a *Account) readRecordSet(ctx context.Context, at recordSet) (armdns.RecordSet, error) {
	reply, err := a.recordSets.Get(ctx, at.group, at.zone, at.label, at.kind, nil)
	return reply.RecordSet, access.IgnoreNotFound(err)
}

func (d *externalDNS) Records(ctx context.Context) ([]platform.DNSRecord, error) {
	place, err := d.locate(ctx)
	if err != nil || place.group == "" {
		return nil, err
	}
	return d.records(ctx, place.group, d.domain)
}

// records gives values only to TXT records, since no others are compared.
func (a *Account) records(ctx context.Context, group, zone string) (records []platform.DNSRecord, _ error) {
	sets, err := access.All(ctx, a.recordSets.NewListAllByDNSZonePager(group, zone, nil),
		func(page armdns.RecordSetsClientListAllByDNSZoneResponse) []*armdns.RecordSet { return page.Value })
	for _, set := range sets {
		record := platform.DNSRecord{
			Name:    strings.TrimPrefix(strings.ToLower(value(set.Name))+"."+zone, zoneApex+"."),
			Type:    strings.ToUpper(path.Base(value(set.Type))),
			Version: value(set.Etag),
		}
		for _, txt := range value(set.Properties).TxtRecords {
			// DNS splits a long text into strings of 255 bytes.
			record.Values = append(record.Values, strings.Join(values(txt.Value), ""))
		}
		if record.Name != zone || record.Type != "NS" && record.Type != "SOA" {
			records = append(records, record)
		}
	}
	err = unlessGone(err, func() error { return errOf(a.dnsZones.Get(ctx, group, zone, nil)) })
	return records, access.Describe(err)
}

func (d *externalDNS) DeleteRecord(ctx context.Context, record platform.DNSRecord) error {
	place, err := d.locate(ctx)
	if err != nil {
		return err
	}
	return d.deleteRecordSet(ctx, recordSetIn(place.group, d.domain, record), &record.Version)
}

// deleteRecordSet succeeds if the record set is gone already, and fails if it has changed.
func (a *Account) deleteRecordSet(ctx context.Context, at recordSet, etag *string) error {
	unchanged := &armdns.RecordSetsClientDeleteOptions{IfMatch: etag}
	_, err := a.recordSets.Delete(ctx, at.group, at.zone, at.label, at.kind, unchanged)
	if access.HasStatus(err, http.StatusPreconditionFailed) {
		// Azure says that of a record which is gone, too.
		if live, readErr := a.readRecordSet(ctx, at); readErr == nil && live.ID == nil {
			return nil
		}
	}
	return access.Describe(a.nameLocks(ctx, access.IgnoreNotFound(err), a.groupID(at.group)))
}

func (d *externalDNS) ExplainDelete(ctx context.Context, record platform.DNSRecord) string {
	place, _ := d.locate(ctx) // Records has read the zones, and they are remembered.
	return d.explainDelete(recordSetIn(place.group, d.domain, record))
}

func (a *Account) explainDelete(at recordSet) string {
	return a.azRecordSet("delete", at).with("--name", at.label, "--yes").String()
}

func (a *Account) azRecordSet(verb string, at recordSet) command {
	return az("network dns record-set", strings.ToLower(string(at.kind)), verb,
		"--subscription", a.SubscriptionID, "--resource-group", at.group, "--zone-name", at.zone)
}
