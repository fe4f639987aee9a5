package reliability

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/sandbox/internal/harness"
)

// killUntilDone kills the task after each write in turn, and runs it again. It returns the number of kills.
func (r *rig) killUntilDone(task string, settings ...string) (kills int) {
	for r.killAfter(1, task, settings...) {
		kills++
		require.Less(r, kills, 200, "the runs get no further")
	}
	r.must(task, settings...)
	return kills
}

func TestASavedPlanResumesAfterEveryWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	empty := r.cloud.Inventory()
	r.must("azure:all", "DRY_RUN=1", "PLAN_OUT=all.json")
	require.Greater(t, r.killUntilDone("azure:all", "PLAN=all.json"), 40)
	require.Contains(t, r.must("azure:all"), "Nothing to change.")

	r.must("azure:cleanup", force, "DRY_RUN=1", "PLAN_OUT=cleanup.json")
	require.Greater(t, r.killUntilDone("azure:cleanup", force, "PLAN=cleanup.json"), 25)
	harness.RequireSame(t, empty, r.cloud.Inventory())

	// With no management cluster there is no record, so only Azure's own IDs tell the namesakes.
	r.must("azure:infra")
	r.refuses("azure:cleanup", []string{force, "PLAN=cleanup.json"}, "which was made again")
}
