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

	"hcpkit/tools/internal/check"
	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/shell"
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
		owner:   owner{values: d.Settings, id: fmt.Sprintf("external-dns-%x", sum[:6]), management: d.Management},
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

// parent returns the nearest public zone above the domain, or "".
func (d *domain) parent(ctx context.Context) (id, name string, err error) {
	for _, name, _ = strings.Cut(d.name, "."); strings.Contains(name, "."); _, name, _ = strings.Cut(name, ".") {
		if id, err = d.account.publicZone(ctx, name); id != "" || err != nil {
			return id, name, err
		}
	}
	return "", "", nil
}

func valuesOf(r types.ResourceRecordSet) (values []string) {
	for _, record := range r.ResourceRecords {
		values = append(values, sdk.ToString(record.Value))
	}
	if r.AliasTarget != nil {
		values = append(values, targetOf(r))
	}
	return values
}

func (d *domain) nameServers(ctx context.Context, zone string) (servers []types.ResourceRecordSet, err error) {
	records, err := d.recordsNamed(ctx, zone, d.name)
	return slices.DeleteFunc(records, func(r types.ResourceRecordSet) bool { return r.Type != types.RRTypeNs }), err
}

func hostsIn(records []types.ResourceRecordSet) (hosts []string) {
	for _, r := range records {
		for _, value := range valuesOf(r) {
			hosts = append(hosts, plainName(&value))
		}
	}
	return slices.Sorted(slices.Values(hosts))
}

// delegation is hcpkit's if the zone is, and it names that zone's servers.
func (d *domain) delegation() *graph.Step {
	var parent string
	var own []types.ResourceRecordSet
	look := func(ctx context.Context) (state graph.State, err error) {
		if d.zone.exists() && !d.owns(d.zone.seen[0]) {
			return graph.State{Exists: true, Foreign: true}, nil
		}
		var parentName string
		if parent, parentName, err = d.parent(ctx); parent == "" {
			state.Conflict = fault.New("the account has no public zone above %s to delegate it from", d.name).
				Fix("Set EXTERNAL_DNS_DOMAIN to a name below PARENT_DNS_ZONE, or create and delegate its zone yourself.")
			return state, err
		}
		if d.zone.exists() {
			if own, err = d.nameServers(ctx, d.zone.id()); err != nil {
				return state, err
			}
		}
		records, err := d.records(ctx, parent, parentName)
		for _, r := range records {
			name := plainName(r.Name)
			if name == d.name && r.Type == types.RRTypeNs && slices.Equal(hostsIn([]types.ResourceRecordSet{r}), hostsIn(own)) {
				return graph.State{Exists: true}, err
			}
			if name == d.name || strings.HasSuffix(name, "."+d.name) {
				state.Conflict = fault.New("zone %s has the %s record %s, which delegating %s would replace or hide", parentName, r.Type, name, d.name).
					Fix("Choose another EXTERNAL_DNS_DOMAIN, or delete that record.")
			}
		}
		return state, err
	}
	return &graph.Step{
		Name: "dns/delegation", Title: "delegation of " + d.name, Needs: []string{d.zone.name}, Look: look,
		Apply: func(ctx context.Context, _ graph.State) error {
			refused := only(d.route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
				HostedZoneId: &parent, ChangeBatch: changes(types.ChangeActionCreate, []types.ResourceRecordSet{
					{Name: &d.name, Type: types.RRTypeNs, TTL: new(int64(300)), ResourceRecords: own[0].ResourceRecords}}),
			}))
			if is(refused, "InvalidChangeBatch") {
				if state, err := look(ctx); err != nil || state.Exists {
					return err
				}
			}
			return refused
		},
		Remove: func(ctx context.Context) error {
			return d.deleteRecords(ctx, parent, func(ctx context.Context) ([]types.ResourceRecordSet, error) {
				records, err := d.nameServers(ctx, parent)
				if !slices.Equal(hostsIn(records), hostsIn(own)) {
					return nil, err
				}
				return records, err
			})
		},
		Explain: func() []string {
			if parent == "" {
				return []string{shell.Comment("The zone is yours, and so is its delegation.")}
			}
			return []string{
				shell.Capture("SERVERS", d.command("route53", "get-hosted-zone", "--id", d.zone.id(), "--query", "DelegationSet.NameServers[].{Value: @}", "--output", "json")),
				d.command("route53", "change-resource-record-sets", "--hosted-zone-id", parent, "--change-batch", fmt.Sprintf(
					`{"Changes":[{"Action":"CREATE","ResourceRecordSet":{"Name":%q,"Type":"NS","TTL":300,"ResourceRecords":%s}}]}`, d.name, shell.Var("SERVERS"))),
			}
		},
		ExplainRemove: func() []string { return d.explainDeleteRecords(parent, "Type=='NS' && Name=='"+d.name+".'") },
	}
}

// version is all that Route 53 wants back to delete a record.
type version struct {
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
			list = append(list, platform.DNSRecord{Name: plainName(r.Name), Type: string(r.Type), Values: valuesOf(r), Version: compact(version{zoneID(z), r})})
		}
	}
	return list, err
}

func (d *domain) DeleteRecord(ctx context.Context, record platform.DNSRecord) error {
	var seen version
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
	var seen version
	_ = json.Unmarshal([]byte(record.Version), &seen) // Records wrote it.
	return strings.Join(d.explainDeleteRecords(seen.Zone, fmt.Sprintf("Type=='%s' && Name=='%s'", record.Type, sdk.ToString(seen.Record.Name))), "\n")
}
