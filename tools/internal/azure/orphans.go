package azure

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/azure/access"
	"hcpkit/tools/internal/check"
	"hcpkit/tools/internal/cli"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/report"
	"hcpkit/tools/internal/settings"
	"hcpkit/tools/internal/web"
)

// orphan is a resource that hcpkit made for a cluster.
type orphan struct {
	Cluster string `json:"cluster"`
	InfraID string `json:"infraID"`
	ID      string `json:"id"`
	// Management is empty if no management cluster could be reached when it was made.
	Management string `json:"managementCluster"`
}

func listOrphans(ctx context.Context, s *cli.Session) error {
	transport, caBundle := web.Transport(s.Settings)
	a, mgmt := Connect(s.Settings, transport), kube.Management(s.Settings)
	checks := append(s.Settings.Checks("", settings.Uses{}), check.Known(settings.CABundle.CheckName(), "", caBundle), a.SignIn(), mgmt.Access())
	if err := s.Look(ctx, cli.Job{Checks: checks}); err != nil {
		return err
	}
	stop := s.Report.Watch("listing the subscription", 0)
	var clusters hyperv1.HostedClusterList
	made, azureErr := a.everythingMade(ctx)
	uid, uidErr := mgmt.UID(ctx)
	err := cmp.Or(access.Describe(azureErr), uidErr, mgmt.ListAny(ctx, &clusters))
	stop()
	if err != nil {
		return err
	}
	var orphans []orphan
	var elsewhere []string
	for _, o := range made {
		switch {
		case o.Management != "" && o.Management != uid:
			elsewhere = append(elsewhere, o.Cluster)
		case !slices.ContainsFunc(clusters.Items, func(hc hyperv1.HostedCluster) bool { return hc.Spec.InfraID == o.InfraID }):
			orphans = append(orphans, o)
		}
	}
	if len(orphans) == 0 {
		s.Report.Say("No orphans.")
	} else {
		report.Table(s.Report, []string{"CLUSTER", "INFRA ID", "RESOURCE"}, orphans, func(o orphan) []string {
			return []string{o.Cluster, o.InfraID, o.ID[len(a.groupID("")):]}
		})
		s.Report.Say("\nTo delete a cluster's resources, run `%s`. One that is still being set up is listed too.",
			s.Task("teardown", "ENV_FILE=..."))
	}
	if len(elsewhere) > 0 {
		s.Report.Say("Not judged, since another management cluster hosts them: %s.", strings.Join(slices.Compact(elsewhere), ", "))
	}
	return nil
}

// everythingMade lists without a tag filter, since Azure leaves the tags out of a list that has one.
func (a *Account) everythingMade(ctx context.Context) ([]orphan, error) {
	var made []orphan
	add := func(id *string, have tags) {
		if infraID := have.get(tagInfraID); infraID != "" {
			made = append(made, orphan{have.get(tagCluster), infraID, value(id), have.get(tagManagement)})
		}
	}
	groups, err := access.All(ctx, a.resources.NewResourceGroupsClient().NewListPager(nil),
		func(page armresources.ResourceGroupsClientListResponse) []*armresources.ResourceGroup {
			return page.Value
		})
	if err != nil {
		return nil, err
	}
	for _, g := range groups {
		add(g.ID, g.Tags)
	}
	resources, err := access.All(ctx, a.resources.NewClient().NewListPager(nil),
		func(page armresources.ClientListResponse) []*armresources.GenericResourceExpanded { return page.Value })
	if err != nil {
		return nil, err
	}
	for _, r := range resources {
		add(r.ID, r.Tags)
		if !strings.EqualFold(value(r.Type), "Microsoft.Storage/storageAccounts") || tags(r.Tags).get(tagShared) == "" {
			continue
		}
		containers, err := a.containers(ctx, groupIn(value(r.ID)), value(r.Name))
		if access.IgnoreNotFound(err) != nil {
			return nil, err
		}
		for _, container := range containers {
			add(container.ID, metadataTags(container.Properties))
		}
	}
	slices.SortFunc(made, func(a, b orphan) int {
		return cmp.Or(strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.ID, b.ID))
	})
	return made, nil
}
