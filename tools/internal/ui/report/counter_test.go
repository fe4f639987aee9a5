package report

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/graph"
)

func TestAFinishedRunCountsUpToItsTotal(t *testing.T) {
	var status strings.Builder
	r := New(io.Discard, &status)
	present, settled, made := &graph.Step{}, &graph.Step{}, &graph.Step{Title: "thing"}
	stop := r.WatchPlan([]graph.Outcome{
		{Step: present, Status: graph.Done},
		{Step: settled, Status: graph.Planned},
		{Step: made, Status: graph.Planned},
	})
	r.Finished(graph.Outcome{Step: present, Action: graph.None, Status: graph.Done})
	r.Finished(graph.Outcome{Step: settled, Action: graph.None, Status: graph.Done})
	r.Finished(graph.Outcome{Step: made, Action: graph.Create, Status: graph.Done, Took: time.Second})
	stop()
	require.Regexp(t, `\[1/1 \S+\] ✓ created thing`, status.String())
}
