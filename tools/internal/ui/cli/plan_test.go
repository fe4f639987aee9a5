package cli

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
)

// planner is a user's folder, and tasks with one step that is always due.
type planner struct {
	dir    string
	writes int
}

// run takes a line as a shell does: the words before the task's name are exported.
func (p *planner) run(t *testing.T, line string) (output string, code int) {
	words := strings.Fields(line)
	var environ []string
	for strings.Contains(words[0], "=") {
		environ, words = append(environ, words[0]), words[1:]
	}
	vars := map[string]string{"COMMAND": words[0]}
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		vars[name] = value
	}
	encoded, err := json.Marshal(vars)
	require.NoError(t, err)

	change := func(ctx context.Context, s *Session) error {
		b := graph.NewBuilder()
		graph.AddPlain(b, graph.Plain{
			ID: "thing", Title: "thing",
			Look:  func(context.Context) (graph.State, error) { return graph.State{}, nil },
			Apply: func(context.Context) error { p.writes++; return nil },
		})
		return s.Apply(ctx, gate.Job{Checks: s.Settings.Checks("", settings.Uses{}), Steps: b})
	}
	var text strings.Builder
	code = Run(t.Context(), Process{
		Args: words[:1], TaskWords: words, Environ: append(environ, "TASK_VARS="+string(encoded)),
		Dir: p.dir, Stdout: &text, Stderr: &text,
	}, Commands{
		tasks.Setup: change, tasks.Teardown: change, tasks.Init: change, tasks.Plan: PreviewOf(tasks.Setup, settings.DryRun, change),
	})
	return text.String(), code
}

func TestHowATaskTakesPlanAndPlanOut(t *testing.T) {
	for line, c := range map[string]struct {
		says    string
		fails   bool
		applies bool
		// discards says that plan.json is gone afterwards.
		discards bool
	}{
		"setup PLAN=plan.json":               {applies: true},
		"setup PLAN=plan.json VM_SIZE=other": {fails: true, says: `VM_SIZE was at its default, and is "other" now`},
		"setup PLAN=plan.json DRY_RUN=1":     {says: "still holds"},
		"plan PLAN=plan.json":                {says: "still holds"},
		"teardown PLAN=plan.json":            {fails: true, says: `is for "setup", and this task is teardown`},
		"setup PLAN=missing":                 {fails: true, says: "does not exist"},
		"setup PLAN=":                        {fails: true, says: "PLAN is given, but empty"},
		"setup PLAN=plan.json EXPLAIN=1":     {fails: true, says: "cannot honour PLAN"},
		"init PLAN=plan.json":                {fails: true, says: "init has no plan"},

		"plan PLAN_OUT=plan.json FORCE=1":         {says: "task setup FORCE=1 PLAN="},
		"plan PLAN_OUT=plan.json ARCH=sparc":      {fails: true, discards: true},
		"plan PLAN_OUT=plan.json ENV_FILE=absent": {fails: true, discards: true},
		"plan PLAN_OUT=others.txt":                {fails: true, says: "is not a plan, so it is not replaced"},
		"plan PLAN_OUT=plan.json PLAN=plan.json":  {fails: true, says: "both given"},
		"setup PLAN_OUT=plan.json":                {fails: true, says: "is for a dry run"},
		"init PLAN_OUT=plan.json DRY_RUN=1":       {fails: true, says: "init has no plan"},

		"PLAN=premium setup":                      {applies: true, says: "names no plan of hcpkit's, and is ignored"},
		`PLAN={"tier":1} setup`:                   {applies: true},
		"PLAN=others.txt setup":                   {applies: true},
		"PLAN_OUT=others.txt setup":               {applies: true},
		"PLAN_OUT=others.txt plan":                {says: "is ignored"},
		"PLAN=plan.json init":                     {applies: true},
		"PLAN=plan.json setup VM_SIZE=other":      {fails: true, says: "no longer holds"},
		"PLAN=garbled.json setup":                 {fails: true, says: "is not valid JSON"},
		"PLAN=others.json setup":                  {applies: true},
		"PLAN=missing.json setup":                 {fails: true, says: "does not exist"},
		"PLAN_OUT=plan.json setup":                {fails: true, says: "is for a dry run"},
		"PLAN=plan.json PLAN_OUT=plan.json plan":  {says: "Saved the plan"},
		"PLAN=plan.json PLAN_OUT=plan.json setup": {applies: true},
	} {
		t.Run(line, func(t *testing.T) {
			p := &planner{dir: t.TempDir()}
			others := filepath.Join(p.dir, "others.txt")
			require.NoError(t, os.WriteFile(others, []byte("another program's"), 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(p.dir, "others.json"), []byte(`{"format_version": "1.2"}`), 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(p.dir, "garbled.json"), []byte("<html>Not found"), 0o600))
			output, code := p.run(t, "plan PLAN_OUT=plan.json")
			require.Zero(t, code, output)

			output, code = p.run(t, line)
			require.Equal(t, c.fails, code != 0, output)
			require.Contains(t, output, c.says)
			require.Equal(t, c.applies, p.writes > 0, output)
			_, err := os.Stat(filepath.Join(p.dir, "plan.json"))
			require.Equal(t, c.discards, err != nil)
			kept, err := os.ReadFile(others)
			require.NoError(t, err)
			require.Equal(t, "another program's", string(kept))
		})
	}
}

func TestOlderSettingsFilesMayHoldNamesLikePlan(t *testing.T) {
	p := &planner{dir: t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(p.dir, ".env"), []byte("VLAN=12\nPLAN=premium\n"), 0o600))
	output, code := p.run(t, "setup")
	require.Zero(t, code, output)
}
