package azure

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"golang.org/x/sync/errgroup"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// Remains implements platform.Cloud.
func (c *Cloud) Remains(ctx context.Context, since time.Time) ([]platform.Made, error) {
	all, err := c.made.Get(since, func() ([]platform.Made, error) { return c.EverythingMade(ctx) })
	return slices.DeleteFunc(slices.Clone(all), func(m platform.Made) bool { return !m.Bears(c.Cluster, c.managementUID) }), err
}

// EverythingMade implements platform.Account. It lists without a tag filter, since Azure leaves the tags out of a list that has one.
func (a *Account) EverythingMade(ctx context.Context) ([]platform.Made, error) {
	var made []platform.Made
	add := func(id string, have tags) {
		if infraID := have.get(tagInfraID); infraID != "" && !a.wasDeleted(id) {
			made = append(made, platform.Made{
				Cluster: have.get(tagCluster), InfraID: infraID, Management: have.get(tagManagement),
				ID: id, Title: id[min(len(id), len(a.groupID(""))):],
			})
		}
	}
	groups, groupsErr := access.All(ctx, a.resources.NewResourceGroupsClient().NewListPager(nil),
		func(page armresources.ResourceGroupsClientListResponse) []*armresources.ResourceGroup {
			return page.Value
		})
	for _, g := range groups {
		add(value(g.ID), g.Tags)
	}
	resources, resourcesErr := access.All(ctx, a.resources.NewClient().NewListPager(nil),
		func(page armresources.ClientListResponse) []*armresources.GenericResourceExpanded { return page.Value })
	faults := []error{unlessForbidden(groupsErr, "resource groups"), unlessForbidden(resourcesErr, "resources")}
	for _, r := range resources {
		if add(value(r.ID), r.Tags); a.mayHoldIssuers(r) {
			containers, err := a.containerMarks(ctx, groupIn(value(r.ID)), value(r.Name))
			for id, have := range containers {
				add(id, have)
			}
			faults = append(faults, unlessForbidden(err, "the containers of "+value(r.Name)))
		}
	}
	assignments, err := access.All(ctx, a.authorization.NewRoleAssignmentsClient().NewListForSubscriptionPager(nil),
		func(page armauthorization.RoleAssignmentsClientListForSubscriptionResponse) []*armauthorization.RoleAssignment {
			return page.Value
		})
	owners := map[string]platform.Made{}
	for _, m := range made {
		owners[m.InfraID] = m
	}
	for _, have := range assignments {
		if infraID, marked := strings.CutPrefix(value(value(have.Properties).Description), tagInfraID+"="); marked {
			// An assignment names only the infra ID, so its cluster's other resources speak for it.
			add(value(have.ID), tags{tagInfraID: &infraID, tagCluster: new(owners[infraID].Cluster), tagManagement: new(owners[infraID].Management)})
		}
	}
	slices.SortFunc(made, func(a, b platform.Made) int { return strings.Compare(a.ID, b.ID) })
	return made, errors.Join(append(faults, unlessForbidden(err, "role assignments"))...)
}

// unlessForbidden lets a principal with narrow rights go on, and says what it could not see.
func unlessForbidden(err error, what string) error {
	if access.HasStatus(err, http.StatusForbidden) {
		return fault.Warn("%s were not looked through: %w", what, access.Describe(err))
	}
	return access.Describe(err)
}

func (a *Account) mayHoldIssuers(r *armresources.GenericResourceExpanded) bool {
	ours := tags(r.Tags).get(tagShared) != "" || a.accounts[value(r.Name)] != nil
	return ours && strings.EqualFold(value(r.Type), "Microsoft.Storage/storageAccounts") && !a.wasDeleted(value(r.ID))
}

// containerMarks reads each container by itself, since Resource Manager's list leaves out their metadata.
func (a *Account) containerMarks(ctx context.Context, group, account string) (map[string]tags, error) {
	containers, err := a.containers(ctx, group, account)
	if err != nil {
		return nil, err
	}
	found := make([]tags, len(containers))
	var reads errgroup.Group
	reads.SetLimit(8)
	for at, container := range containers {
		reads.Go(func() error {
			reply, err := a.storage.NewBlobContainersClient().Get(ctx, group, account, value(container.Name), nil)
			found[at] = metadataTags(reply.ContainerProperties)
			return access.IgnoreNotFound(err)
		})
	}
	err = reads.Wait()
	byID := map[string]tags{}
	for at, container := range containers {
		byID[value(container.ID)] = found[at]
	}
	return byID, err
}
