package azure

import (
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/platform"
)

var ownTasks = platform.Tasks{
	Phases: []platform.Phase{
		{Name: PhaseOIDC, Create: tasks.AzureOIDC, Delete: tasks.AzureDeleteOIDC},
		{Name: PhaseIdentities, Create: tasks.AzureIdentities, Delete: tasks.AzureDeleteIdentities},
		{Name: PhaseCredentials, Create: tasks.AzureFederatedCreds, Delete: tasks.AzureDeleteFederatedCreds},
		{Name: PhaseInfra, Create: tasks.AzureInfra, Delete: tasks.AzureDeleteInfra},
		{Name: PhaseRoles, Create: tasks.AzureRoles, Delete: tasks.AzureDeleteRoles},
	},
	All:     tasks.AzureAll,
	Cleanup: tasks.AzureCleanup,
	Verify:  tasks.AzureVerify,
	Orphans: tasks.AzureOrphans,
	Lists: []platform.List{
		{Task: tasks.AzureListIdentities, Phase: PhaseIdentities, Print: ListIdentities},
		{Task: tasks.AzureListFederatedCreds, Phase: PhaseIdentities, Print: ListCredentials},
	},
}
