package dnsoperator_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/kube"
	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/harness"
	"hcpkit/tools/sandbox/internal/kubeapi"
)

// headline is the first dns:operator:create of the doc page, without its DNS_CREDS.
func headline(t *testing.T) []string {
	page := harness.ReadFile(t, filepath.Join(harness.Root(t), "docs", "external-dns-operator.md"))
	command := regexp.MustCompile(`dns:operator:create .*`).FindString(string(page))
	return slices.DeleteFunc(strings.Fields(command), func(word string) bool { return strings.HasPrefix(word, "DNS_CREDS=") })
}

func awaitRed(t *testing.T, box *harness.Sandbox, texts ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		said := box.Run(t, "dns:operator:status").String()
		require.NotContains(t, said, marked)
		if slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, text) }) {
			return errors.New(said)
		}
		return nil
	})
	box.MustFail(t, "dns:operator:status")
}

func publishing(t *testing.T, box *harness.Sandbox) {
	shop := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: "shop",
			Annotations: map[string]string{"external-dns.alpha.kubernetes.io/hostname": "shop.apps.example.com"},
		},
		Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 443}}},
	}
	require.NoError(t, box.Kube.Create(t.Context(), shop))
	published := func() bool {
		isShop := func(item azurecloud.Item) bool { return strings.HasSuffix(item.ID, "/example.com/A/shop.apps") }
		return slices.ContainsFunc(box.Inventory(t), isShop)
	}

	box.Must(t, append(headline(t), azureCredsArg(t, box, marked), "WAIT=0")...)
	awaitRed(t, box, "external-dns fails", "AADSTS7000215")
	require.False(t, published())

	box.Must(t, append(headline(t), azureCredsArg(t, box, ""))...)
	harness.Eventually(t, func() error {
		if !published() {
			return os.ErrNotExist
		}
		return nil
	})
	box.Must(t, "dns:operator:status")

	// The first release stored a domain below the zone, and Azure without zones.
	stored, err := kube.ParseManifests([]byte(`
apiVersion: externaldns.olm.openshift.io/v1beta1
kind: ExternalDNS
metadata: {name: unzoned, labels: {app.kubernetes.io/managed-by: hcpkit}}
spec:
  provider: {type: Azure, azure: {configFile: {name: azure-dns-credentials}}}
  source: {type: Service, hostnameAnnotation: Allow}
  domains: [{filterType: Include, matchType: Exact, name: apps.example.com}]
`))
	require.NoError(t, err)
	require.NoError(t, kubeapi.Apply(t.Context(), box.Kube, "test", stored[0]))
	harness.Patch(t, box.Kube, kube.Named(stored[0].GroupVersionKind(), "", "azure"),
		`{"spec":{"domains":[{"filterType":"Include","matchType":"Exact","name":"apps.example.com"}]}}`)
	awaitRed(t, box, "azure: external-dns does not find zone", "unzoned: the operator cannot run external-dns for Azure")

	rotated := box.Must(t, "dns:operator:create", "PROVIDER=azure", azureCredsArg(t, box, ""), "DRY_RUN=1")
	require.Contains(t, rotated.String(), "selects none of the zones", "what is there already only gets a warning")

	box.Must(t, "--yes", "dns:operator:delete", "PROVIDER=azure")
	require.True(t, found(t, box.Kube, namespace, "azure-dns-credentials", &corev1.Secret{}), "the other still uses it")
	box.Must(t, "--yes", "dns:operator:delete", "DNS_INSTANCE=unzoned")
	require.False(t, found(t, box.Kube, namespace, "azure-dns-credentials", &corev1.Secret{}))
	require.NoError(t, box.Kube.Delete(t.Context(), shop))
}

func kustomizeFolder(t *testing.T, box *harness.Sandbox) {
	checkout, err := filepath.Abs("testdata")
	require.NoError(t, err)
	create := []string{"dns:operator:create", "FILE=" + checkout, credsArg(t, credentials["aws"])}
	require.Contains(t, box.MustFail(t, create...).Stderr, "FILE is for several providers")
	box.Must(t, append(create, "PROVIDER=aws")...)
	require.True(t, found(t, box.Kube, namespace, "routes-dns-credentials", &corev1.Secret{}))
	again := box.Must(t, "dns:operator:create", "FILE="+checkout, "PROVIDER=aws")
	require.Contains(t, again.Stderr, "Nothing to change", "it keeps the credentials that it added")

	box.Must(t, "--yes", "dns:operator:delete", "FILE="+checkout)
	for _, secret := range []string{"routes-dns-credentials", "shared"} {
		require.False(t, found(t, box.Kube, namespace, secret, &corev1.Secret{}), secret)
	}
	require.NotContains(t, box.Must(t, "dns:operator:status").String(), "runs, for")
}
