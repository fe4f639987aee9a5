package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/pending"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/day2/nodepool"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// livePools are the cluster's pools as they were when the run began.
func livePools(ctx context.Context, c *flow.Cluster) (day2.Pools, error) {
	if c.Existing == nil {
		return nil, nil
	}
	return c.PoolsAsOf(ctx, time.Time{})
}

// extraPool is an entry under a cluster's nodePools.
type extraPool struct {
	fleetfile.Pool
	cluster    *platform.Cluster
	foundation hosted.Foundation
}

// addExtraPools adds the pools' steps, and tells the cloud of the machines that the missing ones need.
func (r *run) addExtraPools(
	ctx context.Context, b *graph.Builder, c *flow.Cluster, foundation hosted.Foundation, firstPools graph.Node,
) (steps []graph.Node, errs error) {
	listed := r.entryOf(c).Pools
	if len(listed) == 0 || c.Unknown != nil {
		return nil, nil //nolint:nilerr // The lookup's own check reports it.
	}
	live, err := livePools(ctx, c)
	if err != nil {
		return nil, err
	}
	c.LivePools = live
	for _, entry := range listed {
		p := extraPool{entry, c.Cluster, foundation}
		want, err := p.want(p.build(ctx, pending.Text.OrEmpty))
		if err != nil {
			errs = errors.Join(errs, err)
			continue
		}
		if live.Find(p.Name) == nil {
			c.ExtraPools = append(c.ExtraPools, platform.PoolChange{After: want, Zone: settings.PoolZone.Of(p.Settings)})
		}
		steps = append(steps, graph.Add(b, graph.Spec[graph.NoValue]{
			ID:      "fleet/node-pool/" + p.Name,
			Title:   "node pool " + p.Name,
			Needs:   []graph.Node{firstPools},
			Look:    p.look,
			Apply:   p.apply,
			Explain: p.explain,
		}))
	}
	return steps, errs
}

// build gives the cluster's own manifests, whose pools an extra one takes after.
func (p extraPool) build(ctx context.Context, fill pending.Fill) (hosted.Manifests, error) {
	return hosted.Build(ctx, p.cluster, p.foundation, fill)
}

func poolsIn(manifests hosted.Manifests) (pools day2.Pools) {
	for _, pool := range manifests.Pools {
		pools = append(pools, *pool.Typed)
	}
	return pools
}

// described is the cluster with the pool's settings.
func (p extraPool) described() *platform.Cluster {
	c := *p.cluster
	c.Resolve(p.Settings.With(settings.Given{Name: settings.InfraID.Name, Text: c.InfraID, Origin: "the cluster"}))
	return &c
}

// want makes the pool from the result of a build.
func (p extraPool) want(own hosted.Manifests, err error) (*hyperv1.NodePool, error) {
	if err != nil {
		return nil, err
	}
	pool, err := nodepool.New(p.described(), cmp.Or(p.cluster.Existing, own.Cluster.Typed), poolsIn(own), p.Name)
	kube.AddLabels(pool, p.cluster.Labels)
	return pool, p.located(err)
}

// located has each fault name the pool, and its place in the file.
func (p extraPool) located(err error) error {
	errs := fault.Split(err)
	for i, err := range errs {
		errs[i] = fmt.Errorf("node pool %s (%s): %w", p.Name, p.Origin, err)
	}
	return errors.Join(errs...)
}

func (p extraPool) look(ctx context.Context) (graph.NoValue, graph.State, error) {
	c := p.cluster
	var live hyperv1.NodePool
	found, err := c.Mgmt.Find(ctx, c.Namespace, p.Name, &live)
	state := graph.State{Exists: found}
	switch {
	case err != nil:
	case !found:
		state.Conflict = p.try(ctx)
		p.show(ctx, &state)
	case live.Spec.ClusterName != c.Name:
		state.Conflict = p.located(fault.New("the name is taken by a pool of cluster %s", live.Spec.ClusterName).
			Fix("Change its NODEPOOL."))
	case live.DeletionTimestamp != nil || c.Existing == nil:
		state.Conflict = p.located(fault.New("a pool of that name is being deleted, or has outlived its cluster").
			Fix("Run the task again once it is gone."))
	default:
		// A change would replace nodes, which an apply never does in passing.
		state.Left, err = p.differences(ctx, &live)
		state.Advice = fault.Advise("Correct %s, or change the pool with `%s` and the new values.",
			p.Origin, tasks.Day2NodePoolUpdate.With("NODEPOOL="+p.Name))
	}
	return nil, state, err
}

// show adds the values of the pool that would be made. try reports one that cannot be built.
func (p extraPool) show(ctx context.Context, state *graph.State) {
	own, err := p.build(ctx, pending.Text.OrVariable)
	if want, err := p.want(own, err); err == nil {
		hosted.ShowPools(state, cmp.Or(p.cluster.Existing, own.Cluster.Typed), poolsIn(own), want)
	}
}

// differences leaves out the pool's size, which is day 2's, as that of the first pools is.
func (p extraPool) differences(ctx context.Context, live *hyperv1.NodePool) ([]graph.Diff, error) {
	own, err := p.build(ctx, pending.Text.OrEmpty)
	if err != nil {
		return nil, err
	}
	diffs, err := nodepool.Differences(p.described(), poolsIn(own), live)
	ofSize := func(d graph.Diff) bool {
		return d.Field == "spec.replicas" || strings.HasPrefix(d.Field, "spec.autoScaling")
	}
	return slices.DeleteFunc(diffs, ofSize), p.located(err)
}

// try checks the pool before anything is made, and has the API server judge it where that has the CRD already.
func (p extraPool) try(ctx context.Context) error {
	if graph.NeedChanged(ctx) {
		return nil
	}
	own, err := p.build(ctx, pending.Text.OrStandIn)
	want, err := p.want(own, err)
	if err != nil {
		return err
	}
	faults := hosted.CheckPool(ctx, p.cluster, cmp.Or(p.cluster.Existing, own.Cluster.Typed), want)
	if err := hosted.Try(ctx, p.cluster.Mgmt, want); err != nil {
		faults = errors.Join(faults, fault.New("%w", err).Fix("Correct the setting behind that field."))
	}
	return p.located(faults)
}

func (p extraPool) apply(ctx context.Context, _ graph.Seen[graph.NoValue]) (graph.NoValue, error) {
	want, err := p.want(hosted.BuildComplete(ctx, p.cluster, p.foundation))
	if err != nil {
		return nil, err
	}
	return nil, hosted.Submit(ctx, p.cluster.Mgmt, want)
}

func (p extraPool) explain(ctx context.Context, _ graph.Seen[graph.NoValue]) []string {
	want, err := p.want(p.build(ctx, pending.Text.OrVariable))
	if err != nil {
		return []string{shell.Unshowable(err)}
	}
	return kube.ExplainCreate(want)
}
