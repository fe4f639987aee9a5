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

func relativeName(name, zone string) string {
	if name == zone {
		return zoneApex
	}
	return strings.TrimSuffix(name, "."+zone)
}

func (d *externalDNS) Records(ctx context.Context) ([]platform.DNSRecord, error) {
	group, _, err := d.locate(ctx)
	if err != nil || group == "" {
		return nil, err
	}
	return d.records(ctx, group, d.domain)
}

// records gives values only to TXT records, since no others are compared.
func (a *Account) records(ctx context.Context, group, zone string) (records []platform.DNSRecord, _ error) {
	sets, err := access.All(ctx, a.dns.NewRecordSetsClient().NewListAllByDNSZonePager(group, zone, nil),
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
	err = unlessGone(err, func() error { return errOf(a.dns.NewZonesClient().Get(ctx, group, zone, nil)) })
	return records, access.Describe(err)
}

func (d *externalDNS) DeleteRecord(ctx context.Context, record platform.DNSRecord) error {
	group, _, err := d.locate(ctx)
	if err != nil {
		return err
	}
	name := relativeName(record.Name, d.domain)
	return d.deleteRecordSet(ctx, group, d.domain, name, armdns.RecordType(record.Type), &record.Version)
}

// deleteRecordSet succeeds if the record set is gone already, and fails if it has changed.
func (a *Account) deleteRecordSet(ctx context.Context, group, zone, name string, kind armdns.RecordType, etag *string) error {
	client := a.dns.NewRecordSetsClient()
	_, err := client.Delete(ctx, group, zone, name, kind, &armdns.RecordSetsClientDeleteOptions{IfMatch: etag})
	changed := access.HasStatus(err, http.StatusPreconditionFailed)
	// Azure says that of a record which is gone, too.
	if changed && access.NotFound(errOf(client.Get(ctx, group, zone, name, kind, nil))) {
		return nil
	}
	return access.Describe(a.nameLocks(ctx, access.IgnoreNotFound(err), a.groupID(group)))
}

func (d *externalDNS) ExplainDelete(ctx context.Context, record platform.DNSRecord) string {
	group, _, _ := d.locate(ctx) // Records has read the zones, and they are remembered.
	return d.explainDelete(group, d.domain, record)
}

func (a *Account) explainDelete(group, zone string, record platform.DNSRecord) string {
	remove := a.azRecordSet(strings.ToLower(record.Type)+" delete", group, zone)
	return remove.with("--name", relativeName(record.Name, zone), "--yes").String()
}

func (a *Account) azRecordSet(words, group, zone string) command {
	return az("network dns record-set "+words, "--subscription", a.SubscriptionID, "--resource-group", group, "--zone-name", zone)
}
