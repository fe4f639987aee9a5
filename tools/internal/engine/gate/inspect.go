package gate

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

// purpose says what a job is inspected for.
type purpose int

const (
	reading purpose = iota
	applying
	removing
)

// everyCluster is the cluster of a step or result that concerns them all.
const everyCluster = ""

// inspection is all that is known before the first write.
type inspection struct {
	job     Job
	purpose purpose
	graph   *graph.Graph
	plan    []graph.Outcome
	results []check.Result
	// served holds, where clusters are independent, those that need each shared step.
	served map[*graph.Step][]string
}

// inspect runs the checks and the survey side by side, and makes the plan.
func (g *Gate) inspect(ctx context.Context, job Job, why purpose) (*inspection, error) {
	whole, err := job.Steps.Graph()
	if err != nil {
		return nil, err
	}
	in := &inspection{job: job, purpose: why, graph: whole.WithNeeds(job.Select)}
	if job.Independent {
		in.served = whole.Served()
	}
	surveyed := in.graph
	if why == removing {
		// What is removed may read any step, and not only those that are removed too.
		in.graph, surveyed = whole.WithDependents(job.Select), whole
	}
	in.results = g.look(ctx, job.Checks, surveyed)
	checksStopAll := in.failedClusters()[everyCluster]

	in.plan = in.graph.Plan()
	in.addFindings(surveyed.Plan())
	if why == removing && !checksStopAll {
		in.plan = in.graph.PlanRemoval(ctx)
		in.addFindings(in.plan)
	}
	return in, ctx.Err()
}

func (g *Gate) look(ctx context.Context, checks []check.Check, steps *graph.Graph) (results []check.Result) {
	ctx, cancel := context.WithTimeout(ctx, g.Options.Timeout)
	defer cancel()
	defer g.User.Watch("checking")()
	var wg sync.WaitGroup
	wg.Go(func() { results = check.Run(ctx, checks) })
	steps.Survey(ctx)
	wg.Wait()
	return results
}

// addFindings turns what the steps saw into results. Many steps may see one cause, which is added once.
func (in *inspection) addFindings(plan []graph.Outcome) {
	failed := in.failedClusters()
	allFailed := failed[everyCluster] || len(failed) > 0 && len(failed) >= clusterCount(plan)
	added := map[[2]string]bool{}
	// A check has seen some causes already.
	for _, result := range in.results {
		added[[2]string{result.Cluster, result.Message}] = result.Status == check.Fail
	}
	add := func(step *graph.Step, cluster string, err error) {
		for _, result := range check.Results(step.ID, cluster, err) {
			if key := [2]string{cluster, result.Message}; !added[key] {
				added[key] = true
				in.results = append(in.results, result)
			}
		}
	}
	for _, o := range plan {
		for _, cluster := range in.clustersOf(o.Step) {
			// A step that could not look is left out after a failed check, which is nearly always the cause.
			if !allFailed && !failed[cluster] {
				for _, err := range fault.Split(o.Err) {
					add(o.Step, cluster, fmt.Errorf("%s: %w", o.Step.Title, err))
				}
			}
			if in.purpose == applying {
				add(o.Step, cluster, o.State.Conflict)
			}
		}
		if in.purpose == applying {
			advice := o.State.Advice.Or(fault.Advise("hcpkit leaves it as it is."))
			for _, diff := range o.State.Left {
				add(o.Step, o.Step.Cluster, fault.Warn("%s: %s", o.Step.Title, diff).Fix("%s", advice))
			}
		}
	}
}

// clustersOf lists the clusters that a step's fault stops.
func (in *inspection) clustersOf(step *graph.Step) []string {
	if served := in.served[step]; len(served) > 0 {
		return served
	}
	return []string{step.Cluster}
}

// failedClusters holds everyCluster when a failure concerns them all.
func (in *inspection) failedClusters() map[string]bool {
	failed := map[string]bool{}
	for _, r := range in.results {
		if r.Status == check.Fail {
			failed[r.Cluster] = true
		}
	}
	return failed
}

// stopsAll reports whether the failures leave no cluster to go on with.
func (in *inspection) stopsAll() bool {
	failed := in.failedClusters()
	if len(failed) == 0 {
		return false
	}
	return failed[everyCluster] || !in.job.Independent || len(failed) >= clusterCount(in.plan)
}

// dropFailedClusters takes them out of the run, with the shared steps that only they need, and returns those steps as skipped.
func (in *inspection) dropFailedClusters() []graph.Outcome {
	failed := in.failedClusters()
	goesOn := func(step *graph.Step) bool {
		return slices.ContainsFunc(in.clustersOf(step), func(cluster string) bool { return !failed[cluster] })
	}
	in.graph = in.graph.Only(goesOn)
	var kept, dropped []graph.Outcome
	for _, o := range in.plan {
		if goesOn(o.Step) {
			kept = append(kept, o)
		} else {
			dropped = append(dropped, o)
		}
	}
	in.plan = kept
	return skipped(dropped, "failed its checks")
}

// skipped is a plan that will not be carried out.
func skipped(plan []graph.Outcome, why string) (outcomes []graph.Outcome) {
	for _, o := range plan {
		outcomes = append(outcomes, graph.Outcome{Step: o.Step, Action: graph.None, Status: graph.Skipped, Notes: []string{why}})
	}
	return outcomes
}

func clusterCount(plan []graph.Outcome) int {
	clusters := map[string]bool{}
	for _, o := range plan {
		clusters[o.Step.Cluster] = true
	}
	delete(clusters, everyCluster)
	return len(clusters)
}
