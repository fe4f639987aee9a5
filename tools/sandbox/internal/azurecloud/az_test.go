package azurecloud

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRealAzureCLI(t *testing.T) {
	if _, err := exec.LookPath("az"); err != nil || testing.Short() {
		t.Skip("needs az on PATH, and is not short")
	}
	r, dir := newRig(t, Config{}), t.TempDir()
	save := func(name string, content []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	environment := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "AZURE_CONFIG_DIR=" + dir, "REQUESTS_CA_BUNDLE=" + save("ca.pem", r.CAPEM),
		"AZURE_CORE_COLLECT_TELEMETRY=false", "AZURE_CORE_SURVEY_MESSAGE=false", "AZURE_EXTENSION_USE_DYNAMIC_INSTALL=no",
		// Whatever az would send to another host ends at the stand-in, which is no proxy.
		"HTTPS_PROXY=" + r.ARMEndpoint, "HTTP_PROXY=" + r.ARMEndpoint, "NO_PROXY=127.0.0.1",
	}
	az := func(words string, more ...string) string {
		t.Helper()
		var stderr strings.Builder
		command := exec.CommandContext(t.Context(), "az", append(strings.Fields(words), more...)...)
		command.Env, command.Stderr = environment, &stderr
		output, err := command.Output()
		require.NoError(t, err, "az %s: %s", words, stderr.String())
		return strings.TrimSpace(string(output))
	}
	az("cloud register --name sandbox --endpoint-resource-manager", r.ARMEndpoint)
	az("cloud set --name sandbox")
	secretFile := "@" + save("secret", []byte(r.User.ClientSecret))
	signedIn := az("login --service-principal --tenant "+r.TenantID+" --username "+r.User.ClientID, "--password", secretFile)
	require.Contains(t, signedIn, r.SubscriptionID)
	az("group create --name cli --location eastus")
	require.True(t, isGUID(az("identity create --resource-group cli --name worker --query principalId --output tsv")))
	endpoint := az("storage account create --resource-group cli --name cli --allow-blob-public-access true " +
		"--query primaryEndpoints.blob --output tsv")
	account := subscriptionPath + "/resourceGroups/cli/providers/" + typeAccount + "/cli"
	containerURL := account + "/blobServices/default/containers/keys?api-version=" + apiVersion
	az("rest --method put --body", `{"properties":{"publicAccess":"Blob"}}`, "--url", containerURL)
	key := az("storage account keys list --account-name cli --query [0].value --output tsv")
	environment = append(environment, "AZURE_STORAGE_KEY="+key)
	az("storage blob upload --account-name cli --container-name keys --name openid/v1/jwks --blob-endpoint "+endpoint,
		"--file", save("jwks", []byte("published")))
	r.answers(r.send("", "GET", endpoint+"keys/openid/v1/jwks", ""), 200, "published")
}
