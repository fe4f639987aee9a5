package azure

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// delegation is the NS record set in the parent zone.
type delegation struct {
	*externalDNS
	// live has no ID while there is none.
	live armdns.RecordSet
}

func (g *delegation) step() *graph.Step {
	return &graph.Step{
		Name: dnsDelegationStep, Title: "delegation of " + g.Name, Needs: []string{dnsZoneStep},
		Look: g.look, Apply: g.apply, Explain: g.explain,
		Remove: func(ctx context.Context) error {
			return g.deleteRecord(ctx, g.place.parentGroup, g.place.parent, g.record())
		},
		ExplainRemove: func() []string { return []string{g.explainDelete(g.place.parentGroup, g.place.parent, g.record())} },
	}
}

func (g *delegation) record() platform.DNSRecord {
	return platform.DNSRecord{Name: g.Name, Type: "NS", Version: value(g.live.Etag)}
}

func (g *delegation) label() string { return relativeName(g.Name, g.place.parent) }

func serverList(servers []*string) string {
	var names []string
	for _, server := range servers {
		names = append(names, strings.ToLower(strings.TrimSuffix(value(server), ".")))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (g *delegation) servers() []*string { return value(value(g.zone).Properties).NameServers }

func (g *delegation) look(ctx context.Context) (graph.State, error) {
	if g.place.parent == "" { // The parent is elsewhere, so delegating is the user's business.
		return graph.State{Exists: true, Foreign: true}, nil
	}
	reply, err := g.account.dns.NewRecordSetsClient().Get(ctx, g.place.parentGroup, g.place.parent, g.label(), armdns.RecordTypeNS, nil)
	if g.live = reply.RecordSet; access.NotFound(err) {
		return g.lookForClash(ctx)
	} else if err != nil {
		return graph.State{}, err
	}
	var have []*string
	for _, record := range value(g.live.Properties).NsRecords {
		have = append(have, record.Nsdname)
	}
	state := graph.State{Exists: true, Foreign: !g.marked(value(g.live.Properties).Metadata)}
	diffs := graph.Compare("name servers", serverList(g.servers()), serverList(have))
	if !state.Foreign {
		state.Diffs = diffs
	} else if len(diffs) > 0 {
		state.Conflict = fault.New("zone %s already delegates %s to %s, and hcpkit does not overwrite another's record", g.place.parent, g.Name, serverList(have)).
			Fix("Choose another EXTERNAL_DNS_DOMAIN, or delete that NS record if nothing uses it.")
	}
	return state, nil
}

// lookForClash finds what a delegation would hide, or be hidden by.
func (g *delegation) lookForClash(ctx context.Context) (graph.State, error) {
	records, err := g.records(ctx, g.place.parentGroup, g.place.parent)
	for _, r := range records {
		if r.Name == g.Name || strings.HasSuffix(r.Name, "."+g.Name) || r.Type == "NS" && strings.HasSuffix(g.Name, "."+r.Name) {
			return graph.State{Conflict: fault.New("zone %s has the %s record %s, which cannot work beside a delegation of %s", g.place.parent, r.Type, r.Name, g.Name).
				Fix("Choose another EXTERNAL_DNS_DOMAIN, or delete that record if nothing uses it.")}, nil
		}
	}
	return graph.State{}, err
}

func (g *delegation) apply(ctx context.Context, _ graph.State) error {
	want := armdns.RecordSetProperties{TTL: new(int64(300)), Metadata: tags{tagExternalDNS: &g.Management}}
	for _, server := range g.servers() {
		want.NsRecords = append(want.NsRecords, &armdns.NsRecord{Nsdname: server})
	}
	only := &armdns.RecordSetsClientCreateOrUpdateOptions{IfMatch: g.live.Etag}
	if g.live.ID == nil {
		only.IfNoneMatch = new("*")
	}
	_, err := g.account.dns.NewRecordSetsClient().CreateOrUpdate(ctx, g.place.parentGroup, g.place.parent, g.label(), armdns.RecordTypeNS, armdns.RecordSet{Properties: &want}, only)
	if access.HasStatus(err, http.StatusPreconditionFailed) {
		// A repeated request says this too, once the first has taken effect.
		if state, lookErr := g.look(ctx); lookErr != nil || state.Conflict != nil || state.Settled() {
			return cmp.Or(lookErr, state.Conflict)
		}
	}
	return err
}

func (g *delegation) explain() []string {
	if g.place.parent == "" {
		return []string{shell.Comment("Its parent zone is not in this subscription, so it is yours to delegate.")}
	}
	az := func(verb string, args ...string) string {
		return shell.Cmd(slices.Concat([]string{"az", "network", "dns", "record-set", "ns", verb, "--subscription", g.account.SubscriptionID,
			"--resource-group", g.place.parentGroup, "--zone-name", g.place.parent}, args, []string{"--output", "none"})...)
	}
	return []string{
		shell.Capture("NAME_SERVERS", shell.Cmd("az", "network", "dns", "zone", "show", "--ids", g.zoneID(g.place), "--query", "nameServers", "--output", "tsv")),
		az("create", "--name", g.label(), "--ttl", "300", "--if-none-match", "--metadata", g.mark()),
		"for NAME_SERVER in $NAME_SERVERS; do",
		"  " + az("add-record", "--record-set-name", g.label(), "--ttl", "300", "--nsdname", shell.Var("NAME_SERVER")),
		"done",
	}
}
