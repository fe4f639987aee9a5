package entra

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/platform/azure/access"
)

func TestEachCloudHasItsOwnGraph(t *testing.T) {
	for _, c := range []struct{ setting, value, want string }{
		{"AZURE_CLOUD", "", "https://graph.microsoft.com"},
		{"AZURE_CLOUD", "AzureUSGovernmentCloud", "https://graph.microsoft.us"},
		{"AZURE_CLOUD", "AzureChinaCloud", "https://microsoftgraph.chinacloudapi.cn"},
		{"AZURE_GRAPH_ENDPOINT", "https://127.0.0.1:1/", "https://127.0.0.1:1"},
		{"AZURE_AUTHORITY_HOST", "https://login.microsoftonline.com/", "https://graph.microsoft.com"},
		// A token must not go to a Graph that the user did not mean.
		{"AZURE_GRAPH_ENDPOINT", "not an address", ""},
		{"AZURE_AUTHORITY_HOST", "https://127.0.0.1:1", ""},
		{"AZURE_AUTHORITY_HOST", "https://login.microsoftonline.us", ""},
		{"AZURE_AUTHORITY_HOST", "not an address", ""},
		{"AZURE_CLOUD", "Mars", ""},
	} {
		v := settings.New(t.TempDir(), settings.Given{Name: c.setting, Text: c.value, Origin: "the test"})
		client := New(v, &access.Session{})
		require.Equal(t, c.want, client.endpoint, "%s=%s", c.setting, c.value)
		if c.want == "" {
			require.ErrorContains(t, client.send(t.Context(), http.MethodGet, "applications", nil, nil), "is not known")
		}
	}
}
