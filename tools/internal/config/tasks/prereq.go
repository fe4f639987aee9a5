package tasks

// The prereq tasks, in the order of their Taskfile.
var (
	PrereqValidate = &Task{
		Name:     "prereq:validate",
		Helper:   PlatformHelper,
		Help:     "Check settings, files, cloud and management cluster, and report every fault at once",
		Required: newCluster,
	}
	PrereqKeys = &Task{
		Name:     "prereq:keys",
		Helper:   ClusterHelper,
		Help:     "Make the signing key pair, or recover it from the existing cluster",
		Required: namedCluster,
	}
	PrereqAll = &Task{
		Name:     "prereq:all",
		Helper:   PlatformHelper,
		Help:     "Validate, then make the keys",
		Required: newCluster,
	}
)

var prereqTasks = []*Task{
	PrereqValidate, PrereqKeys, PrereqAll,
}
