package azure

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/msi/armmsi"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/signing"
)

// mostCredentials is Azure's limit for one identity.
const mostCredentials = 20

type federatedCredential = armmsi.FederatedIdentityCredential

// credential is the step that lets one service account of the cluster act as an identity.
// Its value is the federated credential that serves this account, or else the one under our name.
type credential struct {
	graph.Out[*federatedCredential]
	cloud    *Cloud
	identity *identity
	account  serviceAccount
	oidc     issuerSteps
}

func (c *Cloud) addCredentials(b *graph.Builder, identities []*identity, oidc issuerSteps) (all []credential) {
	// Needing the container has credentials removed before it: someone else could take a freed name that they still trust.
	var issuerStep graph.Node = oidc.container
	if c.store == nil {
		issuerStep = oidc.documents
	}
	for _, i := range identities {
		for _, account := range i.accounts {
			f := credential{cloud: c, identity: i, account: account, oidc: oidc}
			f.Out = graph.Add(b.In(PhaseCredentials), graph.Spec[*federatedCredential]{
				ID:            "azure/credential/" + i.name + account.suffix,
				Title:         "federated credential for " + account.name,
				Class:         graph.Trust,
				Rights:        []graph.Right{i.at.right("federatedIdentityCredentials/write")},
				Needs:         []graph.Node{i, issuerStep},
				Parent:        i,
				Look:          f.look,
				Apply:         f.apply,
				Remove:        f.remove,
				Explain:       f.explain,
				ExplainRemove: f.explainRemove,
			})
			all = append(all, f)
		}
	}
	return all
}

// credentialsOf lists what an identity had when the run began.
func (a *Account) credentialsOf(ctx context.Context, i *identity) ([]*federatedCredential, error) {
	if !existed(i.Get(ctx)) {
		return nil, nil
	}
	return i.listed.Get(i.principalID(ctx), func() ([]*federatedCredential, error) {
		return a.listCredentials(ctx, i.at.group, i.at.name)
	})
}

func (a *Account) listCredentials(ctx context.Context, group, identity string) ([]*federatedCredential, error) {
	all, err := access.All(ctx, a.msi.NewFederatedIdentityCredentialsClient().NewListPager(group, identity, nil),
		func(page armmsi.FederatedIdentityCredentialsClientListResponse) []*federatedCredential {
			return page.Value
		})
	return all, unlessGone(err, func() error {
		return errOf(a.msi.NewUserAssignedIdentitiesClient().Get(ctx, group, identity, nil))
	})
}

// name is the preview's. On an identity that is not ours a suffix marks the credential as ours.
func (f credential) name(ctx context.Context) string {
	name := f.identity.at.name + "-fed-id" + f.account.suffix
	if !f.identity.ours(ctx) {
		name += "-hcpkit"
	}
	return name
}

func (f credential) issuerURL(ctx context.Context) string { return f.cloud.issuerAt(ctx, f.oidc).URL }

func (f credential) look(ctx context.Context) (_ *federatedCredential, state graph.State, _ error) {
	all, err := f.cloud.credentialsOf(ctx, f.identity)
	if err != nil {
		return nil, state, err
	}
	hasOurName := func(have *federatedCredential) bool { return strings.EqualFold(value(have.Name), f.name(ctx)) }
	// Azure allows an issuer and subject only once, under whatever name.
	at := slices.IndexFunc(all, func(have *federatedCredential) bool {
		p := value(have.Properties)
		return value(p.Issuer) == f.issuerURL(ctx) && value(p.Subject) == f.account.subject()
	})
	if at < 0 {
		at = slices.IndexFunc(all, hasOurName)
	}
	if at < 0 {
		if len(all) >= mostCredentials {
			state.Conflict = fault.New("%s has %d federated credentials, which is Azure's limit", f.identity.title, len(all)).
				Fix("Delete those that are unused.")
		}
		return nil, state, nil
	}

	live, parent := all[at], f.identity.Get(ctx)
	state = graph.State{
		Exists:    true,
		Diffs:     f.diffs(ctx, live),
		Foreign:   parent.Foreign && !hasOurName(live),
		AllowedBy: parent.AllowedBy,
		// Azure deletes only two identities or credentials a second.
		GoesWithParent: !parent.Foreign,
	}
	switch {
	case len(state.Diffs) == 0:
	case state.Foreign:
		state.Conflict = fault.New("federated credential %s was not made by hcpkit, and its %s", value(live.Name), state.Diffs[0]).
			Unless(fault.Adopt, "lets hcpkit take it over").Fix("Correct it.")
	case f.cloud.Unknown != nil:
		const cause = "a federated credential would change, and the management cluster cannot say whether a cluster relies on it"
		state.Conflict = fault.New(cause).Fix("Run the task where the management cluster can be reached.")
	}
	return live, state, nil
}

func (f credential) diffs(ctx context.Context, live *federatedCredential) []graph.Diff {
	have := value(live.Properties)
	return slices.Concat(
		graph.Compare("issuer", cmp.Or(f.issuerURL(ctx), "that of the new storage account"), value(have.Issuer)),
		graph.Compare("subject", f.account.subject(), value(have.Subject)),
		graph.Compare("audience", signing.Audience, strings.Join(values(have.Audiences), ",")),
	)
}

func (f credential) apply(ctx context.Context, seen graph.Seen[*federatedCredential]) (*federatedCredential, error) {
	i, name := f.identity, cmp.Or(value(value(seen.Value).Name), f.name(ctx))
	want := federatedCredential{Properties: &armmsi.FederatedIdentityCredentialProperties{
		Issuer:    new(f.issuerURL(ctx)),
		Subject:   new(f.account.subject()),
		Audiences: []*string{new(signing.Audience)},
	}}
	i.writing.Lock()
	defer i.writing.Unlock()
	reply, err := f.cloud.msi.NewFederatedIdentityCredentialsClient().CreateOrUpdate(ctx, i.at.group, i.at.name, name, want, nil)
	return &reply.FederatedIdentityCredential, err
}

func (f credential) remove(ctx context.Context, seen graph.Seen[*federatedCredential]) error {
	i := f.identity
	i.writing.Lock()
	defer i.writing.Unlock()
	_, err := f.cloud.msi.NewFederatedIdentityCredentialsClient().Delete(ctx, i.at.group, i.at.name, value(seen.Value.Name), nil)
	return f.cloud.nameLocks(ctx, access.IgnoreNotFound(err), i.at.id)
}

func (f credential) az(verb, name string, args ...string) command {
	at := f.identity.at
	return az("identity federated-credential "+verb, "--resource-group", at.group, "--identity-name", at.name, "--name", name).
		with(args...)
}

func (f credential) explain(ctx context.Context, _ graph.Seen[*federatedCredential]) []string {
	url := f.cloud.issuerAt(ctx, f.oidc).Address().OrVariable()
	create := f.az("create", f.name(ctx), "--issuer", url, "--subject", f.account.subject(), "--audiences", signing.Audience)
	return []string{create.quiet()}
}

func (f credential) explainRemove(_ context.Context, seen graph.Seen[*federatedCredential]) []string {
	return []string{f.az("delete", value(seen.Value.Name), "--yes").String()}
}
