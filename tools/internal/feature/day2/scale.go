package day2

import (
	"context"
	"errors"
	"fmt"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/platform"
)

func (r *run) scale(ctx context.Context) error {
	return r.editPool(ctx, func(pool *hyperv1.NodePool) error {
		pool.Spec.Replicas, pool.Spec.AutoScaling = new(settings.Replicas.Of(r.Settings)), nil
		return nil
	})
}

func (r *run) autoscale(ctx context.Context) error { return r.editPool(ctx, r.setBounds) }

func (r *run) setBounds(pool *hyperv1.NodePool) error {
	v := r.Settings
	if !v.IsSet(settings.MinNodes) || !v.IsSet(settings.MaxNodes) {
		return fault.New("autoscaling needs both MIN and MAX").Fix("Give both, as in MIN=2 MAX=5.")
	}
	least, most := settings.MinNodes.Of(v), settings.MaxNodes.Of(v)
	if least > most {
		return fault.New("MIN is %d, which is more than MAX, %d", least, most).Fix("Lower MIN or raise MAX.")
	}
	if least == 0 {
		r.note("scale-from-zero", fault.Warn("MIN=0 needs an operator that can scale from zero; others refuse it or keep one node"))
	}
	pool.Spec.Replicas, pool.Spec.AutoScaling = nil, &hyperv1.NodePoolAutoScaling{Min: least, Max: most}
	return nil
}

// editPool changes the pool that NODEPOOL names, and waits for its nodes.
func (r *run) editPool(ctx context.Context, edit func(*hyperv1.NodePool) error) error {
	before, err := r.pool()
	if err != nil {
		return err
	}
	after := before.DeepCopy()
	if err := edit(after); err != nil {
		return err
	}
	step, err := r.editStep("nodepool/"+before.Name, before, after)
	if err != nil {
		return err
	}
	if err := r.checkMachines(ctx, r.changePool(step, before, after)); err != nil {
		return err
	}
	return r.apply(ctx)
}

// changePool adds a step that turns before, which is nil for a new pool, into after.
// It says what that does to the nodes, and returns the machines that it asks of the cloud.
func (r *run) changePool(step *graph.Step, before, after *hyperv1.NodePool) platform.Machines {
	r.requireActive(after)
	r.add(nil, step, afterChange(step, r.poolWait(after)))
	machines := hosted.MachinesOf(after, furtherMachines(before, after))
	if before == nil {
		return machines
	}
	if before.DeletionTimestamp != nil {
		r.note("deleting/"+after.Name, fault.New("node pool %s is being deleted", after.Name).Fix("Wait until it is gone, then add it again."))
	}
	r.note("effect/"+after.Name, effects(before, after))
	if ceiling(before) > 0 && ceiling(after) == 0 && r.nodesOutside(after.Name) == 0 {
		r.note("no-nodes", fault.Warn("this removes the cluster's last node: workloads, the console and ingress stop, and no upgrade can finish"))
	}
	return machines
}

// ceiling is the most nodes that a pool may have.
func ceiling(pool *hyperv1.NodePool) int {
	if pool.Spec.AutoScaling != nil {
		return int(pool.Spec.AutoScaling.Max)
	}
	return int(ptr.Deref(pool.Spec.Replicas, 0))
}

func (r *run) nodesOutside(name string) (nodes int) {
	for i := range r.pools {
		if pool := &r.pools[i]; pool.Name != name && pool.DeletionTimestamp == nil {
			nodes += ceiling(pool)
		}
	}
	return nodes
}

// furtherMachines counts what a change needs beyond the machines that the pool holds now.
func furtherMachines(before, after *hyperv1.NodePool) int {
	if before == nil {
		return ceiling(after)
	}
	was, will := hosted.MachinesOf(before, 0), hosted.MachinesOf(after, 0)
	if was.Size != will.Size {
		return ceiling(after) // The new size may draw on another quota.
	}
	held, further := int(before.Status.Replicas), 0
	if ceiling(after) > ceiling(before) || before.Spec.AutoScaling != nil && after.Spec.AutoScaling == nil {
		further = max(ceiling(after)-held, 0)
	}
	if held > 0 && replacesNodes(before, after) {
		further++ // A new node comes before each old one goes.
	}
	return further
}

func newTemplate(before, after *hyperv1.NodePool) bool {
	return !equality.Semantic.DeepEqual(before.Spec.Platform, after.Spec.Platform)
}

func newSoftware(before, after *hyperv1.NodePool) bool {
	was, will := before.Spec, after.Spec
	return was.Release != will.Release || !equality.Semantic.DeepEqual(was.Config, will.Config) || !equality.Semantic.DeepEqual(was.TuningConfig, will.TuningConfig)
}

func inPlace(pool *hyperv1.NodePool) bool {
	return pool.Spec.Management.UpgradeType == hyperv1.UpgradeTypeInPlace
}

func replacesNodes(before, after *hyperv1.NodePool) bool {
	return !inPlace(before) && (newTemplate(before, after) || newSoftware(before, after))
}

// effects warns of what a change does, or does not do, to the nodes that exist.
func effects(before, after *hyperv1.NodePool) error {
	marked := !equality.Semantic.DeepEqual(before.Spec.NodeLabels, after.Spec.NodeLabels) || !equality.Semantic.DeepEqual(before.Spec.Taints, after.Spec.Taints)
	nodes := fmt.Sprintf("the nodes of pool %s (%d now)", before.Name, before.Status.Replicas)
	switch {
	case before.Status.Replicas == 0:
		return nil
	case replacesNodes(before, after):
		return fault.Warn("this replaces %s: each is drained and deleted", nodes)
	}
	var all []error
	if newSoftware(before, after) {
		all = append(all, fault.Warn("this drains and reboots %s", nodes))
	}
	if newTemplate(before, after) {
		all = append(all, fault.Warn("%s are upgraded in place, so only new ones get the new machine settings", nodes))
	}
	if marked {
		all = append(all, fault.Warn("%s keep their labels and taints: HyperShift sets them only on new nodes", nodes).
			Fix("Use `oc label node` and `oc adm taint node` in the hosted cluster for those that exist."))
	}
	return errors.Join(all...)
}

// checkMachines asks the cloud for quota and size, once for all requests of one kind.
func (r *run) checkMachines(ctx context.Context, requests ...platform.Machines) error {
	totals := map[string]int{}
	kind := func(m platform.Machines) string {
		return strings.Join(append([]string{m.Size, m.Arch}, m.Zones...), "/")
	}
	for _, m := range requests {
		totals[kind(m)] += m.Count
	}
	for _, m := range requests {
		if m.Count = totals[kind(m)]; m.Count == 0 {
			continue
		}
		delete(totals, kind(m))
		if err := r.connect(ctx); err != nil {
			return err
		}
		r.job.Checks = append(r.job.Checks, check.Check{Name: "day2/machines/" + kind(m), Cluster: r.Name, Run: func(ctx context.Context) (string, error) {
			_, err := r.account.SignIn().Run(ctx)
			if !fault.Stops(err) {
				err = r.cloud.CheckMachines(ctx, m)
			}
			return "", r.forcible(err)
		}})
	}
	return nil
}
