package readiness

import (
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAChangeIsAcceptedOnceItsGenerationIsReconciledAndValid(t *testing.T) {
	for _, c := range []struct {
		seen              int64
		reconciled, valid metav1.ConditionStatus
		want              string
	}{
		{1, "True", "True", "has not seen"},
		{2, "False", "True", "ReconciliationSucceeded"},
		{2, "True", "False", "ValidConfiguration"},
		{2, "True", "True", "^$"},
	} {
		hc := &hyperv1.HostedCluster{ObjectMeta: metav1.ObjectMeta{Generation: 2}}
		hc.Status.Conditions = []metav1.Condition{
			{Type: string(hyperv1.ReconciliationSucceeded), Status: c.reconciled, ObservedGeneration: c.seen},
			{Type: string(hyperv1.ValidHostedClusterConfiguration), Status: c.valid, ObservedGeneration: c.seen},
		}
		require.Regexp(t, c.want, ChangeLacks(hc))
	}
}
