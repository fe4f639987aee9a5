package cli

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
func (s *Session) verify(ctx context.Context, job Job, outcomes []graph.Outcome) (failed []graph.Outcome) {
	if job.Verify == nil {
		return nil
	}
	undone := map[string]bool{}
	for _, o := range outcomes {
		undone[o.Step.Cluster] = undone[o.Step.Cluster] || o.Undone()
	}
	clusters := slices.DeleteFunc(slices.Sorted(maps.Keys(undone)), func(name string) bool { return name == "" || undone[name] })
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
			s.Report.Fault(err)
			continue
		}
		o := graph.Outcome{Step: &graph.Step{Name: "verify", Cluster: clusters[i], Title: "last look"}, Action: graph.None, Status: graph.Failed, Err: err}
		s.Report.Finished(o)
		failed = append(failed, o)
	}
	return failed
}
