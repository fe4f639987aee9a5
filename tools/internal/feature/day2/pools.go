package day2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/report"
)

func (r *run) addPool(ctx context.Context) error {
	names := settings.NodePool.Of(r.Settings)
	if len(names) != 1 {
		return fault.New("NODEPOOL must name one pool").Fix("Run the task once for each.")
	}
	// A pool that exists is either this command's, from an interrupted run, or one to leave alone.
	live, want := r.findPool(names[0]), r.newPool(names[0], settings.Arch.Of(r.Settings))
	if live != nil {
		want = live.DeepCopy()
	}
	if err := r.applyOptions(want, live == nil || r.typed(settings.VMSize.Setting)); err != nil {
		return err
	}
	var step *graph.Step
	if live == nil {
		step = r.createStep(want)
		r.checkRelease(nil, want)
	} else {
		var err error
		if step, err = r.editStep("nodepool/"+live.Name, live, want); err != nil {
			return err
		}
		if state, err := step.Look(ctx); err != nil || !state.Settled() {
			return cmp.Or(err, fault.New("node pool %s exists already, and its %s", live.Name, state.Diffs[0]).
				Fix("Choose another NODEPOOL, or change this one with `%s`.", tasks.Day2NodePoolUpdate.With("NODEPOOL="+live.Name)))
		}
	}
	if err := r.checkMachines(ctx, r.changePool(step, live, want)); err != nil {
		return err
	}
	return r.apply(ctx, r.task("day2:nodepool:list"))
}

// createStep creates a pool that the cluster does not have. A check first has the API server try it.
func (r *run) createStep(pool client.Object) *graph.Step {
	step := r.Mgmt.ObjectStep("nodepool/"+pool.GetName(), pool)
	r.check("accepted/"+step.Name, func(ctx context.Context) error {
		var other hyperv1.NodePool
		if found, err := r.Mgmt.Find(ctx, pool.GetNamespace(), pool.GetName(), &other); found || err != nil {
			return cmp.Or(err, fault.New("the name %s is taken by a node pool of cluster %s, in the same namespace", other.Name, other.Spec.ClusterName).
				Fix("Choose another name, such as %s-%s.", r.Name, other.Name))
		}
		return refusal(pool, r.Mgmt.Create(ctx, pool.DeepCopyObject().(client.Object), client.DryRunAll, kube.Strict))
	})
	return step
}

func (r *run) updatePool(ctx context.Context) error {
	v := r.Settings
	given := slices.ContainsFunc(poolOptions, v.IsSet)
	// A size that stands in the settings describes the first pools, and must not replace another's nodes in passing.
	resize := r.typed(settings.VMSize.Setting) || !given && v.Origin(settings.VMSize) == settings.FromEnvironment
	if !given && !resize && !r.typed(settings.Arch.Setting) {
		return fault.New("the command names nothing to change").
			Fix("Add any of VM_SIZE, ZONE, DISK_SIZE, DISK_TYPE, MARKETPLACE_IMAGE, LABELS, TAINTS and AUTO_REPAIR, as in DISK_SIZE=256.")
	}
	return r.editPool(ctx, func(pool *hyperv1.NodePool) error {
		before := pool.DeepCopy()
		if err := r.applyOptions(pool, resize); err != nil {
			return err
		}
		r.blameOptions(before, pool, resize)
		return r.keepsFixedFields(before, pool)
	})
}

func (r *run) keepsFixedFields(before, after *hyperv1.NodePool) error {
	var all []error
	for _, diff := range slices.Concat(
		graph.Compare("architecture", after.Spec.Arch, before.Spec.Arch),
		graph.Compare("upgrade type", after.Spec.Management.UpgradeType, before.Spec.Management.UpgradeType),
	) {
		all = append(all, fault.New("the %s of node pool %s is %s, and cannot become %s", diff.Field, before.Name, diff.Have, diff.Want).
			Fix("Add a new pool with `%s`, then delete this one.", tasks.Day2NodePoolAdd))
	}
	return errors.Join(all...)
}

func (r *run) deletePool(ctx context.Context) error {
	if names := settings.NodePool.Of(r.Settings); len(names) == 1 && r.findPool(names[0]) == nil {
		r.note("absent", fault.Warn("cluster %s has no node pool %s; it has %s", r.Name, names[0], r.poolNames()))
		return r.session.Remove(ctx, r.job)
	}
	pool, err := r.pool()
	if err != nil {
		return err
	}
	if !kube.Owned(pool) {
		r.note("owner", r.forcible(fault.New("hcpkit did not create node pool %s", pool.Name)))
	}
	if r.nodesOutside(pool.Name) == 0 {
		r.note("no-nodes", fault.Warn("%s is the last pool with nodes: workloads, the console and ingress stop without it", pool.Name))
	}
	r.add(nil, &graph.Step{
		Name: "nodepool/" + pool.Name, Title: kube.Title(pool),
		Look: func(context.Context) (graph.State, error) { return graph.State{Exists: true}, nil },
		BeforeRemove: func(context.Context) ([]string, error) {
			return []string{"with " + phrase.Count(int(pool.Status.Replicas), "node")}, nil
		},
		Remove: func(ctx context.Context) error {
			if !r.waits() {
				return r.Mgmt.Discard(ctx, pool)
			}
			return r.Mgmt.DiscardAndWait(ctx, pool)
		},
		ExplainRemove: func() []string { return []string{kube.OC(pool, "delete")} },
	})
	r.job.Next = []string{r.task("day2:nodepool:list")}
	return r.session.Remove(ctx, r.job)
}

type poolRow struct {
	Name        string                       `json:"name"`
	Ready       int32                        `json:"ready"`
	Replicas    *int32                       `json:"replicas,omitempty"`
	AutoScaling *hyperv1.NodePoolAutoScaling `json:"autoScaling,omitempty"`
	Size        string                       `json:"size"`
	Arch        string                       `json:"arch"`
	Zone        string                       `json:"zone,omitempty"`
	Version     string                       `json:"version"`
	UpgradeType hyperv1.UpgradeType          `json:"upgradeType"`
	AutoRepair  bool                         `json:"autoRepair"`
	Labels      map[string]string            `json:"labels,omitempty"`
	Taints      []hyperv1.Taint              `json:"taints,omitempty"`
	State       string                       `json:"state"`

	wanted string
}

func (r *run) listPools(ctx context.Context) error {
	warnings := hosted.Warnings(ctx, r.Mgmt, r.hc)
	var rows []poolRow
	for i := range r.pools {
		pool := &r.pools[i]
		machines, spec := hosted.MachinesOf(pool, 0), pool.Spec
		rows = append(rows, poolRow{
			Name: pool.Name, Ready: pool.Status.Replicas, Replicas: spec.Replicas, AutoScaling: spec.AutoScaling, wanted: wantedRange(pool),
			Size: machines.Size, Arch: machines.Arch, Zone: strings.Join(machines.Zones, ","), Version: pool.Status.Version,
			UpgradeType: spec.Management.UpgradeType, AutoRepair: spec.Management.AutoRepair, Labels: spec.NodeLabels, Taints: spec.Taints,
			State: cmp.Or(readiness.PoolLacks(pool, warnings), "ready"),
		})
	}
	report.Table(r.session.Report, []string{"NAME", "READY", "WANTED", "SIZE", "ARCH", "ZONE", "VERSION", "UPGRADE", "STATE"}, rows, func(p poolRow) []string {
		return []string{p.Name, fmt.Sprint(p.Ready), p.wanted, p.Size, p.Arch, cmp.Or(p.Zone, "-"), cmp.Or(p.Version, "-"), string(p.UpgradeType), p.State}
	})
	return nil
}

func wantedRange(pool *hyperv1.NodePool) string {
	if bounds := pool.Spec.AutoScaling; bounds != nil {
		return fmt.Sprintf("%d-%d", bounds.Min, bounds.Max)
	}
	return fmt.Sprint(ceiling(pool))
}
