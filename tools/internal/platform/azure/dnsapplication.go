package azure

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform/azure/entra"
)

// applications are those that hcpkit made for external-dns, the one to use first.
// A lost reply or a concurrent run can have made several.
type applications []entra.Application

// inUse is empty if there is none.
func (all applications) inUse() entra.Application {
	if len(all) == 0 {
		return entra.Application{}
	}
	return all[0]
}

// spare leaves out those that have a secret, which may be in use and so stay until the cleanup.
func (all applications) spare() (spare applications) {
	for i, app := range all {
		if i > 0 && len(app.Passwords) == 0 {
			spare = append(spare, app)
		}
	}
	return spare
}

// applicationName keeps within the 120 characters of the portal's own limit.
func (d *externalDNS) applicationName() string {
	return "hcpkit-external-dns-" + d.domain[:min(len(d.domain), 60)] + "-" + d.management
}

func (d *externalDNS) applicationTags() []string {
	return []string{d.mark(), "hcpkit_domain=" + d.domain}
}

func (d *externalDNS) addApplication(b *graph.Builder) graph.Out[applications] {
	return graph.Add(b, graph.Spec[applications]{
		ID:    "dns/application",
		Title: "Entra application " + d.applicationName(),
		Look: func(ctx context.Context) (applications, graph.State, error) {
			all, err := d.listApplications(ctx)
			spare := graph.Leftovers("spare copies", len(all.spare()))
			return all, graph.State{Exists: len(all) > 0, UID: all.inUse().ID, Diffs: spare}, err
		},
		Apply: func(ctx context.Context, seen graph.Seen[applications]) (applications, error) {
			if !seen.Exists {
				return d.createApplication(ctx)
			}
			return seen.Value, d.deleteApplications(ctx, seen.Value.spare())
		},
		Remove: func(ctx context.Context, seen graph.Seen[applications]) error {
			return d.deleteApplications(ctx, seen.Value)
		},
		Explain: func(context.Context, graph.Seen[applications]) []string {
			create := az("ad app create", "--display-name", d.applicationName(), "--sign-in-audience", "AzureADMyOrg")
			tags := `tags=["` + strings.Join(d.applicationTags(), `","`) + `"]`
			return []string{
				create.capture("DNS_APP_ID", "appId"),
				az("ad app update", "--id", shell.Var("DNS_APP_ID"), "--set", tags).String(),
			}
		},
		ExplainRemove: func(_ context.Context, seen graph.Seen[applications]) (commands []string) {
			for _, app := range seen.Value {
				commands = append(commands, az("ad app delete", "--id", app.ID).String())
			}
			return commands
		},
	})
}

func (d *externalDNS) listApplications(ctx context.Context) (applications, error) {
	all, err := d.entra.Applications(ctx, d.applicationName())
	all = slices.DeleteFunc(all, func(app entra.Application) bool {
		return slices.ContainsFunc(d.applicationTags(), func(tag string) bool { return !slices.Contains(app.Tags, tag) })
	})
	hasSecret := func(app entra.Application) int { return min(len(app.Passwords), 1) }
	slices.SortFunc(all, func(a, b entra.Application) int { return cmp.Or(hasSecret(b)-hasSecret(a), cmp.Compare(a.ID, b.ID)) })
	return all, err
}

// createApplication lists again, so that concurrent runs agree on one.
func (d *externalDNS) createApplication(ctx context.Context) (applications, error) {
	made, err := d.entra.CreateApplication(ctx, entra.Application{
		DisplayName:    d.applicationName(),
		SignInAudience: "AzureADMyOrg",
		Tags:           d.applicationTags(),
		Notes:          "Writes the DNS records of HyperShift control planes in " + d.domain + ". Made by hcpkit.",
	})
	if err != nil {
		return nil, err
	}
	all, err := d.listApplications(ctx)
	if len(all) == 0 { // The list may lag.
		return applications{made}, err
	}
	return all, d.deleteApplications(ctx, all.spare())
}

func (d *externalDNS) deleteApplications(ctx context.Context, all applications) (errs error) {
	for _, app := range all {
		errs = errors.Join(errs, d.entra.DeleteApplication(ctx, app.ID))
	}
	return errs
}
