package azure

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/issuer"
)

// The phases that the azure tasks select.
const (
	PhaseOIDC        = "oidc"
	PhaseIdentities  = "identities"
	PhaseCredentials = "federated-creds"
	PhaseInfra       = "infra"
	PhaseRoles       = "roles"

	// These are selected only by the tasks that take everything, or as another step's need.
	phaseShared = "shared"
	phaseWhole  = "whole"
)

// Cloud is one cluster's resources in the subscription.
type Cloud struct {
	*Account
	*platform.Cluster
	infraID, location, managementUID string

	ownGroups           map[string]*group
	persistent, managed *group
	store               *issuerStore
	issuer              *issuer.Issuer
	members             []*identity
	net                 network
	// publicZone is nil until it has been found.
	publicZone atomic.Pointer[armdns.Zone]
	// identitiesStay marks a removal that leaves the identities, so that their credentials cannot go with them.
	identitiesStay bool

	steps []*graph.Step
	ready []string
}

// For describes a cluster's resources.
func (a *Account) For(ctx context.Context, cluster *platform.Cluster) platform.Cloud {
	v := cluster.Settings
	c := &Cloud{Account: a, Cluster: cluster, infraID: settings.InfraID.Of(v), location: settings.Location.Of(v), ownGroups: map[string]*group{}}
	c.managementUID, _ = cluster.Mgmt.UID(ctx) // The management cluster's own check reports a failure.
	c.persistent = c.groupNamed(settings.PersistentGroup.Of(v), shared)
	c.managed = c.groupNamed(settings.ManagedGroup.Of(v), exclusive)
	c.net = c.newNetwork()

	oidc := c.issuerSteps(ctx)
	identities, credentials := c.identitySteps()
	infra, link := c.infraSteps()
	roles := c.roleSteps()
	needed := slices.Concat(oidc, identities, credentials, infra, roles)
	c.ready = graph.Names(needed)
	c.steps = slices.Concat([]*graph.Step{c.persistent.step}, needed, []*graph.Step{link},
		c.outputSteps(identities, infra), []*graph.Step{c.trustStep(slices.Concat(oidc, credentials, roles))})
	for _, step := range c.steps {
		if !a.described[step] {
			a.described[step] = true
			describeErrors(step)
		}
	}
	c.persistent.step.Explain = c.selectingSubscription(c.persistent.step.Explain)
	a.clouds = append(a.clouds, c)
	return c
}

// selectingSubscription starts the script, whose first Azure step is the persistent group's.
func (c *Cloud) selectingSubscription(explain func() []string) func() []string {
	if slices.ContainsFunc(c.clouds, func(earlier *Cloud) bool { return earlier.persistent == c.persistent }) {
		return explain
	}
	return func() []string {
		return append([]string{shell.Line("az", "account", "set", "--subscription", c.SubscriptionID)}, explain()...)
	}
}

// Steps implements platform.Cloud.
func (c *Cloud) Steps() []*graph.Step { return c.steps }

// Ready implements platform.Cloud. Only the zone link and the trust proof may finish later.
func (c *Cloud) Ready() []string { return c.ready }

// Issuer implements platform.Cloud.
func (c *Cloud) Issuer() *issuer.Issuer { return c.issuer }

// issuerURL stands in for one that is not known yet.
func (c *Cloud) issuerURL() string { return cmp.Or(c.issuer.URL(), shell.Var("ISSUER")) }

func described(steps ...*graph.Step) []*graph.Step {
	for _, step := range steps {
		describeErrors(step)
	}
	return steps
}

// describeErrors puts the SDK's errors into words, in one place for all steps.
func describeErrors(step *graph.Step) {
	look, apply, remove, before := step.Look, step.Apply, step.Remove, step.BeforeRemove
	step.Look = func(ctx context.Context) (graph.State, error) {
		state, err := look(ctx)
		return state, access.Describe(err)
	}
	step.Apply = func(ctx context.Context, seen graph.State) error { return access.Describe(apply(ctx, seen)) }
	if remove != nil {
		step.Remove = func(ctx context.Context) error { return access.Describe(remove(ctx)) }
	}
	if before != nil {
		step.BeforeRemove = func(ctx context.Context) ([]string, error) {
			notes, err := before(ctx)
			return notes, access.Describe(err)
		}
	}
}
