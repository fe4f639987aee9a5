package doctor

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/utils/ptr"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/feature/hosted/release"
)

func faultySettings(p *patient) (all []finding) {
	for _, result := range p.settingsFaults {
		all = append(all, finding{Result: result})
	}
	return all
}

func managementUnreachable(p *patient) []finding { return found(p.managementErr) }

func clusterMissing(p *patient) []finding { return found(p.missing) }

func (p *patient) available() bool {
	return p.Cluster != nil && readiness.Available(p.Cluster)
}

// quote gives those of the conditions that fail, as evidence.
func (p *patient) quote(kinds ...hyperv1.ConditionType) (lines []string) {
	for _, kind := range kinds {
		if p.Cluster == nil {
			break
		}
		if c := readiness.OfCluster(p.Cluster).Failing(kind); c != nil {
			lines = append(lines, c.String())
		}
	}
	return lines
}

func (p *patient) oc(args ...string) string {
	return shell.Line(slices.Concat([]string{"oc"}, args, []string{"--namespace", p.controlPlane()})...)
}

func operatorDown(p *patient) []finding {
	namespace := settings.HypershiftNamespace.Of(p.settings)
	switch d := p.Operator; {
	case p.Cluster == nil || p.OperatorErr != nil || d != nil && d.Status.AvailableReplicas > 0:
		return nil
	case d == nil:
		return found(fault.New("there is no HyperShift operator in namespace %s, so nothing acts on the cluster", namespace).
			Fix("Run `%s` to install it, or set HYPERSHIFT_NAMESPACE to where it runs.", tasks.Setup))
	case ptr.Deref(d.Spec.Replicas, 1) == 0:
		return found(fault.New("the HyperShift operator is down, so nothing acts on the cluster").
			Fix("Run `oc scale deployment/operator --replicas 2 --namespace %s`.", namespace), p.operatorTrouble)
	default:
		return found(fault.New("the HyperShift operator is down, so nothing acts on the cluster").
			Fix("Read `oc logs deployment/operator --namespace %s`. `%s` installs another image.", namespace, tasks.MgmtUpgrade.With("HYPERSHIFT_IMAGE=...")),
			cmp.Or(p.operatorTrouble, "Deployment operator has no available pod"))
	}
}

func paused(p *patient) []finding {
	if p.Cluster == nil || p.Cluster.DeletionTimestamp != nil {
		return nil
	}
	var evidence []string
	if until := p.Cluster.Spec.PausedUntil; readiness.Paused(until) {
		evidence = append(evidence, "the HostedCluster has pausedUntil: "+*until)
	}
	for _, pool := range p.Pools {
		if until := pool.Spec.PausedUntil; readiness.Paused(until) {
			evidence = append(evidence, "node pool "+pool.Name+" has pausedUntil: "+*until)
		}
	}
	if evidence == nil {
		return nil
	}
	return found(fault.New("reconciliation is paused, so no change takes effect").Fix("Run `%s`.", tasks.Day2Resume), evidence...)
}

func pullSecretUnusable(p *patient) []finding {
	switch err := p.pullSecret; {
	case errors.Is(err, release.ErrRejected) || errors.Is(err, release.ErrNoEntry):
		return found(fault.New("the registry rejects the cluster's pull secret").
			Fix("Download a new one from console.redhat.com/openshift/install/pull-secret, save it as PULL_SECRET, and run `%s`.", tasks.Day2RotatePullSecret),
			append(p.quote(hyperv1.ValidReleaseImage), "it cannot read "+readiness.AcceptedRelease(p.Cluster))...)
	case errors.Is(err, release.ErrNoImage):
		return nil // That is for the rule about releases.
	default:
		return found(err, p.quote(hyperv1.ValidReleaseImage)...)
	}
}

func keysMissing(p *patient) []finding {
	if p.Cluster == nil || p.Cluster.DeletionTimestamp != nil {
		return nil // The keys go with the cluster.
	}
	return found(errors.Join(p.missingKeys...), p.quote(hyperv1.ValidHostedClusterConfiguration, hyperv1.ReconciliationSucceeded)...)
}

func registryAway(p *patient) []finding {
	if p.Cluster == nil {
		return nil
	}
	c := readiness.OfCluster(p.Cluster).Failing(hyperv1.ValidReleaseImage)
	if c == nil || !c.RegistryAway() {
		return nil
	}
	return found(fault.New("the operator gets no answer from the registry of %s", p.Cluster.Spec.Release.Image).
		Fix("It keeps trying, and `%s` waits for it. If this lasts, check the registry, and the management cluster's proxy and route to it.", tasks.ClusterWait),
		c.String(), young(c.LastTransitionTime.Time, 5*time.Minute))
}

func deletionStuck(p *patient) []finding {
	if p.Cluster == nil || p.Cluster.DeletionTimestamp == nil {
		return nil
	}
	held := readiness.HeldBy(p.Cluster, p.Pools, p.Warnings)
	fix := fault.Advise("Remove that cause, then run `%s` to see the deletion through.", tasks.ClusterDestroy)
	ours := func(name string) bool { return strings.HasPrefix(name, "hypershift.openshift.io/") }
	if strings.Contains(held, "ScopeLocked") {
		fix = fault.Advise("Find the lock with `az lock list` and remove it with `az lock delete`. The deletion then goes on by itself.")
	} else if !slices.ContainsFunc(p.Cluster.Finalizers, ours) {
		fix = fault.Advise("HyperShift has finished. Let the finalizer's owner finish too, or remove it with `oc edit hostedcluster %s --namespace %s`.", p.name, p.namespace)
	}
	return found(fault.New("the cluster's deletion has not finished").Fix("%s", fix), held, young(p.Cluster.DeletionTimestamp.Time, 15*time.Minute))
}

func upgradeStuck(p *patient) []finding {
	hc := p.Cluster
	if hc == nil || readiness.RolledOut(hc) {
		return nil
	}
	evidence := p.quote(hyperv1.ValidReleaseImage, hyperv1.ClusterVersionReleaseAccepted)
	done := readiness.Completed(hc)
	if done == nil && len(evidence) > 0 {
		return found(fault.New("the operator does not accept the release %s", hc.Spec.Release.Image).
			Fix("Correct RELEASE_IMAGE, then run `%s` and `%s`.", tasks.ClusterDestroy, tasks.Setup), evidence...)
	} else if done == nil {
		return nil
	}
	conditions := readiness.OfCluster(hc)
	if accepted := readiness.AcceptedRelease(hc); !readiness.TakenUp(hc) {
		if c := conditions.Failing(hyperv1.HostedClusterProgressing); c != nil && c.Reason == hyperv1.BlockedReason && len(evidence) == 0 {
			evidence = append(p.quote(hyperv1.ClusterVersionUpgradeable), c.Message)
		}
		return found(fault.New("the upgrade to %s is stuck: the control plane has not taken it up", hc.Spec.Release.Image).
			Fix("Remove that cause, or go back with `%s`.", tasks.Day2Upgrade.With("RELEASE_IMAGE="+accepted, "NODEPOOL=none")), evidence...)
	}
	if c := conditions.True(hyperv1.ClusterVersionProgressing); c != nil {
		evidence = append(evidence, c.String())
	}
	newest := hc.Status.Version.History[0]
	return found(fault.New("the upgrade from %s to %s has not finished", done.Version, newest.Version).
		Fix("`%s` names the cluster operator that holds it; `oc describe clusteroperator` in the hosted cluster says why.", tasks.Day2Health),
		slices.Concat(evidence, p.quote(hyperv1.ClusterVersionSucceeding), []string{young(newest.StartedTime.Time, time.Hour)})...)
}

// otherwiseUnhealthy keeps the doctor from passing a cluster whose fault no rule knows.
func otherwiseUnhealthy(p *patient) []finding {
	if p.Cluster == nil {
		return nil
	}
	var evidence []string
	for _, result := range p.Results() {
		if result.Status == check.Fail {
			evidence = append(evidence, result.Check+": "+result.Message)
		}
	}
	if evidence == nil {
		return nil
	}
	// The stage comes first, since it holds the Event that the list might cut off.
	if stage := readiness.Assess(p.Cluster, p.Pools, p.Warnings); !stage.Ready {
		evidence = slices.Insert(evidence, 0, "stage: "+stage.String())
	}
	return found(fault.New("the cluster is not healthy, and the doctor knows no cause; the evidence is in its own words").
		Fix("If it is starting or changing, wait with `%s`. Otherwise `%s` gathers what support needs.", tasks.Day2Health.With("TIMEOUT=30m"), tasks.Dump),
		append(evidence, young(p.Cluster.CreationTimestamp.Time, 30*time.Minute))...)
}
