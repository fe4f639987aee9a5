package azure

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform"
)

// addDNS adds all the steps of External DNS.
func (r run) addDNS() platform.DNS {
	dns := r.DNS(platform.DNSDomain{Settings: r.Settings, Name: "hcp.example.com", Management: "uid"})
	dns.AddZone(r.builder.Shared(), platform.ZoneRules{}).AddPrincipal(r.builder.Shared())
	return dns
}

func TestTheDNSZonesScriptKeepsAwkwardTagsFromAz(t *testing.T) {
	r := newFakeAzure(t).open(t, "TAGS=owner=@team")
	zone := r.addDNS().(*externalDNS).zoneSpec()
	script := strings.Join(zone.Explain(t.Context(), graph.Seen[foundZone]{}), "\n")
	require.Contains(t, script, "hcpkit_external_dns=uid")
	require.Contains(t, script, `"owner":"@team"`)
	require.NotContains(t, script, "owner=@team")
}
