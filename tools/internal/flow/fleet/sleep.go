package fleet

import (
	"context"
	"errors"
	"slices"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/day2/sleep"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// sleepCommand is a sleep or a wake of the selected clusters, and without a fleet of the one in the settings.
func sleepCommand(p platform.Platform, d *sleep.Direction) cli.Command {
	ofFleet := needsClusters(func(ctx context.Context, s *cli.Session) error { return sleepFleet(ctx, s, p, d) })
	return func(ctx context.Context, s *cli.Session) error {
		if s.Fleet == nil {
			return day2.CloudCommand(p, d.Run)(ctx, s)
		}
		return ofFleet(ctx, s)
	}
}

// sleepFleet has one job, so that one question and one saved plan cover every wave.
func sleepFleet(ctx context.Context, s *cli.Session, p platform.Platform, d *sleep.Direction) error {
	if err := checkSettings(ctx, s); err != nil {
		return err
	}
	mgmt := kube.Management(s.Settings)
	now, err := takeSnapshot(ctx, s, mgmt)
	if err != nil {
		return err
	}
	job := gate.Job{Steps: graph.NewBuilder(), Independent: true, Next: s.Suggestions(tasks.FleetStatus)}
	cloud := day2.NewCloud(p, s.Fleet.Selected[0].Settings)
	var clusters []*platform.Cluster
	var due, done []*sleep.Plan
	for _, entry := range s.Fleet.Selected {
		c := now.cluster(mgmt, entry)
		if c.Existing == nil {
			continue
		}
		clusters = append(clusters, c)
		r := day2.NewRun(s, c, now.pools[keyOf(entry)], job.Steps)
		r.Cloud = cloud
		r.RequireSettled()
		switch plan, err := d.Prepare(r); {
		case err != nil:
			job.Checks = append(job.Checks, check.Known("fleet/sleep", c.Name, err))
		case plan.Due():
			due = append(due, plan)
		default:
			done = append(done, plan)
		}
	}
	hosted.Aim(s, clusters...)
	s.Target.Management, s.Target.ManagementUID = mgmt.Address(), mgmt.UID // Even when no cluster exists.

	waves := flow.InWaves(nil, due, settings.Waves.Of(s.Settings))
	if len(waves) > 1 && !settings.Wait.Of(s.Settings) {
		return flow.WavesNeedWait(nil, due)
	}
	// A cluster that needs no write may still have nodes to wait for, but holds back no other.
	if err := errors.Join(addWaves(&job, waves...), addWaves(&job, done)); err != nil {
		return err
	}
	job.Checks = append(job.Checks,
		check.Known("fleet/unlisted", "", strayWarnings(now.unlisted)),
		check.Known("fleet/waves", "", flow.WavesNotice("clusters", waves, func(p *sleep.Plan) string { return p.Name })))
	d.Complete(&job, due...)
	job.Summary = sleepTable(s, now, d)
	return s.Apply(ctx, job)
}

// addWaves has each wave follow all those ahead of it, since one may be left out after failed checks.
func addWaves(job *gate.Job, waves ...[]*sleep.Plan) error {
	var ends []graph.Node
	for _, wave := range waves {
		ahead := slices.Clone(ends)
		for _, plan := range wave {
			own, err := plan.Add(ahead...)
			if err != nil {
				return err
			}
			ends = append(ends, own...)
			job.Checks = append(job.Checks, plan.Job.Checks...)
		}
	}
	return nil
}

func sleepTable(s *cli.Session, now snapshot, d *sleep.Direction) func([]graph.Outcome, []check.Result) {
	words := verdicts{d.State, "already " + d.State}
	if !settings.Wait.Of(s.Settings) {
		words.changed = "submitted"
	}
	return func(outcomes []graph.Outcome, results []check.Result) {
		rows := words.rows(namesOf(s.Fleet.Selected), outcomes, results)
		for i, entry := range s.Fleet.Selected {
			if now.clusters[keyOf(entry)] == nil {
				rows[i] = newRow(entry.Name, check.Warn, "not created", "")
			}
		}
		printRows(s, rows, now.unlisted)
	}
}
