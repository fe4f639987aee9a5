package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
)

// parent returns the nearest public zone above the domain, or "".
func (d *domain) parent(ctx context.Context) (id, name string, err error) {
	for _, name, _ = strings.Cut(d.name, "."); strings.Contains(name, "."); _, name, _ = strings.Cut(name, ".") {
		if id, err = d.account.publicZone(ctx, name); id != "" || err != nil {
			return id, name, err
		}
	}
	return "", "", nil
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
			refused := d.changeRecords(ctx, parent, types.ChangeActionCreate,
				types.ResourceRecordSet{Name: &d.name, Type: types.RRTypeNs, TTL: new(int64(300)), ResourceRecords: own[0].ResourceRecords})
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
