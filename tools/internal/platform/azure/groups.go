package azure

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform/azure/access"
)

const typeDisk = "Microsoft.Compute/disks"

type group struct {
	resource[armresources.ResourceGroup]
	name string
	step *graph.Step
}

// groupNamed returns the one step for a group, however many purposes it serves.
func (c *Cloud) groupNamed(name string, own tenure) *group {
	key := strings.ToLower(name)
	known := c.ownGroups
	if own == shared {
		known = c.groups
	}
	if c.persistent != nil && strings.EqualFold(c.persistent.name, name) {
		return c.persistent
	}
	if known[key] == nil {
		known[key] = c.newGroup(name, own)
	}
	return known[key]
}

func (c *Cloud) newGroup(name string, own tenure) *group {
	client := c.resources.NewResourceGroupsClient()
	g := &group{name: name}
	g.resource = resource[armresources.ResourceGroup]{
		cloud: c, title: "resource group " + name, id: c.groupID(name), own: own,
		get: func(ctx context.Context) (armresources.ResourceGroup, error) {
			reply, err := client.Get(ctx, name, nil)
			return reply.ResourceGroup, err
		},
		envelope: func(g armresources.ResourceGroup) envelope {
			return envelope{g.Tags, value(g.Location), value(value(g.Properties).ProvisioningState)}
		},
		want: func() armresources.ResourceGroup {
			return armresources.ResourceGroup{Location: &c.location, Tags: c.tagsFor(own)}
		},
		put: func(ctx context.Context, want armresources.ResourceGroup) (armresources.ResourceGroup, error) {
			c.assignments.Forget(strings.ToLower(g.id))
			reply, err := client.CreateOrUpdate(ctx, name, want, nil)
			return reply.ResourceGroup, err
		},
		delete: func(ctx context.Context) error {
			if err := g.mayGo(ctx); err != nil {
				return err
			}
			return finish(ctx, func() (*runtime.Poller[armresources.ResourceGroupsClientDeleteResponse], error) {
				return client.BeginDelete(ctx, name, nil)
			})
		},
	}
	g.step = g.resource.step("azure/group/" + strings.ToLower(name))
	g.step.BeforeRemove = g.beforeRemove
	g.step.Explain = func() []string {
		if own == shared && g.live != nil {
			return nil
		}
		return g.az("group", "create", "--name", name, "--location", c.location)
	}
	g.step.ExplainRemove = func() []string {
		remove := shell.Cmd("az", "group", "delete", "--name", name, "--yes")
		if own == exclusive {
			return []string{remove}
		}
		return []string{ifNone(shell.Line("az", "resource", "list", "--resource-group", name), remove)}
	}
	if own == shared {
		g.step.Phase = phaseShared
	} else {
		g.step.Cluster, g.step.Phase = c.Name, PhaseInfra
	}
	return g
}

// ifNone runs a command only if a list is empty.
func ifNone(list, command string) string {
	return shell.Capture("HELD", list+" --query '[].id' --output tsv") + "\n[ -n \"$HELD\" ] || " + command
}

// contents lists the top-level resources in a group.
func (a *Account) contents(ctx context.Context, group string) ([]*armresources.GenericResourceExpanded, error) {
	all, err := access.All(ctx, a.resources.NewClient().NewListByResourceGroupPager(group, nil),
		func(page armresources.ClientListByResourceGroupResponse) []*armresources.GenericResourceExpanded {
			return page.Value
		})
	return slices.DeleteFunc(all, func(r *armresources.GenericResourceExpanded) bool {
		return a.wasDeleted(value(r.ID))
	}), a.unlessGroupGone(ctx, err, group)
}

// wasDeleted reports whether this run has deleted the resource, or one that held it.
func (a *Account) wasDeleted(id string) bool {
	for id = strings.ToLower(id); len(id) > 1; id = path.Dir(id) {
		if _, deleted := a.deleted.Load(id); deleted {
			return true
		}
	}
	return false
}

func (g *group) beforeRemove(ctx context.Context) ([]string, error) {
	if g.own == shared {
		return []string{"only if it is empty by then"}, nil
	}
	held, err := g.cloud.contents(ctx, g.name)
	var notes []string
	for _, r := range held {
		switch {
		case g.own == exclusive && strings.EqualFold(value(r.Type), typeDisk):
			notes = append(notes, "with disk "+value(r.Name)+" and its data")
		case g.own == exclusive:
			notes = append(notes, "with "+path.Base(value(r.Type))+"/"+value(r.Name))
		case !g.cloud.owns(g.own, r.Tags):
			notes = append(notes, "unless it still holds "+value(r.Name)+", which hcpkit did not create")
		}
	}
	if g.own == exclusive && g.cloud.forced() && g.cloud.Existing != nil {
		notes = append(notes, "FORCE=1: even if machines are left in it")
	}
	return notes, err
}

// mayGo is asked at the last moment, since deleting a group takes all that is in it.
func (g *group) mayGo(ctx context.Context) error {
	if g.own == exclusive {
		if g.cloud.forced() {
			return nil
		}
		return g.cloud.noMachines(ctx)
	}
	held, err := g.cloud.contents(ctx, g.name)
	if err != nil {
		return err
	}
	if len(held) == 0 {
		return g.seesAll(ctx)
	}
	if g.own == shared {
		return graph.Kept("it still holds " + phrase.Count(len(held), "resource"))
	}
	var names []string
	for _, r := range held {
		names = append(names, value(r.Type)+"/"+value(r.Name))
	}
	return fault.New("it is not deleted, because it holds what hcpkit did not create for this cluster: %s", strings.Join(names, ", ")).
		Fix("Move or delete that, and run the task again. To keep the group for good, remove its %s tag.", tagInfraID)
}

// seesAll guards against a list that only looks empty: Azure leaves out the kinds that the caller may not read.
func (g *group) seesAll(ctx context.Context) error {
	permissions, err := g.cloud.permissionsAt(ctx, g.id)
	if err != nil || allows(permissions, "Any.Provider/anyKind/read") {
		return err
	}
	return fault.New("it is not deleted, because the signed-in principal lacks */read and so cannot see whether it is empty").
		Fix("Give the principal the Reader role on %s, and run the task again.", g.id)
}

// nameLocks adds the locks' names to a refusal, since Azure's message gives only their scopes.
func (a *Account) nameLocks(ctx context.Context, refusal error, id string) error {
	parsed, err := arm.ParseResourceID(id)
	if err != nil || !access.HasCode(refusal, "ScopeLocked") {
		return refusal
	}
	var locks struct {
		Value []struct{ ID string }
	}
	if err := a.read(ctx, a.groupID(parsed.ResourceGroupName)+"/providers/Microsoft.Authorization/locks", "2016-09-01", &locks); err != nil {
		return errors.Join(access.Describe(refusal), fault.Warn("the locks cannot be listed: %w", access.Describe(err)))
	}
	var names []string
	for _, lock := range locks.Value {
		names = append(names, path.Base(lock.ID))
	}
	return fmt.Errorf("%w (locks: %s)", access.Describe(refusal), strings.Join(names, ", "))
}
