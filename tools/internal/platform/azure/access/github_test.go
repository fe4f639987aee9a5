package access

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform/github"
)

var inJob = []string{
	"GITHUB_ACTIONS=true", "AZURE_CLIENT_ID=" + app, "AZURE_TENANT_ID=" + tenant, "SUBSCRIPTION_ID=" + subscription,
}

func TestGitHubComesAfterEveryOtherSignIn(t *testing.T) {
	const signedIn = `echo '{"id": "` + subscription + `", "tenantId": "` + tenant + `"}'`
	for _, c := range []struct {
		az, setting, want string
	}{
		{"exit 1", "AZURE_CLIENT_SECRET=" + secret, "the AZURE_* variables"},
		{"exit 1", "AZURE_FEDERATED_TOKEN_FILE=token", "the AZURE_* variables"},
		{"exit 1", "AZURE_CREDS=principal.json", "AZURE_CREDS"},
		{signedIn, "", "az login"},
		{"exit 1", "", github.Source},
		{"", "", github.Source},
	} {
		dir := t.TempDir()
		t.Setenv("PATH", dir)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "principal.json"), []byte(createForRBAC), 0o600))
		if c.az != "" {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "az"), []byte("#!/bin/sh\n"+c.az), 0o700))
		}
		credentials, err := readCredentials(valuesIn(dir, append(slices.Clone(inJob), c.setting)))
		require.NoError(t, err)
		require.Contains(t, credentials.Source, c.want)
	}
}

func TestAJobIsToldWhatItLacks(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for setting, want := range map[string]string{
		"":                 "Add `id-token: write`",
		"AZURE_CLIENT_ID=": "lacks AZURE_CLIENT_ID or AZURE_TENANT_ID",
		"AZURE_TENANT_ID=": "lacks AZURE_CLIENT_ID or AZURE_TENANT_ID",
	} {
		s := Open(valuesIn(t.TempDir(), append(slices.Clone(inJob), setting)), nil)
		_, err := s.Token.GetToken(t.Context(), s.ARMScope())
		require.Error(t, err)
		require.Contains(t, err.Error()+fault.FixOf(err), want)
	}
}

func TestEachCloudAsksGitHubForItsOwnAudience(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	asked := make(chan string, 1)
	// The refusal keeps the session from going on to the cloud's Entra.
	service := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.URL.Query().Get("audience")
		w.WriteHeader(http.StatusForbidden)
	}))
	defer service.Close()
	for cloud, want := range map[string]string{
		"AzurePublicCloud":       "api://AzureADTokenExchange",
		"AzureUSGovernmentCloud": "api://AzureADTokenExchangeUSGov",
		"AzureChinaCloud":        "api://AzureADTokenExchangeChina",
	} {
		given := []string{"AZURE_CLOUD=" + cloud, "ACTIONS_ID_TOKEN_REQUEST_URL=" + service.URL, "ACTIONS_ID_TOKEN_REQUEST_TOKEN=t"}
		s := Open(valuesIn(t.TempDir(), slices.Concat(inJob, given)), service.Client().Transport)
		_, err := s.Token.GetToken(t.Context(), s.ARMScope())
		require.ErrorContains(t, err, "GitHub's token service answers 403")
		require.Equal(t, want, <-asked)
	}
}
