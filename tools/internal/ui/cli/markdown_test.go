package cli

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
)

func TestWhatMarkdownMeansForEachKindOfRun(t *testing.T) {
	change := func(ctx context.Context, s *Session) error {
		b := graph.NewBuilder()
		graph.AddPlain(b, graph.Plain{
			ID: "thing", Title: "thing",
			Look:  func(context.Context) (graph.State, error) { return graph.State{}, nil },
			Apply: func(context.Context) error { t.Error("it was applied"); return nil },
		})
		return s.Apply(ctx, gate.Job{Steps: b})
	}
	answer := func(_ context.Context, s *Session) error { s.Report.Print("azure"); return nil }
	fail := func(context.Context, *Session) error { return fault.New("there are no settings") }
	preparing := &tasks.Task{Name: "platform"}
	for name, c := range map[string]struct {
		task           *tasks.Task
		vars           string
		run            Command
		code           int
		stdout, stderr string
	}{
		"a real run":         {tasks.Setup, `"COMMAND": "setup"`, change, 1, "^$", "task setup OUTPUT=markdown DRY_RUN=1"},
		"a dry run":          {tasks.Setup, `"COMMAND": "setup", "DRY_RUN": "1"`, change, 0, "^### `task setup`: 1 to create\n", ""},
		"a task that looks":  {tasks.ClusterStatus, `"COMMAND": "cluster:status"`, answer, 0, "^azure\n$", ""},
		"preparing a plan":   {preparing, `"COMMAND": "plan"`, answer, 0, "^azure\n$", ""},
		"failing to prepare": {preparing, `"COMMAND": "plan"`, fail, 1, "(?s)^### `task plan`: failed\n.*no settings", ""},
		"drift that fails":   {tasks.Drift, `"COMMAND": "drift"`, fail, 1, "^### `task drift`: failed\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var stdout, stderr strings.Builder
			p := Process{
				Args: []string{c.task.Name}, Environ: []string{`TASK_VARS={"OUTPUT": "markdown", ` + c.vars + "}"},
				Dir: t.TempDir(), Stdout: &stdout, Stderr: &stderr,
			}
			require.Equal(t, c.code, Run(t.Context(), p, Commands{c.task: c.run}), stderr.String())
			require.Regexp(t, c.stdout, stdout.String())
			require.Contains(t, stderr.String(), c.stderr)
		})
	}
}
