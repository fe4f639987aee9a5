package awscloud

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"path"
	"strings"
)

const (
	zonesPath    = "/2013-04-01/hostedzone"
	route53Space = `xmlns="https://route53.amazonaws.com/doc/2013-04-01/"`
)

// Zone is a hosted zone.
type Zone struct {
	ID, Name string
	Private  bool
}

// Zones lists the hosted zones.
func (c Client) Zones(ctx context.Context) (zones []Zone, err error) {
	answer, err := c.Send(ctx, "route53", http.MethodGet, zonesPath, "")
	for _, z := range answer.Items("HostedZones") {
		zones = append(zones, Zone{
			ID:      path.Base(z.Text("Id")),
			Name:    strings.TrimSuffix(z.Text("Name"), "."),
			Private: strings.EqualFold(z.Text("PrivateZone"), "true"),
		})
	}
	return zones, err
}

// ZoneVPCs lists the VPCs that see a private zone.
func (c Client) ZoneVPCs(ctx context.Context, id string) ([]string, error) {
	answer, err := c.Send(ctx, "route53", http.MethodGet, zonesPath+"/"+id, "")
	return answer.Texts("VPCId"), err
}

// CreateZone makes a public zone, or with a VPC a private one.
func (c Client) CreateZone(ctx context.Context, name, vpc string) (id string, err error) {
	private := ""
	if vpc != "" {
		private = "<VPC><VPCRegion>" + c.Region + "</VPCRegion><VPCId>" + vpc + "</VPCId></VPC>" +
			"<HostedZoneConfig><PrivateZone>true</PrivateZone></HostedZoneConfig>"
	}
	const request = "<CreateHostedZoneRequest %s><Name>%s</Name><CallerReference>%s</CallerReference>%s</CreateHostedZoneRequest>"
	body := fmt.Sprintf(request, route53Space, escaped(name), rand.Text(), private)
	answer, err := c.Send(ctx, "route53", http.MethodPost, zonesPath, body)
	return path.Base(answer.Text("Id")), err
}

// Record is a record with one value. An A record whose value is a load balancer's name, and not an address, is an alias.
type Record struct{ Name, Type, Value string }

// Records lists a zone.
func (c Client) Records(ctx context.Context, zone string) (records []Record, err error) {
	answer, err := c.Send(ctx, "route53", http.MethodGet, zonesPath+"/"+zone+"/rrset", "")
	for _, r := range answer.Items("ResourceRecordSets") {
		name := strings.TrimSuffix(strings.ReplaceAll(r.Text("Name"), `\052`, "*"), ".")
		records = append(records, Record{name, r.Text("Type"), r.Text("Value") + r.Text("DNSName")})
	}
	return records, err
}

// ChangeRecord does an UPSERT or a DELETE.
func (c Client) ChangeRecord(ctx context.Context, zone, action string, r Record) error {
	value := escaped(r.Value)
	data := "<TTL>300</TTL><ResourceRecords><ResourceRecord><Value>" + value + "</Value></ResourceRecord></ResourceRecords>"
	if r.Type == "A" && strings.Trim(r.Value, "0123456789.") != "" {
		data = "<AliasTarget><HostedZoneId>Z35SXDOTRQ7X7K</HostedZoneId><DNSName>" + value + "</DNSName>" +
			"<EvaluateTargetHealth>false</EvaluateTargetHealth></AliasTarget>"
	}
	const request = "<ChangeResourceRecordSetsRequest %s><ChangeBatch><Changes><Change><Action>%s</Action>" +
		"<ResourceRecordSet><Name>%s.</Name><Type>%s</Type>%s</ResourceRecordSet>" +
		"</Change></Changes></ChangeBatch></ChangeResourceRecordSetsRequest>"
	body := fmt.Sprintf(request, route53Space, action, escaped(r.Name), r.Type, data)
	_, err := c.Send(ctx, "route53", http.MethodPost, zonesPath+"/"+zone+"/rrset/", body)
	return err
}
