package member

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/feature/karmada/karmadatest"
	"hcpkit/tools/internal/kube"
)

func TestAContextGivesTheMembersName(t *testing.T) {
	for context, want := range map[string]memberName{
		"kind-member1":                                    "kind-member1",
		"kubernetes-admin@kubernetes":                     "kubernetes-admin-kubernetes",
		"arn:aws:eks:us-east-1:123456789012:cluster/Shop": "shop",
		"default/api-shop-example-com:6443/kube:admin":    "api-shop-example-com-6443",
		"": "",
	} {
		require.Equal(t, want, nameFromContext(context))
	}
}

func TestWhatWasTypedNamesTheCluster(t *testing.T) {
	saved := func(name, text string) settings.Given {
		return settings.Given{Name: name, Text: text, Origin: ".env line 1"}
	}
	ofAHostedCluster := karmadatest.Given("MEMBER_CONTEXT=kind").With(saved("PREFIX", "a"), saved("KARMADA_MEMBER_NAME", "a"))
	for v, want := range map[*settings.Values]bool{
		ofAHostedCluster: true,
		karmadatest.Given().With(saved("MEMBER_KUBECONFIG", "k")):           true,
		karmadatest.Given("PREFIX=a").With(saved("MEMBER_KUBECONFIG", "k")): false,
	} {
		byKubeconfig, err := namedByKubeconfig(v)
		require.NoError(t, err)
		require.Equal(t, want, byKubeconfig)
	}
	_, err := namedByKubeconfig(karmadatest.Given("PREFIX=a", "MEMBER_KUBECONFIG=k"))
	require.ErrorContains(t, err, "and so does PREFIX")
	require.False(t, withoutSavedMembership(ofAHostedCluster).IsSet(settings.KarmadaMemberName))
}

func TestMemberAddressIsOneThatKarmadaAccepts(t *testing.T) {
	for given, want := range map[string]string{
		"10.0.0.4:6443": "https://10.0.0.4:6443", "https://api.example.com/": "https://api.example.com", "none": "none",
		"http://api.example.com": "", "https://me@api.example.com": "", "api.example.com:0": "", "https://": "",
	} {
		require.Equal(t, want, settings.MemberAddress.Of(karmadatest.Given("MEMBER_ADDRESS="+given)), given)
	}
}

// apiServer says who it is. Its certificate is for 127.0.0.1 and example.com.
func apiServer(t *testing.T) (server *httptest.Server, authority []byte) {
	server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"Namespace","metadata":{"uid":"1"}}`)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

func TestAKubeconfigsFilesAreRead(t *testing.T) {
	server, authority := apiServer(t)
	folder := t.TempDir()
	path := filepath.Join(folder, "config")
	const kubeconfig = `{apiVersion: v1, kind: Config, current-context: shop, contexts: [{name: shop, context: {cluster: shop}}],
		clusters: [{name: shop, cluster: {server: "%s", certificate-authority: ca.crt}}]}`
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, kubeconfig, server.URL), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "ca.crt"), authority, 0o600))

	p := openPlain(t.Context(), karmadatest.Given("MEMBER_KUBECONFIG="+path))
	require.NoError(t, p.unreached)
	require.Equal(t, "shop", p.context)
	require.Equal(t, authority, p.client.Config.CAData)

	// kind takes a deleted cluster's context out of the file, and its member must still be able to leave.
	v := karmadatest.Given("KUBECONFIG="+path, "MEMBER_CONTEXT=kind-gone", "KARMADA_MEMBER_NAME=gone")
	p = openPlain(t.Context(), v)
	require.ErrorContains(t, p.unreached, "kind-gone")
	suggested := p.member(t.Context(), v, nil).command(tasks.KarmadaUnjoin, "FORCE=1").String()
	require.Equal(t, "task karmada:unjoin MEMBER_KUBECONFIG="+path+" MEMBER_CONTEXT=kind-gone FORCE=1", suggested)
}

func TestTheRouteIsOneThatKarmadasPodsCanTake(t *testing.T) {
	server, authority := apiServer(t)
	kind := make([]corev1.Node, 2)
	for i := range kind {
		kind[i].Spec.ProviderID = "kind://docker/member1/node"
		kind[i].Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: fmt.Sprint("172.18.0.", i+2)}}
	}
	kind[1].Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""}
	const remote = "https://api.example.com"
	via := func(proxy string) rest.Config {
		parsed, err := url.Parse(proxy)
		require.NoError(t, err)
		return rest.Config{Host: remote, Proxy: http.ProxyURL(parsed)}
	}
	named := func(host string) rest.Config {
		return rest.Config{Host: host, TLSClientConfig: rest.TLSClientConfig{ServerName: "example.com", CAData: authority}}
	}
	insecure := rest.Config{Host: remote, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	local := rest.Config{Host: "https://127.0.0.1:40001"}

	for name, c := range map[string]struct {
		config  rest.Config
		nodes   []corev1.Node
		mode    karmada.Mode
		address string
		// want matches the endpoint, the proxy, whether it is insecure and the warning, or else the refusal.
		want string
	}{
		"as it is":        {rest.Config{Host: remote}, nil, karmada.Push, "", `^https://api.example.com  false <nil>`},
		"kind":            {local, kind, karmada.Push, "", `^https://172.18.0.3:6443  false <nil>`},
		"a tunnel":        {local, nil, karmada.Push, "", `^https://127.0.0.1:40001  false .* is this machine`},
		"a given address": {via("http://proxy:3128"), nil, karmada.Push, "10.0.0.4:6443", `^https://10.0.0.4:6443  false <nil>`},
		"a proxy":         {via("http://proxy:3128"), nil, karmada.Push, "", `^https://api.example.com http://proxy:3128 false <nil>`},
		"a proxy's user":  {via("http://me:secret@proxy:3128"), nil, karmada.Push, "", `^the kubeconfig's proxy-url has a user`},
		"insecure":        {insecure, nil, karmada.Push, "", `^https://api.example.com  true .* skips TLS verification`},
		"insecure, Pull":  {insecure, nil, karmada.Pull, "", `^https://api.example.com  false <nil>`},
		"a proxy, Pull":   {via("http://proxy:3128"), nil, karmada.Pull, "", `^https://api.example.com  false <nil>`},
		"kind, Pull":      {local, kind, karmada.Pull, "", `^an agent in a kind cluster cannot reach Karmada`},
		"a spare name":    {named(server.URL), nil, karmada.Push, "", `^https://127.0.0.1`},
		"a needed name": {
			named(strings.Replace(server.URL, "127.0.0.1", "localhost", 1)), nil, karmada.Push, "", `^Karmada cannot .* tls-server-name`,
		},
	} {
		s := planeWith() // It is on this machine.
		s.member = &kube.Client{Config: &c.config}
		j := joiner{member: member{settings: karmadatest.Given("MEMBER_ADDRESS=" + c.address)}, mode: c.mode}
		r, err := j.findRoute(t.Context(), s, c.nodes)
		have := fmt.Sprintf("%s %s %t %v", r.endpoint(), *r.proxy, *r.insecure, r.warning)
		if err != nil {
			have = err.Error()
		}
		require.Regexp(t, c.want, have, name)
	}
}
