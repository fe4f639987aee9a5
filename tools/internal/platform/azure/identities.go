package azure

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/msi/armmsi"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/signing"
)

// identity is a component's managed identity.
type identity struct {
	resource[armmsi.Identity]
	component
	azureName, stepName string
	credentials         []*credential
	grants              []*grant

	// Azure refuses overlapping credential writes under one identity.
	writing sync.Mutex
	// listed is kept by principal, since Azure allows a list only every few seconds.
	listed memo.Map[string, []*armmsi.FederatedIdentityCredential]
}

func (i *identity) variable(what string) string {
	return strings.ToUpper(strings.ReplaceAll(i.name, "-", "_")) + "_" + what
}

func (i *identity) properties() armmsi.UserAssignedIdentityProperties {
	return value(i.seen().Properties)
}

func (i *identity) clientID() string {
	return cmp.Or(value(i.properties().ClientID), shell.Var(i.variable("CLIENT_ID")))
}

func (i *identity) principalID() string { return value(i.properties().PrincipalID) }

func (c *Cloud) identitySteps() (identities, credentials []*graph.Step) {
	for _, part := range components {
		i := c.newIdentity(part)
		c.members = append(c.members, i)
		step := i.step(i.stepName)
		step.Explain = i.explain
		identities = append(identities, step)
		for _, account := range part.accounts {
			credential := &credential{identity: i, account: account}
			i.credentials = append(i.credentials, credential)
			credentials = append(credentials, credential.asStep())
		}
	}
	return graph.For(c.Name, PhaseIdentities, identities...), graph.For(c.Name, PhaseCredentials, credentials...)
}

func (c *Cloud) newIdentity(part component) *identity {
	client, group, name := c.identities.NewUserAssignedIdentitiesClient(), c.persistent.name, c.Name+"-"+part.name
	return &identity{component: part, azureName: name, stepName: part.identityStep(), resource: resource[armmsi.Identity]{
		cloud: c, title: "identity " + name, in: c.persistent,
		id: c.persistent.id + "/providers/Microsoft.ManagedIdentity/userAssignedIdentities/" + name,
		get: func(ctx context.Context) (armmsi.Identity, error) {
			reply, err := client.Get(ctx, group, name, nil)
			return reply.Identity, err
		},
		envelope: func(i armmsi.Identity) envelope { return envelope{tags: i.Tags} },
		want:     func() armmsi.Identity { return armmsi.Identity{Location: &c.location, Tags: c.tagsFor(exclusive)} },
		put: func(ctx context.Context, want armmsi.Identity) (armmsi.Identity, error) {
			reply, err := client.CreateOrUpdate(ctx, group, name, want, nil)
			return reply.Identity, err
		},
		delete: func(ctx context.Context) error {
			_, err := client.Delete(ctx, group, name, nil)
			return err
		},
	}}
}

func (i *identity) explain() []string {
	c, where := i.cloud, []string{"--resource-group", i.in.name, "--name", i.azureName}
	commands := i.az(slices.Concat([]string{"identity", "create"}, where, []string{"--location", c.location})...)
	show := shell.Line(slices.Concat([]string{"az", "identity", "show"}, where)...)
	// One call gives both IDs.
	return append(commands,
		shell.Capture("IDS", show+" \\\n  --query \"join(' ', [clientId, principalId])\" --output tsv"),
		i.variable("CLIENT_ID")+`=${IDS% *} `+i.variable("PRINCIPAL_ID")+`=${IDS#* }`)
}

func (i *identity) federated(ctx context.Context) ([]*armmsi.FederatedIdentityCredential, error) {
	if i.live == nil {
		return nil, nil
	}
	return i.listed.Get(i.principalID(), func() ([]*armmsi.FederatedIdentityCredential, error) {
		if !i.state.Exists {
			return nil, nil // This run has just made it.
		}
		return i.cloud.credentialsOf(ctx, i.in.name, i.azureName)
	})
}

func (a *Account) credentialsOf(ctx context.Context, group, identity string) ([]*armmsi.FederatedIdentityCredential, error) {
	all, err := access.All(ctx, a.identities.NewFederatedIdentityCredentialsClient().NewListPager(group, identity, nil),
		func(page armmsi.FederatedIdentityCredentialsClientListResponse) []*armmsi.FederatedIdentityCredential {
			return page.Value
		})
	return all, unlessGone(err, func() error {
		_, err := a.identities.NewUserAssignedIdentitiesClient().Get(ctx, group, identity, nil)
		return err
	})
}

// credential lets one service account of the cluster act as an identity.
type credential struct {
	identity *identity
	account  serviceAccount
	// live is the one that serves this account, or else the one under our name.
	live *armmsi.FederatedIdentityCredential
}

// name is the preview's. On an identity that is not ours a suffix marks the credential as ours.
func (f *credential) name() string {
	name := f.identity.azureName + "-fed-id" + f.account.suffix
	if !f.identity.ours() {
		name += "-hcpkit"
	}
	return name
}

func (f *credential) asStep() *graph.Step {
	i, c := f.identity, f.identity.cloud
	where := func(name string) []string {
		return []string{"--resource-group", i.in.name, "--identity-name", i.azureName, "--name", name}
	}
	return &graph.Step{
		Name: "azure/credential/" + i.name + f.account.suffix, Title: "federated credential for " + f.account.name,
		Needs: append([]string{i.stepName}, c.store.urlNeeds()...),
		Look:  f.look, Apply: f.apply, Remove: f.remove,
		Explain: func() []string {
			return []string{shell.Cmd(slices.Concat([]string{"az", "identity", "federated-credential", "create"}, where(f.name()),
				[]string{"--issuer", c.issuerURL(), "--subject", f.account.subject(), "--audiences", signing.Audience, "--output", "none"})...)}
		},
		ExplainRemove: func() []string {
			return []string{shell.Cmd(slices.Concat([]string{"az", "identity", "federated-credential", "delete"}, where(value(f.live.Name)), []string{"--yes"})...)}
		},
	}
}

func (f *credential) look(ctx context.Context) (graph.State, error) {
	const mostCredentials = 20
	c := f.identity.cloud
	all, err := f.identity.federated(ctx)
	if err != nil {
		return graph.State{}, err
	}
	// Azure allows an issuer and subject only once, under whatever name.
	at := slices.IndexFunc(all, func(have *armmsi.FederatedIdentityCredential) bool {
		return value(value(have.Properties).Issuer) == c.issuer.URL() && value(value(have.Properties).Subject) == f.account.subject()
	})
	if at < 0 {
		at = slices.IndexFunc(all, func(have *armmsi.FederatedIdentityCredential) bool {
			return strings.EqualFold(value(have.Name), f.name())
		})
	}
	if f.live = nil; at < 0 {
		if len(all) < mostCredentials {
			return graph.State{}, nil
		}
		return graph.State{Conflict: fault.New("%s has %d federated credentials, which is Azure's limit", f.identity.title, len(all)).Fix("Delete those that are unused.")}, nil
	}
	f.live = all[at]
	state := graph.State{Exists: true, Diffs: f.diffs(), Foreign: !f.identity.ours() && !strings.EqualFold(value(f.live.Name), f.name())}
	state.AllowedBy = f.identity.state.AllowedBy
	// Azure deletes only two identities or credentials a second.
	state.GoesWithParent = f.identity.ours() && !c.identitiesStay
	switch {
	case len(state.Diffs) == 0:
	case state.Foreign:
		state.Conflict = fault.New("federated credential %s was not made by hcpkit, and its %s", value(f.live.Name), state.Diffs[0]).
			Unless(fault.Adopt, "lets hcpkit take it over").Fix("Correct it.")
	case c.Unknown != nil:
		state.Conflict = fault.New("a federated credential would change, and the management cluster cannot say whether a cluster relies on it").
			Fix("Run the task where the management cluster can be reached.")
	}
	return state, nil
}

func (f *credential) diffs() []graph.Diff {
	have := value(f.live.Properties)
	var audiences []string
	for _, audience := range have.Audiences {
		audiences = append(audiences, value(audience))
	}
	return slices.Concat(
		graph.Compare("issuer", cmp.Or(f.identity.cloud.issuer.URL(), "that of the new storage account"), value(have.Issuer)),
		graph.Compare("subject", f.account.subject(), value(have.Subject)),
		graph.Compare("audience", signing.Audience, strings.Join(audiences, ",")))
}

func (f *credential) apply(ctx context.Context, _ graph.State) error {
	i := f.identity
	i.writing.Lock()
	defer i.writing.Unlock()
	reply, err := i.cloud.identities.NewFederatedIdentityCredentialsClient().CreateOrUpdate(ctx, i.in.name, i.azureName, cmp.Or(value(value(f.live).Name), f.name()),
		armmsi.FederatedIdentityCredential{Properties: &armmsi.FederatedIdentityCredentialProperties{
			Issuer: new(i.cloud.issuer.URL()), Subject: new(f.account.subject()), Audiences: []*string{new(signing.Audience)},
		}}, nil)
	if err == nil {
		f.live = &reply.FederatedIdentityCredential
	}
	return err
}

func (f *credential) remove(ctx context.Context) error {
	i := f.identity
	i.writing.Lock()
	defer i.writing.Unlock()
	_, err := i.cloud.identities.NewFederatedIdentityCredentialsClient().Delete(ctx, i.in.name, i.azureName, value(f.live.Name), nil)
	return i.cloud.nameLocks(ctx, access.IgnoreNotFound(err), i.id)
}
