package controlplane

import (
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	"hcpkit/tools/internal/feature/day2"
)

func TestARestartIsUnderWayUntilItsDeploymentsHaveTheDate(t *testing.T) {
	recent, longAgo := time.Now().Format(time.RFC3339Nano), time.Now().Add(-2*time.Hour).Format(time.RFC3339Nano)
	for _, c := range []struct {
		name, has, asked string
		underWay         bool
		lacks            string
	}{
		{day2.APIServer, "", recent, true, "kube-apiserver has not been restarted yet"},
		{day2.APIServer, recent, recent, false, ""},
		{day2.APIServer, "", longAgo, false, "kube-apiserver has not been restarted yet"},
		{"oauth", longAgo, recent, true, "oauth has not been restarted yet"},
		{"of-another-operator", "", recent, false, ""},
	} {
		d := appsv1.Deployment{Status: appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1}}
		d.Name = c.name
		d.Spec.Template.Annotations = map[string]string{hyperv1.RestartDateAnnotation: c.has}
		assert.Equal(t, c.underWay, underWay([]appsv1.Deployment{d}, c.asked), c)
		assert.Equal(t, c.lacks, restartLacks([]appsv1.Deployment{d}, c.asked), c)
	}
}
