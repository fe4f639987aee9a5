package azure

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// group is the step of a resource group.
type group struct {
	graph.Out[*armresources.ResourceGroup]
	at address
}

func groupTitle(name string) string { return "resource group " + name }

type seenGroup = graph.Seen[*armresources.ResourceGroup]

// groups are a cluster's, by purpose. One may serve several purposes, and what the user has brought has none.
type groups struct {
	managed, vnet, nsg group
	// own are those of config.ownGroups.
	own []group
}

// ownNamed is the zero group if the cluster has none of that name.
func (all groups) ownNamed(name string) group {
	for _, g := range all.own {
		if strings.EqualFold(g.at.name, name) {
			return g
		}
	}
	return group{}
}

// addPersistentGroup adds the group that clusters share. It is a script's first Azure step, so it selects the subscription.
func (c *Cloud) addPersistentGroup(b *graph.Builder) group {
	r := c.groupResource(c.persistent, shared)
	spec := r.spec()
	spec.Explain = func(ctx context.Context, seen seenGroup) []string {
		return append([]string{az("account set", "--subscription", c.SubscriptionID).line()}, r.explain(ctx, seen)...)
	}
	return group{graph.Add(b.Shared().In(phaseShared), spec), c.persistent}
}

func (c *Cloud) addGroups(b *graph.Builder, persistent group) (all groups) {
	for _, at := range c.ownGroups {
		all.own = append(all.own, c.addOwnGroup(b, at))
	}
	find := func(name string, how sharing) group {
		if how == brought {
			return group{}
		}
		return cmp.Or(all.ownNamed(name), persistent)
	}
	all.managed = find(c.managed.name, exclusive)
	all.vnet = find(c.net.vnet.group, c.net.vnetSharing)
	all.nsg = find(c.net.nsg.group, c.net.nsgSharing)
	return all
}

func (c *Cloud) addOwnGroup(b *graph.Builder, at address) group {
	how := borrowable
	if at == c.managed {
		how = exclusive
	}
	spec := c.groupResource(at, how).spec()
	spec.BeforeRemove = func(ctx context.Context, _ seenGroup) ([]string, error) { return c.contentNotes(ctx, at.name, how) }
	if how == exclusive {
		spec.Spare = func(ctx context.Context) error {
			return errors.Join(platform.Spare(c.usersOf(at.id))(ctx), c.spareMixedGroup(ctx))
		}
	}
	return group{graph.Add(b.In(PhaseInfra), spec), at}
}

func (c *Cloud) groupResource(at address, how sharing) resource[armresources.ResourceGroup] {
	remove := az("group delete", "--name", at.name, "--yes")
	destroy := remove.ifEmpty(az("resource list", "--resource-group", at.name))
	if how == exclusive {
		destroy = remove.String()
	}
	return resource[armresources.ResourceGroup]{
		cloud:   c,
		stepID:  "azure/group/" + strings.ToLower(at.name),
		title:   groupTitle(at.name),
		at:      at,
		sharing: how,
		want:    armresources.ResourceGroup{Location: &c.location, Tags: c.tagsAt(at, how, nil)},
		create:  az("group create", "--name", at.name, "--location", c.location),
		destroy: destroy,
		mayGo:   func(ctx context.Context) error { return c.groupMayGo(ctx, at.name, how) },
		calls: calls[armresources.ResourceGroup]{
			get: func(ctx context.Context) (armresources.ResourceGroup, error) {
				reply, err := c.resourceGroups.Get(ctx, at.name, nil)
				return reply.ResourceGroup, err
			},
			put: func(ctx context.Context, want armresources.ResourceGroup) (armresources.ResourceGroup, error) {
				c.assignments.Forget(strings.ToLower(at.id))
				reply, err := c.resourceGroups.CreateOrUpdate(ctx, at.name, want, nil)
				return reply.ResourceGroup, err
			},
			delete: func(ctx context.Context, name string) error {
				return errOf(access.Complete(ctx, func() (*runtime.Poller[armresources.ResourceGroupsClientDeleteResponse], error) {
					return c.resourceGroups.BeginDelete(ctx, name, nil)
				}))
			},
		},
	}
}

type listedResource = armresources.GenericResourceExpanded

// contents lists the top-level resources in a group.
func (a *Account) contents(ctx context.Context, group string) ([]*listedResource, error) {
	all, err := access.All(ctx, a.resources.NewClient().NewListByResourceGroupPager(group, nil),
		func(page armresources.ClientListByResourceGroupResponse) []*listedResource { return page.Value })
	all = slices.DeleteFunc(all, func(r *listedResource) bool { return a.wasDeleted(value(r.ID)) })
	return all, a.unlessGroupGone(ctx, err, group)
}

// contentNotes say what would go with one of the cluster's own groups, or keep it.
func (c *Cloud) contentNotes(ctx context.Context, group string, how sharing) (notes []string, _ error) {
	held, err := c.contents(ctx, group)
	for _, r := range held {
		switch {
		case how == exclusive && strings.EqualFold(value(r.Type), "Microsoft.Compute/disks"):
			notes = append(notes, "with disk "+value(r.Name)+" and its data")
		case how == exclusive:
			notes = append(notes, "with "+path.Base(value(r.Type))+"/"+value(r.Name))
		case !c.owns(r.Tags):
			notes = append(notes, "unless it still holds "+value(r.Name)+", which hcpkit did not create")
		}
	}
	if how == exclusive && c.Force && c.Existing != nil {
		notes = append(notes, "FORCE=1: even if machines are left in it")
	}
	return notes, err
}

// groupMayGo is asked at the last moment, since deleting a group takes all that is in it.
func (c *Cloud) groupMayGo(ctx context.Context, group string, how sharing) error {
	if how == exclusive {
		if c.Force {
			return nil
		}
		return c.noMachines(ctx)
	}
	held, err := c.contents(ctx, group)
	switch {
	case err != nil:
		return err
	case len(held) == 0:
		return c.seesAllIn(ctx, c.groupID(group))
	case how == shared:
		return graph.Kept("it still holds " + phrase.Count(len(held), "resource"))
	}
	var names []string
	for _, r := range held {
		names = append(names, value(r.Type)+"/"+value(r.Name))
	}
	const cause = "it is not deleted, because it holds what hcpkit did not create for this cluster: %s"
	return fault.New(cause, strings.Join(names, ", ")).
		Fix("Move or delete that, and run the task again. To keep the group for good, remove its %s tag.", tagInfraID)
}

// seesAllIn guards against a list that only looks empty: Azure leaves out the kinds that the caller may not read.
func (a *Account) seesAllIn(ctx context.Context, groupID string) error {
	permissions, err := a.permissionsAt(ctx, groupID)
	if err != nil || allows(permissions, "Any.Provider/anyKind/read") {
		return err
	}
	return fault.New("it is not deleted, because the signed-in principal lacks */read and so cannot see whether it is empty").
		Fix("Give the principal the Reader role on %s, and run the task again.", groupID)
}
