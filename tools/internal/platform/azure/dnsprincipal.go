package azure

import (
	"context"
	"slices"
	"strings"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

const (
	dnsZoneContributorRole = "befefa01-2a29-4197-83a8-272ff33ce314"
	readerRole             = "acdd72a7-3385-48ef-bd42-f606fba81ae7"
)

// dnsPrincipal implements platform.DNSPrincipal.
type dnsPrincipal struct {
	*externalDNS
	zone        graph.Out[foundZone]
	application graph.Out[applications]
	// principal's value is its object ID.
	principal           graph.Out[string]
	zoneRole, groupRole graph.Node
}

func (p *dnsPrincipal) Steps() []graph.Node {
	return []graph.Node{p.application, p.principal, p.zoneRole, p.groupRole}
}

func (z dnsZone) AddPrincipal(b *graph.Builder) platform.DNSPrincipal {
	b = b.Describing(access.Describe)
	p := &dnsPrincipal{externalDNS: z.externalDNS, zone: z.zone}
	p.application = z.addApplication(b)
	p.principal = z.addServicePrincipal(b, p.application)
	p.zoneRole = p.addRole(b, "zone", "DNS Zone Contributor role of external-dns on "+z.domain, dnsZoneContributorRole, z.zoneID)
	// external-dns finds its zone by listing the group's.
	p.groupRole = p.addRole(b, "group", "Reader role of external-dns on the zone's group", readerRole, z.groupID)
	return p
}

// addServicePrincipal adds a step without Remove: it goes with the application.
func (d *externalDNS) addServicePrincipal(b *graph.Builder, application graph.Out[applications]) graph.Out[string] {
	return graph.Add(b, graph.Spec[string]{
		ID:    "dns/principal",
		Title: "service principal of external-dns",
		Needs: []graph.Node{application},
		Look: func(ctx context.Context) (id string, _ graph.State, err error) {
			if app := application.Get(ctx); app.Exists {
				id, err = d.entra.Principal(ctx, app.Value.inUse().AppID)
			}
			return id, graph.State{Exists: id != ""}, err
		},
		Apply: func(ctx context.Context, _ graph.Seen[string]) (string, error) {
			return d.entra.CreatePrincipal(ctx, application.Get(ctx).Value.inUse().AppID)
		},
		Explain: func(context.Context, graph.Seen[string]) []string {
			return []string{az("ad sp create", "--id", shell.Var("DNS_APP_ID")).capture("DNS_PRINCIPAL_ID", "id")}
		},
	})
}

// dnsAssignments are the IDs of one role's assignments: the principal's, and those of a deleted one, which Azure keeps.
type dnsAssignments struct{ held, dangling []string }

func (a dnsAssignments) all() []string { return slices.Concat(a.held, a.dangling) }

// addRole assigns a role at the scope that scopeIn gives for the zone's group.
func (p *dnsPrincipal) addRole(b *graph.Builder, name, title, roleID string, scopeIn func(group string) string) graph.Node {
	type seenRole = graph.Seen[dnsAssignments]
	description := strings.Join(p.applicationTags(), " ")
	scopeID := func(ctx context.Context) string { return scopeIn(p.zone.Get(ctx).Value.group) }
	look := func(ctx context.Context) (found dnsAssignments, state graph.State, _ error) {
		zone := p.zone.Get(ctx)
		if zone.Value.group == "" {
			return found, state, nil
		}
		all, err := p.assignmentsAt(ctx, scopeID(ctx))
		if !existed(zone) {
			err = access.IgnoreNotFound(err) // A zone that is missing, or new in this run, has none.
		}
		for _, have := range all {
			switch {
			case !strings.EqualFold(have.roleID, roleID):
			case strings.EqualFold(have.principalID, p.principal.Get(ctx).Value):
				found.held = append(found.held, have.id)
			case have.description == description:
				found.dangling = append(found.dangling, have.id)
			}
		}
		state.Exists = len(found.all()) > 0
		state.Diffs = graph.Compare("assignments of a deleted principal", 0, len(found.dangling))
		return found, state, err
	}
	return graph.Add(b, graph.Spec[dnsAssignments]{
		ID:     "dns/role/" + name,
		Title:  title,
		Rights: dnsRight(assignRoles),
		Needs:  []graph.Node{p.zone, p.principal},
		Look:   look,
		Apply: func(ctx context.Context, seen seenRole) (dnsAssignments, error) {
			id, err := p.assign(ctx, scopeID(ctx), roleID, toServicePrincipal(p.principal.Get(ctx).Value, description))
			if err == nil {
				err = p.unassign(ctx, seen.Value.dangling...)
			}
			return dnsAssignments{held: []string{id}}, err
		},
		Remove: func(ctx context.Context, seen seenRole) error { return p.unassign(ctx, seen.Value.all()...) },
		Explain: func(ctx context.Context, _ seenRole) []string {
			return explainAssign(scopeID(ctx), roleID, "DNS_PRINCIPAL_ID", description)
		},
		ExplainRemove: func(_ context.Context, seen seenRole) []string { return explainUnassign(seen.Value.all()...) },
	})
}
