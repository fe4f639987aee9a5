package tasks

import "hcpkit/tools/internal/config/settings"

// The azure tasks, in the order of their Taskfile.
var (
	AzureOIDC = &Task{
		Name:     "azure:oidc",
		Helper:   AzureHelper,
		Help:     "Publish the issuer, and read it back anonymously",
		Required: cloudResources,
	}
	AzureIdentities = &Task{
		Name:     "azure:identities",
		Helper:   AzureHelper,
		Help:     "Create the 7 managed identities and workload-identities.json",
		Required: cloudResources,
	}
	AzureFederatedCreds = &Task{
		Name:     "azure:federated-creds",
		Helper:   AzureHelper,
		Help:     "Create the 12 federated credentials",
		Required: cloudResources,
	}
	AzureInfra = &Task{
		Name:     "azure:infra",
		Helper:   AzureHelper,
		Help:     "Create the groups, network, private zone and load balancer, and infra.json",
		Required: cloudResources,
	}
	AzureRoles = &Task{
		Name:     "azure:roles",
		Helper:   AzureHelper,
		Help:     "Create the 15 role assignments",
		Required: cloudResources,
	}
	AzureAll = &Task{
		Name:     "azure:all",
		Helper:   AzureHelper,
		Help:     "Create everything that the cluster needs in Azure",
		Required: cloudResources,
	}
	AzureVerify = &Task{
		Name:     "azure:verify",
		Helper:   AzureHelper,
		Help:     "Exchange a token for each of the 12 subjects with Entra, and check its roles",
		Required: cloudResources,
	}
	AzureListIdentities = &Task{
		Name:     "azure:list-identities",
		Helper:   AzureHelper,
		Help:     "List the managed identities",
		Required: list(settings.Prefix),
	}
	AzureListFederatedCreds = &Task{
		Name:     "azure:list-federated-creds",
		Helper:   AzureHelper,
		Help:     "List the federated credentials",
		Required: list(settings.Prefix),
	}
	AzureOrphans = &Task{
		Name:   "azure:orphans",
		Helper: AzureHelper,
		Help:   "List what hcpkit made for clusters that no longer exist",
	}
	AzureDeleteOIDC = &Task{
		Name:     "azure:delete-oidc",
		Helper:   AzureHelper,
		Help:     "Delete the issuer, and the federated credentials that trust it",
		Required: cloudResources,
	}
	AzureDeleteFederatedCreds = &Task{
		Name:     "azure:delete-federated-creds",
		Helper:   AzureHelper,
		Help:     "Delete the federated credentials",
		Required: cloudResources,
	}
	AzureDeleteRoles = &Task{
		Name:     "azure:delete-roles",
		Helper:   AzureHelper,
		Help:     "Delete the role assignments",
		Required: cloudResources,
	}
	AzureDeleteIdentities = &Task{
		Name:     "azure:delete-identities",
		Helper:   AzureHelper,
		Help:     "Delete the identities, with their credentials and roles",
		Required: cloudResources,
	}
	AzureDeleteInfra = &Task{
		Name:     "azure:delete-infra",
		Helper:   AzureHelper,
		Help:     "Delete the groups, network, private zone and load balancer",
		Required: cloudResources,
	}
	AzureCleanup = &Task{
		Name:     "azure:cleanup",
		Helper:   AzureHelper,
		Help:     "Delete everything that hcpkit made in Azure for a cluster that is gone",
		Required: cloudResources,
	}
)

var azureTasks = []*Task{
	AzureOIDC, AzureIdentities, AzureFederatedCreds, AzureInfra, AzureRoles,
	AzureAll, AzureVerify, AzureListIdentities, AzureListFederatedCreds, AzureOrphans,
	AzureDeleteOIDC, AzureDeleteFederatedCreds, AzureDeleteRoles, AzureDeleteIdentities, AzureDeleteInfra,
	AzureCleanup,
}
