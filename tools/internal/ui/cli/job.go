package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/ui/report"
)

// Job is a task's checks and steps. Session runs it, and is the one gate for
// every write: it checks, looks, honours DRY_RUN and EXPLAIN, and only then changes anything.
type Job struct {
	Checks []check.Check
	Steps  []*graph.Step
	// Select picks the steps to apply, with all they need, or to remove, with all that need them.
	Select graph.Selector
	// Confirm, if set, may return a question to ask before applying. Removal always asks.
	Confirm func(plan []graph.Outcome) string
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
}

func (s *Session) timeout() time.Duration {
	if d := settings.Timeout.Of(s.Settings); d > 0 {
		return d
	}
	return time.Minute // TIMEOUT is faulty, and the checks are about to say so.
}

// Validate shows the result of every check, and whatever else would refuse Apply.
func (s *Session) Validate(ctx context.Context, job Job) error {
	in, err := s.inspect(ctx, job, false)
	if err != nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	s.showTarget(false)
	s.Report.Checks(in.results, true)
	if check.Failed(in.results) {
		return s.refuse(in.results)
	}
	s.Report.Say("All checks passed.")
	s.Report.Next(job.Next...)
	return nil
}

// Apply makes the job's steps so.
func (s *Session) Apply(ctx context.Context, job Job) error { return s.change(ctx, job, false) }

// Remove lists what hcpkit created of the job's steps, asks, and deletes it.
func (s *Session) Remove(ctx context.Context, job Job) error { return s.change(ctx, job, true) }

func (s *Session) change(ctx context.Context, job Job, removal bool) error {
	err := s.pass(ctx, job, removal)
	if errors.Is(err, errLookAgain) {
		return err
	}
	s.consent = nil
	return errors.Join(err, s.endTurn())
}

// admit comes before the look, so that the look sees no other run's work half done.
func (s *Session) admit(ctx context.Context, job Job, removal bool) error {
	if !slices.ContainsFunc(job.Steps, func(step *graph.Step) bool { return step.Kind != graph.Wait }) && len(job.Steps) > 0 {
		return nil // It only waits.
	}
	if err := s.CheckWords(); err != nil || s.Previewing() || !slices.ContainsFunc(job.Steps, isResource) {
		return err
	}
	return s.awaitTurn(ctx, s.consent != nil || removal && s.Settings.AssumeYes)
}

// pass takes a job through the gate once.
func (s *Session) pass(ctx context.Context, job Job, removal bool) error {
	if err := s.admit(ctx, job, removal); err != nil {
		return err
	}
	in, err := s.inspect(ctx, job, removal)
	if err != nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if settings.Explain.Of(s.Settings) {
		s.showTarget(false)
		return s.explain(in, removal)
	}
	failed := failedClusters(in.results)
	stopped := in.stopsAll(job, failed)
	s.showTarget(s.Previewing() && !stopped)
	if s.consent == nil || len(failed) > 0 {
		s.Report.Checks(in.results, false)
	}
	if stopped {
		if !failed[""] {
			defer job.summarise(unstarted(in.plan), in.results)
		}
		return s.refuse(in.results)
	}
	refused := in.dropClusters(failed)
	if s.Previewing() {
		s.preview(in)
		job.summarise(in.plan, in.results)
	} else if err := s.execute(ctx, job, in, refused, removal); err != nil {
		return err
	}
	if len(failed) > 0 {
		s.Report.Say("Left out after failed checks: %s.", report.Count(len(failed), "cluster"))
		return ErrReported
	}
	if !s.Previewing() {
		s.Report.Next(job.Next...)
	}
	return nil
}

func (job Job) summarise(outcomes []graph.Outcome, results []check.Result) {
	if job.Summary != nil {
		job.Summary(outcomes, results)
	}
}

// unstarted is a plan that a refusal has ended.
func unstarted(plan []graph.Outcome) []graph.Outcome {
	skipped := make([]graph.Outcome, len(plan))
	for i, o := range plan {
		skipped[i] = graph.Outcome{Step: o.Step, Action: graph.None, Status: graph.Skipped, Notes: []string{"another cluster failed its checks"}}
	}
	return skipped
}

func (in *inspection) stopsAll(job Job, failed map[string]bool) bool {
	return failed[""] || len(failed) > 0 && (!job.Independent || len(failed) >= clusterCount(in.plan))
}

// dropClusters takes clusters out of the run, with the shared steps that only they need, and returns those steps as skipped.
func (in *inspection) dropClusters(failed map[string]bool) (refused []graph.Outcome) {
	dropped := func(step *graph.Step) bool {
		served := in.served[step]
		return failed[step.Cluster] || len(served) > 0 && !slices.ContainsFunc(served, func(cluster string) bool { return !failed[cluster] })
	}
	in.graph = in.graph.Only(func(step *graph.Step) bool { return !dropped(step) })
	in.plan = slices.DeleteFunc(in.plan, func(o graph.Outcome) bool {
		if dropped(o.Step) {
			refused = append(refused, graph.Outcome{Step: o.Step, Action: graph.None, Status: graph.Skipped, Notes: []string{"failed its checks"}})
		}
		return dropped(o.Step)
	})
	return refused
}

// announce shows the changes, asks if the job has a question, and takes this run's turn.
func (s *Session) announce(ctx context.Context, job Job, plan []graph.Outcome, removal bool) error {
	if s.consent != nil {
		return s.consent.covers(plan)
	}
	tally, question := report.Tally(plan), ""
	if tally == "" {
		return nil
	}
	if removal {
		question = "Delete these?"
	} else if job.Confirm != nil {
		question = job.Confirm(plan)
	}
	asks := question != "" && !s.Settings.AssumeYes
	writes := slices.ContainsFunc(plan, func(o graph.Outcome) bool { return isResource(o.Step) && o.Action != graph.None })
	if writes && !asks {
		if err := s.takeTurn(ctx); err != nil {
			return err
		}
	}
	s.Report.Announce(plan)
	s.Report.Say("Plan: %s.\n", tally)
	if asks {
		return s.ask(ctx, question, plan)
	}
	return nil
}

func (s *Session) execute(ctx context.Context, job Job, in inspection, refused []graph.Outcome, removal bool) error {
	if err := s.announce(ctx, job, in.plan, removal); err != nil {
		return err
	}
	walk := in.graph.Apply
	if removal {
		walk = in.graph.Remove
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout())
	defer cancel()
	ctx, observer, done := s.turn.during(ctx, in.graph.Steps(), s.Report)
	defer done()
	start := time.Now()
	stop := s.Report.WatchPlan(in.plan)
	outcomes := walk(ctx, observer)
	outcomes = append(outcomes, s.verify(ctx, job, outcomes)...)
	stop()

	undone := slices.ContainsFunc(outcomes, graph.Outcome.Undone)
	changes := count(outcomes, func(o graph.Outcome) bool { return o.Action != graph.None })
	switch {
	case undone:
		s.Report.Undone(outcomes)
	case changes == 0:
		s.Report.Say("Nothing to change.")
	default:
		s.Report.Say("Done: %s in %s.", report.Count(changes, "change"), time.Since(start).Round(100*time.Millisecond))
	}
	if job.Finished != nil {
		job.Finished(append(outcomes, refused...))
	}
	job.summarise(outcomes, in.results)
	if undone {
		return ErrReported
	}
	return nil
}

func (s *Session) refuse(results []check.Result) error {
	problems := map[string]bool{} // Many clusters may have the same.
	for _, r := range results {
		if r.Status == check.Fail {
			problems[r.Message] = true
		}
	}
	s.Report.Say("\nFound %s. Nothing was changed.", report.Count(len(problems), "problem"))
	return ErrReported
}

func count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}
