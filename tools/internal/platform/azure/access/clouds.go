package access

import (
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"

	"hcpkit/tools/internal/config/settings"
)

var clouds = map[string]cloud.Configuration{
	"AzurePublicCloud":       cloud.AzurePublic,
	"AzureUSGovernmentCloud": cloud.AzureGovernment,
	"AzureChinaCloud":        cloud.AzureChina,
}

// chinaAuthority is the newer of the two names of Entra in China.
const chinaAuthority = "https://login.partner.microsoftonline.cn"

func sameAddress(a, b string) bool {
	return strings.EqualFold(strings.TrimRight(a, "/"), strings.TrimRight(b, "/"))
}

// OtherAuthority reports that AZURE_AUTHORITY_HOST is not AZURE_CLOUD's own Entra.
// Merely being set says nothing: workload identity and CI systems export the usual one.
func OtherAuthority(v *settings.Values) bool {
	if !v.IsSet(settings.AzureAuthorityHost) {
		return false
	}
	host, name := settings.AzureAuthorityHost.Of(v), settings.AzureCloud.Of(v)
	own := sameAddress(host, clouds[name].ActiveDirectoryAuthorityHost) ||
		name == "AzureChinaCloud" && sameAddress(host, chinaAuthority)
	return host == "" || !own
}
