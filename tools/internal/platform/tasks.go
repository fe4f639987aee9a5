package platform

import (
	"context"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/ui/cli"
)

// Tasks are those of a cloud's own namespace. The flow gives them their code.
type Tasks struct {
	// Phases are in the order in which a user would make them one by one.
	Phases []Phase
	// All and Cleanup make and remove every phase.
	All, Cleanup, Verify, Orphans *tasks.Task
	Lists                         []List
}

// Phase is a part of a cluster's resources that can be made and removed by itself.
type Phase struct {
	Name           string
	Create, Delete *tasks.Task
}

// List is a task that looks at a phase, and then prints what it holds.
type List struct {
	Task  *tasks.Task
	Phase string
	Print func(context.Context, *cli.Session, Foundation) error
}
