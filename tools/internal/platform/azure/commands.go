package azure

import (
	"context"
	"slices"
	"strings"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/internal/ui/report"
)

// Commands are the azure namespace.
func Commands() []cli.Command {
	p := Platform
	return []cli.Command{
		flow.ApplyPhases(p, "azure:oidc", "azure:identities", PhaseOIDC),
		flow.ApplyPhases(p, "azure:identities", "azure:federated-creds", PhaseIdentities),
		flow.ApplyPhases(p, "azure:federated-creds", "azure:infra", PhaseCredentials),
		flow.ApplyPhases(p, "azure:infra", "azure:roles", PhaseInfra),
		flow.ApplyPhases(p, "azure:roles", "azure:verify", PhaseRoles),
		flow.ApplyPhases(p, "azure:all", "cluster:create"),
		removePhase("azure:delete-oidc", PhaseOIDC),
		removePhase("azure:delete-identities", PhaseIdentities),
		removePhase("azure:delete-federated-creds", PhaseCredentials),
		removePhase("azure:delete-infra", PhaseInfra),
		removePhase("azure:delete-roles", PhaseRoles),
		flow.RemovePhases(p, "azure:cleanup"),
		flow.Verify(p, "azure:verify"),
		flow.Command(p, "azure:list-identities", listIdentities),
		flow.Command(p, "azure:list-federated-creds", listCredentials),
		flow.Orphans(p, "azure:orphans"),
	}
}

// removePhase is a task that deletes one phase, with whatever needs it.
func removePhase(name, phase string) cli.Command {
	return flow.Removal(Platform, name, func(r *flow.Run) gate.Job {
		for _, m := range r.Members {
			m.Cloud.(*Cloud).identitiesStay = phase != PhaseIdentities
		}
		return r.Cleanup(phase)
	})
}

// existingIdentities looks at the cluster's identities alone.
func existingIdentities(ctx context.Context, r *flow.Run) ([]*identity, error) {
	job := gate.Job{Checks: r.BaseChecks(), Steps: r.CloudSteps(), Select: func(s *graph.Step) bool { return strings.HasPrefix(s.Name, "azure/identity/") }}
	if err := r.Session.Look(ctx, job); err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(slices.Clone(r.Members[0].Cloud.(*Cloud).members), func(i *identity) bool { return i.live == nil })
	if len(found) == 0 {
		r.Session.Report.Say("The cluster has no identities yet; `%s` creates them.", r.Session.Suggest(tasks.AzureIdentities))
	}
	return found, nil
}

func listIdentities(ctx context.Context, r *flow.Run) error {
	type row struct {
		Name        string `json:"name"`
		ClientID    string `json:"clientID"`
		PrincipalID string `json:"principalID"`
		ID          string `json:"id"`
	}
	identities, err := existingIdentities(ctx, r)
	if len(identities) == 0 {
		return err
	}
	var rows []row
	for _, i := range identities {
		rows = append(rows, row{i.azureName, i.clientID(), i.principalID(), i.id})
	}
	report.Table(r.Session.Report, []string{"NAME", "CLIENT ID"}, rows, func(i row) []string { return []string{i.Name, i.ClientID} })
	return nil
}

func listCredentials(ctx context.Context, r *flow.Run) error {
	type row struct {
		Identity  string    `json:"identity"`
		Name      string    `json:"name"`
		Issuer    string    `json:"issuer"`
		Subject   string    `json:"subject"`
		Audiences []*string `json:"audiences"`
	}
	identities, err := existingIdentities(ctx, r)
	if len(identities) == 0 {
		return err
	}
	var rows []row
	for _, i := range identities {
		credentials, err := i.federated(ctx)
		if err != nil {
			return access.Describe(err)
		}
		for _, f := range credentials {
			p := value(f.Properties)
			rows = append(rows, row{i.azureName, value(f.Name), value(p.Issuer), value(p.Subject), p.Audiences})
		}
	}
	report.Table(r.Session.Report, []string{"IDENTITY", "SUBJECT"}, rows, func(f row) []string { return []string{f.Identity, f.Subject} })
	return nil
}
