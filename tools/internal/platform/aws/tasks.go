package aws

import (
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/platform"
)

// The phases that the aws:* tasks select, beside platform.PhaseOIDC.
const (
	phaseInfra = "infra"
	phaseIAM   = "iam"
)

var ownTasks = platform.Tasks{
	Phases: []platform.Phase{
		{Name: platform.PhaseOIDC, Create: tasks.AWSOIDC, Delete: tasks.AWSDeleteOIDC},
		{Name: phaseInfra, Create: tasks.AWSInfra, Delete: tasks.AWSDeleteInfra},
		{Name: phaseIAM, Create: tasks.AWSIAM, Delete: tasks.AWSDeleteIAM},
	},
	All:     tasks.AWSAll,
	Cleanup: tasks.AWSCleanup,
	Verify:  tasks.AWSVerify,
	Orphans: tasks.AWSOrphans,
}
