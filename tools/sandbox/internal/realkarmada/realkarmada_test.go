package realkarmada

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"hcpkit/tools/sandbox/internal/kubelet"
)

func TestServersStayOnTheirPodsAddress(t *testing.T) {
	pod := &corev1.Pod{Status: corev1.PodStatus{PodIP: "127.1.2.3"}}
	ownIP := corev1.EnvVar{Name: "IP", ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"},
	}}
	for _, c := range []struct{ image, command, want string }{
		{
			"example.com/k/karmada-agent:v1", "/bin/karmada-agent --metrics-bind-address=:8080",
			"/programs/karmada-agent --metrics-bind-address=:8080 " +
				"--metrics-bind-address=127.1.2.3:8080 --health-probe-bind-address=127.1.2.3:10357 " +
				"--profiling-bind-address=127.1.2.3:6060",
		},
		{
			"example.com:5000/etcd@sha256:0a", "etcd --peers=http://0.0.0.0:2380 --clients=https://$(IP):2379,http://127.0.0.1:2379",
			"/programs/etcd --peers=http://127.1.2.3:2380 --clients=https://127.1.2.3:2379 " +
				"--initial-advertise-peer-urls=http://127.1.2.3:2380 --unsafe-no-fsync",
		},
		{"example.com/kubectl:latest", "/bin/sh -c true", "/bin/sh -c true"},
	} {
		words, _ := command(pod, corev1.Container{Image: c.image, Command: strings.Fields(c.command), Env: []corev1.EnvVar{ownIP}})
		require.Equal(t, c.want, strings.Join(words, " "))
	}
}

func TestOnlyPublishedPodsHaveNames(t *testing.T) {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "k", Name: "etcd"},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 2379, NodePort: 30001}}},
	}
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Namespace: "k", Name: "a", Labels: map[string]string{discoveryv1.LabelServiceName: "etcd"}},
		Ports:      []discoveryv1.EndpointPort{{Port: new(int32(443))}},
		Endpoints: []discoveryv1.Endpoint{
			{Hostname: new("etcd-0"), TargetRef: &corev1.ObjectReference{UID: "0"}},
			{Hostname: new("etcd-1"), TargetRef: &corev1.ObjectReference{UID: "1"}, Conditions: discoveryv1.EndpointConditions{
				Ready: new(false),
			}},
		},
	}
	n := &network{cache: fake.NewClientBuilder().WithObjects(service, slice).Build()}
	first := kubelet.LoopbackOf("0") + ":" + unprivilegedHTTPS
	for address, want := range map[string]string{
		"etcd.k.svc:2379":                      first,
		"etcd-0.etcd.k.svc.cluster.local:2379": first,
		"etcd-1.etcd.k.svc.cluster.local:2379": "",
		"etcd.k.svc:2380":                      "",
		"example.com:2379":                     "",
		":2379":                                "",
	} {
		require.Equal(t, want, n.resolve(t.Context(), address), address)
	}
	require.Equal(t, first, n.resolveOutside(t.Context(), 30001))
	require.Empty(t, n.resolveOutside(t.Context(), 2379))

	second := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "k", UID: "1"},
		Spec:       corev1.PodSpec{Hostname: "etcd-1", Subdomain: "etcd"},
	}
	require.Contains(t, string(n.hosts(t.Context(), second)), kubelet.LoopbackOf("0")+" etcd-0.etcd.k.svc.cluster.local\n")
	require.Contains(t, string(n.hosts(t.Context(), second)), "etcd-1", "a Pod knows its own name")
	require.NotContains(t, string(n.hosts(t.Context(), &corev1.Pod{})), "etcd-1")
}

func TestTheProxyServesReleasesAndNothingElse(t *testing.T) {
	chart := filepath.Join(t.TempDir(), "chart")
	require.NoError(t, os.WriteFile(chart, []byte("the chart"), 0o600))
	served, err := serveReleases(t.Context(), Programs{"karmada-chart-*.tgz": chart})
	require.NoError(t, err)
	n := startNetwork(t.Context(), fake.NewClientBuilder().Build(), map[string]string{releaseHost + ":443": served.address})
	proxy, err := url.Parse(n.proxy)
	require.NoError(t, err)
	transport := served.ca.Transport() // It dials only loopback.
	transport.Proxy = http.ProxyURL(proxy)
	defer transport.CloseIdleConnections()

	const release = "https://" + releaseHost + "/karmada-io/karmada/releases/download/v1.0.0/"
	response, err := (&http.Client{Transport: transport}).Get(release + "karmada-chart-v1.0.0.tgz")
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, "the chart", string(body))

	refused := httptest.NewRecorder()
	n.ServeHTTP(refused, httptest.NewRequest(http.MethodConnect, "example.com:443", nil))
	require.Equal(t, http.StatusBadGateway, refused.Code)
}

func TestFindNamesAllThatIsMissing(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("PATH", "")
	require.NoError(t, os.WriteFile(filepath.Join(folder, "karmadactl"), nil, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "karmada-agent"), nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "karmada-chart-v1.18.1.tgz"), nil, 0o600))
	_, err := Find(folder)
	require.ErrorContains(t, err, "lacks karmada-agent, karmada-aggregated-apiserver,")
	require.ErrorContains(t, err, "bwrap, karmada-operator-chart-*.tgz, crds.tar.gz")
}
