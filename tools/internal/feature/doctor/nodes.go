package doctor

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/kube"
)

// What Azure and AWS answer when they will not make a machine.
var (
	outOfQuota  = regexp.MustCompile(`(?i)QuotaExceeded|exceeding approved|quota limit|VcpuLimitExceeded|InstanceLimitExceeded`)
	noSuchSize  = regexp.MustCompile(`SkuNotAvailable|AllocationFailed|Overconstrained|InsufficientInstanceCapacity|Unsupported: .*instance type`)
	machineLost = regexp.MustCompile(`(?i)\bfailed\b`)
)

func quotePool(pool *hyperv1.NodePool, c *readiness.Condition) string {
	return fmt.Sprintf("%s of node pool %s is False: %s", c.Type, pool.Name, c.Words())
}

func poolRefused(p *patient) (all []finding) {
	// Until the control plane is up, a pool lacks much that is still to come.
	if !p.available() {
		return nil
	}
	for i := range p.Pools {
		pool := &p.Pools[i]
		refusal := readiness.PoolRefusal(pool, p.Warnings)
		if refusal == "" || pool.DeletionTimestamp != nil || readiness.PoolLacks(pool, p.Warnings) == "" {
			continue
		}
		all = append(all, found(fault.New("node pool %s cannot get the nodes that it asks for: %s", pool.Name, refusal).
			Fix("Remove that cause. `%s` shows all that the pool reports, and `%s` changes it.",
				kube.OC(pool, "describe"), tasks.Day2NodePoolUpdate.With("NODEPOOL="+pool.Name)))...)
	}
	return all
}

func machinesRefused(p *patient) (all []finding) {
	for i := range p.Pools {
		pool := &p.Pools[i]
		c := readiness.OfPool(pool).Failing(hyperv1.NodePoolAllMachinesReadyConditionType)
		if c == nil || readiness.WantedNodes(pool) == 0 {
			continue
		}
		evidence := []string{quotePool(pool, c)}
		for _, answer := range fault.Split(p.machines[pool.Name]) {
			evidence = append(evidence, "for one more machine: "+answer.Error())
		}
		size, name := hosted.MachinesOf(pool, 0).Size, "NODEPOOL="+pool.Name
		shrink := tasks.Day2Scale.With(name, fmt.Sprint("REPLICAS=", pool.Status.Replicas))
		switch said := c.Reason + " " + c.Message; {
		case outOfQuota.MatchString(said):
			all = append(all, found(fault.New("the quota for %s machines is exhausted, so node pool %s cannot get its nodes", size, pool.Name).
				Fix("Ask the cloud for more quota, or keep to the nodes that exist with `%s`.", shrink), evidence...)...)
		case noSuchSize.MatchString(said):
			all = append(all, found(fault.New("the size %s is not available where node pool %s runs", size, pool.Name).
				Fix("Choose another with `%s`, or keep to the nodes that exist with `%s`.", tasks.Day2NodePoolUpdate.With(name, "VM_SIZE=..."), shrink), evidence...)...)
		case machineLost.MatchString(said):
			all = append(all, found(fault.New("the cloud fails on a machine of node pool %s", pool.Name).
				Fix("Remove the cause in its answer. `%s` shows all of it.", p.oc("describe", "machines.cluster.x-k8s.io")), evidence...)...)
		}
	}
	return all
}

func ignitionUnreached(p *patient) []finding {
	var evidence []string
	for i := range p.Pools {
		pool := &p.Pools[i]
		if readiness.WantedNodes(pool) == 0 || readiness.OfPool(pool).Failing(hyperv1.NodePoolAllMachinesReadyConditionType) != nil ||
			readiness.OfPool(pool).Failing(hyperv1.IgnitionEndpointAvailable) != nil {
			continue
		}
		// The condition stays True once any node of this configuration has got through. The nodes' reason then lists one for each kind of fault.
		c := readiness.OfPool(pool).Failing(hyperv1.NodePoolReachedIgnitionEndpoint)
		if nodes := readiness.OfPool(pool).Failing(hyperv1.NodePoolAllNodesHealthyConditionType); c == nil && nodes != nil && strings.Contains(nodes.Reason, "WaitingForNodeRef") {
			c = nodes
		}
		if c != nil {
			evidence = append(evidence, quotePool(pool, c), young(c.LastTransitionTime.Time, 10*time.Minute))
		}
	}
	if evidence == nil {
		return nil
	}
	return found(fault.New("machines are running, but they do not reach the ignition server and join").
		Fix("Let the nodes' subnet reach https://%s: check its security group's outbound rules, its routes and its DNS servers. A machine's boot log shows what it tried.",
			cmp.Or(p.Cluster.Status.IgnitionEndpoint, "the ignition route")), evidence...)
}

func noNodes(p *patient) []finding {
	if !p.available() || slices.ContainsFunc(p.Pools, func(pool hyperv1.NodePool) bool { return readiness.WantedNodes(&pool) > 0 || pool.Status.Replicas > 0 }) {
		return nil
	}
	fix := tasks.Day2NodePoolAdd.With("NODEPOOL=workers")
	if len(p.Pools) > 0 {
		fix = tasks.Day2Scale.With("NODEPOOL="+p.Pools[0].Name, "REPLICAS=2")
	}
	return found(fault.New("the cluster has no nodes, so its console, ingress and other operators cannot run").Fix("Run `%s`.", fix), p.quote(hyperv1.ClusterVersionSucceeding)...)
}
