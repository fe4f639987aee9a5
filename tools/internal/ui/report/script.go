package report

import (
	"context"
	"strings"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
)

// Script is the shell script that does what a task does with these steps.
func Script(ctx context.Context, task *tasks.Task, steps []*graph.Step, removal bool) string {
	heading := "What `" + task.String() + "` does, one command after another.\n" +
		"Unlike the task, this does not look before it writes: read it before you run it."
	return "#!/bin/sh\n" + shell.Comment(heading) + "\nset -eu\n\n" + Commands(ctx, steps, removal)
}

// Commands gives each step's equivalent commands under its title, for applying it or removing it.
func Commands(ctx context.Context, steps []*graph.Step, removal bool) string {
	var blocks []string
	for _, step := range steps {
		if commands := step.Explain(ctx, removal); len(commands) > 0 {
			blocks = append(blocks, shell.Comment(step.Title)+"\n"+strings.Join(commands, "\n")+"\n")
		}
	}
	return strings.Join(blocks, "\n")
}
