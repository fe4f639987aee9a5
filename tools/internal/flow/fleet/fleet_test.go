package fleet

import (
	"errors"
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/kube"
)

func TestWaves(t *testing.T) {
	due := []int{1, 2, 3, 4, 5, 6}
	assert.Equal(t, [][]int{{1}, {2, 3}, {4, 5}, {6}}, flow.InWaves(nil, due, []int{1, 2}))
	assert.Equal(t, [][]int{{8, 9}, {1, 2, 3, 4, 5, 6}}, flow.InWaves([]int{8, 9}, due, []int{10}), "those under way finish first")
	assert.Empty(t, flow.InWaves[int](nil, nil, []int{1}))
}

func TestWavesAreOfferedAsOneOnlyIfThatHelps(t *testing.T) {
	assert.Contains(t, fault.FixOf(flow.WavesNeedWait(nil, []int{1, 2, 3})), "WAVES=3")
	assert.NotContains(t, fault.FixOf(flow.WavesNeedWait([]int{1}, []int{2, 3})), "WAVES=")
}

func TestRows(t *testing.T) {
	outcome := func(cluster string, action graph.Action, status graph.Status, err error) graph.Outcome {
		o := graph.Outcome{Step: &graph.Step{Cluster: cluster, Title: "step of " + cluster}, Action: action, Status: status, Err: err}
		if action != graph.None {
			o.Took = time.Second
		}
		return o
	}
	rows := verdicts{"ready", "up to date"}.rows([]string{"a", "b", "c", "d", "e"}, []graph.Outcome{
		outcome("", graph.Create, graph.Failed, errors.New("shared fault")),
		outcome("a", graph.Create, graph.Done, nil), outcome("a", graph.None, graph.Done, nil),
		outcome("b", graph.None, graph.Done, nil),
		outcome("c", graph.Create, graph.Done, nil),
		outcome("c", graph.Create, graph.Failed, fault.WithRequestID(errors.New("own fault"), "id-c")),
		outcome("d", graph.Create, graph.Skipped, nil),
	}, []check.Result{
		{Cluster: "b", Status: check.Warn},
		{Cluster: "e", Status: check.Fail, Message: "no quota", RequestID: "id-e"},
	})
	type shown struct {
		outcome string
		changes int
		message string
	}
	var have []shown
	for _, r := range rows {
		have = append(have, shown{r.Outcome, r.Changes, r.Message})
	}
	assert.Equal(t, []shown{
		{"ready", 1, ""},
		{"up to date", 0, ""},
		{"failed", 1, "step of c: own fault"},
		{"unfinished", 0, "step of : shared fault"},
		{"refused", 0, "no quota"},
	}, have)
	assert.Equal(t, []string{"id-c", "id-e"}, []string{rows[2].RequestID, rows[4].RequestID})
}

func TestAClusterIsUpgradedOnceItsPoolsAre(t *testing.T) {
	hc := &hyperv1.HostedCluster{Spec: hyperv1.HostedClusterSpec{Release: hyperv1.Release{Image: "new"}}}
	pool := hyperv1.NodePool{Spec: hyperv1.NodePoolSpec{Release: hyperv1.Release{Image: "old"}}}
	assert.True(t, upgraded(hc, nil), "a cluster that was created with the release")
	assert.False(t, upgraded(hc, []hyperv1.NodePool{pool}))
	pool.DeletionTimestamp = new(metav1.Now())
	assert.True(t, upgraded(hc, []hyperv1.NodePool{pool}))
}

func TestStraysBearTheFleetsLabelAndAreNotInItsFile(t *testing.T) {
	cluster := func(namespace, name, fleet string) (hc hyperv1.HostedCluster) {
		hc.ObjectMeta = metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{kube.FleetLabel: fleet}}
		return hc
	}
	file := &fleetfile.Fleet{Name: "ours", Clusters: []*fleetfile.Cluster{{Namespace: "clusters", Name: "a"}}}
	all := []hyperv1.HostedCluster{
		cluster("clusters", "a", "ours"), cluster("moved", "a", "ours"), cluster("clusters", "b", "theirs"),
	}
	assert.Equal(t, []stray{{&all[1]}}, strays(file, all))
}
