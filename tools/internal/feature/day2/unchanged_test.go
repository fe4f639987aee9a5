package day2

import (
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
)

func TestWhatChangesDuringARunIsNotOverwritten(t *testing.T) {
	seen := &hyperv1.NodePool{Spec: hyperv1.NodePoolSpec{Replicas: new(int32(3))}}
	seen.UID = "first"
	for name, c := range map[string]struct {
		change  func(*hyperv1.NodePool)
		refusal string
	}{
		"its status":           {change: func(p *hyperv1.NodePool) { p.Status.Replicas = 1 }},
		"another field":        {change: func(p *hyperv1.NodePool) { p.Spec.Arch = "arm64" }},
		"the field, as meant":  {change: func(p *hyperv1.NodePool) { *p.Spec.Replicas = 2 }},
		"the field, otherwise": {change: func(p *hyperv1.NodePool) { *p.Spec.Replicas = 10 }, refusal: "its spec.replicas has been"},
		"a namesake":           {change: func(p *hyperv1.NodePool) { p.UID = "second" }, refusal: "made again"},
	} {
		t.Run(name, func(t *testing.T) {
			now := seen.DeepCopy()
			c.change(now)
			if err := changedSince(seen, now, []byte(`{"spec": {"replicas": 2}}`)); c.refusal == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.refusal)
			}
		})
	}
}
