package applied

import (
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/config/settings"
)

func TestAChangeToAnImportedPoolBelongsInItsOwnPatch(t *testing.T) {
	v := settings.New(t.TempDir(),
		settings.Given{Name: "NODE_POOL_REPLICAS", Text: "2", Origin: ".env line 1"},
		settings.Given{Name: "IMPORTED_POOLS", Text: "{batch: {}, gpu: {spec: {replicas: 4}}}", Origin: ".env line 2"})
	hc := &hyperv1.HostedCluster{ObjectMeta: metav1.ObjectMeta{Name: "demo"}}
	source := func(name string) (Source, *hyperv1.NodePool) {
		pool := &hyperv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: hyperv1.NodePoolSpec{Replicas: new(int32(7))}}
		role, err := RoleOf(v, hc, pool)
		require.NoError(t, err)
		return Source{Role: role, Settings: v, Name: name}, pool
	}
	for _, c := range []struct{ pool, replicas, want string }{
		{"batch", "3", "merge this into IMPORTED_POOLS:\nbatch:\n  spec:\n    replicas: 3"},
		{"batch", "2", ""},
		{"gpu", "2", "merge this into IMPORTED_POOLS:\ngpu:\n  spec:\n    replicas: 2"},
		{"gpu", "4", ""},
		{"demo", "3", ""},
	} {
		s, pool := source(c.pool)
		_, lines, err := s.Mark(pool, []byte(`{"spec": {"replicas": `+c.replicas+`}}`))
		require.NoError(t, err)
		require.Equal(t, c.want, lines.String(), c)
	}
	s, _ := source("gpu")
	require.Equal(t, "take gpu out of IMPORTED_POOLS.", s.deletion("demo", nil).String())
}
