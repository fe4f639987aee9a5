package azure

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/azure/access"
)

// right is an action in a resource group.
type right struct{ group, action string }

// rightsFor lists what a step's writes need.
func (c *Cloud) rightsFor(step string) []right {
	const network = "Microsoft.Network/"
	n, managed, persistent := c.net, c.managed.name, c.persistent.name
	kind, rest, _ := strings.Cut(strings.TrimPrefix(step, "azure/"), "/")
	switch kind {
	case "group":
		return []right{{rest, createGroup}}
	case "storage-account":
		return []right{{persistent, "Microsoft.Storage/storageAccounts/write"}}
	case "container":
		return []right{{persistent, "Microsoft.Storage/storageAccounts/blobServices/containers/write"}}
	case "identity":
		return []right{{persistent, "Microsoft.ManagedIdentity/userAssignedIdentities/write"}}
	case "credential":
		return []right{{persistent, "Microsoft.ManagedIdentity/userAssignedIdentities/federatedIdentityCredentials/write"}}
	case "role":
		_, where, _ := strings.Cut(rest, "/")
		group := theDNSGroup
		if scope(where) != dnsScope {
			group, _ = c.groupOf(scope(where))
		}
		return []right{{group, "Microsoft.Authorization/roleAssignments/write"}}
	case "security-group":
		if n.nsg.own != brought {
			return []right{{n.nsgGroup, network + "networkSecurityGroups/write"}}
		}
	case "subnet":
		if n.vnet.own != brought {
			return []right{
				{n.vnetGroup, network + "virtualNetworks/write"}, {n.vnetGroup, network + "virtualNetworks/subnets/write"},
				{n.nsgGroup, network + "networkSecurityGroups/join/action"},
			}
		}
	case "load-balancer":
		return []right{{managed, network + "publicIPAddresses/write"}, {managed, network + "publicIPAddresses/join/action"}, {managed, network + "loadBalancers/write"}}
	case "zone-link":
		return []right{
			{managed, network + "privateDnsZones/write"}, {managed, network + "privateDnsZones/virtualNetworkLinks/write"},
			{n.vnetGroup, network + "virtualNetworks/join/action"},
		}
	}
	return nil
}

const (
	createGroup = "Microsoft.Resources/subscriptions/resourceGroups/write"
	// theDNSGroup cannot be a group's name. It is looked up only if the subscription's rights fall short.
	theDNSGroup = "/dns"
)

// hasRights looks at a group only for what the subscription does not grant. Azure does
// not show deny assignments or conditions here, so a pass is no promise.
func (a *Account) hasRights(ctx context.Context, steps []*graph.Step) (string, error) {
	everywhere, err := a.permissionsAt(ctx, a.subscriptionScope())
	if err != nil && !access.HasCode(err, "AuthorizationFailed") {
		return "", err
	}
	byName := map[string]*Cloud{}
	for _, c := range a.clouds {
		byName[c.Name] = c
	}
	granted := map[string]bool{}
	missing := map[string][]string{}
	for _, step := range steps {
		c := cmp.Or(byName[step.Cluster], a.clouds[0])
		for _, r := range c.rightsFor(step.Name) {
			if _, known := granted[r.action]; !known {
				granted[r.action] = allows(everywhere, r.action)
			}
			if granted[r.action] {
				continue
			}
			scopeID, err := c.lacksAt(ctx, r)
			if err != nil {
				return "", err
			}
			if scopeID != "" && !slices.Contains(missing[scopeID], r.action) {
				missing[scopeID] = append(missing[scopeID], r.action)
			}
		}
	}
	var faults []error
	for _, scopeID := range slices.Sorted(maps.Keys(missing)) {
		faults = append(faults, fault.New("the signed-in principal lacks %s at %s", strings.Join(missing[scopeID], ", "), scopeID).
			Fix("Give it the role in config/azure-role.json there, or both Contributor and User Access Administrator."))
	}
	return "the signed-in principal has the rights", errors.Join(faults...)
}

// lacksAt returns the scope at which the right would have to be granted, or "" if its group grants it.
func (c *Cloud) lacksAt(ctx context.Context, r right) (string, error) {
	if r.group == theDNSGroup {
		zones, err := c.PublicZones(ctx, settings.DNSZoneGroup.Of(c.Settings))
		at := slices.IndexFunc(zones, func(z *armdns.Zone) bool {
			return strings.EqualFold(value(z.Name), settings.ParentDNSZone.Of(c.Settings))
		})
		if at < 0 {
			return "", err
		}
		r.group = groupIn(value(zones[at].ID))
	}
	scopeID := c.groupID(r.group)
	permissions, err := c.permissionsAt(ctx, scopeID)
	switch {
	case access.NotFound(err) || r.group == "":
		return c.subscriptionScope(), nil
	case err != nil && !access.HasCode(err, "AuthorizationFailed"):
		return "", err
	case err == nil && (r.action == createGroup || allows(permissions, r.action)):
		return "", nil
	}
	return scopeID, nil
}

func (a *Account) permissionsAt(ctx context.Context, scopeID string) ([]*armauthorization.Permission, error) {
	return a.permissions.Get(strings.ToLower(scopeID), func() (all []*armauthorization.Permission, err error) {
		for target, version := scopeID+"/providers/Microsoft.Authorization/permissions", "2022-04-01"; target != ""; version = "" {
			var page armauthorization.PermissionGetResult
			if err := a.read(ctx, target, version, &page); err != nil {
				return nil, err
			}
			all, target = append(all, page.Value...), value(page.NextLink)
		}
		return all, nil
	})
}

// allows applies each role's notActions to that role alone, as Azure does.
func allows(permissions []*armauthorization.Permission, action string) bool {
	matches := func(pattern *string) bool {
		return regexp.MustCompile("(?i)^" + strings.ReplaceAll(regexp.QuoteMeta(value(pattern)), `\*`, ".*") + "$").MatchString(action)
	}
	return slices.ContainsFunc(permissions, func(p *armauthorization.Permission) bool {
		return slices.ContainsFunc(p.Actions, matches) && !slices.ContainsFunc(p.NotActions, matches)
	})
}
