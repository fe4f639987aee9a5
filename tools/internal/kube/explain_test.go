package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOCNamesTheGroupOfAnAddOnsKind(t *testing.T) {
	for ref, want := range map[Ref]string{
		{"operators.coreos.com/v1alpha1", "Subscription", "dns", "a"}: "oc delete subscription.operators.coreos.com a --namespace dns",
		{"rbac.authorization.k8s.io/v1", "ClusterRole", "", "a"}:      "oc delete clusterrole a",
		{"apps/v1", "Deployment", "dns", "a"}:                         "oc delete deployment a --namespace dns",
	} {
		assert.Equal(t, want, OC(ref.Object(), "delete"))
	}
}
