package azure

import (
	"context"
	"fmt"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/platform/azure/access"
)

// roomForRoles compares what the new clusters need with what the subscription may still hold.
// The limit differs between subscriptions, and only a preview API tells it.
func (a *Account) roomForRoles(ctx context.Context, fresh []*Cloud) (string, error) {
	var usage struct{ RoleAssignmentsLimit, RoleAssignmentsCurrentCount int }
	err := a.read(ctx, a.subscriptionScope()+"/providers/Microsoft.Authorization/roleAssignmentsUsageMetrics", "2019-08-01-preview", &usage)
	if err == nil && usage.RoleAssignmentsLimit == 0 {
		err = fault.New("the reply names no limit")
	}
	if err != nil {
		return "", fault.Warn("cannot tell whether the subscription has room for the role assignments: %w", access.Describe(err))
	}
	needed, free := 0, max(usage.RoleAssignmentsLimit-usage.RoleAssignmentsCurrentCount, 0)
	marks := map[string]bool{}
	for _, c := range fresh {
		marks[c.assignmentMark()] = true
		for _, i := range c.members {
			needed += len(i.grants)
		}
	}
	if needed > free {
		// An interrupted run may have made some already. The list is long, so it is read only now.
		held, err := access.All(ctx, a.authorization.NewRoleAssignmentsClient().NewListForSubscriptionPager(nil),
			func(page armauthorization.RoleAssignmentsClientListForSubscriptionResponse) []*armauthorization.RoleAssignment {
				return page.Value
			})
		if err != nil {
			return "", err
		}
		for _, have := range held {
			if p := value(have.Properties); marks[value(p.Description)] && !strings.HasSuffix(value(p.RoleDefinitionID), blobDataContributor) {
				needed--
			}
		}
	}
	if needed > free {
		return "", fault.New("%s would need %d more role assignments, but the subscription has room for %d under its limit of %d",
			phrase.Count(len(fresh), "new cluster"), needed, free, usage.RoleAssignmentsLimit).
			Fix("Delete unused ones (`az role assignment list --all` shows those of deleted principals with no name), create fewer clusters, or use another subscription.")
	}
	return fmt.Sprintf("the subscription has room for %d more role assignments", free), nil
}

// addressesPerCluster counts the one for egress, and the one that the cluster takes for its ingress.
const addressesPerCluster = 2

// roomForAddresses checks one region's public IP quota for its new clusters.
func (a *Account) roomForAddresses(ctx context.Context, location string, fresh []*Cloud) (string, error) {
	usages, err := access.All(ctx, newClient(a, armnetwork.NewUsagesClient).NewListPager(location, nil),
		func(page armnetwork.UsagesClientListResponse) []*armnetwork.Usage { return page.Value })
	if err != nil {
		return "", fault.Warn("cannot tell whether %s has quota for the public IP addresses: %w", location, access.Describe(err))
	}
	for _, usage := range usages {
		name, limit := value(value(usage.Name).Value), value(usage.Limit)
		if !strings.EqualFold(name, "PublicIPAddresses") && !strings.EqualFold(name, "IPv4StandardSkuPublicIpAddresses") && !strings.EqualFold(name, "StandardSkuPublicIpAddresses") {
			continue
		}
		needed, free := addressesPerCluster*len(fresh), int(max(limit-value(usage.CurrentValue), 0))
		for i := 0; i < len(fresh) && needed > free; i++ {
			held, err := fresh[i].publicAddresses(ctx) // An interrupted run may have made them already.
			if err != nil {
				return "", err
			}
			needed -= min(len(held), addressesPerCluster)
		}
		if needed > free {
			return "", fault.New("quota: %s would need %d more public IP addresses (%s) in %s, but only %d of %d are free",
				phrase.Count(len(fresh), "new cluster"), needed, name, location, free, limit).
				Fix("Ask for more quota in the Azure portal, or use another LOCATION.")
		}
	}
	return "there is quota for the public IP addresses", nil
}
