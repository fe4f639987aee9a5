package gate

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/runlog"
)

// verify returns a failed outcome for each cluster that the job's Verify finds fault with.
func (g *Gate) verify(ctx context.Context, job Job, outcomes []graph.Outcome) (failed []graph.Outcome) {
	if job.Verify == nil {
		return nil
	}
	undone := map[string]bool{}
	for _, o := range outcomes {
		undone[o.Step.Cluster] = undone[o.Step.Cluster] || o.Undone()
	}
	maps.DeleteFunc(undone, func(cluster string, undone bool) bool { return undone || cluster == everyCluster })
	clusters := slices.Sorted(maps.Keys(undone))
	faults := make([]error, len(clusters))
	var group errgroup.Group
	group.SetLimit(16)
	for i, cluster := range clusters {
		group.Go(func() error {
			faults[i] = job.Verify(runlog.InStep(ctx, "verify", cluster), cluster)
			return nil
		})
	}
	_ = group.Wait() // Each cluster's fault is kept apart.
	for i, err := range faults {
		if !fault.Stops(err) {
			g.User.Fault(err)
			continue
		}
		step := &graph.Step{ID: "verify", Cluster: clusters[i], Title: "last look"}
		o := graph.Outcome{Step: step, Action: graph.None, Status: graph.Failed, Err: err}
		g.User.Finished(o)
		failed = append(failed, o)
	}
	return failed
}
