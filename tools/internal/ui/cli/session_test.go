package cli

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
)

// said runs a command as Task would with those variables, and returns its messages.
func said(ctx context.Context, t *testing.T, task *tasks.Task, vars string, run Command) string {
	var stderr bytes.Buffer
	p := Process{
		Args:    []string{task.Name},
		Environ: []string{"TASK_VARS=" + vars},
		Dir:     t.TempDir(),
		Stdout:  &bytes.Buffer{},
		Stderr:  &stderr,
	}
	assert.Equal(t, 1, Run(ctx, p, Commands{task: run}))
	return stderr.String()
}

func TestTheCommandThatConfirmsKeepsItsArgumentsButNoSecret(t *testing.T) {
	vars := `{"COMMAND": "dns:operator:uninstall", "TARGET": "hosted", "FORCE": "1", "VM_SIZE": "", "AZURE_CLIENT_SECRET": "short"}`
	confirm := func(ctx context.Context, s *Session) error { return s.Confirm(ctx, "Delete these?") }
	text := said(t.Context(), t, tasks.DNSOperatorUninstall, vars, confirm)
	assert.Contains(t, text, "task dns:operator:uninstall VM_SIZE= FORCE=1 TARGET=hosted --yes`")
}

func TestAnInterruptedPreviewSuggestsThePreviewAgain(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	plan := PreviewOf(tasks.Setup, settings.DryRun, func(ctx context.Context, _ *Session) error { return ctx.Err() })
	text := said(ctx, t, tasks.Plan, `{"COMMAND": "plan", "PREFIX": "demo"}`, plan)
	assert.Contains(t, text, "task plan PREFIX=demo\n")
}
