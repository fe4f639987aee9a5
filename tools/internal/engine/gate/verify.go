package gate

import (
	"context"
	"maps"
	"slices"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/parallel"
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
	errs := parallel.Map(16, clusters, func(cluster string) error {
		return job.Verify(runlog.InStep(ctx, "verify", cluster), cluster)
	})
	for i, err := range errs {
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
