package cli

import (
	"context"
	"fmt"
	"sync"

	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

// inspection is all that is known before the first write.
type inspection struct {
	graph   *graph.Graph
	plan    []graph.Outcome
	results []check.Result
	// served holds, where clusters are independent, those that need each shared step.
	served map[*graph.Step][]string
}

func newInspection(job Job, whole *graph.Graph) inspection {
	in := inspection{graph: whole.WithNeeds(job.Select)}
	if job.Independent {
		in.served = whole.Served()
	}
	return in
}

// look runs the checks and the survey side by side.
func (in *inspection) look(ctx context.Context, s *Session, checks []check.Check, surveyed *graph.Graph) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout())
	defer cancel()
	defer s.Report.Watch("checking", 0)()
	var wg sync.WaitGroup
	wg.Go(func() { in.results = check.Run(ctx, checks) })
	surveyed.Survey(ctx)
	wg.Wait()
}

func (s *Session) inspect(ctx context.Context, job Job, removal bool) (inspection, error) {
	whole, err := graph.New(job.Steps)
	if err != nil {
		return inspection{}, err
	}
	in := newInspection(job, whole)
	surveyed := in.graph
	if removal {
		in.graph, surveyed = whole.WithDependents(job.Select), whole
	}
	in.look(ctx, s, job.Checks, surveyed)

	failed := failedClusters(in.results)
	in.plan = in.graph.Plan()
	in.addFindings(surveyed.Plan(), failed, !removal)
	if removal && !failed[""] {
		failed = failedClusters(in.results)
		in.plan = in.graph.PlanRemoval(ctx)
		in.addFindings(in.plan, failed, false)
	}
	return in, nil
}

// addFindings turns what the steps saw into results. A step that could not look
// is left out after a failed check, which is nearly always the cause.
func (in *inspection) addFindings(plan []graph.Outcome, failed map[string]bool, conflicts bool) {
	allFailed := failed[""] || len(failed) > 0 && len(failed) >= clusterCount(plan)
	reported := map[[2]string]bool{}
	for _, o := range plan {
		var found []check.Result
		// A shared step's fault stops the clusters that need it, and no others.
		concerned := in.served[o.Step]
		if len(concerned) == 0 {
			concerned = []string{o.Step.Cluster}
		}
		for _, cluster := range concerned {
			if !allFailed && !failed[cluster] {
				for _, err := range fault.Split(o.Err) {
					found = append(found, check.Results(o.Step.Name, cluster, fmt.Errorf("%s: %w", o.Step.Title, err))...)
				}
			}
			if conflicts {
				found = append(found, check.Results(o.Step.Name, cluster, o.State.Conflict)...)
			}
		}
		if conflicts {
			for _, diff := range o.State.Left {
				found = append(found, check.Results(o.Step.Name, o.Step.Cluster,
					fault.Warn("%s: %s", o.Step.Title, diff).Fix("%s", o.State.Advice.Or(fault.Advise("hcpkit leaves it as it is."))))...)
			}
		}
		// Many steps may see one cause.
		for _, result := range found {
			if key := [2]string{result.Cluster, result.Message}; !reported[key] {
				reported[key], in.results = true, append(in.results, result)
			}
		}
	}
}

func clusterCount(plan []graph.Outcome) int {
	clusters := map[string]bool{}
	for _, o := range plan {
		if o.Step.Cluster != "" {
			clusters[o.Step.Cluster] = true
		}
	}
	return len(clusters)
}

// failedClusters holds "" when a failure concerns them all.
func failedClusters(results []check.Result) map[string]bool {
	failed := map[string]bool{}
	for _, r := range results {
		if r.Status == check.Fail {
			failed[r.Cluster] = true
		}
	}
	return failed
}

// Look runs the job's checks and looks at its steps, for a task that only reads.
// What would merely refuse Apply does not stop it.
func (s *Session) Look(ctx context.Context, job Job) error {
	in, err := s.survey(ctx, job)
	if err == nil && check.Failed(in.results) {
		return ErrReported
	}
	return err
}

// survey fails unless some cluster has passed its checks, and then leaves the others out.
func (s *Session) survey(ctx context.Context, job Job) (inspection, error) {
	whole, err := graph.New(job.Steps)
	if err != nil {
		return inspection{}, err
	}
	in := newInspection(job, whole)
	in.look(ctx, s, job.Checks, in.graph)
	if ctx.Err() != nil {
		return in, ctx.Err()
	}
	in.plan = in.graph.Plan()
	in.addFindings(in.plan, failedClusters(in.results), false)
	s.Report.Preamble(in.results)
	failed := failedClusters(in.results)
	if in.stopsAll(job, failed) {
		return in, ErrReported
	}
	in.dropClusters(failed)
	return in, nil
}
