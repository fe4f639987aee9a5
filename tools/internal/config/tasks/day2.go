package tasks

// The day2 tasks, in the order of their Taskfile.
var (
	Day2Health = &Task{
		Name:   "day2:health",
		Helper: Day2Helper,
		Help:   "Show the cluster's health on one screen, and fail if it is unhealthy",
	}
	Day2Scale = &Task{
		Name:   "day2:scale",
		Helper: PlatformHelper,
		Help:   "Give a node pool a fixed size (REPLICAS=3)",
	}
	Day2Autoscale = &Task{
		Name:   "day2:autoscale",
		Helper: PlatformHelper,
		Help:   "Let a node pool grow and shrink (MIN=2 MAX=5)",
	}
	Day2NodePoolList = &Task{
		Name:   "day2:nodepool:list",
		Helper: Day2Helper,
		Help:   "List the node pools",
	}
	Day2NodePoolAdd = &Task{
		Name:   "day2:nodepool:add",
		Helper: PlatformHelper,
		Help:   "Add a node pool (NODEPOOL=infra VM_SIZE= REPLICAS= LABELS= TAINTS=)",
	}
	Day2NodePoolUpdate = &Task{
		Name:   "day2:nodepool:update",
		Helper: PlatformHelper,
		Help:   "Change a node pool's size, zone, disk, image, labels, taints or auto-repair",
	}
	Day2NodePoolApply = &Task{
		Name:   "day2:nodepool:apply",
		Helper: PlatformHelper,
		Help:   "Create or change node pools from a manifest (FILE=pool.yaml)",
	}
	Day2NodePoolDelete = &Task{
		Name:   "day2:nodepool:delete",
		Helper: Day2Helper,
		Help:   "Delete a node pool and its nodes",
	}
	Day2Upgrade = &Task{
		Name:   "day2:upgrade",
		Helper: Day2Helper,
		Help:   "Upgrade the control plane, then the node pools (RELEASE_IMAGE=4.21.1)",
	}
	Day2RotateSigningKey = &Task{
		Name:   "day2:rotate-signing-key",
		Helper: PlatformHelper,
		Help:   "Switch to a new service account signing key, and keep the old one trusted",
	}
	Day2RetireSigningKey = &Task{
		Name:   "day2:retire-signing-key",
		Helper: PlatformHelper,
		Help:   "Stop trusting the signing key that a rotation replaced",
	}
	Day2RotateKubeadmin = &Task{
		Name:   "day2:rotate-kubeadmin",
		Helper: Day2Helper,
		Help:   "Give kubeadmin a new password",
	}
	Day2RotatePullSecret = &Task{
		Name:   "day2:rotate-pull-secret",
		Helper: Day2Helper,
		Help:   "Give the cluster the pull secret in PULL_SECRET",
	}
	Day2Restart = &Task{
		Name:   "day2:restart",
		Helper: Day2Helper,
		Help:   "Restart the control plane's pods",
	}
	Day2Pause = &Task{
		Name:   "day2:pause",
		Helper: Day2Helper,
		Help:   "Pause reconciliation of the cluster and its node pools (UNTIL=2h)",
	}
	Day2Resume = &Task{
		Name:   "day2:resume",
		Helper: Day2Helper,
		Help:   "End a pause",
	}
)

var day2Tasks = []*Task{
	Day2Health, Day2Scale, Day2Autoscale, Day2NodePoolList, Day2NodePoolAdd,
	Day2NodePoolUpdate, Day2NodePoolApply, Day2NodePoolDelete, Day2Upgrade, Day2RotateSigningKey,
	Day2RetireSigningKey, Day2RotateKubeadmin, Day2RotatePullSecret, Day2Restart, Day2Pause,
	Day2Resume,
}
