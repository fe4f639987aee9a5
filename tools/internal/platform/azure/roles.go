package azure

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"
	"github.com/google/uuid"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform/azure/access"
)

// grant is one role of one identity in one resource group.
type grant struct {
	identity *identity
	scope    scope
	// liveID is empty while the identity does not hold the role.
	liveID string
}

// groupOf names the group behind a scope, and the step after which it exists. The DNS group has no name until it is found.
func (c *Cloud) groupOf(s scope) (name, step string) {
	switch s {
	case vnetScope:
		return c.net.vnetGroup, c.net.vnetGroupStep
	case nsgScope:
		return c.net.nsgGroup, c.net.nsgGroupStep
	case dnsScope:
		return c.dnsGroup(), publicZoneStep
	}
	return c.managed.name, c.managed.step.Name
}

func (c *Cloud) roleSteps() []*graph.Step {
	var steps []*graph.Step
	for _, i := range c.members {
		var groups []string
		for _, s := range i.scopes {
			name, need := c.groupOf(s)
			if s == dnsScope {
				name = "the DNS zone's group"
			}
			if slices.Contains(groups, strings.ToLower(name)) {
				continue
			}
			groups = append(groups, strings.ToLower(name))
			g := &grant{identity: i, scope: s}
			i.grants = append(i.grants, g)
			steps = append(steps, &graph.Step{
				Name: "azure/role/" + i.name + "/" + string(s), Title: "role of " + i.name + " on " + name, Needs: []string{i.stepName, need},
				Look: g.look, Apply: g.apply, Explain: g.explain,
				Remove:        func(ctx context.Context) error { return c.unassign(ctx, g.liveID) },
				ExplainRemove: func() []string { return explainUnassign(g.liveID) },
			})
		}
	}
	return graph.For(c.Name, PhaseRoles, steps...)
}

func (g *grant) scopeID() string {
	name, _ := g.identity.cloud.groupOf(g.scope)
	if name == "" {
		return ""
	}
	return g.identity.cloud.groupID(name)
}

func (g *grant) look(ctx context.Context) (graph.State, error) {
	i, scopeID := g.identity, g.scopeID()
	// An identity that this run has just made holds no role yet.
	if g.liveID = ""; !i.state.Exists || scopeID == "" {
		return graph.State{}, nil
	}
	all, err := i.cloud.assignmentsAt(ctx, scopeID)
	for _, have := range all {
		if p := value(have.Properties); strings.EqualFold(value(p.PrincipalID), i.principalID()) && strings.EqualFold(path.Base(value(p.RoleDefinitionID)), i.roleID) {
			g.liveID = value(have.ID)
			// Whoever made it, it would be left dangling once our identity is gone.
			return graph.State{Exists: true, Foreign: !i.ours() && value(have.Name) != assignmentName(scopeID, i.principalID(), i.roleID)}, nil
		}
	}
	return graph.State{}, err
}

func (g *grant) apply(ctx context.Context, _ graph.State) (err error) {
	i := g.identity
	g.liveID, err = i.cloud.assign(ctx, g.scopeID(), i.roleID, armauthorization.RoleAssignmentProperties{
		PrincipalID: new(i.principalID()), PrincipalType: new(armauthorization.PrincipalTypeServicePrincipal), Description: new(i.cloud.assignmentMark()),
	})
	return err
}

func (g *grant) explain() []string {
	i := g.identity
	return explainAssign(g.scopeID(), i.roleID, i.variable("PRINCIPAL_ID"), i.cloud.assignmentMark())
}

// assignmentMark is the description that marks a cluster's assignments, which take no tags.
func (c *Cloud) assignmentMark() string { return tagInfraID + "=" + c.infraID }

// assignmentName includes the principal, since an identity that is made again
// is a new one and an assignment cannot change its principal.
func assignmentName(scopeID, principalID, roleID string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(strings.ToLower("hcpkit|"+scopeID+"|"+principalID+"|"+roleID))).String()
}

// assignmentsAt lists those made at exactly that scope, once in a run. A group that is gone has none.
func (a *Account) assignmentsAt(ctx context.Context, scopeID string) ([]*armauthorization.RoleAssignment, error) {
	return a.assignments.Get(strings.ToLower(scopeID), func() ([]*armauthorization.RoleAssignment, error) {
		pager := a.authorization.NewRoleAssignmentsClient().NewListForScopePager(strings.TrimPrefix(scopeID, "/"),
			&armauthorization.RoleAssignmentsClientListForScopeOptions{Filter: new("atScope()")})
		all, err := access.All(ctx, pager, func(page armauthorization.RoleAssignmentsClientListForScopeResponse) []*armauthorization.RoleAssignment {
			return page.Value
		})
		if group := groupIn(scopeID); strings.EqualFold(scopeID, a.groupID(group)) {
			err = a.unlessGroupGone(ctx, err, group)
		}
		return slices.DeleteFunc(all, func(have *armauthorization.RoleAssignment) bool {
			return !strings.EqualFold(value(value(have.Properties).Scope), scopeID)
		}), err
	})
}

// assign grants a built-in role, and returns the assignment's ID.
func (a *Account) assign(ctx context.Context, scopeID, roleID string, to armauthorization.RoleAssignmentProperties) (string, error) {
	to.RoleDefinitionID = new(a.subscriptionScope() + "/providers/Microsoft.Authorization/roleDefinitions/" + roleID)
	name := assignmentName(scopeID, value(to.PrincipalID), roleID)
	_, err := a.authorization.NewRoleAssignmentsClient().Create(ctx, strings.TrimPrefix(scopeID, "/"), name,
		armauthorization.RoleAssignmentCreateParameters{Properties: &to}, nil)
	if err != nil && !access.HasCode(err, "RoleAssignmentExists") {
		return "", a.nameLocks(ctx, err, scopeID)
	}
	return scopeID + "/providers/Microsoft.Authorization/roleAssignments/" + name, nil
}

// unassign tries every assignment, whatever becomes of the others.
func (a *Account) unassign(ctx context.Context, ids ...string) error {
	var faults []error
	for _, id := range ids {
		_, err := a.authorization.NewRoleAssignmentsClient().DeleteByID(ctx, strings.TrimPrefix(id, "/"), nil)
		if access.IgnoreNotFound(err) == nil {
			a.deleted.Store(strings.ToLower(id), true)
		}
		faults = append(faults, access.Describe(a.nameLocks(ctx, access.IgnoreNotFound(err), id)))
	}
	return errors.Join(faults...)
}

// explainAssign takes the name of the shell variable that holds the principal's ID.
func explainAssign(scopeID, roleID, principalVariable, description string) []string {
	return []string{shell.Cmd("az", "role", "assignment", "create", "--role", roleID,
		"--assignee-object-id", shell.Var(principalVariable), "--assignee-principal-type", "ServicePrincipal",
		"--scope", scopeID, "--description", description, "--output", "none")}
}

func explainUnassign(ids ...string) []string {
	return []string{shell.Cmd(append([]string{"az", "role", "assignment", "delete", "--ids"}, ids...)...)}
}

// marked lists the IDs of the assignments at a scope that bear this cluster's mark, less those of the given principals.
func (c *Cloud) marked(ctx context.Context, scopeID string, except ...string) ([]string, error) {
	all, err := c.assignmentsAt(ctx, scopeID)
	var ids []string
	for _, have := range all {
		if p := value(have.Properties); value(p.Description) == c.assignmentMark() && !slices.Contains(except, value(p.PrincipalID)) {
			ids = append(ids, value(have.ID))
		}
	}
	return ids, err
}
