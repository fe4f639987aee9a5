package azure

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	usersSubnet = "SUBNET_ID=" + testGroups + "theirs/providers/Microsoft.Network/virtualNetworks/v/subnets/s"
	usersNSG    = "NSG_ID=" + testGroups + "theirs/providers/Microsoft.Network/networkSecurityGroups/n"
)

// Users' resources are found by these names, so they hold for every release.
func TestDerivedNamesNeverChange(t *testing.T) {
	require.Equal(t, "hcpoidc39c032efccb7357e", defaultStorageAccount(testSubscription, "OS4-common"))
	name := grant{scopeID: "/subscriptions/S/resourceGroups/G", principalID: "principal", roleID: "role"}.name()
	require.Equal(t, "c6e5af0d-e844-511c-bbc9-de4f6583b9a5", name)
}

func TestAnIssuerInsideTheAccountNamesItsContainer(t *testing.T) {
	for url, want := range map[string]string{
		"https://acct.blob.core.windows.net/one":        "one",
		"https://acct.blob.core.usgovcloudapi.net/one/": "one",
		"https://acct.z13.blob.storage.azure.net/one":   "one",
		"https://127.0.0.1:1/acct/one":                  "one",
		"https://acct.z13.web.core.windows.net/one":     "",
		"https://acct2.blob.core.windows.net/one":       "",
		"https://oidc.example.com/acct":                 "",
		"":                                              "",
	} {
		container, inside := containerIn(url, "acct")
		require.Equal(t, want, container, url)
		require.Equal(t, want != "", inside, url)
	}
}

func TestAGroupIsMadeOnceWhateverItServes(t *testing.T) {
	for name, c := range map[string]struct{ settings, want []string }{
		"by default":           {nil, []string{"demo-managed-rg", "demo-vnet-rg", "demo-nsg-rg"}},
		"in another case":      {[]string{"VNET_RG_NAME=net", "NSG_RG_NAME=NET"}, []string{"demo-managed-rg", "net"}},
		"the persistent group": {[]string{"VNET_RG_NAME=OS4-common"}, []string{"demo-managed-rg", "demo-nsg-rg"}},
		"the user's network":   {[]string{usersSubnet, usersNSG}, []string{"demo-managed-rg"}},
	} {
		var have []string
		for _, g := range newFakeAzure(t).open(t, c.settings...).groups.own {
			have = append(have, g.at.name)
		}
		require.Equal(t, c.want, have, name)
	}
}
