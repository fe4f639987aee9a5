package azure

import (
	"context"
	"slices"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/internal/ui/report"
)

// ListIdentities prints the cluster's identities. f is Azure's, and the run has looked at PhaseIdentities.
func ListIdentities(ctx context.Context, s *cli.Session, f platform.Foundation) error {
	type row struct {
		Name        string `json:"name"`
		ClientID    string `json:"clientID"`
		PrincipalID string `json:"principalID"`
		ID          string `json:"id"`
	}
	var rows []row
	for _, i := range f.(*foundation).existingIdentities(ctx, s) {
		rows = append(rows, row{i.at.name, i.clientID(ctx).OrEmpty(), i.principalID(ctx), i.at.id})
	}
	if len(rows) > 0 {
		report.Table(s.Report, []string{"NAME", "CLIENT ID"}, rows, func(r row) []string { return []string{r.Name, r.ClientID} })
	}
	return nil
}

// ListCredentials is ListIdentities for their federated credentials.
func ListCredentials(ctx context.Context, s *cli.Session, f platform.Foundation) error {
	type row struct {
		Identity  string    `json:"identity"`
		Name      string    `json:"name"`
		Issuer    string    `json:"issuer"`
		Subject   string    `json:"subject"`
		Audiences []*string `json:"audiences"`
	}
	azure := f.(*foundation)
	identities := azure.existingIdentities(ctx, s)
	var rows []row
	for _, i := range identities {
		credentials, err := azure.credentialsOf(ctx, i)
		if err != nil {
			return access.Describe(err)
		}
		for _, have := range credentials {
			p := value(have.Properties)
			rows = append(rows, row{i.at.name, value(have.Name), value(p.Issuer), value(p.Subject), p.Audiences})
		}
	}
	if len(identities) > 0 {
		report.Table(s.Report, []string{"IDENTITY", "SUBJECT"}, rows, func(r row) []string { return []string{r.Identity, r.Subject} })
	}
	return nil
}

// existingIdentities tells the user if there are none.
func (f *foundation) existingIdentities(ctx context.Context, s *cli.Session) []*identity {
	found := slices.DeleteFunc(slices.Clone(f.identities), func(i *identity) bool { return !i.Get(ctx).Exists })
	if len(found) == 0 {
		s.Report.Say("The cluster has no identities yet; `%s` creates them.", s.Suggest(tasks.AzureIdentities))
	}
	return found
}
