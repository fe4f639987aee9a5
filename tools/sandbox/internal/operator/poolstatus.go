package operator

import (
	"fmt"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
)

func (p *pass) reportMachines(pool *hyperv1.NodePool, wanted int, target shape) {
	machines := p.machines[pool.Name]
	var unbuilt, unhealthy []string
	unbuiltReason, unhealthyReason := "WaitingForInfrastructure", "WaitingForNodeRef"
	for _, m := range machines {
		switch {
		case m.failure != "":
			if unbuiltReason = "Failed"; m.doomed {
				unbuiltReason = "DeletionFailed"
			}
			unbuilt = append(unbuilt, fmt.Sprintf("Machine %s: %s: %s", m.name, unbuiltReason, m.failure))
		case m.doomed:
			unbuilt = append(unbuilt, fmt.Sprintf("Machine %s: Deleting", m.name))
		case !m.created:
			unbuilt = append(unbuilt, fmt.Sprintf("Machine %s: WaitingForInfrastructure", m.name))
		}
		if m.ignited && p.offline() != "" {
			unhealthyReason = "NodeConditionsFailed"
		}
		if !p.ready(m) && !m.doomed {
			unhealthy = append(unhealthy, fmt.Sprintf("Machine %s: %s", m.name, unhealthyReason))
		}
	}
	summary := func(kind, state, reason string, lines []string) {
		if len(machines) == 0 {
			setPool(pool, kind, false, hyperv1.NodePoolNotFoundReason, "No Machines are created")
			return
		}
		message := fmt.Sprintf("%d of %d machines are not %s\n%s", len(lines), len(machines), state, strings.Join(lines, "\n"))
		setPoolOutcome(pool, kind, unless(len(lines) == 0, message), reason, "All is well")
	}
	summary("AllMachinesReady", "ready", unbuiltReason, unbuilt)
	summary("AllNodesHealthy", "healthy", unhealthyReason, unhealthy)
	stranded := count(machines, func(m *machine) bool { return m.created && !m.ignited && !m.doomed }) > 0
	reached := !stranded && count(machines, func(m *machine) bool { return m.ignited }) > 0
	setPool(pool, "ReachedIgnitionEndpoint", reached, map[bool]string{true: hyperv1.AsExpectedReason, false: "ignitionNotReached"}[reached], "")

	ready := count(machines, p.ready)
	pool.Status.Replicas = int32(ready)
	setPoolOutcome(pool, "Ready", unless(ready >= wanted, fmt.Sprintf("Minimum availability requires %d replicas, current %d available", wanted, ready)),
		"WaitingForAvailableMachines", "")
	if pool.DeletionTimestamp != nil {
		return
	}
	if len(machines) == wanted && count(machines, func(m *machine) bool { return m.shape == target && m.ignited }) == wanted {
		p.settled[pool.UID], pool.Status.Version = target, target.version
	}
	settled := p.settled[pool.UID]
	updating := func(kind string, differs bool, message string) {
		if !differs {
			message = ""
		}
		setPool(pool, kind, differs, hyperv1.AsExpectedReason, message)
	}
	updating("UpdatingVersion", settled.version != target.version, "Updating version in progress. Target version: "+target.version)
	updating("UpdatingConfig", settled.config != target.config, "Updating config in progress. Target config: "+target.config)
	updating("UpdatingPlatformMachineTemplate", settled.template != target.template,
		"platform machine template update in progress. Target template: "+pool.Name+"-"+target.template)
}
