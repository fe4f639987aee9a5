package azure

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// Users' resources are found by these names, so they hold for every release.
func TestDerivedNamesNeverChange(t *testing.T) {
	c := &Cloud{
		Account:    &Account{Session: &access.Session{Credentials: access.Credentials{SubscriptionID: "5a4db0c5-0000-4000-8000-00000000a2e1"}}},
		Cluster:    &platform.Cluster{Settings: settings.New(".")},
		persistent: &group{name: "OS4-common"},
	}
	require.Equal(t, "hcpoidc39c032efccb7357e", c.storageAccountName())
	require.Equal(t, "c6e5af0d-e844-511c-bbc9-de4f6583b9a5", assignmentName("/subscriptions/S/resourceGroups/G", "principal", "role"))
}

func TestAnIssuerInsideTheAccountNamesItsContainer(t *testing.T) {
	for url, want := range map[string]string{
		"https://acct.blob.core.windows.net/one": "one", "https://acct.blob.core.usgovcloudapi.net/one/": "one",
		"https://acct.z13.blob.storage.azure.net/one": "one", "https://127.0.0.1:1/acct/one": "one",
		"https://acct.z13.web.core.windows.net/one": "", "https://acct2.blob.core.windows.net/one": "", "https://oidc.example.com/acct": "", "": "",
	} {
		container, inside := containerIn(url, "acct")
		require.Equal(t, want, container, url)
		require.Equal(t, want != "", inside, url)
	}
}
