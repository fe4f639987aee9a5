package hosted

import (
	"errors"
	"strings"
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/signing"
)

func TestARunnerIsWarnedOfEachKeyThatItWouldLose(t *testing.T) {
	const inJob, ownKeys = "GITHUB_ACTIONS=true", " SSH_KEY=id.pub SA_TOKEN_ISSUER_PRIVATE_KEY_PATH=signer.private"
	unreachable := errors.New("no management cluster")
	for name, c := range map[string]struct {
		given        string
		cluster      platform.Cluster
		ssh, signing bool
	}{
		"a new cluster":         {given: inJob, ssh: true},
		"a running one":         {given: inJob, cluster: platform.Cluster{Existing: &hyperv1.HostedCluster{}}},
		"no management cluster": {given: inJob, cluster: platform.Cluster{Unknown: unreachable}, ssh: true, signing: true},
		"the user's own keys":   {given: inJob + ownKeys, cluster: platform.Cluster{Unknown: unreachable}},
		"a machine with a disk": {cluster: platform.Cluster{Unknown: unreachable}},
	} {
		v := settings.New(t.TempDir())
		for word := range strings.FieldsSeq("PREFIX=demo " + c.given) {
			setting, text, _ := strings.Cut(word, "=")
			v = v.With(settings.Given{Name: setting, Text: text, Origin: "the test"})
		}
		c.cluster.Resolve(v)
		c.cluster.Keys = signing.NewPair(v)
		_, lostSigningKey := LastKeyCheck(&c.cluster).Run(t.Context())
		require.Equal(t, c.signing, fault.IsWarning(lostSigningKey), name)
		require.Equal(t, c.ssh, fault.IsWarning(lostSSHKey(&c.cluster)), name)
	}
}
