package sandbox

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/sandbox/internal/harness"
	"hcpkit/tools/sandbox/internal/stage"
)

func TestAClusterRollsOutUnderTheRealCLI(t *testing.T) {
	t.Parallel()
	box := harness.Start(t, harness.RealCLI(t), harness.NoHostedServers)
	box.Must(t, "mgmt:install")
	cluster := box.CreateWithCLI(t, "theirs")

	inventory := box.Inventory(t)
	const identities = "Microsoft.ManagedIdentity/userAssignedIdentities"
	require.Len(t, inventory.OfType(identities), 8)
	require.Len(t, inventory.OfType(identities+"/federatedIdentityCredentials"), 13)
	require.Len(t, inventory.OfType("Microsoft.Authorization/roleAssignments"), 18+1, "one is the sandbox user's")
	for _, item := range inventory {
		require.NotContains(t, item.State, "hcpkit-", item.ID)
	}
	for _, request := range box.Requests(t) {
		if strings.Contains(request.Path, cluster.Group) && request.Status != http.StatusNotFound {
			require.Less(t, request.Status, http.StatusBadRequest, request)
		}
	}

	byHand := box.StartProgram(t, box.Path(stage.RealCLIFile), "create", "iam", "azure",
		"--name", "hand", "--infra-id", "hand-1", "--resource-group-name", "hand", "--oidc-issuer-url", cluster.IssuerURL,
		"--azure-creds", box.Settings["AZURE_CREDS"], "--output-file", "identities.json").Wait()
	require.Zero(t, byHand.Code, byHand)
	require.FileExists(t, box.WorkDir+"/identities.json")
	require.Len(t, box.Inventory(t).OfType(identities), 16)
}
