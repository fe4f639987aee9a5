package flow

import (
	"context"
	"fmt"

	"hcpkit/tools/internal/engine/pending"
	"hcpkit/tools/internal/feature/day2/nodepool"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/applied"
	"hcpkit/tools/internal/platform"
)

// Compare sets an existing cluster, as the run found it, beside its settings. A run's comparisons share one request.
// It may be called before the foundation has looked: what the cloud does not know yet is empty, and is not compared.
func (r *Run) Compare(ctx context.Context, c *Cluster, foundation platform.Foundation) (applied.Comparison, error) {
	own, err := hosted.Build(ctx, c.Cluster, foundation, pending.Text.OrEmpty)
	if err != nil {
		return applied.Comparison{}, err
	}
	sides := applied.Sides{Cluster: own.Cluster.Wanted, FleetFile: r.Session.Fleet != nil, LiveCluster: c.Whole}
	for _, pool := range own.Pools {
		sides.First = append(sides.First, pool.Wanted)
	}
	for _, listed := range r.ListedPools(c) {
		pool, err := listed.Wanted(own)
		if err != nil {
			return applied.Comparison{}, fmt.Errorf("node pool %s (%s): %w", listed.Name, listed.Origin, err)
		}
		sides.Listed = append(sides.Listed, pool.Wanted)
	}
	if sides.LivePools, err = c.WholePools(ctx); err != nil {
		return applied.Comparison{}, err
	}
	return applied.CompareCluster(sides)
}

// ListedPools are those of the cluster's entry in the fleet file, if the run has read one.
func (r *Run) ListedPools(c *Cluster) (pools []nodepool.Listed) {
	for _, pool := range r.Session.Fleet.PoolsOf(c.Namespace, c.Name) {
		pools = append(pools, nodepool.Listed{Pool: pool, Cluster: c.Cluster, Fleet: r.Session.Fleet.Name})
	}
	return pools
}
