package tasks

import "hcpkit/tools/internal/config/settings"

// The dns tasks, in the order of their Taskfile.
var (
	DNSOperatorInstall = &Task{
		Name:   "dns:operator:install",
		Helper: MgmtHelper,
		Help:   "Install the ExternalDNS Operator (METHOD=olm or direct, TARGET=mgmt or hosted)",
		Arguments: list(
			settings.Channel, settings.CatalogSource, settings.CatalogImage, settings.File,
			settings.OperatorImage, settings.Method, settings.OperandImage, settings.OperatorPullSecret, settings.Target,
		),
	}
	DNSOperatorCreate = &Task{
		Name:   "dns:operator:create",
		Helper: MgmtHelper,
		Help:   "Create an ExternalDNS and its credentials (PROVIDER, DNS_CREDS), or update them",
		Arguments: list(
			settings.DNSInstance, settings.DNSDomain, settings.DNSZones, settings.DNSSource,
			settings.InfobloxGridHost, settings.InfobloxPort, settings.InfobloxVersion, settings.Provider,
			settings.File, settings.DNSCreds, settings.Target,
		),
	}
	DNSOperatorStatus = &Task{
		Name:      "dns:operator:status",
		Helper:    MgmtHelper,
		Help:      "Show whether the ExternalDNS Operator and each ExternalDNS work",
		Arguments: list(settings.Target),
	}
	DNSOperatorRenewCert = &Task{
		Name:      "dns:operator:renew-cert",
		Helper:    MgmtHelper,
		Help:      "Renew the webhook certificate of a direct install, if it is due",
		Arguments: list(settings.Target),
	}
	DNSOperatorDelete = &Task{
		Name:      "dns:operator:delete",
		Helper:    MgmtHelper,
		Help:      "Delete an ExternalDNS (PROVIDER, DNS_INSTANCE or FILE) and its credentials",
		Arguments: list(settings.Provider, settings.DNSInstance, settings.File, settings.Target),
	}
	DNSOperatorUninstall = &Task{
		Name:      "dns:operator:uninstall",
		Helper:    MgmtHelper,
		Help:      "Remove the ExternalDNS Operator that hcpkit installed",
		Arguments: list(settings.DeleteCRDs, settings.Target),
	}
	DNSRotateCredentials = &Task{
		Name:   "dns:rotate-credentials",
		Helper: PlatformHelper,
		Help:   "Replace the secret of the hosted clusters' external-dns, and revoke the old one",
	}
)

var dnsTasks = []*Task{
	DNSOperatorInstall, DNSOperatorCreate, DNSOperatorStatus, DNSOperatorRenewCert, DNSOperatorDelete,
	DNSOperatorUninstall, DNSRotateCredentials,
}
