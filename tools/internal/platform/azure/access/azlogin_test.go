package access

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
)

const (
	secondSubscription = "00000000-0000-0000-0000-00000000001a"
	secondTenant       = "00000000-0000-0000-0000-00000000001b"
)

// twoLogins is an az whose default login is the application's, and whose second subscription is a person's.
// Like the real one it chooses the login by subscription alone. Its tokens say whose they are.
const twoLogins = `#!/bin/sh
id=` + subscription + ` user=` + app + ` tenant=` + tenant + `
case "$*" in
  *--tenant*--subscription*) echo 'only one of subscription and tenant' >&2; exit 1 ;;
  *` + secondSubscription + `*) id=` + secondSubscription + ` user=someone@example.com ;;
  *` + secondTenant + `*) tenant=` + secondTenant + ` ;;
esac
case "$2" in
  show) echo "{\"id\": \"$id\", \"tenantId\": \"$tenant\", \"user\": {\"name\": \"$user\"}}" ;;
  get-access-token) echo "{\"accessToken\": \"$user in $tenant\", \"expires_on\": 99999999999}" ;;
esac
`

func given(t *testing.T, pairs string) *settings.Values {
	return valuesIn(t.TempDir(), strings.Fields(pairs))
}

func TestWhoseTokenAzGives(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "az"), []byte(twoLogins), 0o700))
	t.Setenv("PATH", dir)
	const job, person = app + " in " + tenant, "someone@example.com in " + tenant
	for name, c := range map[string]struct {
		settings, want string
		warns          bool
	}{
		"the default login": {"", job, false},
		"the second login":  {"SUBSCRIPTION_ID=" + secondSubscription, person, false},
		"its own tenant":    {"AZURE_SUBSCRIPTION_ID=" + secondSubscription + " TENANT_ID=" + tenant, person, false},
		"another tenant":    {"TENANT_ID=" + secondTenant, app + " in " + secondTenant, false},
		"a CI job":          {"AZURE_CLIENT_ID=" + app + " AZURE_TENANT_ID=" + tenant, job, false},
		"another client ID": {"AZURE_CLIENT_ID=" + app + " SUBSCRIPTION_ID=" + secondSubscription, person, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := Open(given(t, c.settings), http.DefaultTransport)
			token, err := s.Token.GetToken(t.Context(), s.ARMScope())
			require.NoError(t, err)
			require.Equal(t, c.want, token.Token)
			require.Equal(t, c.warns, fault.IsWarning(s.Warning))
		})
	}
	for _, partial := range []string{
		"AZURE_CLIENT_ID=" + app + " AZURE_CLIENT_SECRET=" + secret,
		"AZURE_CLIENT_ID=typo AZURE_TENANT_ID=" + tenant + " AZURE_CLIENT_SECRET=" + secret,
	} {
		_, err := readCredentials(given(t, partial))
		require.ErrorContains(t, err, "without the rest", "a principal with a secret never falls back to az")
	}
}

func TestAClientIDAloneNeedsAz(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := readCredentials(given(t, "AZURE_CLIENT_ID="+app))
	require.ErrorContains(t, err, "nobody is signed in to az")
	require.Contains(t, fault.FixOf(err), "AZURE_CLIENT_SECRET")
}
