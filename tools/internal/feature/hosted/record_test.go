package hosted

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// recordAt runs a phase with each location in turn.
func (w *world) recordAt(locations ...string) {
	for _, location := range locations {
		w.succeeded(w.survey(ForPhases, "LOCATION="+location).Apply(w.Context(), silent{}))
	}
}

func (w *world) recordedLocations() (locations []string) {
	if record := w.open().Record; record != nil {
		for _, placement := range record.Placements {
			locations = append(locations, placement["LOCATION"])
		}
	}
	return locations
}

func TestTheRecordKeepsEarlierPlacementsOnce(t *testing.T) {
	w := newWorld(t)
	w.recordAt("eastus", "westus", "westus")
	require.Equal(t, []string{"westus", "eastus"}, w.recordedLocations())
	w.recordAt("eastus")
	require.Equal(t, []string{"eastus", "westus"}, w.recordedLocations())
}

func TestAPhaseLeavesTheRecordOfAnExistingCluster(t *testing.T) {
	w := newWorld(t)
	w.setup("LOCATION=eastus")
	w.recordAt("westus")
	require.Equal(t, []string{"eastus"}, w.recordedLocations())
}

func TestRemovalMovesOnToAnEarlierPlacementWhileThingsRemain(t *testing.T) {
	w := newWorld(t)
	w.recordAt("northeurope", "eastus", "westus")
	w.cloud.remains = []platform.Made{{ID: "left"}}
	require.Equal(t, graph.Stays, w.outcome(w.remove(nil), recordID).Status)
	require.Equal(t, []string{"eastus", "northeurope"}, w.recordedLocations())

	w.cloud.remains = nil
	w.remove(nil)
	require.Empty(t, w.recordedLocations())
}

func TestAsMadeFollowsTheRecord(t *testing.T) {
	w := newWorld(t)
	w.recordAt("eastus")
	c := w.open("LOCATION=westus", "PARENT_DNS_ZONE=example.org")
	warnings := AsMade(c)
	require.False(t, fault.Stops(warnings))
	require.ErrorContains(t, warnings, `LOCATION is "westus" now, but cluster demo-hc was made with "eastus"`)
	require.Equal(t, "eastus", settings.Location.Of(c.Settings))
	require.Equal(t, "example.com", c.BaseDomain)
}

func TestSameAccount(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, SameAccount(w.open(), "account-2"), "there is no record yet")
	w.recordAt("eastus")
	require.NoError(t, SameAccount(w.open(), "ACCOUNT-1"))
	require.ErrorContains(t, SameAccount(w.open(), "account-2"), "was made in azure account account-1")
	require.ErrorContains(t, SameAccount(w.open("PLATFORM=aws"), "account-1"), "signed in to aws account")
}

func TestARecordThatIsNotOursIsRefused(t *testing.T) {
	c := newWorld(t).open()
	for name, spoil := range map[string]func(*corev1.ConfigMap){
		"not JSON":     func(obj *corev1.ConfigMap) { obj.Data[recordEntry] = "{" },
		"no placement": func(obj *corev1.ConfigMap) { obj.Data[recordEntry] = "{}" },
		"not labelled": func(obj *corev1.ConfigMap) { delete(obj.Labels, kube.OwnerLabel) },
	} {
		obj := recordObject(c, &platform.Record{Placements: []settings.Placement{{}}})
		spoil(obj)
		_, err := decodeRecord(obj)
		require.ErrorContains(t, err, "is not a record that hcpkit wrote", name)
	}
}

func TestAsMadeKeepsToTheClustersOwnFolder(t *testing.T) {
	w := newWorld(t)
	w.setup("PREFIX=other", "CLUSTER_NAME=demo-hc")
	c := w.open()
	require.ErrorContains(t, AsMade(c), `PREFIX is "demo" now`)
	require.Equal(t, "other", c.Prefix)
	require.Equal(t, "demo-hc", c.Name)
	require.Equal(t, w.settings().ClusterFile(ownerFile), c.Settings.ClusterFile(ownerFile))
}
