package azure

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExternalDNSCredentialsFile(t *testing.T) {
	const whole = `"tenantId": "t", "subscriptionId": "s", "resourceGroup": "g", ` +
		`"aadClientId": "c", "aadClientSecret": "very-secret"`
	for _, c := range []struct{ file, cloud, fault string }{
		{"{" + whole + "}", "AzurePublicCloud", ""},
		{"tenantId: t\nsubscriptionId: s\nresourceGroup: g\naadClientId: c\naadClientSecret: very-secret\n", "AzurePublicCloud", ""},
		{`{"cloud": "AzureCloud", ` + whole + "}", "AzurePublicCloud", ""},
		{`{"cloud": "azureusgovernment", ` + whole + "}", "AzureUSGovernmentCloud", ""},
		{"{" + whole + "}", "AzureChinaCloud", "would sign in to AzurePublicCloud"},
		{
			`{"tenantId": "t", "subscriptionId": "s", "clientId": "c", "clientSecret": "very-secret"}`,
			"AzurePublicCloud", "lacks resourceGroup, aadClientId, aadClientSecret",
		},
		{"{" + whole, "AzurePublicCloud", "not an azure.json"},
		{"very-secret", "AzurePublicCloud", "not an azure.json"},
		{"", "AzurePublicCloud", "lacks tenantId"},
	} {
		_, err := parseDNSCredentials([]byte(c.file), c.cloud)
		if c.fault == "" {
			require.NoError(t, err, c.file)
			continue
		}
		require.ErrorContains(t, err, c.fault, c.file)
		require.NotContains(t, err.Error(), "very-secret")
	}
}
