package tasks

import "hcpkit/tools/internal/config/settings"

// The fleet tasks, in the order of their Taskfile. What they require, they require of each cluster.
var (
	FleetPlan = &Task{
		Name:     "fleet:plan",
		Helper:   PlatformHelper,
		Help:     "Show what fleet:apply would change for the clusters in FLEET (ONLY= selects some)",
		Scope:    WholeFleet,
		Required: newCluster,
	}
	FleetApply = &Task{
		Name:     "fleet:apply",
		Helper:   PlatformHelper,
		Help:     "Create or repair every cluster in FLEET, side by side",
		Scope:    WholeFleet,
		Required: newCluster,
	}
	FleetStatus = &Task{
		Name:   "fleet:status",
		Helper: PlatformHelper,
		Help:   "Show how each cluster in FLEET is doing",
		Scope:  WholeFleet,
	}
	FleetDrift = &Task{
		Name:     "fleet:drift",
		Helper:   PlatformHelper,
		Help:     "Compare what exists with FLEET (task -x fleet:drift exits 2 on a difference)",
		Scope:    WholeFleet,
		Required: newCluster,
	}
	FleetSync = &Task{
		Name:     "fleet:sync",
		Helper:   PlatformHelper,
		Help:     "Make each running cluster in FLEET match the file, with new releases in WAVES (asks first)",
		Scope:    WholeFleet,
		Required: newCluster,
	}
	FleetUpgrade = &Task{
		Name:     "fleet:upgrade",
		Helper:   PlatformHelper,
		Help:     "Bring each cluster in FLEET to its RELEASE_IMAGE in WAVES, and stop at the first failure",
		Scope:    WholeFleet,
		Required: list(settings.ReleaseImage),
	}
	FleetDestroy = &Task{
		Name:     "fleet:destroy",
		Helper:   PlatformHelper,
		Help:     "Delete the clusters in FLEET, and all that hcpkit made for them in the cloud",
		Scope:    WholeFleet,
		Required: cloudResources,
	}
)

var fleetTasks = []*Task{
	FleetPlan, FleetApply, FleetStatus, FleetDrift, FleetSync,
	FleetUpgrade, FleetDestroy,
}
