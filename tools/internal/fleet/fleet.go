// Package fleet runs the tasks that work on every cluster of a fleet file, on any platform.
// One run is one graph, so its clusters share one sign-in and one set of rate limits.
package fleet

import (
	"context"
	"slices"

	"hcpkit/tools/internal/check"
	"hcpkit/tools/internal/cli"
	"hcpkit/tools/internal/cluster"
	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/fleetfile"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/lifecycle"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/settings"
)

// Commands are the fleet tasks.
func Commands(p platform.Platform) []cli.Command {
	onCloud := func(task func(*run, context.Context) error) func(context.Context, *cli.Session) error {
		return func(ctx context.Context, s *cli.Session) error { return task(open(ctx, s, p), ctx) }
	}
	return []cli.Command{
		command("fleet:plan", onCloud((*run).plan)),
		command("fleet:apply", onCloud((*run).apply)),
		command("fleet:drift", onCloud((*run).drift)),
		command("fleet:destroy", onCloud((*run).destroy)),
		command("fleet:status", status),
		command("fleet:upgrade", upgrade),
	}
}

func command(name string, task func(context.Context, *cli.Session) error) cli.Command {
	return cli.Command{Name: name, Run: func(ctx context.Context, s *cli.Session) error {
		// ONLY=$TEAM in a script, with TEAM unset, must not come to mean every cluster.
		if text, given := s.Invocation.TaskVars[settings.Only.Name]; given && text == "" && name == "fleet:destroy" {
			return fault.New("ONLY is given, but empty").Fix("Name the clusters to delete, or leave ONLY out to delete them all.")
		}
		if s.Report.NameClusters = true; len(s.Fleet.Selected) > 1 {
			s.Report.Milestones = []string{cluster.SubmitStep, cluster.WaitStep}
		}
		if len(s.Fleet.Selected) == 0 && name != "fleet:status" {
			return fault.New("the fleet file lists no cluster").Fix("Add one. `%s` shows those that were taken out.", fault.Task("fleet:status"))
		}
		return task(ctx, s)
	}}
}

// run is a task on the selected clusters, which are the lifecycle's members in the same order.
type run struct {
	*lifecycle.Run
	*fleetfile.Fleet
	// unlisted are the clusters that bear the fleet's mark and are no longer in its file.
	unlisted []stray
	// unread says why those could not be looked for.
	unread error
}

func open(ctx context.Context, s *cli.Session, p platform.Platform) *run {
	r := &run{Run: lifecycle.Open(ctx, s, p, s.Fleet.Values()...), Fleet: s.Fleet}
	s.Report.NameClusters = true
	for _, m := range r.Members {
		m.Labels = map[string]string{Label: r.Name}
	}
	seen, err := cluster.All(ctx, r.Mgmt)
	r.unlisted, r.unread = strays(r.Fleet, seen), err
	return r
}

// withFleet adds to one of the lifecycle's jobs what only a fleet has.
func (r *run) withFleet(ctx context.Context, build func() cli.Job) cli.Job {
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
		if described[step.Cluster] = true; step.Name == cluster.WaitStep {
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
	job.Next = []string{s.Task("fleet:status"), taskFor(s, r.Members[0].Name, "cluster:credentials")}
	done := "ready"
	if !settings.Wait.Of(s.Settings) {
		job.Next, done = job.Next[:1], "submitted"
	}
	job.Summary = r.table(done, "up to date")
	return s.Apply(ctx, job)
}

func (r *run) drift(ctx context.Context) error {
	s, job := r.Session, r.withFleet(ctx, r.Drift)
	job.Next, job.Summary = []string{s.Task("fleet:apply")}, r.table("no drift", "no drift")
	if !s.Settings.IsSet(settings.Only.Setting) {
		for _, stray := range r.unlisted {
			job.Steps = append(job.Steps, stray.difference())
		}
	}
	return s.Drift(ctx, job)
}

func (r *run) destroy(ctx context.Context) error {
	job := r.Teardown()
	job.Checks = append(job.Checks, r.fleetChecks()...)
	job.Next, job.Summary = []string{r.Session.Task("fleet:status")}, r.table("deleted", "nothing to delete")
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
