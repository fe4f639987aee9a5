package flow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/parallel"
	"hcpkit/tools/internal/engine/pending"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/day2/clustersync"
	"hcpkit/tools/internal/feature/day2/nodepool"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// syncing is one cluster's part of a sync. It has a plan or a fault.
type syncing struct {
	*Cluster
	plan *clustersync.Plan
	err  error
	// earlier is the wave whose upgrades come before this cluster's.
	earlier []*syncing
	// ends are the steps with which its sync ends.
	ends []graph.Node
}

func (r *Run) sync(ctx context.Context) error {
	job := r.Sync(ctx, nil)
	job.Next = r.Session.Suggestions(tasks.Day2Health)
	return r.Session.Apply(ctx, job)
}

// Sync is the job that makes every running cluster of the run match its settings: a setup, and then day 2's steps.
// extra may be nil.
func (r *Run) Sync(ctx context.Context, extra Extra) gate.Job {
	for _, c := range r.Clusters {
		c.Syncing = true
	}
	all := r.planSyncs(ctx)
	waves := inUpgradeWaves(all, settings.Waves.Of(r.Session.Settings))
	// A step comes after its needs, so the clusters of the waves are added in that order.
	ordered := *r
	ordered.complete = nil
	byCluster := map[*Cluster]*syncing{}
	for _, s := range append(slices.Concat(waves...), all...) {
		if byCluster[s.Cluster] == nil {
			byCluster[s.Cluster] = s
			ordered.complete = append(ordered.complete, s.Cluster)
		}
	}
	job := ordered.Setup(func(b *graph.Builder, c *Cluster, f hosted.Foundation, submitted hosted.Submitted) []graph.Node {
		ends := byCluster[c].add(b.In(hosted.Phase), f, submitted)
		if extra != nil {
			ends = append(ends, extra(b, c, f, submitted)...)
		}
		return ends
	})
	for _, s := range all {
		job.Checks = append(job.Checks, check.Known("sync/plan", s.Name, s.err, r.account.SignIn().Name, kube.AccessCheck, lookupCheck))
		if s.plan != nil {
			job.Checks = append(job.Checks, s.plan.Job.Checks...)
		}
	}
	job.Checks = append(job.Checks, check.Known("sync/waves", "", r.checkWaves(waves)))
	// A wave that is left out after a failed check would no longer hold back the next.
	job.Independent = job.Independent && len(waves) <= 1
	job.Confirm, job.First, job.ExplainsOnlyChanges = clustersync.Question, nil, true
	return job
}

func (s *syncing) add(b *graph.Builder, foundation hosted.Foundation, submitted hosted.Submitted) []graph.Node {
	if s.plan == nil {
		return nil
	}
	s.ExtraPools, s.LivePools = s.plan.Machines(), s.plan.Pools
	needs := append(slices.Clip(foundation.Steps), submitted.Pools)
	for _, earlier := range s.earlier {
		needs = append(needs, earlier.ends...)
	}
	s.ends = s.plan.Add(b, foundation, needs...)
	return slices.Clip(s.ends)
}

// planSyncs compares each cluster before the job is built, since what differs decides which steps it has.
func (r *Run) planSyncs(ctx context.Context) []*syncing {
	defer r.Session.Report.Watch("comparing with the settings")()
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(settings.Timeout.Of(r.Session.Settings), time.Minute))
	defer cancel()
	foundations, lookErr := r.lookAhead(ctx)
	return parallel.Map(8, r.complete, func(c *Cluster) *syncing {
		s := &syncing{Cluster: c, err: errors.Join(lookErr, r.mustRun(c))}
		if s.err == nil {
			s.plan, s.err = r.planSync(ctx, c, foundations[c])
		}
		if s.err != nil {
			s.plan = nil
		}
		return s
	})
}

// mustRun sends a fleet's new cluster to the task that makes its listed pools too.
func (r *Run) mustRun(c *Cluster) error {
	if r.Session.Fleet == nil || c.Existing != nil || c.Unknown != nil {
		return hosted.MustRun(c.Cluster)
	}
	return fault.New("there is no hosted cluster %s yet", c.Title()).Fix("`%s` creates it.", tasks.FleetApply)
}

// lookAhead gives each cluster a foundation. It has looked at the cloud only where a spec needs a subnet or an address.
// A look that fails here fails again in the job, which reports it.
func (r *Run) lookAhead(ctx context.Context) (map[*Cluster]platform.Foundation, error) {
	b := graph.NewBuilder()
	foundations := map[*Cluster]platform.Foundation{}
	var needed []graph.Node
	for _, c := range r.complete {
		foundations[c] = c.Cloud.Add(b.For(c.Name), c.Keys.Add(b))
		if c.Existing != nil && (listsNodeAddresses(c.Cluster) || r.placesPools(ctx, c, foundations[c])) {
			needed = append(needed, foundations[c].Ready()...)
		}
	}
	whole, err := b.Graph()
	if err == nil {
		whole.WithNeeds(graph.OneOf(needed...)).Survey(ctx)
	}
	return foundations, err
}

// placesPools reports whether a pool is to be added, or may have to move to another zone.
func (r *Run) placesPools(ctx context.Context, c *Cluster, foundation platform.Foundation) bool {
	compared, _ := r.Compare(ctx, c, foundation) // planSync compares again, and reports a fault.
	namesZone := func(pool nodepool.Listed) bool { return pool.Settings.IsSet(settings.PoolZone) }
	return len(compared.ToAdd) > 0 || slices.ContainsFunc(r.ListedPools(c), namesZone)
}

func (r *Run) planSync(ctx context.Context, c *Cluster, foundation platform.Foundation) (*clustersync.Plan, error) {
	known, err := hosted.Build(ctx, c.Cluster, foundation, pending.Text.OrEmpty)
	if err != nil {
		return nil, err
	}
	standIns, standInsErr := hosted.Build(ctx, c.Cluster, foundation, pending.Text.OrStandIn)
	compared, compareErr := r.Compare(ctx, c, foundation)
	pools, poolsErr := poolsOf(ctx, c)
	if err := platform.Distinct(hosted.CheckUnchangeable(c.Cluster, known), standInsErr, compareErr, poolsErr); err != nil {
		return nil, err
	}
	run := day2.NewRun(r.Session, c.Cluster, pools, graph.NewBuilder())
	checkAllowed(run, known)
	run.Note("sync/overruled", hosted.WarnOfOverruled(c.Settings, known.Cluster))
	for _, pool := range r.ListedPools(c) {
		if pools.Find(pool.Name) != nil && pool.Settings.IsSet(settings.PoolZone) {
			run.Note("sync/zone/"+pool.Name, checkZoneExists(pool, known, standIns))
		}
	}
	plan, err := clustersync.Prepare(ctx, run, compared, clustersync.Manifests{Known: known, StandIns: standIns}, r.ListedPools(c))
	if err != nil || !c.Imported {
		return plan, err
	}
	// The cloud's checks of a setup leave an imported cluster out, so its machines are checked as day 2 checks them.
	run.Cloud = day2.NewCloud(r.platform, c.Settings)
	return plan, run.CheckMachines(plan.Machines()...)
}

// poolsOf are the very pools that Compare has seen.
func poolsOf(ctx context.Context, c *Cluster) (pools day2.Pools, _ error) {
	whole, err := c.WholePools(ctx)
	for _, obj := range whole {
		pool, err := kube.Decode[hyperv1.NodePool](obj)
		if err != nil {
			return nil, err
		}
		pools = append(pools, *pool)
	}
	return pools, err
}

// checkZoneExists refuses to move a pool to a zone whose subnet is still to be made, since its patch has to name that.
func checkZoneExists(pool nodepool.Listed, known, standIns hosted.Manifests) error {
	asKnown, knownErr := pool.Wanted(known)
	withStandIn, standInErr := pool.Wanted(standIns)
	if err := errors.Join(knownErr, standInErr); err != nil || equality.Semantic.DeepEqual(asKnown.Typed, withStandIn.Typed) {
		return err
	}
	return fault.New("node pool %s cannot move to %s before that zone has a subnet", pool.Name, settings.PoolZone.Of(pool.Settings)).
		Fix("Make it with `%s`, then run this task again.", tasks.FleetApply)
}

// upgradesIn picks the clusters that finish an upgrade, and those that start one.
func upgradesIn(all []*syncing) (underWay, due []*syncing) {
	for _, s := range all {
		switch {
		case s.plan == nil: // Its checks fail.
		case s.plan.StartsUpgrade():
			due = append(due, s)
		case s.plan.FinishesUpgrade():
			underWay = append(underWay, s)
		}
	}
	return underWay, due
}

// inUpgradeWaves puts the clusters that upgrade in waves, and tells each which wave is ahead of it.
func inUpgradeWaves(all []*syncing, sizes []int) [][]*syncing {
	if len(sizes) == 0 {
		return nil // The check of WAVES fails.
	}
	underWay, due := upgradesIn(all)
	waves := InWaves(underWay, due, sizes)
	for i := 1; i < len(waves); i++ {
		for _, s := range waves[i] {
			s.earlier = waves[i-1]
		}
	}
	return waves
}

// checkWaves announces the waves, if there are several.
func (r *Run) checkWaves(waves [][]*syncing) error {
	if len(waves) <= 1 {
		return nil
	}
	if !settings.Wait.Of(r.Session.Settings) {
		return WavesNeedWait(upgradesIn(slices.Concat(waves...)))
	}
	return WavesNotice("upgrades", waves, func(s *syncing) string { return s.Name })
}
