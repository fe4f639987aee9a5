package azure

import (
	"context"
	"slices"
	"strings"

	"hcpkit/tools/internal/engine/graph"
)

// role is the step that gives one identity its role in one resource group. Its value is the assignment's ID.
type role struct {
	graph.Out[string]
	cloud      *Cloud
	identity   *identity
	scope      scope
	publicZone publicZone
}

// groupOf names the group behind a scope. That of the DNS scope has no name until the zone is found.
func (c *Cloud) groupOf(s scope) string {
	return map[scope]string{
		managedScope: c.managed.name,
		vnetScope:    c.net.vnet.group,
		nsgScope:     c.net.nsg.group,
		dnsScope:     publicZoneGroup,
	}[s]
}

// scopeID is the ID of the group behind a scope, or "" if that is not known.
func (c *Cloud) scopeID(ctx context.Context, s scope, zone publicZone) string {
	group := c.groupOf(s)
	if s == dnsScope {
		group = zone.group(ctx)
	}
	if group == "" {
		return ""
	}
	return c.groupID(group)
}

// scopesOf lists a component's scopes, one for each group.
func (c *Cloud) scopesOf(part component) (distinct []scope) {
	for _, s := range part.scopes {
		if !slices.ContainsFunc(distinct, func(earlier scope) bool { return strings.EqualFold(c.groupOf(earlier), c.groupOf(s)) }) {
			distinct = append(distinct, s)
		}
	}
	return distinct
}

func (c *Cloud) addRoles(b *graph.Builder, identities []*identity, in groups, vnet, nsg graph.Node, zone publicZone) []role {
	// A group that the user has brought has no step, so what lies in it stands for it.
	groupSteps := map[scope]graph.Node{managedScope: in.managed, vnetScope: vnet, nsgScope: nsg, dnsScope: zone}
	if c.net.vnetSharing != brought {
		groupSteps[vnetScope] = in.vnet
	}
	if c.net.nsgSharing != brought {
		groupSteps[nsgScope] = in.nsg
	}
	var all []role
	for _, i := range identities {
		for _, s := range c.scopesOf(i.component) {
			r := role{cloud: c, identity: i, scope: s, publicZone: zone}
			r.Out = graph.Add(b.In(PhaseRoles), graph.Spec[string]{
				ID:     "azure/role/" + i.name + "/" + string(s),
				Title:  "role of " + i.name + " on " + c.groupOf(s),
				Class:  graph.Trust,
				Rights: []graph.Right{{Action: assignRoles, Scope: c.groupOf(s)}},
				Needs:  []graph.Node{i, groupSteps[s]},
				Look:   r.look,
				Apply: func(ctx context.Context, _ graph.Seen[string]) (string, error) {
					return c.assign(ctx, r.scopeID(ctx), i.roleID, toServicePrincipal(i.principalID(ctx), c.assignmentMark()))
				},
				Remove: func(ctx context.Context, seen graph.Seen[string]) error { return c.unassign(ctx, seen.Value) },
				Explain: func(ctx context.Context, _ graph.Seen[string]) []string {
					return explainAssign(r.scopeID(ctx), i.roleID, i.variable("PRINCIPAL_ID"), c.assignmentMark())
				},
				ExplainRemove: func(_ context.Context, seen graph.Seen[string]) []string { return explainUnassign(seen.Value) },
			})
			all = append(all, r)
		}
	}
	return all
}

func (r role) scopeID(ctx context.Context) string { return r.cloud.scopeID(ctx, r.scope, r.publicZone) }

func (r role) look(ctx context.Context) (string, graph.State, error) {
	i, scopeID := r.identity, r.scopeID(ctx)
	// An identity that this run has just made holds no role yet.
	if !existed(i.Get(ctx)) || scopeID == "" {
		return "", graph.State{}, nil
	}
	principal := i.principalID(ctx)
	all, err := r.cloud.assignmentsAt(ctx, scopeID)
	for _, have := range all {
		if strings.EqualFold(have.principalID, principal) && strings.EqualFold(have.roleID, i.roleID) {
			// Whoever made it, it would be left dangling once our identity is gone.
			ours := i.ours(ctx) || have.name == assignmentName(scopeID, principal, i.roleID)
			return have.id, graph.State{Exists: true, Foreign: !ours}, nil
		}
	}
	return "", graph.State{}, err
}
