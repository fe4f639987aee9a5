package day2

import (
	"context"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// NewPool is the pool that day2:nodepool:add would add, given c's settings, to hc with those pools.
// Neither needs to exist yet.
func NewPool(c *platform.Cluster, hc *hyperv1.HostedCluster, pools []hyperv1.NodePool, name string) (*hyperv1.NodePool, error) {
	r := &run{Cluster: c, hc: hc, pools: pools}
	pool := r.newPool(name, settings.Arch.Of(c.Settings))
	return pool, r.applyOptions(pool, true)
}

// PoolDifferences lists where a live pool is not what c's settings say of it.
func PoolDifferences(c *platform.Cluster, pools []hyperv1.NodePool, live *hyperv1.NodePool) ([]graph.Diff, error) {
	r := &run{Cluster: c, hc: c.Existing, pools: pools}
	want := live.DeepCopy()
	if err := r.applyOptions(want, true); err != nil {
		return nil, err
	}
	step, err := r.editStep(live.Name, live, want)
	if err != nil {
		return nil, err
	}
	state, err := step.Look(context.Background()) // It has compared already, and reads nothing.
	return state.Diffs, err
}

// Upgrade is the job of day2:upgrade for an existing cluster with those pools.
func Upgrade(ctx context.Context, s *cli.Session, c *platform.Cluster, pools []hyperv1.NodePool) (gate.Job, error) {
	r := &run{Cluster: c, session: s, hc: c.Existing, pools: pools}
	err := r.planUpgrade(ctx)
	return r.job, err
}
