package day2

import (
	"cmp"
	"context"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/platform"
)

// Pools are one cluster's node pools.
type Pools []hyperv1.NodePool

// Find returns the pool of that name, or nil.
func (pools Pools) Find(name string) *hyperv1.NodePool {
	if i := slices.IndexFunc(pools, func(pool hyperv1.NodePool) bool { return pool.Name == name }); i >= 0 {
		return &pools[i]
	}
	return nil
}

// Names lists the pools for a message.
func (pools Pools) Names() string {
	var names []string
	for _, pool := range pools {
		names = append(names, pool.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// NodesOutside reports whether any pool but the named one may have nodes.
func (pools Pools) NodesOutside(name string) bool {
	return slices.ContainsFunc(pools, func(pool hyperv1.NodePool) bool {
		return pool.Name != name && pool.DeletionTimestamp == nil && platform.MaxNodes(&pool) > 0
	})
}

// PoolNamed returns a pool that NODEPOOL names.
func (r *Run) PoolNamed(name string) (*hyperv1.NodePool, error) {
	if pool := r.Pools.Find(name); pool != nil {
		return pool, nil
	}
	return nil, fault.New("NODEPOOL: cluster %s has no node pool %s; it has %s", r.Name, name, r.Pools.Names()).
		Fix("Name one of them, or add it with `%s`.", tasks.Day2NodePoolAdd.With("NODEPOOL="+name))
}

// AddPoolWait waits until a pool's nodes are what its spec asks for after the change.
func (r *Run) AddPoolWait(pool *hyperv1.NodePool, change Change) {
	r.AddWait(r.PoolWait(pool, change), change)
}

// PoolWait describes the step that AddPoolWait adds. It needs the change.
func (r *Run) PoolWait(pool *hyperv1.NodePool, change Change) Wait {
	warnings := hosted.PollWarnings(r.Mgmt)
	return Wait{
		ID:      "nodes/" + pool.Name,
		Title:   "nodes of pool " + pool.Name,
		Pending: func(ctx context.Context) bool { return !change.Get(ctx).Settled() || graph.NeedChanged(ctx) },
		Lacks: func(ctx context.Context) (string, error) {
			var live hyperv1.NodePool
			if found, err := r.Mgmt.Find(ctx, pool.Namespace, pool.Name, &live); !found {
				return "the pool does not exist", err
			}
			return readiness.PoolLacks(&live, warnings(ctx, r.Existing)), nil
		},
		Explain: []string{
			ExplainWait(pool, "condition=UpdatingVersion=false"),
			ExplainWait(pool, "condition=UpdatingPlatformMachineTemplate=false"),
			ExplainWait(pool, "condition=Ready"),
		},
	}
}
