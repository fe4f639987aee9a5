package gate

import (
	"context"

	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/graph"
)

// Job is a task's checks and steps.
type Job struct {
	Checks []check.Check
	// Steps may be nil.
	Steps *graph.Builder
	// Select picks the steps to apply, with all they need, or to remove, with all that need them.
	Select graph.Selector
	// First, if set, picks steps without which some checks cannot be made. Apply makes them and their needs by themselves,
	// and then has the job built and checked anew. It is for a job that asks no question.
	First graph.Selector
	// Confirm, if set, may return a question to ask before applying. Removal always asks.
	Confirm func(plan []graph.Outcome) string
	// ExplainsOnlyChanges keeps the steps that have nothing to do out of a script.
	ExplainsOnlyChanges bool
	// Independent lets the other clusters go on when one fails its checks.
	Independent bool
	// Finished, if set, is given the outcomes of a run that got as far as making changes.
	Finished func([]graph.Outcome)
	// Verify, if set, is asked about each cluster whose steps all went well. A fault fails that cluster and the run.
	Verify func(ctx context.Context, cluster string) error
	// Summary, if set, ends a plan, a drift report or a run, unless a fault of no cluster in particular has stopped it.
	Summary func([]graph.Outcome, []check.Result)
	// Next are the commands to suggest after success.
	Next []string
	// NextForLeft take their place in a drift report, for the differences that steps leave to another task.
	NextForLeft []string
}

func (job Job) summarise(outcomes []graph.Outcome, results []check.Result) {
	if job.Summary != nil {
		job.Summary(outcomes, results)
	}
}
