package access

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACloudsOwnAuthorityIsNoOther(t *testing.T) {
	const host, china = "AZURE_AUTHORITY_HOST=https://", " AZURE_CLOUD=AzureChinaCloud"
	for pairs, want := range map[string]bool{
		host + "Login.MicrosoftOnline.com/":               false,
		host + "login.chinacloudapi.cn" + china:           false,
		host + "login.partner.microsoftonline.cn" + china: false,
		host + "login.partner.microsoftonline.cn":         true,
		host + "login.microsoftonline.com" + china:        true,
		host + "login.microsoftonline.com.example":        true,
	} {
		require.Equal(t, want, OtherAuthority(given(t, pairs)), pairs)
	}
}

func TestACloudsOwnResourceManagerKeepsItsAudience(t *testing.T) {
	file := "{" + fourKeys + "}"
	usual := Open(withFile(t, file), http.DefaultTransport)
	spelt := Open(withFile(t, file, "AZURE_ARM_ENDPOINT=https://management.azure.com/"), http.DefaultTransport)
	require.Equal(t, usual.ARMScope(), spelt.ARMScope())
}
