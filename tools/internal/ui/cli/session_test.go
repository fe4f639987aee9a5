package cli

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"hcpkit/tools/internal/config/settings"
)

// said runs a command as Task would with those variables, and returns its messages.
func said(ctx context.Context, t *testing.T, name, vars string, run func(context.Context, *Session) error) string {
	var stderr bytes.Buffer
	p := Process{Args: []string{name}, Environ: []string{"TASK_VARS=" + vars}, Dir: t.TempDir(), Stdout: &bytes.Buffer{}, Stderr: &stderr}
	assert.Equal(t, 1, Run(ctx, p, []Command{{Name: name, Run: run}}))
	return stderr.String()
}

func TestTheCommandThatConfirmsKeepsItsArgumentsButNoSecret(t *testing.T) {
	vars := `{"COMMAND": "dns:operator:uninstall", "TARGET": "hosted", "FORCE": "1", "VM_SIZE": "", "AZURE_CLIENT_SECRET": "short"}`
	text := said(t.Context(), t, "dns:operator:uninstall", vars, func(ctx context.Context, s *Session) error { return s.Confirm(ctx, "Delete these?") })
	assert.Contains(t, text, "task dns:operator:uninstall VM_SIZE= FORCE=1 TARGET=hosted --yes`")
}

func TestAnInterruptedPreviewSuggestsThePreviewAgain(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	text := said(ctx, t, "plan", `{"COMMAND": "plan", "PREFIX": "demo"}`, func(ctx context.Context, s *Session) error {
		return s.Preview("setup", settings.DryRun, ctx.Err)
	})
	assert.Contains(t, text, "task plan PREFIX=demo\n")
}
