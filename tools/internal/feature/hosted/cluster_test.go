package hosted

import (
	"slices"
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
)

func TestSetupKeepsItsOrderAndThenHasNothingToDo(t *testing.T) {
	w := newWorld(t)
	w.setup()
	plan := w.survey(ForSetup).Plan()
	require.Equal(t, []string{
		"cluster/namespace/clusters", "cluster/folder", recordID, "prereq/signing-key", "prereq/public-key", signingID,
		"cloud/issuer", "cluster/pull-secret", "cluster/ssh-key", "cluster/etcd-encryption-key", clusterID, "cluster/node-pools",
	}, idsOf(plan))
	for _, o := range plan {
		require.True(t, o.State.Settled(), o.Step.ID)
		require.NoError(t, o.State.Conflict)
	}
}

func TestTeardownTakesTheClusterFirstAndTheRecordAfterTheCloud(t *testing.T) {
	w := newWorld(t)
	w.setup()
	order := idsOf(w.survey(ForRemoval).PlanRemoval(t.Context()))
	at := func(id string) int { return slices.Index(order, id) }
	for _, later := range []string{"cluster/kubeconfig", "cluster/pull-secret", "cloud/issuer", signingID, recordID} {
		require.Less(t, at(clusterID), at(later), later)
	}
	require.Less(t, at("cloud/issuer"), at(recordID))
}

func TestAPoolThatIsDeletedStaysDeleted(t *testing.T) {
	w := newWorld(t)
	w.setup()
	var pool hyperv1.NodePool
	require.True(t, w.find("demo-hc", &pool))
	require.NoError(t, w.mgmt.Delete(t.Context(), &pool))
	w.setup()
	require.False(t, w.find("demo-hc", &pool))
}

func TestAnotherClustersPoolRefusesANewCluster(t *testing.T) {
	w := newWorld(t)
	pool := &hyperv1.NodePool{ObjectMeta: kube.Meta("clusters", "demo-hc"), Spec: hyperv1.NodePoolSpec{ClusterName: "other"}}
	require.NoError(t, w.mgmt.Create(t.Context(), pool))
	require.EqualError(t, w.plan(clusterID).State.Conflict, "node pool demo-hc already belongs to cluster other")
}

func TestOwnership(t *testing.T) {
	foreign := func(hc *hyperv1.HostedCluster) { delete(hc.Labels, kube.OwnerLabel) }
	takenOver := func(hc *hyperv1.HostedCluster) { hc.Annotations[adopted] = "true" }
	for name, c := range map[string]struct {
		edit  func(*hyperv1.HostedCluster)
		words []string
		// The cloud's identity has been made again, and clientID is the one that the cluster has after a setup.
		clientID  string
		owned     bool
		allowedBy fault.Switch
	}{
		"ours":                   {edit: func(*hyperv1.HostedCluster) {}, clientID: "second", owned: true},
		"another's":              {edit: foreign, clientID: "first"},
		"another's, with FORCE":  {edit: foreign, words: []string{"FORCE=1"}, clientID: "first"},
		"another's, with ADOPT":  {foreign, []string{"ADOPT=1", "FORCE=1"}, "first", true, fault.Adopt},
		"adopted":                {edit: takenOver, clientID: "first", owned: true},
		"adopted, then by FORCE": {takenOver, []string{"FORCE=1"}, "second", true, fault.Force},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.setup()
			var hc hyperv1.HostedCluster
			w.change("demo-hc", &hc, func() { c.edit(&hc) })
			w.cloud.clientID = "second"

			state := w.plan(clusterID, c.words...).State
			require.Equal(t, c.allowedBy, state.AllowedBy)
			require.Equal(t, !c.owned, state.Foreign)
			require.Equal(t, c.clientID == "first", len(state.Left) == 1, "an identity that is left alone is still drift")
			w.setup(c.words...)
			require.EqualValues(t, c.clientID, workloadIdentities(w.cluster()).Disk.ClientID)
			require.Equal(t, c.owned, kube.Owned(w.cluster()))
			if c.allowedBy == fault.Adopt {
				require.Equal(t, "true", w.cluster().Annotations[adopted])
			}
		})
	}
}

func TestAnothersClusterIsNotDeleted(t *testing.T) {
	w := newWorld(t)
	w.setup()
	var hc hyperv1.HostedCluster
	w.change("demo-hc", &hc, func() { delete(hc.Labels, kube.OwnerLabel) })
	require.Equal(t, graph.Stays, w.outcome(w.remove(graph.InPhase(Phase)), clusterID).Status)
	require.True(t, w.find("demo-hc", &hc))
}

func TestAClusterThatIsBeingDeletedRefusesASetup(t *testing.T) {
	w := newWorld(t)
	w.setup()
	var hc hyperv1.HostedCluster
	w.change("demo-hc", &hc, func() { hc.Finalizers = []string{"example.com/hold"} })
	require.NoError(t, w.mgmt.Delete(t.Context(), &hc))
	require.EqualError(t, w.plan(clusterID).State.Conflict, "cluster demo-hc is being deleted")

	w.remove(graph.InPhase(Phase), "FORCE=1")
	require.False(t, w.find("demo-hc", &hc))
}

func TestUnknownValuesAreNeitherSubmittedNorCompared(t *testing.T) {
	w := newWorld(t)
	w.cloud.issuerURL = ""
	outcomes := w.survey(ForSetup).Apply(t.Context(), silent{})
	require.ErrorContains(t, w.outcome(outcomes, clusterID).Err, "refers to something that does not exist yet")
	require.False(t, w.find("demo-hc", &hyperv1.HostedCluster{}))

	w.cloud.issuerURL = issuerURL
	w.setup()
	w.cloud.issuerURL, w.cloud.clientID = "", ""
	state := w.plan(clusterID).State
	require.NoError(t, state.Conflict)
	require.Equal(t, graph.Compare("disk client ID", "that of the new identity", "first"), state.Diffs)
}

func workloadIdentities(hc *hyperv1.HostedCluster) *hyperv1.AzureWorkloadIdentities {
	return hc.Spec.Platform.Azure.AzureAuthenticationConfig.WorkloadIdentities
}
