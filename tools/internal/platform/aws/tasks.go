package aws

import (
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/platform"
)

var ownTasks = platform.Tasks{
	Phases: []platform.Phase{
		{Name: PhaseOIDC, Create: tasks.AWSOIDC, Delete: tasks.AWSDeleteOIDC},
		{Name: PhaseInfra, Create: tasks.AWSInfra, Delete: tasks.AWSDeleteInfra},
		{Name: PhaseIAM, Create: tasks.AWSIAM, Delete: tasks.AWSDeleteIAM},
	},
	All:     tasks.AWSAll,
	Cleanup: tasks.AWSCleanup,
	Verify:  tasks.AWSVerify,
	Orphans: tasks.AWSOrphans,
}
