package tasks

// The aws tasks, in the order of their Taskfile.
var (
	AWSOIDC = &Task{
		Name:     "aws:oidc",
		Helper:   AWSHelper,
		Help:     "Publish the issuer in its bucket, and register it with IAM",
		Required: cloudResources,
	}
	AWSInfra = &Task{
		Name:     "aws:infra",
		Helper:   AWSHelper,
		Help:     "Create the VPC, subnets, gateways, routes and private zones, and infra.json",
		Required: cloudResources,
	}
	AWSIAM = &Task{
		Name:     "aws:iam",
		Helper:   AWSHelper,
		Help:     "Create the 7 roles and the worker profile, and iam.json",
		Required: cloudResources,
	}
	AWSAll = &Task{
		Name:     "aws:all",
		Helper:   AWSHelper,
		Help:     "Create everything that the cluster needs in AWS",
		Required: cloudResources,
	}
	AWSVerify = &Task{
		Name:     "aws:verify",
		Helper:   AWSHelper,
		Help:     "Exchange a token for each of the 8 subjects with STS, and check its role",
		Required: cloudResources,
	}
	AWSDeleteOIDC = &Task{
		Name:     "aws:delete-oidc",
		Helper:   AWSHelper,
		Help:     "Delete the issuer, its provider, and the roles that trust it",
		Required: cloudResources,
	}
	AWSDeleteInfra = &Task{
		Name:     "aws:delete-infra",
		Helper:   AWSHelper,
		Help:     "Delete the network and private zones, and the roles that name those zones",
		Required: cloudResources,
	}
	AWSDeleteIAM = &Task{
		Name:     "aws:delete-iam",
		Helper:   AWSHelper,
		Help:     "Delete the roles and the worker profile",
		Required: cloudResources,
	}
	AWSCleanup = &Task{
		Name:     "aws:cleanup",
		Helper:   AWSHelper,
		Help:     "Delete everything that hcpkit made in AWS for a cluster that is gone",
		Required: cloudResources,
	}
	AWSOrphans = &Task{
		Name:   "aws:orphans",
		Helper: AWSHelper,
		Help:   "List what hcpkit made, in every region, for clusters that no longer exist",
	}
)

var awsTasks = []*Task{
	AWSOIDC, AWSInfra, AWSIAM, AWSAll, AWSVerify,
	AWSDeleteOIDC, AWSDeleteInfra, AWSDeleteIAM, AWSCleanup, AWSOrphans,
}
