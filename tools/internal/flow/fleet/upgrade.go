package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"golang.org/x/sync/errgroup"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// rollout brings each selected cluster to its RELEASE_IMAGE.
type rollout struct {
	session *cli.Session
	mgmt    *kube.Client
	rows    map[string]row
}

func upgrade(ctx context.Context, s *cli.Session) error {
	if err := s.Look(ctx, gate.Job{Checks: settingsChecks(s, settings.ReleaseImage.Setting)}); err != nil {
		return err
	}
	if err := s.CheckWords(); err != nil {
		return err
	}
	s.Report.Milestones = nil // A wave has few steps, and each takes minutes.
	r := &rollout{session: s, mgmt: kube.Management(s.Settings), rows: map[string]row{}}
	now, err := takeSnapshot(ctx, s, r.mgmt)
	if err != nil {
		return err
	}
	s.Report.Fault(warnings(now.unlisted))
	underWay, due := r.sort(now)
	waves := inWaves(underWay, due, settings.Waves.Of(s.Settings))
	if len(waves) > 1 && !settings.Wait.Of(s.Settings) {
		return fault.New("WAIT=0 would start each wave before the one ahead of it has finished").Fix("Leave WAIT out, or upgrade all at once with WAVES=%d.", len(due))
	}
	for i, wave := range waves {
		s.Report.Say("Wave %d: %s", i+1, strings.Join(namesOf(wave), ", "))
	}
	all := r.job(ctx, now, slices.Concat(waves...))
	if s.Previewing() {
		all.Summary = func(outcomes []graph.Outcome, results []check.Result) {
			r.record(slices.Concat(waves...), outcomes, results)
			r.print(now)
		}
		return s.Apply(ctx, all)
	}
	// What would refuse the last wave is found before the first. Warnings come with their wave.
	if results := check.Run(ctx, all.Checks); check.Failed(results) {
		s.Report.Checks(slices.DeleteFunc(results, func(r check.Result) bool { return r.Status != check.Fail }), false)
		s.Report.Say("\nNothing was changed. ONLY= upgrades the other clusters.")
		return gate.ErrReported
	}
	err = r.run(ctx, waves)
	if cli.LooksAgain(err) {
		return err
	}
	if r.print(now); err == nil {
		s.Report.Next(s.Suggest(tasks.FleetStatus))
	}
	return err
}

// sort finds the clusters whose upgrade an earlier run has started, and those that are still due.
func (r *rollout) sort(now snapshot) (underWay, due []*fleetfile.Cluster) {
	for _, c := range r.session.Fleet.Selected {
		hc, image := now.clusters[keyOf(c)], c.Settings.Release()
		r.rows[c.Name] = newRow(c.Name, check.Warn, "not started", "")
		switch {
		case hc == nil || hc.DeletionTimestamp != nil:
			r.rows[c.Name] = newRow(c.Name, check.Warn, "not created", "there is nothing to upgrade")
		case hc.Spec.Release.Image != image:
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
	// A cluster that was created with this release has no upgrade to finish, though without nodes it never completes.
	arrived := readiness.RolledOut(hc) || readiness.Completed(hc) == nil
	return arrived && !slices.ContainsFunc(pools, func(pool hyperv1.NodePool) bool {
		lagging := pool.Status.Version != "" && readiness.RolledOut(hc) && pool.Status.Version != hc.Status.Version.Desired.Version
		return pool.DeletionTimestamp == nil && (pool.Spec.Release.Image != hc.Spec.Release.Image || lagging)
	})
}

// inWaves splits the clusters that are due by sizes, whose last repeats. Those under
// way come first and alone, so that running the task again does not get past a failure.
func inWaves[T any](underWay, due []T, sizes []int) (waves [][]T) {
	if len(underWay) > 0 {
		waves = append(waves, underWay)
	}
	for i := 0; len(due) > 0; i++ {
		size := min(sizes[min(i, len(sizes)-1)], len(due))
		waves, due = append(waves, due[:size]), due[size:]
	}
	return waves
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
		job := r.job(ctx, now, wave)
		job.Summary = func(outcomes []graph.Outcome, results []check.Result) { r.record(wave, outcomes, results) }
		if err := s.Apply(ctx, job); err != nil {
			if !cli.LooksAgain(err) {
				s.Report.Say("\nStopped at wave %d of %d. No later cluster was touched.", i+1, len(waves))
			}
			return err
		}
	}
	return nil
}

// job joins day2:upgrade's checks and steps for each of the clusters.
func (r *rollout) job(ctx context.Context, now snapshot, clusters []*fleetfile.Cluster) (joined gate.Job) {
	defer r.session.Report.Watch("reading the releases")()
	jobs, opened := make([]gate.Job, len(clusters)), make([]*platform.Cluster, len(clusters))
	var group errgroup.Group
	group.SetLimit(8)
	for i, entry := range clusters {
		group.Go(func() error {
			c := &platform.Cluster{
				Settings: entry.Settings.With(settings.Given{Name: settings.NodePool.Name}), // Every pool goes along.
				Name:     entry.Name, Namespace: entry.Namespace, Mgmt: r.mgmt, Existing: now.clusters[keyOf(entry)],
			}
			opened[i] = c
			s := sessionFor(r.session, c.Name)
			err := hosted.MustExist(s, c)
			if err == nil {
				jobs[i], err = day2.Upgrade(ctx, s, c, now.pools[keyOf(entry)])
			}
			jobs[i].Checks = append(jobs[i].Checks, check.Known("fleet/upgrade", c.Name, err))
			return nil
		})
	}
	_ = group.Wait() // Faults have become checks.
	hosted.Aim(r.session, opened...)
	for _, job := range jobs {
		joined.Checks, joined.Steps = append(joined.Checks, job.Checks...), append(joined.Steps, job.Steps...)
	}
	return joined
}

func (r *rollout) record(clusters []*fleetfile.Cluster, outcomes []graph.Outcome, results []check.Result) {
	done := "upgraded"
	if !settings.Wait.Of(r.session.Settings) {
		done = "submitted"
	}
	for _, row := range (verdicts{done, "up to date"}).rows(namesOf(clusters), outcomes, results) {
		r.rows[row.Cluster] = row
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

func namesOf(clusters []*fleetfile.Cluster) []string {
	names := make([]string, len(clusters))
	for i, c := range clusters {
		names[i] = c.Name
	}
	return names
}
