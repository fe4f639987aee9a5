package nodepool

import (
	"context"
	"errors"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/clouds"
)

func stepID(pool client.Object) string { return "nodepool/" + pool.GetName() }

// addCreation adds the step that creates a pool, and a check in which the API server first tries it.
func addCreation(r *day2.Run, pool client.Object) day2.Change {
	r.Check("accepted/"+stepID(pool), func(ctx context.Context) error {
		var other hyperv1.NodePool
		found, err := r.Mgmt.Find(ctx, pool.GetNamespace(), pool.GetName(), &other)
		if err != nil {
			return err
		}
		if found {
			owner := other.Spec.ClusterName
			return fault.New("the name %s is taken by a node pool of cluster %s, in the same namespace", other.Name, owner).
				Fix("Choose another name, such as %s-%s.", r.Name, other.Name)
		}
		return day2.Refusal(pool, r.Mgmt.Create(ctx, pool.DeepCopyObject().(client.Object), client.DryRunAll, kube.Strict))
	})
	return day2.Add(r, kube.CreateOnce(r.Mgmt, stepID(pool), pool))
}

// follow adds what goes with a change of before, which is nil for a new pool, into after: the wait,
// and what is to be said of the nodes. It returns the machines that the change asks of the cloud.
func follow(r *day2.Run, change day2.Change, before, after *hyperv1.NodePool) platform.Machines {
	r.RequireActive(after)
	r.AddPoolWait(after, change)
	if before == nil {
		return clouds.MachinesOf(after, day2.MaxNodes(after))
	}
	if before.DeletionTimestamp != nil {
		r.Note("deleting/"+after.Name, fault.New("node pool %s is being deleted", after.Name).
			Fix("Wait until it is gone, then add it again."))
	}
	r.Note("effect/"+after.Name, day2.Effects(before, after))
	if day2.MaxNodes(before) > 0 && day2.MaxNodes(after) == 0 && !r.Pools.NodesOutside(after.Name) {
		r.Note("no-nodes", fault.Warn("this removes the cluster's last node: "+
			"workloads, the console and ingress stop, and no upgrade can finish"))
	}
	return clouds.MachinesOf(after, extraMachines(before, after))
}

// extraMachines counts what a change needs beyond the machines that the pool holds now.
func extraMachines(before, after *hyperv1.NodePool) (extra int) {
	most := day2.MaxNodes(after)
	if clouds.MachinesOf(before, 0).Size != clouds.MachinesOf(after, 0).Size {
		return most // The new size may draw on another quota.
	}
	becomesFixed := before.Spec.AutoScaling != nil && after.Spec.AutoScaling == nil
	if most > day2.MaxNodes(before) || becomesFixed {
		extra = max(most-int(before.Status.Replicas), 0)
	}
	if day2.ReplacesNodes(before, after) {
		extra++ // A new node comes before each old one goes.
	}
	return extra
}

func checkFixedFields(before, after *hyperv1.NodePool) error {
	var errs []error
	for _, diff := range slices.Concat(
		graph.Compare("architecture", after.Spec.Arch, before.Spec.Arch),
		graph.Compare("upgrade type", after.Spec.Management.UpgradeType, before.Spec.Management.UpgradeType),
	) {
		refusal := fault.New("the %s of node pool %s is %s, and cannot become %s", diff.Field, before.Name, diff.Have, diff.Want)
		errs = append(errs, refusal.Fix("Add a new pool with `%s`, then delete this one.", tasks.Day2NodePoolAdd))
	}
	return errors.Join(errs...)
}

// checkMachines asks the cloud for quota and size, once for all requests of one kind. It connects only if any are needed.
func checkMachines(ctx context.Context, r *day2.Run, requests ...platform.Machines) error {
	totals := sumByKind(requests)
	if len(totals) == 0 {
		return nil
	}
	account, cloud, err := r.Connect(ctx)
	if err != nil {
		return err
	}
	for _, machines := range totals {
		r.Check("machines/"+kindOf(machines), func(ctx context.Context) error {
			_, err := account.SignIn().Run(ctx)
			if !fault.Stops(err) {
				err = cloud.CheckMachines(ctx, machines)
			}
			return r.Forcible(err)
		})
	}
	return nil
}

func kindOf(m platform.Machines) string {
	return strings.Join(append([]string{m.Size, m.Arch}, m.Zones...), "/")
}

func sumByKind(requests []platform.Machines) (totals []platform.Machines) {
	for _, request := range requests {
		if i := slices.IndexFunc(totals, func(total platform.Machines) bool { return kindOf(total) == kindOf(request) }); i >= 0 {
			totals[i].Count += request.Count
		} else if request.Count > 0 {
			totals = append(totals, request)
		}
	}
	return totals
}
