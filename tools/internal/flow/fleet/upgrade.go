package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/parallel"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/day2/upgrade"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// rollout brings each selected cluster to its RELEASE_IMAGE.
type rollout struct {
	session  *cli.Session
	mgmt     *kube.Client
	platform platform.Platform
	// rows holds each cluster's result so far.
	rows map[string]row
}

func upgradeFleet(ctx context.Context, s *cli.Session, p platform.Platform) error {
	if err := checkSettings(ctx, s); err != nil {
		return err
	}
	if err := s.CheckWords(); err != nil {
		return err
	}
	r := &rollout{session: s, mgmt: kube.Management(s.Settings), platform: p, rows: map[string]row{}}
	now, err := takeSnapshot(ctx, s, r.mgmt)
	if err != nil {
		return err
	}
	s.Report.Fault(strayWarnings(now.unlisted))
	underWay, due := r.classify(now)
	waves := flow.InWaves(underWay, due, settings.Waves.Of(s.Settings))
	if len(waves) > 1 && !settings.Wait.Of(s.Settings) {
		return flow.WavesNeedWait(underWay, due)
	}
	for i, wave := range waves {
		s.Report.Remark("Wave %d: %s", i+1, strings.Join(namesOf(wave), ", "))
	}

	whole := r.job(ctx, now, slices.Concat(waves...))
	s.Target.Management, s.Target.ManagementUID = r.mgmt.Address(), r.mgmt.UID // Even when no cluster is due.
	if s.Previewing() {
		record := whole.Summary
		whole.Summary = func(outcomes []graph.Outcome, results []check.Result) {
			record(outcomes, results)
			r.print(now)
		}
		return s.Apply(ctx, whole)
	}
	// What would refuse the last wave is found before the first. Warnings come with their wave.
	if results := check.Run(ctx, whole.Checks); check.Failed(results) {
		s.Report.Checks(slices.DeleteFunc(results, func(r check.Result) bool { return r.Status != check.Fail }), false)
		s.Report.Say("\nNothing was changed. ONLY= upgrades the other clusters.")
		return gate.ErrReported
	}
	if err := s.Review(ctx, whole); err != nil {
		return err
	}
	err = r.run(ctx, waves)
	if !errors.Is(err, gate.ErrLookAgain) {
		r.print(now)
	}
	if err == nil {
		s.Report.Next(s.Suggest(tasks.FleetStatus))
	}
	return err
}

// classify finds the clusters whose upgrade an earlier run has started, and those that are still due.
func (r *rollout) classify(now snapshot) (underWay, due []*fleetfile.Cluster) {
	for _, c := range r.session.Fleet.Selected {
		r.rows[c.Name] = newRow(c.Name, check.Warn, "not started", "")
		switch hc := now.clusters[keyOf(c)]; {
		case hc == nil || hc.DeletionTimestamp != nil:
			r.rows[c.Name] = newRow(c.Name, check.Warn, "not created", "there is nothing to upgrade")
		case hc.Spec.Release.Image != c.Settings.Release():
			due = append(due, c)
		case upgraded(hc, now.pools[keyOf(c)]):
			r.rows[c.Name] = newRow(c.Name, check.OK, "up to date", "")
		default:
			underWay = append(underWay, c)
		}
	}
	return underWay, due
}

func upgraded(hc *hyperv1.HostedCluster, pools []hyperv1.NodePool) bool {
	rolledOut := readiness.RolledOut(hc)
	// A cluster that was created with this release has no upgrade to finish, though without nodes it never completes.
	arrived := rolledOut || readiness.Completed(hc) == nil
	return arrived && !slices.ContainsFunc(pools, func(pool hyperv1.NodePool) bool {
		lagging := rolledOut && pool.Status.Version != "" && pool.Status.Version != hc.Status.Version.Desired.Version
		return pool.DeletionTimestamp == nil && (pool.Spec.Release != hc.Spec.Release || lagging)
	})
}

// run gives each wave its own TIMEOUT and fresh checks, since hours may pass before its turn.
func (r *rollout) run(ctx context.Context, waves [][]*fleetfile.Cluster) error {
	s := r.session
	for i, wave := range waves {
		s.Report.Say("\nStarting wave %d of %d, with %s.", i+1, len(waves), phrase.Count(len(wave), "cluster"))
		now, err := takeSnapshot(ctx, s, r.mgmt)
		if err != nil {
			return err
		}
		if err := s.Apply(ctx, r.job(ctx, now, wave)); err != nil {
			if !errors.Is(err, gate.ErrLookAgain) {
				s.Report.Say("\nStopped at wave %d of %d. No later cluster was touched.", i+1, len(waves))
			}
			return err
		}
	}
	return nil
}

// job joins day2:upgrade's checks and steps for each of the clusters, with all their pools. Its summary fills in their rows.
func (r *rollout) job(ctx context.Context, now snapshot, entries []*fleetfile.Cluster) gate.Job {
	defer r.session.Report.Watch("reading the releases")()
	job := gate.Job{Steps: graph.NewBuilder(), Summary: r.recorder(entries)}
	type prepared struct {
		cluster *platform.Cluster
		upgrade *upgrade.Upgrade
		err     error
	}
	all := parallel.Map(8, entries, func(entry *fleetfile.Cluster) prepared {
		c := now.cluster(r.mgmt, entry)
		if err := hosted.MustExist(c); err != nil {
			return prepared{c, nil, err}
		}
		u, err := upgrade.Prepare(ctx, day2.NewRun(r.session, c, now.pools[keyOf(entry)], job.Steps), nil)
		return prepared{c, u, err}
	})
	cloud := day2.NewCloud(r.platform, r.session.Fleet.Selected[0].Settings)
	var clusters []*platform.Cluster
	for _, p := range all {
		if p.err == nil {
			p.upgrade.Cloud = cloud
			p.upgrade.RequireSettled()
			p.upgrade.Add()
			job.Checks = append(job.Checks, p.upgrade.Job.Checks...)
		}
		job.Checks = append(job.Checks, check.Known("fleet/upgrade", p.cluster.Name, p.err))
		clusters = append(clusters, p.cluster)
	}
	hosted.Aim(r.session, clusters...)
	return job
}

func (r *rollout) recorder(entries []*fleetfile.Cluster) func([]graph.Outcome, []check.Result) {
	words := verdicts{"upgraded", "up to date"}
	if !settings.Wait.Of(r.session.Settings) {
		words.changed = "submitted"
	}
	return func(outcomes []graph.Outcome, results []check.Result) {
		for _, row := range words.rows(namesOf(entries), outcomes, results) {
			r.rows[row.Cluster] = row
		}
	}
}

func (r *rollout) print(now snapshot) {
	var rows []row
	for _, c := range r.session.Fleet.Selected {
		row := r.rows[c.Name]
		row.Message = cmp.Or(row.Message, settings.ReleaseImage.Of(c.Settings))
		rows = append(rows, row)
	}
	printRows(r.session, rows, now.unlisted)
}

func namesOf(entries []*fleetfile.Cluster) (names []string) {
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}
