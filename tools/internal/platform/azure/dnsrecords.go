package azure

import (
	"context"
	"net/http"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"

	"hcpkit/tools/internal/engine/shell"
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
	p, err := d.locate(ctx)
	if err != nil || p.group == "" {
		return nil, err
	}
	return d.records(ctx, p.group, d.Name)
}

// records gives values only to TXT records, since no others are compared.
func (d *externalDNS) records(ctx context.Context, group, zone string) (records []platform.DNSRecord, _ error) {
	sets, err := access.All(ctx, d.account.dns.NewRecordSetsClient().NewListAllByDNSZonePager(group, zone, nil),
		func(page armdns.RecordSetsClientListAllByDNSZoneResponse) []*armdns.RecordSet { return page.Value })
	for _, set := range sets {
		record := platform.DNSRecord{
			Name: strings.TrimPrefix(strings.ToLower(value(set.Name))+"."+zone, zoneApex+"."),
			Type: strings.ToUpper(path.Base(value(set.Type))), Version: value(set.Etag),
		}
		for _, txt := range value(set.Properties).TxtRecords {
			var text strings.Builder // DNS splits a long text into strings of 255 bytes.
			for _, part := range txt.Value {
				text.WriteString(value(part))
			}
			record.Values = append(record.Values, text.String())
		}
		if record.Name != zone || record.Type != "NS" && record.Type != "SOA" {
			records = append(records, record)
		}
	}
	return records, access.Describe(unlessGone(err, func() error {
		_, err := d.account.dns.NewZonesClient().Get(ctx, group, zone, nil)
		return err
	}))
}

func (d *externalDNS) DeleteRecord(ctx context.Context, record platform.DNSRecord) error {
	p, err := d.locate(ctx)
	if err != nil {
		return err
	}
	return d.deleteRecord(ctx, p.group, d.Name, record)
}

func (d *externalDNS) deleteRecord(ctx context.Context, group, zone string, record platform.DNSRecord) error {
	return d.account.deleteRecordSet(ctx, group, zone, relativeName(record.Name, zone), armdns.RecordType(record.Type), &record.Version)
}

// deleteRecordSet succeeds if the record set is gone already, and fails if it has changed.
func (a *Account) deleteRecordSet(ctx context.Context, group, zone, name string, kind armdns.RecordType, etag *string) error {
	client := a.dns.NewRecordSetsClient()
	_, err := client.Delete(ctx, group, zone, name, kind, &armdns.RecordSetsClientDeleteOptions{IfMatch: etag})
	if access.HasStatus(err, http.StatusPreconditionFailed) {
		// Azure says this of a record that is gone, too.
		if _, lookErr := client.Get(ctx, group, zone, name, kind, nil); access.NotFound(lookErr) {
			return nil
		}
	}
	return access.Describe(a.nameLocks(ctx, access.IgnoreNotFound(err), a.groupID(group)))
}

func (d *externalDNS) ExplainDelete(record platform.DNSRecord) string {
	p, _ := d.locate(context.Background()) // Records has read the zones, and they are remembered.
	return d.explainDelete(p.group, d.Name, record)
}

func (d *externalDNS) explainDelete(group, zone string, record platform.DNSRecord) string {
	return shell.Cmd("az", "network", "dns", "record-set", strings.ToLower(record.Type), "delete", "--subscription", d.account.SubscriptionID,
		"--resource-group", group, "--zone-name", zone, "--name", relativeName(record.Name, zone), "--yes")
}
