package fleet

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

func TestWaves(t *testing.T) {
	due := []int{1, 2, 3, 4, 5, 6}
	assert.Equal(t, [][]int{{1}, {2, 3}, {4, 5}, {6}}, inWaves(nil, due, []int{1, 2}))
	assert.Equal(t, [][]int{{8, 9}, {1, 2, 3, 4, 5, 6}}, inWaves([]int{8, 9}, due, []int{10}), "what an earlier run began must finish first")
	assert.Empty(t, inWaves[int](nil, nil, []int{1}))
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
		outcome("c", graph.Create, graph.Done, nil), outcome("c", graph.Create, graph.Failed, fault.WithRequestID(errors.New("own fault"), "id-c")),
		outcome("d", graph.Create, graph.Skipped, nil),
	}, []check.Result{{Cluster: "b", Status: check.Warn}, {Cluster: "e", Status: check.Fail, Message: "no quota", RequestID: "id-e"}})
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
		{"ready", 1, ""}, {"up to date", 0, ""}, {"failed", 1, "step of c: own fault"}, {"unfinished", 0, "step of : shared fault"}, {"refused", 0, "no quota"},
	}, have)
	assert.Equal(t, []string{"id-c", "id-e"}, []string{rows[2].RequestID, rows[4].RequestID})
}
