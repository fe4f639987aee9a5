// Package fleet runs the tasks that work on every cluster of a fleet file, on any platform.
// One run is one graph, so its clusters share one sign-in and one set of rate limits.
package fleet

import (
	"context"
	"slices"
	"strings"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// Commands are the fleet tasks.
func Commands(p platform.Platform) []cli.Command {
	onCloud := func(task func(*run, context.Context) error) func(context.Context, *cli.Session) error {
		return func(ctx context.Context, s *cli.Session) error {
			return task(newRun(ctx, flow.Open(ctx, s, p, s.Fleet.Values()...)), ctx)
		}
	}
	return []cli.Command{
		command("fleet:plan", onCloud((*run).plan)),
		command("fleet:apply", onCloud((*run).apply)),
		command("fleet:drift", onCloud((*run).drift)),
		command("fleet:destroy", func(ctx context.Context, s *cli.Session) error {
			if err := meantEveryCluster(s); err != nil {
				return err
			}
			return newRun(ctx, flow.OpenAsMade(ctx, s, p, s.Fleet.Values()...)).destroy(ctx)
		}),
		command("fleet:status", status),
		command("fleet:upgrade", upgrade),
	}
}

func command(name string, task func(context.Context, *cli.Session) error) cli.Command {
	return cli.Command{Name: name, Run: func(ctx context.Context, s *cli.Session) error {
		if s.Report.NameClusters = true; len(s.Fleet.Selected) > 1 {
			s.Report.Milestones = []string{hosted.SubmitStep, hosted.WaitStep}
		}
		if len(s.Fleet.Selected) == 0 && name != "fleet:status" {
			return fault.New("the fleet file lists no cluster").Fix("Add one. `%s` shows those that were taken out.", tasks.FleetStatus)
		}
		return task(ctx, s)
	}}
}

// meantEveryCluster refuses to delete a whole fleet on words that may have been meant to pick some of it.
func meantEveryCluster(s *cli.Session) error {
	in := s.Invocation
	// A script's ONLY=$TEAM is empty if TEAM is unset.
	if text, given := in.TaskVars[settings.Only.Name]; given && strings.TrimSpace(text) == "" {
		return fault.New("ONLY is given, but empty").Fix("Name the clusters to delete, or leave ONLY out to delete them all.")
	}
	unseen := in.Wrapped() || in.Words == nil && in.TaskVars["TASK_EXE"] != ""
	if unseen && in.Environment[settings.Prefix.Name] != "" && !s.Settings.IsSet(settings.Only) {
		return fault.New("PREFIX is exported, and Task does not tell whether it was also given to this task, which would ignore it and delete the whole fleet").
			Fix("Name the clusters to delete with ONLY=, or run `unset PREFIX` to delete them all.")
	}
	return nil
}

// run is a task on the selected clusters, which are the lifecycle's members in the same order.
type run struct {
	*flow.Run
	*fleetfile.Fleet
	// unlisted are the clusters that bear the fleet's mark and are no longer in its file.
	unlisted []stray
	// unread says why those could not be looked for.
	unread error
}

func newRun(ctx context.Context, clusters *flow.Run) *run {
	r := &run{Run: clusters, Fleet: clusters.Session.Fleet}
	r.Session.Report.NameClusters = true
	for _, m := range r.Members {
		m.Labels = map[string]string{Label: r.Name}
	}
	seen, err := hosted.All(ctx, r.Mgmt)
	r.unlisted, r.unread = strays(r.Fleet, seen), err
	return r
}

// withFleet adds to one of the lifecycle's jobs what only a fleet has.
func (r *run) withFleet(ctx context.Context, build func() gate.Job) gate.Job {
	var steps []*graph.Step
	var checks []check.Check
	poolSteps := map[string][]string{}
	// The pools come first, so that the lifecycle's quota check counts their machines.
	for i, m := range r.Members {
		pools, faults := r.extraPools(ctx, m, r.Selected[i].Pools)
		poolSteps[m.Name] = graph.Names(pools)
		steps = append(append(steps, pools...), markSteps(m.Cluster, r.Name)...)
		checks = append(checks, check.Known("fleet/node-pools", m.Name, faults), r.leftAlone(m, r.Selected[i]))
	}
	job := build()
	described := map[string]bool{}
	for _, step := range job.Steps {
		if described[step.Cluster] = true; step.Name == hosted.WaitStep {
			step.Needs = slices.Concat(step.Needs, poolSteps[step.Cluster])
		}
	}
	job.Steps = append(job.Steps, slices.DeleteFunc(steps, func(step *graph.Step) bool { return !described[step.Cluster] })...)
	job.Checks = slices.Concat(job.Checks, checks, r.fleetChecks(), r.ownKeys())
	return job
}

func (r *run) fleetChecks() []check.Check {
	return []check.Check{check.Known("fleet/settings", "", r.Warnings), r.unlistedCheck()}
}

func (r *run) plan(ctx context.Context) error {
	return r.Session.Preview("fleet:apply", settings.DryRun, func() error { return r.apply(ctx) })
}

func (r *run) apply(ctx context.Context) error {
	s, job := r.Session, r.withFleet(ctx, r.Setup)
	job.Next = []string{s.Suggest(tasks.FleetStatus), taskFor(s, r.Members[0].Name, "cluster:credentials")}
	done := "ready"
	if !settings.Wait.Of(s.Settings) {
		job.Next, done = job.Next[:1], "submitted"
	}
	job.Summary = r.table(done, "up to date")
	return s.Apply(ctx, job)
}

func (r *run) drift(ctx context.Context) error {
	s, job := r.Session, r.withFleet(ctx, r.Drift)
	job.Next, job.Summary = []string{s.Suggest(tasks.FleetApply)}, r.table("no drift", "no drift")
	if !s.Settings.IsSet(settings.Only) {
		for _, stray := range r.unlisted {
			job.Steps = append(job.Steps, stray.difference())
		}
	}
	return s.Drift(ctx, job)
}

func (r *run) destroy(ctx context.Context) error {
	job := r.Teardown()
	job.Checks = append(job.Checks, r.fleetChecks()...)
	for _, m := range r.Members {
		job.Checks = append(job.Checks, check.Known("fleet/member", m.Name, inAnotherFleet(m.Existing, r.Name)))
	}
	job.Next, job.Summary = []string{r.Session.Suggest(tasks.FleetStatus)}, r.table("deleted", "nothing to delete")
	return r.Session.Remove(ctx, job)
}

// sessionFor is the session as if the user had selected one cluster, for the commands that it suggests.
func sessionFor(s *cli.Session, name string) *cli.Session {
	one := *s
	one.Settings = s.Settings.With(settings.Given{Name: settings.Only.Name, Text: name, Origin: settings.FromCommandLine})
	return &one
}

func taskFor(s *cli.Session, name, task string, args ...string) string {
	return sessionFor(s, name).Task(task, args...)
}
