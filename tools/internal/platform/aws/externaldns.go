package aws

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform"
)

// domain is the Route 53 part of External DNS.
type domain struct {
	owner
	*clients
	account    *account
	name       string
	zone, user *resource
}

func externalDNS(a platform.Account, d platform.DNSDomain) platform.DNS {
	account := a.(*account)
	sum := sha256.Sum256([]byte(d.Name))
	dns := &domain{
		owner:   owner{values: d.Settings, id: fmt.Sprintf("%s%x", dnsOwnerPrefix, sum[:6]), management: d.Management},
		clients: account.home(), account: account, name: d.Name,
	}
	dns.zone = dns.newZone()
	dns.user = dns.newUser()
	return dns
}

func (d *domain) Provider() string { return "aws" }

func (d *domain) Checks(steps []*graph.Step) []check.Check {
	return []check.Check{{Name: "dns/rights", Needs: []string{signInCheck}, Run: func(ctx context.Context) (string, error) {
		who, err := d.account.identity(ctx)
		if err != nil {
			return "", err
		}
		needed := map[string]string{"Zones": "arn:" + who.Partition + ":route53:::hostedzone/ZNEW"}
		if slices.Contains(graph.Names(steps), d.user.name) {
			needed["ExternalDNSUser"] = "arn:" + who.Partition + ":iam::" + who.AccountID + ":user/" + d.userName()
		}
		return d.account.holds(ctx, needed)
	}}}
}

func (d *domain) ZoneSteps() []*graph.Step { return []*graph.Step{d.step(d.zone), d.delegation()} }

func (d *domain) newZone() *resource {
	mark := "hcpkit:" + d.id + ":"
	reference := mark + rand.Text()
	r := &resource{
		name: "dns/zone", title: "public zone " + d.name, variable: "DNS_ZONE_ID", tag: d.tagZone,
		find: func(ctx context.Context) (list []found, _ error) {
			zones, err := d.zonesNamed(ctx, d.name, false)
			for _, z := range zones {
				tags, err := d.tagsOfZone(ctx, zoneID(z))
				if err != nil {
					return nil, err
				}
				list = append(list, found{id: zoneID(z), tags: tags, ours: strings.HasPrefix(sdk.ToString(z.CallerReference), mark)})
			}
			return list, err
		},
		create: func(ctx context.Context, _ map[string]string) error {
			return unless(only(d.route53.CreateHostedZone(ctx, &route53.CreateHostedZoneInput{Name: &d.name, CallerReference: &reference})), "HostedZoneAlreadyExists")
		},
		remove: func(ctx context.Context, id string) error {
			return only(d.route53.DeleteHostedZone(ctx, &route53.DeleteHostedZoneInput{Id: &id}))
		},
		explain:       func(map[string]string) string { return d.explainCreateZone(d.name, mark) },
		explainRemove: func(id string) []string { return []string{d.command("route53", "delete-hosted-zone", "--id", id)} },
	}
	r.explainRest = func(id string) []string { return d.explainTagZone(id, d.tagsFor(r)) }
	return r
}

// recordVersion is all that Route 53 wants back to delete a record.
type recordVersion struct {
	Zone   string
	Record types.ResourceRecordSet
}

func (d *domain) Records(ctx context.Context) (list []platform.DNSRecord, _ error) {
	zones, err := d.zonesNamed(ctx, d.name, false)
	for _, z := range zones {
		records, err := d.records(ctx, zoneID(z), d.name)
		if unlessAbsent(err) != nil {
			return nil, err
		}
		for _, r := range records {
			list = append(list, platform.DNSRecord{Name: plainName(r.Name), Type: string(r.Type), Values: valuesOf(r), Version: compact(recordVersion{zoneID(z), r})})
		}
	}
	return list, err
}

func (d *domain) DeleteRecord(ctx context.Context, record platform.DNSRecord) error {
	var seen recordVersion
	if err := json.Unmarshal([]byte(record.Version), &seen); err != nil {
		return err
	}
	// Route 53 refuses the deletion of a record that has changed.
	return unlessAbsent(d.deleteRecords(ctx, seen.Zone, func(ctx context.Context) ([]types.ResourceRecordSet, error) {
		records, err := d.recordsNamed(ctx, seen.Zone, record.Name)
		if !slices.ContainsFunc(records, func(r types.ResourceRecordSet) bool { return r.Type == seen.Record.Type }) {
			return nil, err
		}
		return []types.ResourceRecordSet{seen.Record}, err
	}))
}

func (d *domain) ExplainDelete(record platform.DNSRecord) string {
	var seen recordVersion
	_ = json.Unmarshal([]byte(record.Version), &seen) // Records wrote it.
	return strings.Join(d.explainDeleteRecords(seen.Zone, fmt.Sprintf("Type=='%s' && Name=='%s'", record.Type, sdk.ToString(seen.Record.Name))), "\n")
}
