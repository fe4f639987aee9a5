package fleet

import (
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
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// livePools are the cluster's pools as they were when the run began.
func livePools(ctx context.Context, m *flow.Member) ([]hyperv1.NodePool, error) {
	if m.Existing == nil {
		return nil, nil
	}
	return m.PoolsAsOf(ctx, time.Time{})
}

func isFirstPool(m *flow.Member, name string) bool {
	return name == m.Name || slices.Contains(settings.AvailabilityZones.Of(m.Settings), strings.TrimPrefix(name, m.Name+"-"))
}

// extraPool is an entry under a cluster's nodePools.
type extraPool struct {
	fleetfile.Pool
	run    *run
	member *flow.Member
	// tried says that the API server has judged the pool.
	tried bool
}

// extraPools returns the pools' steps, and tells the cloud of the machines that the missing ones need.
func (r *run) extraPools(ctx context.Context, m *flow.Member, pools []fleetfile.Pool) (steps []*graph.Step, faults error) {
	if len(pools) == 0 || m.Unknown != nil {
		return nil, nil //nolint:nilerr // The lookup's own check reports it.
	}
	live, err := livePools(ctx, m)
	if err != nil {
		return nil, err
	}
	for _, pool := range pools {
		p := &extraPool{Pool: pool, run: r, member: m}
		want, err := p.want()
		if err != nil {
			faults = errors.Join(faults, err)
			continue
		}
		if !slices.ContainsFunc(live, func(have hyperv1.NodePool) bool { return have.Name == p.Name }) {
			count := readiness.WantedNodes(want)
			if want.Spec.AutoScaling != nil {
				count = want.Spec.AutoScaling.Max
			}
			m.Further = append(m.Further, hosted.MachinesOf(want, int(count)))
		}
		steps = append(steps, &graph.Step{
			Name: "fleet/node-pool/" + p.Name, Title: "node pool " + p.Name, Needs: []string{hosted.PoolsStep},
			Look: p.look, Apply: p.apply, Explain: p.explain,
		})
	}
	return graph.For(m.Name, hosted.Phase, steps...), faults
}

// described is the cluster with the pool's settings.
func (p *extraPool) described() *platform.Cluster {
	c := *p.member.Cluster
	c.Settings = p.Settings.With(settings.Given{Name: settings.InfraID.Name, Text: settings.InfraID.Of(c.Settings), Origin: "the cluster"})
	return &c
}

// firstPools are those that the cluster's entry describes, whose machines an extra pool takes after.
func (p *extraPool) firstPools() (*hyperv1.HostedCluster, []hyperv1.NodePool, error) {
	m := p.member
	manifests, err := hosted.Build(m.Cluster, m.Cloud)
	if err != nil {
		return nil, nil, err
	}
	var pools []hyperv1.NodePool
	for _, pool := range manifests.Pools {
		pools = append(pools, *pool.Typed)
	}
	if m.Existing != nil {
		return m.Existing, pools, nil
	}
	return manifests.Cluster.Typed, pools, nil
}

func (p *extraPool) want() (*hyperv1.NodePool, error) {
	hc, first, err := p.firstPools()
	if err != nil {
		return nil, err
	}
	pool, err := day2.NewPool(p.described(), hc, first, p.Name)
	kube.AddLabels(pool, map[string]string{Label: p.run.Name})
	return pool, p.blame(err)
}

func (p *extraPool) blame(err error) error {
	var faults []error
	for _, e := range fault.Split(err) {
		faults = append(faults, fmt.Errorf("node pool %s (%s): %w", p.Name, p.Origin, e))
	}
	return errors.Join(faults...)
}

func (p *extraPool) look(ctx context.Context) (graph.State, error) {
	m, live := p.member, &hyperv1.NodePool{}
	found, err := m.Mgmt.Find(ctx, m.Namespace, p.Name, live)
	switch {
	case err != nil:
		return graph.State{}, err
	case !found:
		return graph.State{Conflict: p.try(ctx)}, nil
	case live.Spec.ClusterName != m.Name:
		return graph.State{Exists: true, Conflict: p.blame(fault.New("the name is taken by a pool of cluster %s", live.Spec.ClusterName).Fix("Change its NODEPOOL."))}, nil
	case live.DeletionTimestamp != nil || m.Existing == nil:
		return graph.State{Exists: true, Conflict: p.blame(fault.New("a pool of that name is being deleted, or has outlived its cluster").Fix("Run the task again once it is gone."))}, nil
	}
	_, first, err := p.firstPools()
	if err != nil {
		return graph.State{}, err
	}
	diffs, err := day2.PoolDifferences(p.described(), first, live)
	// Its size is day 2's, as the first pools' is. Any other change would replace nodes, which an apply never does in passing.
	diffs = slices.DeleteFunc(diffs, func(d graph.Diff) bool {
		return d.Field == "spec.replicas" || strings.HasPrefix(d.Field, "spec.autoScaling")
	})
	advice := fault.Advise("Correct %s, or change the pool with `%s` and the new values.", p.Origin, tasks.Day2NodePoolUpdate.With("NODEPOOL="+p.Name))
	return graph.State{Exists: true, Left: diffs, Advice: advice}, p.blame(err)
}

// try has the API server judge the pool before anything is made, where it has the CRD already.
func (p *extraPool) try(ctx context.Context) error {
	if p.tried {
		return nil
	}
	p.tried = true
	want, err := p.want()
	if err != nil {
		return err
	}
	if err := hosted.Try(ctx, p.member.Mgmt, want); err != nil {
		return p.blame(fault.New("%w", err).Fix("Correct the setting behind that field."))
	}
	return nil
}

func (p *extraPool) apply(ctx context.Context, _ graph.State) error {
	want, err := p.want()
	if err != nil {
		return err
	}
	return hosted.Submit(ctx, p.member.Mgmt, want)
}

func (p *extraPool) explain() []string {
	want, err := p.want()
	if err != nil {
		return []string{shell.Unshowable(err)}
	}
	return kube.ExplainCreate(want)
}
