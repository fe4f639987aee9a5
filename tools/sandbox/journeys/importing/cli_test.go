package importing

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/sandbox/internal/harness"
)

func TestAClusterThatTheRealCLIMade(t *testing.T) {
	t.Parallel()
	r := newRig(t, "theirs", harness.RealCLI(t))
	r.Must(t, "mgmt:install")
	empty := r.Inventory(t)
	made := r.CreateWithCLI(t, r.name)

	// A second pool, under a name that hcpkit would not choose.
	workers := r.pools(t)[0].DeepCopy()
	workers.ObjectMeta = metav1.ObjectMeta{Namespace: namespace, Name: "batch"}
	workers.Spec.Platform.Azure.AvailabilityZone = "2"
	require.NoError(t, r.Kube.Create(t.Context(), workers))
	r.Must(t, "cluster:wait", "CLUSTER_NAME="+r.name)

	harness.Step(t, "import", r.imports)
	harness.Step(t, "sync", func(t *testing.T) {
		r.syncs(t)
		r.edit(t, ".pools.yaml", "batch:", "renamed:")
		r.edit(t, ".env", ":4.21.0", ":4.21.1")
		r.owner.Must(t, "sync", yes)
		require.Contains(t, r.owner.Must(t, "drift").String(), "No drift")
		var names []string
		for _, pool := range r.pools(t) {
			names = append(names, pool.Name)
			require.Contains(t, pool.Spec.Release.Image, ":4.21.1")
		}
		require.Equal(t, []string{"renamed", "theirs"}, names)
	})
	harness.Step(t, "day 2", func(t *testing.T) {
		r.owner.Must(t, "day2:scale", "NODEPOOL=renamed", "REPLICAS=2")
		r.owner.Must(t, "day2:nodepool:add", "NODEPOOL=extra", "REPLICAS=1")
		r.owner.Must(t, "day2:nodepool:delete", "NODEPOOL=theirs", yes)
		r.rotatesPullSecret(t)
		require.Contains(t, r.owner.MustFail(t, "day2:rotate-signing-key", yes).String(), "its key set is yours to change")
		r.owner.Must(t, "day2:rotate-signing-key", yes, "PERSISTENT_RG_NAME="+made.Group, "OIDC_STORAGE_ACCOUNT_NAME=theirsoidc")
		r.owner.Must(t, "azure:verify")
		require.Contains(t, r.owner.Must(t, "doctor").String(), "found nothing wrong")
		require.Contains(t, r.owner.MustFail(t, "explain").String(), "hcpkit builds none of")
	})
	harness.Step(t, "teardown", func(t *testing.T) {
		require.Equal(t, []string{"cluster/hosted-cluster"}, r.deletions(t))
		before := r.Inventory(t)
		r.owner.Must(t, "setup", adopt)
		require.Equal(t, before.IDs(), r.Inventory(t).IDs(), "adopting only marks")
		require.Contains(t, r.owner.Must(t, "plan").String(), "Nothing to change")
		require.Contains(t, r.owner.Must(t, "teardown", yes).String(), keep+"issuer "+made.IssuerURL)
		r.requireOnlyIssuer(t, empty)
	})
}
