package explain

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform/signing"
	"hcpkit/tools/sandbox/internal/harness"
)

// keyIDs names the key that the cluster signs with, and those that its issuer publishes.
func (r *rehearsal) keyIDs(t *testing.T) (inUse string, published []string) {
	t.Helper()
	var hc hyperv1.HostedCluster
	var secret corev1.Secret
	require.NoError(t, r.Kube.Get(t.Context(), client.ObjectKey{Namespace: "clusters", Name: "demo-hc"}, &hc))
	secretKey := client.ObjectKey{Namespace: hc.Namespace, Name: hc.Spec.ServiceAccountSigningKey.Name}
	require.NoError(t, r.Kube.Get(t.Context(), secretKey, &secret))
	key, err := signing.Parse(secret.Data["key"])
	require.NoError(t, err)

	reply, err := r.Azure.Client.Get(hc.Spec.IssuerURL + "/openid/v1/jwks")
	require.NoError(t, err)
	defer reply.Body.Close()
	var set jose.JSONWebKeySet
	require.NoError(t, json.NewDecoder(reply.Body).Decode(&set))
	for _, key := range set.Keys {
		published = append(published, key.KeyID)
	}
	return signing.ID(&key.PublicKey), published
}

func TestScriptsRotateAndRetireTheSigningKey(t *testing.T) {
	for _, program := range []string{"az", "openssl", "oc", "jq"} {
		need(t, program)
	}
	curl := need(t, "curl")
	r := rehearse(t, harness.NewerCRDs(t))
	az, run := r.signIn(t)
	require.NoError(t, az.Install("curl", shell.Line("exec", curl, "--cacert", r.Settings["CA_BUNDLE"])+` "$@"`))
	r.Must(t, "setup")
	old, _ := r.keyIDs(t)

	// No one is there to press Enter.
	run(t, strings.ReplaceAll(r.explain(t, "day2:rotate-signing-key", "EXPLAIN=1"), "read -r _ < /dev/tty", ""))
	fresh, published := r.keyIDs(t)
	require.NotEqual(t, old, fresh)
	require.ElementsMatch(t, []string{old, fresh}, published)
	r.Must(t, "azure:verify")
	require.Empty(t, r.differing(t))

	run(t, r.explain(t, "day2:retire-signing-key", "FORCE=1", "EXPLAIN=1"))
	_, published = r.keyIDs(t)
	require.Equal(t, []string{fresh}, published)
	r.Must(t, "azure:verify")
	require.Empty(t, r.differing(t))
}
