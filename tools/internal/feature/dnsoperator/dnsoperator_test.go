package dnsoperator

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
	"testing"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
)

var openShift = kube.APIs{
	{Name: "route.openshift.io"}, {Name: "cloudcredential.openshift.io"},
	{Name: "operator.openshift.io"}, {Name: "security.openshift.io"},
}

func TestTheWebhooksRules(t *testing.T) {
	const valid = `{metadata: {name: one}, spec: {provider: {type: AWS}, source: {type: OpenShiftRoute}}}`
	check := func(patch string, apis kube.APIs) error {
		var e externalDNS
		require.NoError(t, yaml.UnmarshalStrict([]byte(valid), &e))
		require.NoError(t, yaml.UnmarshalStrict([]byte("spec: {"+patch+"}"), &e))
		return e.validate(apis)
	}
	require.NoError(t, check("", openShift), "OpenShift mints the credentials")
	require.Len(t, fault.Split(check("", nil)), 2, "elsewhere there are neither those nor Routes")
	for patch, want := range map[string]string{
		`domains: [{filterType: Include, matchType: Exact}]`:                  "has no name",
		`domains: [{filterType: Include, matchType: Pattern}]`:                "has none",
		`domains: [{filterType: Include, matchType: Pattern, pattern: '(' }]`: "missing closing )",
		`source: {type: CRD}`:       `type is "CRD"`,
		`source: {type: Service}`:   "no fqdnTemplate",
		`provider: {type: BlueCat}`: "needs credentials",
		`provider: {type: Infoblox, infoblox: {credentials: {name: c}}}`: "needs gridHost",
		`provider: {aws: {assumeRole: {arn: 'role/dns'}}}`:               "is not an ARN",
		`zones: [a, b, a]`:                         "a zone twice",
		`source: {labelFilter: {}}`:                "<none>",
		`zones: [a, b, c, d, e, f, g, h, i, j, k]`: "at most 10",
		`intervalSeconds: 5`:                       "intervalSeconds",
	} {
		require.ErrorContains(t, check(patch, openShift), want, patch)
	}
}

func TestOnlyTheDefaultAWSProfileReachesTheCluster(t *testing.T) {
	const profile = "[default]\n# comment\n\n  aws_access_key_id=id\naws_secret_access_key = key"
	const other = "[production]\naws_access_key_id=id\naws_secret_access_key = other\n"
	for _, content := range []string{profile, other + profile + "\n", profile + "\n " + other} {
		found, err := parseCredentials(aws, []byte(content))
		require.NoError(t, err)
		require.Equal(t, profile, strings.TrimSpace(string(found.data["credentials"])))
	}
	_, err := parseCredentials(aws, []byte("[default]\nregion = us-east-1\n"+other))
	require.ErrorContains(t, err, "has neither")
}

func TestRenewalKeepsTheServedCertificateTrusted(t *testing.T) {
	hook := webhook{Service: "webhook-service"}
	old, err := hook.issue(nil, renewWithin/2)
	require.NoError(t, err)
	require.Contains(t, hook.due(old), "valid only until")
	renewed, err := hook.issue(old[bundleKey], lifetime)
	require.NoError(t, err)
	require.Empty(t, hook.due(renewed))
	require.Contains(t, webhook{Service: "other"}.due(renewed), "not trusted")

	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(renewed[bundleKey]))
	served, err := tls.X509KeyPair(old[corev1.TLSCertKey], old[corev1.TLSPrivateKeyKey])
	require.NoError(t, err)
	_, err = served.Leaf.Verify(x509.VerifyOptions{DNSName: hook.host(), Roots: roots})
	require.NoError(t, err)
}

func TestManifestsAreFittedToTheCluster(t *testing.T) {
	adapted := func(a adaptation) string {
		objects, _, err := a.adapt(sampleManifests(t))
		require.NoError(t, err)
		var all []client.Object
		for _, object := range objects {
			all = append(all, object)
		}
		text, err := kube.YAML(all...)
		require.NoError(t, err)
		require.Contains(t, text, "secretName: webhook-server-cert")
		require.NotRegexp(t, `(?m)name: (external-dns|validating-webhook-configuration)$|namespace: system`, text)
		return text
	}
	onOpenShift, elsewhere := adapted(adaptation{apis: openShift, serviceCA: true}), adapted(adaptation{})
	for _, text := range []string{servingCertAnnotation + ": webhook-server-cert", injectAnnotation, metricsProxy, "metrics-cert"} {
		require.Contains(t, onOpenShift, text)
		require.NotContains(t, elsewhere, text)
	}
	for _, text := range []string{"--enable-platform-detection=false", "runAsUser"} {
		require.NotContains(t, onOpenShift, text)
		require.Contains(t, elsewhere, text)
	}
	_, _, err := adaptation{}.adapt(nil)
	require.ErrorContains(t, err, "it has no CustomResourceDefinition")
	source := sampleManifests(t)
	crd, err := findManifest(source, crdKind, "")
	require.NoError(t, err)
	_, _, err = adaptation{}.adapt(append(source, crd.DeepCopy()))
	require.ErrorContains(t, err, crdName+" twice")
}

func TestEachOLMFailureHasItsOwnRemedy(t *testing.T) {
	failing := func(kind olm.SubscriptionConditionType, reason string) error {
		return checkSubscription(&olm.Subscription{Status: olm.SubscriptionStatus{
			InstallPlanRef: &corev1.ObjectReference{Name: "install-1"},
			Conditions:     []olm.SubscriptionCondition{{Type: kind, Status: corev1.ConditionTrue, Reason: reason, Message: "cause"}},
		}})
	}
	csv := func(phase olm.ClusterServiceVersionPhase, reason olm.ConditionReason) error {
		status := olm.ClusterServiceVersionStatus{Phase: phase, Reason: reason, Message: "cause"}
		return checkCSV(&olm.ClusterServiceVersion{Status: status})
	}
	for _, c := range []struct {
		found error
		says  string
		limit time.Duration
	}{
		{failing(olm.SubscriptionResolutionFailed, "ConstraintsNotSatisfiable"), "cause.*CHANNEL", shortLimit},
		{failing(olm.SubscriptionResolutionFailed, "ErrorPreventedResolution"), "cause.*disable the catalog", longLimit},
		{failing(olm.SubscriptionBundleUnpackFailed, ""), "cause.*bundle image", shortLimit},
		{failing(olm.SubscriptionInstallPlanFailed, ""), "cause.*does not retry", shortLimit},
		{failing(olm.SubscriptionInstallPlanPending, "RequiresApproval"), "oc patch installplan install-1", shortLimit},
		{failing(olm.SubscriptionInstallPlanPending, "Installing"), "waiting for OLM", longLimit},
		{failing(olm.SubscriptionCatalogSourcesUnhealthy, ""), "unhealthy: cause", longLimit},
		{csv(olm.CSVPhaseFailed, olm.CSVReasonUnsupportedOperatorGroup), "cause.*targetNamespaces", shortLimit},
		{csv(olm.CSVPhasePending, olm.CSVReasonRequirementsNotMet), "cause.*requirementStatus", longLimit},
	} {
		require.Regexp(t, c.says, fmt.Sprint(c.found, " ", fault.FixOf(c.found)))
		var found obstacle
		require.ErrorAs(t, c.found, &found)
		require.Equal(t, c.limit, found.limit, c.says)
	}
	require.NoError(t, csv(olm.CSVPhaseSucceeded, ""))
}
