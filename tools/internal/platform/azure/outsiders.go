package azure

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/msi/armmsi"
	"golang.org/x/sync/errgroup"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// usersOf names the other clusters whose subnet or security group is one of these resources, or lies in one.
func (c *Cloud) usersOf(ids ...string) platform.Users {
	return c.NeighboursThat(func(n platform.Neighbour) bool {
		used := []string{n.Recorded(settings.SubnetID.Setting), n.Recorded(settings.NSGID.Setting)}
		if n.Hosted != nil {
			spec := value(n.Hosted.Spec.Platform.Azure)
			used = append(used, spec.SubnetID, spec.SecurityGroupID)
		}
		return slices.ContainsFunc(ids, func(id string) bool {
			return slices.ContainsFunc(used, func(u string) bool { return strings.HasPrefix(strings.ToLower(u)+"/", strings.ToLower(id)+"/") })
		})
	})
}

// trustingIdentity is a managed identity with its federated credentials.
type trustingIdentity struct {
	id, name    string
	credentials []*armmsi.FederatedIdentityCredential
}

// unmarkedIdentities lists the subscription's identities that are no cluster's, once in a run.
func (a *Account) unmarkedIdentities(ctx context.Context) ([]trustingIdentity, error) {
	return a.unmarked.Get(func() ([]trustingIdentity, error) {
		all, err := access.All(ctx, a.identities.NewUserAssignedIdentitiesClient().NewListBySubscriptionPager(nil),
			func(page armmsi.UserAssignedIdentitiesClientListBySubscriptionResponse) []*armmsi.Identity {
				return page.Value
			})
		if err != nil {
			return nil, err
		}
		all = slices.DeleteFunc(all, func(i *armmsi.Identity) bool { return tags(i.Tags).get(tagInfraID) != "" })
		listed := make([]trustingIdentity, len(all))
		var group errgroup.Group
		group.SetLimit(8)
		for at, i := range all {
			group.Go(func() error {
				credentials, err := a.credentialsOf(ctx, groupIn(value(i.ID)), value(i.Name))
				listed[at] = trustingIdentity{value(i.ID), value(i.Name), credentials}
				return err
			})
		}
		return listed, group.Wait()
	})
}

// outsideTrust names the identities that would go on trusting the cluster's issuer after the removal.
func (c *Cloud) outsideTrust(ctx context.Context) (names []string, _ error) {
	all, err := c.unmarkedIdentities(ctx)
	for _, i := range all {
		if slices.ContainsFunc(i.credentials, func(f *armmsi.FederatedIdentityCredential) bool {
			return platform.SameIssuer(value(value(f.Properties).Issuer), c.issuer.URL()) && !c.removes(i.id, value(f.Name))
		}) {
			names = append(names, "identity "+groupIn(i.id)+"/"+i.name)
		}
	}
	if access.HasStatus(err, http.StatusForbidden) {
		return names, fault.Warn("without knowing whether other identities trust this issuer, since they may not be listed")
	}
	return names, access.Describe(err)
}

// removes reports whether a federated credential goes with the cluster's own.
func (c *Cloud) removes(identityID, credentialName string) bool {
	return slices.ContainsFunc(c.members, func(i *identity) bool {
		own := slices.ContainsFunc(i.credentials, func(f *credential) bool { return strings.EqualFold(f.name(), credentialName) })
		return strings.EqualFold(i.id, identityID) && (own || i.ours() && !c.identitiesStay)
	})
}
