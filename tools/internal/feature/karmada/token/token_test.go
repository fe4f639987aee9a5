package token

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/feature/karmada/karmadatest"
)

func invite(t *testing.T, existing ...client.Object) *invitation {
	plane := &karmada.Client{Client: karmadatest.Cluster(existing...)}
	return &invitation{plane: plane, member: "far", life: time.Hour, path: filepath.Join(t.TempDir(), "it's $far.token")}
}

func TestTheSettings(t *testing.T) {
	_, err := memberName(karmadatest.Given("PREFIX=demo"))
	require.ErrorContains(t, err, "KARMADA_MEMBER_NAME is not set")
	_, err = memberName(karmadatest.Given("KARMADA_MEMBER_NAME=" + strings.Repeat("a", 49)))
	require.ErrorContains(t, err, "longer than 48")
	for life, refused := range map[string]bool{"5m": false, "24h": false, "0": true, "299s": true, "25h": true, "60": true} {
		checks := karmadatest.Given("KARMADA_TOKEN_TTL="+life).Checks("", settings.Uses{})
		require.Equal(t, refused, check.Failed(check.Run(t.Context(), checks)), life)
	}
}

func TestANewTokenReplacesOnlyOurSpentOnes(t *testing.T) {
	earlier, expired := newToken(time.Hour).object("far"), newToken(-time.Hour).object("other")
	another, foreign := newToken(time.Hour).object("other"), newToken(-time.Hour).object("far")
	foreign.Labels = nil
	in := invite(t, earlier, expired, another, foreign)
	made, err := in.replaceTokens(t.Context(), graph.Seen[token]{})
	require.NoError(t, err)

	var left corev1.SecretList
	require.NoError(t, in.plane.List(t.Context(), &left))
	var names []string
	for _, secret := range left.Items {
		names = append(names, secret.Name)
	}
	require.ElementsMatch(t, []string{another.Name, foreign.Name, "bootstrap-token-" + made.id}, names)
	require.Regexp(t, `^[a-z0-9]{6}\.[a-z0-9]{16}$`, made.text())
	require.NotContains(t, fault.Scrub(made.text()), made.secret)
	info, err := os.Stat(in.path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestTheCommandReadsTheTokenFromItsFile(t *testing.T) {
	in := invite(t)
	made, err := in.replaceTokens(t.Context(), graph.Seen[token]{})
	require.NoError(t, err)
	require.NotContains(t, in.register(), made.secret)
	run := func(environ ...string) (string, error) {
		command := exec.Command("sh", "-c", `karmadactl() { echo "$@"; }; `+in.register())
		command.Env = append(environ, "PATH="+os.Getenv("PATH"))
		out, err := command.Output()
		return string(out), err
	}
	out, err := run("MEMBER_KUBECONFIG=far.yaml")
	require.NoError(t, err)
	require.Contains(t, out, "register 127.0.0.1:1 --cluster-name far --kubeconfig far.yaml --token "+made.text()+" ")
	_, err = run()
	require.Error(t, err, "karmadactl would take whichever cluster is current")
}

func TestTheAuthorityIsThatOfClusterInfo(t *testing.T) {
	authority, _, err := cert.GenerateSelfSignedCertKey("karmada", nil, nil)
	require.NoError(t, err)
	first := invite(t)
	require.ErrorContains(t, first.readAuthority(t.Context()), "names no authority")
	first.plane.Config.CAData = authority
	require.NoError(t, first.readAuthority(t.Context()))
	require.Len(t, first.hashes, 2, "the certificate and its signer")

	info, err := first.clusterInfo()
	require.NoError(t, err)
	second := invite(t, info.DeepCopy())
	require.NoError(t, second.readAuthority(t.Context()))
	require.Equal(t, first.hashes, second.hashes)

	info.Data[clusterInfoKey] = strings.Replace(info.Data[clusterInfoKey], `name: ""`, "name: karmada", 1)
	require.ErrorContains(t, invite(t, info).readAuthority(t.Context()), "one cluster, with no name")
}

// serving is an invitation to an API server that gives every request the status.
func serving(t *testing.T, status int) *invitation {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, err := w.Write([]byte("{}"))
		require.NoError(t, err)
	}))
	t.Cleanup(server.Close)
	in := invite(t)
	in.plane.Config.Host = server.URL
	in.authority = pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: server.Certificate().Raw})
	return in
}

func TestAControlPlaneThatRegisterCannotUseIsRefused(t *testing.T) {
	require.NoError(t, serving(t, http.StatusForbidden).checkDiscovery(t.Context()), "a step gives that right")
	require.ErrorContains(t, serving(t, http.StatusUnauthorized).checkDiscovery(t.Context()), "no anonymous request")
	require.ErrorContains(t, serving(t, http.StatusOK).try(t.Context(), newToken(time.Hour)), "no signature for the token")

	in := serving(t, http.StatusOK)
	var err error
	in.authority, _, err = cert.GenerateSelfSignedCertKey("another", nil, nil)
	require.NoError(t, err)
	require.ErrorContains(t, in.checkDiscovery(t.Context()), "would not trust")
}
