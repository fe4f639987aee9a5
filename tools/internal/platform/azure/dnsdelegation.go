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

// delegation is the NS record set in the parent zone. Its step's value has no ID while there is none.
type delegation struct {
	*externalDNS
	zone graph.Out[foundZone]
}

type seenDelegation = graph.Seen[armdns.RecordSet]

func (g delegation) spec() graph.Spec[armdns.RecordSet] {
	return graph.Spec[armdns.RecordSet]{
		ID:     "dns/delegation",
		Title:  "delegation of " + g.domain,
		Rights: dnsRight(dnsZoneKind + "/NS/write"),
		Needs:  []graph.Node{g.zone},
		Look:   g.look,
		Apply:  g.apply,
		Remove: func(ctx context.Context, seen seenDelegation) error {
			parent := g.parent(ctx)
			return g.deleteRecordSet(ctx, parent.group, parent.name, g.label(parent), armdns.RecordTypeNS, seen.Value.Etag)
		},
		Explain: g.explain,
		ExplainRemove: func(ctx context.Context, _ seenDelegation) []string {
			parent := g.parent(ctx)
			return []string{g.explainDelete(parent.group, parent.name, platform.DNSRecord{Name: g.domain, Type: "NS"})}
		},
	}
}

func (g delegation) parent(ctx context.Context) parentZone { return g.zone.Get(ctx).Value.parent }

func (g delegation) label(parent parentZone) string { return relativeName(g.domain, parent.name) }

// wantedRecords name the servers of the domain's zone.
func (g delegation) wantedRecords(ctx context.Context) (records []*armdns.NsRecord) {
	for _, server := range value(value(g.zone.Get(ctx).Value.live).Properties).NameServers {
		records = append(records, &armdns.NsRecord{Nsdname: server})
	}
	return records
}

func serverList(records []*armdns.NsRecord) string {
	var names []string
	for _, record := range records {
		names = append(names, strings.ToLower(strings.TrimSuffix(value(record.Nsdname), ".")))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (g delegation) look(ctx context.Context) (none armdns.RecordSet, state graph.State, _ error) {
	parent := g.parent(ctx)
	if parent.name == "" { // The parent is elsewhere, so delegating is the user's business.
		return none, graph.State{Exists: true, Foreign: true}, nil
	}
	reply, err := g.dns.NewRecordSetsClient().Get(ctx, parent.group, parent.name, g.label(parent), armdns.RecordTypeNS, nil)
	if access.NotFound(err) {
		state, err = g.lookForClash(ctx, parent)
		return none, state, err
	}
	if err != nil {
		return none, state, err
	}
	have := value(reply.Properties)
	state = graph.State{Exists: true, Foreign: !g.marked(have.Metadata)}
	diffs := graph.Compare("name servers", serverList(g.wantedRecords(ctx)), serverList(have.NsRecords))
	if !state.Foreign {
		state.Diffs = diffs
	} else if len(diffs) > 0 {
		const cause = "zone %s already delegates %s to %s, and hcpkit does not overwrite another's record"
		state.Conflict = fault.New(cause, parent.name, g.domain, serverList(have.NsRecords)).
			Fix("Choose another EXTERNAL_DNS_DOMAIN, or delete that NS record if nothing uses it.")
	}
	return reply.RecordSet, state, nil
}

// lookForClash finds what a delegation would hide, or be hidden by.
func (g delegation) lookForClash(ctx context.Context, parent parentZone) (state graph.State, _ error) {
	records, err := g.records(ctx, parent.group, parent.name)
	for _, r := range records {
		hidden := r.Name == g.domain || strings.HasSuffix(r.Name, "."+g.domain)
		hides := r.Type == "NS" && strings.HasSuffix(g.domain, "."+r.Name)
		if hidden || hides {
			const cause = "zone %s has the %s record %s, which cannot work beside a delegation of %s"
			state.Conflict = fault.New(cause, parent.name, r.Type, r.Name, g.domain).
				Fix("Choose another EXTERNAL_DNS_DOMAIN, or delete that record if nothing uses it.")
			return state, nil
		}
	}
	return state, err
}

func (g delegation) apply(ctx context.Context, seen seenDelegation) (armdns.RecordSet, error) {
	client, parent := g.dns.NewRecordSetsClient(), g.parent(ctx)
	want := armdns.RecordSet{Properties: &armdns.RecordSetProperties{
		TTL:       new(int64(300)),
		Metadata:  tags{tagExternalDNS: &g.management},
		NsRecords: g.wantedRecords(ctx),
	}}
	unchanged := &armdns.RecordSetsClientCreateOrUpdateOptions{IfMatch: seen.Value.Etag}
	if !seen.Exists {
		unchanged.IfNoneMatch = new("*")
	}
	reply, err := client.CreateOrUpdate(ctx, parent.group, parent.name, g.label(parent), armdns.RecordTypeNS, want, unchanged)
	if access.HasStatus(err, http.StatusPreconditionFailed) {
		// A repeated request says this too, once the first has taken effect.
		if live, state, lookErr := g.look(ctx); lookErr != nil || state.Conflict != nil || state.Settled() {
			return live, cmp.Or(lookErr, state.Conflict)
		}
	}
	return reply.RecordSet, err
}

func (g delegation) explain(ctx context.Context, _ seenDelegation) []string {
	parent := g.parent(ctx)
	if parent.name == "" {
		return []string{shell.Comment("Its parent zone is not in this subscription, so it is yours to delegate.")}
	}
	label := g.label(parent)
	ns := func(verb string, args ...string) string {
		return g.azRecordSet("ns "+verb, parent.group, parent.name).with(args...).quiet()
	}
	return []string{
		az("network dns zone show", "--ids", g.zoneID(g.zone.Get(ctx).Value.group)).capture("NAME_SERVERS", "nameServers"),
		ns("create", "--name", label, "--ttl", "300", "--if-none-match", "--metadata", g.mark()),
		"for NAME_SERVER in $NAME_SERVERS; do",
		"  " + ns("add-record", "--record-set-name", label, "--ttl", "300", "--nsdname", shell.Var("NAME_SERVER")),
		"done",
	}
}
