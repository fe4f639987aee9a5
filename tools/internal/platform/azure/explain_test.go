package azure

import (
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

func TestTheDNSZonesScriptKeepsAwkwardTagsFromAz(t *testing.T) {
	v := settings.New(t.TempDir(), settings.Given{Name: settings.Tags.Name, Text: "owner=@team", Origin: "the test"})
	d := &externalDNS{account: &Account{Session: &access.Session{}, dns: &armdns.ClientFactory{}}, DNSDomain: platform.DNSDomain{Settings: v, Name: "d.com", Management: "uid"}}
	script := strings.Join(d.zoneStep().Explain(), "\n")
	require.Contains(t, script, "hcpkit_external_dns=uid")
	require.Contains(t, script, `"owner":"@team"`)
	require.NotContains(t, script, "owner=@team")
}
