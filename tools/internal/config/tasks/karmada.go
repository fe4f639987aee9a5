package tasks

import "hcpkit/tools/internal/config/settings"

// The karmada tasks, in the order of their Taskfile.
var (
	KarmadaInstall = &Task{
		Name:      "karmada:install",
		Helper:    KarmadaHelper,
		Help:      "Install a Karmada control plane (METHOD=helm, karmadactl or operator)",
		Arguments: list(settings.Method),
		Scope:     OwnChoice,
	}
	KarmadaImages = &Task{
		Name:      "karmada:images",
		Helper:    KarmadaHelper,
		Help:      "List the images that Karmada needs, for mirroring",
		Arguments: list(settings.Method),
		Scope:     OwnChoice,
	}
	KarmadaStatus = &Task{
		Name:   "karmada:status",
		Helper: KarmadaHelper,
		Help:   "Show how Karmada and its members are doing",
		Scope:  OwnChoice,
	}
	KarmadaKubeconfig = &Task{
		Name:   "karmada:kubeconfig",
		Helper: KarmadaHelper,
		Help:   "Save Karmada's admin kubeconfig, and print its path",
		Scope:  OwnChoice,
	}
	KarmadaJoin = &Task{
		Name:      "karmada:join",
		Helper:    KarmadaHelper,
		Help:      "Join the cluster, each of a FLEET, or any MEMBER_KUBECONFIG to Karmada (MODE=push or pull)",
		Arguments: memberArguments,
		Scope:     OwnChoice,
	}
	KarmadaUnjoin = &Task{
		Name:      "karmada:unjoin",
		Helper:    KarmadaHelper,
		Help:      "Take the cluster, each of a FLEET, or any MEMBER_KUBECONFIG out of Karmada",
		Arguments: memberArguments,
		Scope:     OwnChoice,
	}
	KarmadaToken = &Task{
		Name:   "karmada:token",
		Helper: KarmadaHelper,
		Help:   "Give the karmadactl register command for a member that this machine cannot reach",
		Scope:  OwnChoice,
	}
	KarmadaPropagate = &Task{
		Name:      "karmada:propagate",
		Helper:    KarmadaHelper,
		Help:      "Send the workload in FILE to the members (MEMBERS=a,b SCHEDULING=divided)",
		Required:  list(settings.File),
		Arguments: list(settings.KarmadaMembers, settings.KarmadaScheduling),
		Scope:     OwnChoice,
	}
	KarmadaWithdraw = &Task{
		Name:      "karmada:withdraw",
		Helper:    KarmadaHelper,
		Help:      "Take the workload in FILE off the members",
		Required:  list(settings.File),
		Arguments: list(settings.KarmadaMembers, settings.KarmadaScheduling),
		Scope:     OwnChoice,
	}
	KarmadaUninstall = &Task{
		Name:   "karmada:uninstall",
		Helper: KarmadaHelper,
		Help:   "Remove the Karmada control plane, once no member is joined",
		Scope:  OwnChoice,
	}
	KarmadaDemo = &Task{
		Name:       "karmada:demo",
		Helper:     SandboxHelper,
		Help:       "Start the sandbox with a control plane and three members, two Push and one Pull",
		Scope:      OwnChoice,
		Standalone: true,
		// Its tasks run without proxy settings, so their helpers are built before it.
		Builds: []Helper{PrereqHelper, AzureHelper, KarmadaHelper},
	}
)

// memberArguments are the same for leaving as for joining, so that one line serves both.
var memberArguments = list(settings.KarmadaMode, settings.MemberKubeconfig, settings.MemberContext, settings.MemberAddress)

var karmadaTasks = []*Task{
	KarmadaInstall, KarmadaImages, KarmadaStatus, KarmadaKubeconfig, KarmadaJoin,
	KarmadaUnjoin, KarmadaToken, KarmadaPropagate, KarmadaWithdraw, KarmadaUninstall, KarmadaDemo,
}
