package readiness

import hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

// ChangeLacks says why the operator has not handed the cluster's latest spec to its control plane, or returns "".
// It sets ReconciliationSucceeded last. An invalid configuration fails that too, but its own condition says it more plainly.
func ChangeLacks(hc *hyperv1.HostedCluster) string {
	conditions := OfCluster(hc)
	if last := conditions.Find(hyperv1.ReconciliationSucceeded); last == nil || last.ObservedGeneration < hc.Generation {
		return "the operator has not seen the latest change"
	}
	for _, kind := range []hyperv1.ConditionType{hyperv1.ValidHostedClusterConfiguration, hyperv1.ReconciliationSucceeded} {
		if c := conditions.Failing(kind); c != nil {
			return c.String()
		}
	}
	return ""
}
