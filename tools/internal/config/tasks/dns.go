package tasks

// The dns tasks, in the order of their Taskfile.
var (
	DNSOperatorInstall = &Task{
		Name:   "dns:operator:install",
		Helper: MgmtHelper,
		Help:   "Install the ExternalDNS Operator (METHOD=olm or direct, TARGET=mgmt or hosted)",
	}
	DNSOperatorCreate = &Task{
		Name:   "dns:operator:create",
		Helper: MgmtHelper,
		Help:   "Create an ExternalDNS and its credentials (PROVIDER, DNS_CREDS), or update them",
	}
	DNSOperatorStatus = &Task{
		Name:   "dns:operator:status",
		Helper: MgmtHelper,
		Help:   "Show whether the ExternalDNS Operator and each ExternalDNS work",
	}
	DNSOperatorRenewCert = &Task{
		Name:   "dns:operator:renew-cert",
		Helper: MgmtHelper,
		Help:   "Renew the webhook certificate of a direct install, if it is due",
	}
	DNSOperatorDelete = &Task{
		Name:   "dns:operator:delete",
		Helper: MgmtHelper,
		Help:   "Delete an ExternalDNS (PROVIDER or DNS_INSTANCE) and its credentials",
	}
	DNSOperatorUninstall = &Task{
		Name:   "dns:operator:uninstall",
		Helper: MgmtHelper,
		Help:   "Remove the ExternalDNS Operator that hcpkit installed",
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
