package azure

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/azure/entra"
)

const (
	dnsApplicationStep = "dns/application"
	dnsPrincipalStep   = "dns/principal"

	dnsZoneContributorRole = "befefa01-2a29-4197-83a8-272ff33ce314"
	readerRole             = "acdd72a7-3385-48ef-bd42-f606fba81ae7"
)

func (d *externalDNS) PrincipalSteps() []*graph.Step {
	return described(d.applicationStep(), d.principalStep(),
		d.roleStep("zone", "DNS Zone Contributor role of external-dns on "+d.Name, dnsZoneContributorRole, func() string { return d.zoneID(d.place) }),
		// external-dns finds its zone by listing the group's.
		d.roleStep("group", "Reader role of external-dns on the zone's group", readerRole, func() string { return d.account.groupID(d.place.group) }))
}

// applicationName keeps within the 120 characters of the portal's own limit.
func (d *externalDNS) applicationName() string {
	return "hcpkit-external-dns-" + d.Name[:min(len(d.Name), 60)] + "-" + d.Management
}

func (d *externalDNS) applicationTags() []string {
	return []string{d.mark(), "hcpkit_domain=" + d.Name}
}

// applications lists ours, the one to use first. A lost reply or a concurrent run can have made several.
func (d *externalDNS) applications(ctx context.Context) ([]entra.Application, error) {
	apps, err := d.entra.Applications(ctx, d.applicationName())
	apps = slices.DeleteFunc(apps, func(app entra.Application) bool {
		return slices.ContainsFunc(d.applicationTags(), func(tag string) bool { return !slices.Contains(app.Tags, tag) })
	})
	slices.SortFunc(apps, func(a, b entra.Application) int {
		return cmp.Or(cmp.Compare(min(len(b.Passwords), 1), min(len(a.Passwords), 1)), cmp.Compare(a.ID, b.ID))
	})
	return apps, err
}

func (d *externalDNS) applicationStep() *graph.Step {
	var all, spare []entra.Application
	look := func(ctx context.Context) (_ graph.State, err error) {
		if all, err = d.applications(ctx); len(all) == 0 {
			return graph.State{}, err
		}
		// One that has a secret may be in use, so it stays until the cleanup.
		d.app, spare = all[0], slices.DeleteFunc(slices.Clone(all[1:]), func(app entra.Application) bool { return len(app.Passwords) > 0 })
		return graph.State{Exists: true, Diffs: graph.Compare("spare copies", 0, len(spare))}, nil
	}
	deleteAll := func(ctx context.Context, apps []entra.Application) (err error) {
		for _, app := range apps {
			err = errors.Join(err, d.entra.DeleteApplication(ctx, app.ID))
		}
		return err
	}
	return &graph.Step{
		Name: dnsApplicationStep, Title: "Entra application " + d.applicationName(), Look: look,
		Apply: func(ctx context.Context, seen graph.State) (err error) {
			if !seen.Exists {
				d.app, err = d.entra.CreateApplication(ctx, entra.Application{
					DisplayName: d.applicationName(), SignInAudience: "AzureADMyOrg", Tags: d.applicationTags(),
					Notes: "Writes the DNS records of HyperShift control planes in " + d.Name + ". Made by hcpkit.",
				})
				if err != nil {
					return err
				}
				if _, err := look(ctx); err != nil {
					return err
				}
			}
			return deleteAll(ctx, spare)
		},
		Remove: func(ctx context.Context) error { return deleteAll(ctx, all) },
		Explain: func() []string {
			return []string{
				shell.Capture("DNS_APP_ID", shell.Cmd("az", "ad", "app", "create", "--display-name", d.applicationName(), "--sign-in-audience", "AzureADMyOrg", "--query", "appId", "--output", "tsv")),
				shell.Cmd("az", "ad", "app", "update", "--id", shell.Var("DNS_APP_ID"), "--set", `tags=["`+strings.Join(d.applicationTags(), `","`)+`"]`),
			}
		},
		ExplainRemove: func() (lines []string) {
			for _, app := range all {
				lines = append(lines, shell.Cmd("az", "ad", "app", "delete", "--id", app.ID))
			}
			return lines
		},
	}
}

// principalStep has no Remove: it goes with the application.
func (d *externalDNS) principalStep() *graph.Step {
	return &graph.Step{
		Name: dnsPrincipalStep, Title: "service principal of external-dns", Needs: []string{dnsApplicationStep},
		Look: func(ctx context.Context) (_ graph.State, err error) {
			if d.app.ID != "" {
				d.principalID, err = d.entra.Principal(ctx, d.app.AppID)
			}
			return graph.State{Exists: d.principalID != ""}, err
		},
		Apply: func(ctx context.Context, _ graph.State) (err error) {
			d.principalID, err = d.entra.CreatePrincipal(ctx, d.app.AppID)
			return err
		},
		Explain: func() []string {
			return []string{shell.Capture("DNS_PRINCIPAL_ID", shell.Cmd("az", "ad", "sp", "create", "--id", shell.Var("DNS_APP_ID"), "--query", "id", "--output", "tsv"))}
		},
	}
}

// roleStep also clears the assignments of a principal that someone has deleted, which Azure keeps.
func (d *externalDNS) roleStep(name, title, roleID string, scopeID func() string) *graph.Step {
	description := strings.Join(d.applicationTags(), " ")
	var held, dangling []string
	var zoneWasMissing bool
	return &graph.Step{
		Name: "dns/role/" + name, Title: title, Needs: []string{dnsZoneStep, dnsPrincipalStep},
		Look: func(ctx context.Context) (graph.State, error) {
			if held, dangling = nil, nil; d.place.group == "" {
				return graph.State{}, nil
			}
			all, err := d.account.assignmentsAt(ctx, scopeID())
			if zoneWasMissing = zoneWasMissing || d.zone == nil; zoneWasMissing {
				err = access.IgnoreNotFound(err) // A zone that is missing, or new in this run, has none.
			}
			for _, have := range all {
				switch p := value(have.Properties); {
				case !strings.EqualFold(path.Base(value(p.RoleDefinitionID)), roleID):
				case strings.EqualFold(value(p.PrincipalID), d.principalID):
					held = append(held, value(have.ID))
				case value(p.Description) == description:
					dangling = append(dangling, value(have.ID))
				}
			}
			return graph.State{Exists: len(held)+len(dangling) > 0, Diffs: graph.Compare("assignments of a deleted principal", 0, len(dangling))}, err
		},
		Apply: func(ctx context.Context, _ graph.State) error {
			if _, err := d.account.assign(ctx, scopeID(), roleID, armauthorization.RoleAssignmentProperties{
				PrincipalID: &d.principalID, PrincipalType: new(armauthorization.PrincipalTypeServicePrincipal), Description: &description,
			}); err != nil {
				return err
			}
			return d.account.unassign(ctx, dangling...)
		},
		Remove:        func(ctx context.Context) error { return d.account.unassign(ctx, slices.Concat(held, dangling)...) },
		Explain:       func() []string { return explainAssign(scopeID(), roleID, "DNS_PRINCIPAL_ID", description) },
		ExplainRemove: func() []string { return explainUnassign(slices.Concat(held, dangling)...) },
	}
}
