package setup

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/sandbox/internal/harness"
)

func TestANewClusterOutsideThePublicCloudIsWarnedOf(t *testing.T) {
	t.Parallel()
	box := harness.Start(t, harness.NoHostedServers)
	const warning = "will probably get no machines"
	require.NotContains(t, box.Must(t, "validate").Stderr, warning)
	says(t, box.Must(t, "validate", "AZURE_CLOUD=AzureChinaCloud").Stderr, "! AZURE_CLOUD is AzureChinaCloud", warning)
	says(t, box.Must(t, "plan", "AZURE_CLOUD=AzureUSGovernmentCloud").Stderr, "! AZURE_CLOUD is AzureUSGovernmentCloud", warning)
}
