// Package dnsoperator_test installs the ExternalDNS Operator both ways, beside HyperShift's own external-dns.
package dnsoperator_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/harness"
)

const (
	namespace = "external-dns-operator"
	marked    = "MARKED-s3cret-value"
)

var credentials = map[string]string{
	"azure": `{"tenantId":"t","subscriptionId":"s","resourceGroup":"g","aadClientId":"c","aadClientSecret":"` + marked + `"}`,
	"aws":   "[default]\r\naws_access_key_id = id\r\naws_secret_access_key = " + marked + "\r\n",
	"gcp":   `{"type":"service_account","project_id":"p","client_email":"e","private_key":"` + marked + `"}`,
	"bluecat": `{"gatewayHost":"h","gatewayUsername":"u","gatewayPassword":"` + marked + `",` +
		`"dnsConfiguration":"c","dnsView":"v","rootZone":"z"}`,
	"infoblox": `{"username":"u","password":"` + marked + `"}`,
}

func credsArg(t *testing.T, content string) string {
	t.Helper()
	return "DNS_CREDS=" + harness.WriteFile(t, filepath.Join(t.TempDir(), "credentials"), []byte(content))
}

// azureCredsArg is the sandbox's user, for the group of its zone. A secret that is given replaces the right one.
func azureCredsArg(t *testing.T, box *harness.Sandbox, secret string) string {
	t.Helper()
	var user struct{ SubscriptionID, TenantID, ClientID, ClientSecret string }
	require.NoError(t, json.Unmarshal(harness.ReadFile(t, box.Settings["AZURE_CREDS"]), &user))
	return credsArg(t, fmt.Sprintf(`{"tenantId":%q,"subscriptionId":%q,"resourceGroup":%q,"aadClientId":%q,"aadClientSecret":%q}`,
		user.TenantID, user.SubscriptionID, azurecloud.PublicZoneGroup, user.ClientID, cmp.Or(secret, user.ClientSecret)))
}

// pullSecretArg lets the cluster pull from registry.example.com/private.
func pullSecretArg(t *testing.T) string {
	t.Helper()
	content := `{"auths":{"registry.example.com":{"username":"u","password":"` + marked + `"}}}`
	return "OPERATOR_PULL_SECRET=" + harness.WriteFile(t, filepath.Join(t.TempDir(), "auth.json"), []byte(content))
}

func found(t *testing.T, c client.Client, namespace, name string, object client.Object) bool {
	t.Helper()
	err := c.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object)
	if kube.Absent(err) {
		return false
	}
	require.NoError(t, err)
	return true
}

// requireRights waits until each of the two external-dns may list Services, or may not.
func requireRights(t *testing.T, box *harness.Sandbox, hypershift, operand bool) {
	t.Helper()
	check := func(namespace string, want bool) error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + namespace + ":external-dns", Groups: []string{"system:serviceaccounts:" + namespace},
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Resource: "services"},
		}}
		require.NoError(t, box.Kube.Create(t.Context(), review))
		if review.Status.Allowed != want {
			return fmt.Errorf("external-dns in %s: allowed is %t", namespace, !want)
		}
		return nil
	}
	harness.Eventually(t, func() error { return errors.Join(check("hypershift", hypershift), check(namespace, operand)) })
}

// installHyperShift installs it with External DNS, but with no zone or principal, which these tests do not need.
func installHyperShift(t *testing.T, box *harness.Sandbox) {
	t.Helper()
	secret := &corev1.Secret{
		ObjectMeta: kube.Meta("hypershift", operator.ExternalDNSSecret),
		StringData: map[string]string{operator.ExternalDNSSecretKey: credentials["azure"]},
	}
	for _, obj := range []client.Object{&corev1.Namespace{ObjectMeta: kube.Meta("", secret.Namespace)}, secret} {
		require.NoError(t, client.IgnoreAlreadyExists(box.Kube.Create(t.Context(), obj)))
	}
	install := func(ctx context.Context, s *cli.Session) error {
		b := graph.NewBuilder()
		dns := &operator.ExternalDNS{Provider: "azure", Domain: "hcp.example.com", OwnerID: "owner"}
		operator.New(s.Settings, kube.Management(s.Settings)).Add(b, operator.Addon{DNS: dns})
		return s.Apply(ctx, gate.Job{Steps: b})
	}
	process := cli.Process{Args: []string{"install"}, Environ: box.Environ, Dir: box.WorkDir, Stdout: t.Output(), Stderr: t.Output()}
	require.Zero(t, cli.Run(t.Context(), process, cli.Commands{{Name: "install"}: install}))
}
