package karmada

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestStatusWarnsInTheCertificatesLastThird(t *testing.T) {
	joined := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	renewed := Validity{joined.AddDate(1, 0, 0), joined.AddDate(2, 0, 0)}.String()
	for _, c := range []struct {
		mode       Mode
		annotation string
		months     int
		ready      metav1.ConditionStatus
		want       string
	}{
		{Pull, renewed, 19, "True", "<nil>"},
		{Pull, renewed, 21, "True", "agent ends on 2032-01-01"},
		{Pull, renewed, 25, "Unknown", "agent ended on 2032-01-01"},
		{Pull, "", 7, "True", "<nil>"},
		{Pull, "", 9, "True", "probably ends on 2031-01-01"},
		{Pull, "", 13, "Unknown", "probably ended on 2031-01-01"},
		{Pull, "", 13, "True", "<nil>"},
		{Push, "", 9, "True", "<nil>"},
	} {
		cluster := Cluster{Spec: ClusterSpec{SyncMode: c.mode}}
		cluster.CreationTimestamp = metav1.NewTime(joined)
		cluster.Annotations = map[string]string{CertificateAnnotation: c.annotation}
		cluster.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: c.ready}}
		require.Contains(t, fmt.Sprint(cluster.certificateWarning(joined.AddDate(0, c.months, 0))), c.want, c)
	}
}
