package azure

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/report"
)

const (
	ingressIdentity   = testGroups + "os4-common/providers/Microsoft.ManagedIdentity/userAssignedIdentities/demo-hc-ingress"
	ingressCredential = "azure/credential/ingress"
	noMarks           = `{"tags": null}`
)

func TestWhatIsBuiltIsFoundAgainAndRemoved(t *testing.T) {
	z := newFakeAzure(t)
	z.build(t)
	again := z.open(t)
	again.AddLeftovers(again.builder)
	g := again.survey(t)
	for _, o := range g.WithNeeds(graph.OneOf(again.Ready()...)).Plan() {
		require.True(t, o.State.Settled() || o.Step.Kind == graph.File, "%s: %+v %v", o.Step.ID, o.State, o.Err)
	}
	require.NoError(t, again.Guard(t.Context()))
	g.PlanRemoval(t.Context())
	for _, group := range []string{"os4-common", "demo-vnet-rg", "demo-nsg-rg"} {
		z.grant(testGroups+group, "*/read")
	}
	requireDone(t, g.Remove(t.Context(), report.New(io.Discard, io.Discard)))
	for id := range z.stored {
		require.NotRegexp(t, "/resourcegroups/(demo|os4)|/roleassignments/", id)
	}
}

func TestACredentialGoesOnlyWithAnIdentityThatIsDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		foreign bool
		phase   string
		want    graph.Action
	}{
		"its identity goes":        {phase: PhaseIdentities, want: graph.None},
		"its identity stays":       {phase: PhaseCredentials, want: graph.Delete},
		"its identity is not ours": {foreign: true, phase: PhaseIdentities, want: graph.Delete},
	} {
		t.Run(name, func(t *testing.T) {
			z := newFakeAzure(t)
			if c.foreign {
				z.put(testGroups+"os4-common", noMarks)
				z.put(ingressIdentity, noMarks)
			}
			z.build(t)
			plan := z.open(t).survey(t).WithDependents(graph.InPhase(c.phase)).PlanRemoval(t.Context())
			credential := outcomeOf(t, plan, ingressCredential)
			require.True(t, credential.State.Exists && !credential.State.Foreign)
			require.Equal(t, c.want, credential.Action)
		})
	}
}

func TestTheContainerOutlivesEveryIdentity(t *testing.T) {
	z := newFakeAzure(t)
	z.build(t)
	g := z.open(t).survey(t)
	g.PlanRemoval(t.Context())
	z.forbidden = strings.ToLower(ingressIdentity)
	outcomes := g.Remove(t.Context(), report.New(io.Discard, io.Discard))
	require.Equal(t, graph.Failed, outcomeOf(t, outcomes, "azure/identity/ingress").Status)
	require.Equal(t, graph.Skipped, outcomeOf(t, outcomes, "azure/container").Status)
}

func TestAnAdoptedIdentityThatStaysKeepsTheIssuerThatItTrusts(t *testing.T) {
	for want, phases := range map[graph.Status][]string{graph.Stays: {PhaseOIDC}, graph.Planned: nil} {
		z := newFakeAzure(t)
		url := z.build(t).Issuer(t.Context()).URL
		z.put(ingressIdentity, noMarks)
		z.put(ingressIdentity+"/federatedIdentityCredentials/theirs", `{"properties": {"issuer": "`+url+`"}}`)
		plan := z.open(t, "ADOPT=1").survey(t).WithDependents(graph.InPhase(phases...)).PlanRemoval(t.Context())
		require.Equal(t, want, outcomeOf(t, plan, "azure/container").Status, phases)
	}
}

func TestGuard(t *testing.T) {
	for name, c := range map[string]struct{ id, patch, forbidden, err string }{
		"another cluster's group": {
			id: managedGroup, patch: `{"tags": {"hcpkit-infra-id": "other"}}`, err: "belongs to another cluster",
		},
		"another management's identity": {
			id: ingressIdentity, patch: `{"tags": {"hcpkit-management-cluster": "there"}}`, err: "belongs to management cluster there",
		},
		"a machine": {
			id: managedGroup + "/providers/Microsoft.Compute/virtualMachines/node", patch: "{}", err: "1 virtual machine",
		},
		"a read that fails": {id: managedGroup, patch: "{}", forbidden: "/containers/", err: "AuthorizationFailed"},
	} {
		t.Run(name, func(t *testing.T) {
			z := newFakeAzure(t)
			z.build(t)
			z.put(c.id, c.patch)
			z.forbidden = c.forbidden
			r := z.open(t)
			r.survey(t)
			require.ErrorContains(t, r.Guard(t.Context()), c.err)
		})
	}
}

func TestProveNamesEachMissingRole(t *testing.T) {
	z := newFakeAzure(t)
	first := z.build(t)
	require.NoError(t, first.unassign(t.Context(), first.roles[0].Get(t.Context()).Value.held))
	r := z.open(t)
	r.survey(t)
	errs := fault.Split(r.Prove(t.Context(), testKey()))
	require.Len(t, errs, 1)
	require.ErrorIs(t, errs[0], platform.ErrRole)
	require.Regexp(t, "^role: identity demo-hc-disk-csi should hold", errs[0].Error())
}

func TestOnlyDifferencesInTagsAreMarkedAsSuch(t *testing.T) {
	z := newFakeAzure(t)
	address := z.build(t).publicIPAddress()
	z.put(address.id, `{"properties": {"idleTimeoutInMinutes": 9}}`)
	plan := z.open(t, "TAGS=team=a").survey(t).Plan()
	want := []graph.Diff{{Field: "tag team", Want: "a", Tag: true}, {Field: "idle timeout", Want: "4", Have: "9"}}
	require.Equal(t, want, outcomeOf(t, plan, "azure/public-ip").State.Diffs)
}

func TestWhatVanishesDuringItsRepairIsMadeAgain(t *testing.T) {
	z := newFakeAzure(t)
	id := z.build(t).publicIPAddress().id
	z.put(id, `{"etag": "1", "properties": {"idleTimeoutInMinutes": 9}}`)
	g := z.open(t).survey(t)
	z.remove(id)
	requireDone(t, g.Apply(t.Context(), report.New(io.Discard, io.Discard)))
	require.NotEmpty(t, z.stored[strings.ToLower(id)])
}
