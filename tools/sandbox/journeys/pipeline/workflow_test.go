package pipeline

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/sandbox/internal/harness"
)

func named(t *testing.T, job workflowJob, name string) workflowStep {
	at := slices.IndexFunc(job.Steps, func(step workflowStep) bool { return step.Name == name })
	require.GreaterOrEqual(t, at, 0, name)
	return job.Steps[at]
}

func (r runner) shell(t *testing.T, script string) {
	result := r.script(t, workflowJob{}, workflowStep{Run: script})
	require.Zero(t, result.Code, result)
}

func TestNoScriptHoldsAnExpression(t *testing.T) {
	for name, job := range workflow(t) {
		for _, step := range job.Steps {
			require.NotContains(t, step.Run, "${{", "%s: %s", name, step.Name)
		}
	}
}

func TestOnlyTheArchiveWithTheChecksumIsInstalled(t *testing.T) {
	job, maintainer := workflow(t)["plan"], newRunner(t)
	maintainer.shell(t, "mkdir hcpkit-v1 && touch hcpkit-v1/Taskfile.yml && tar -czf archive.tar.gz hcpkit-v1")
	archive := filepath.Join(maintainer.WorkDir, "archive.tar.gz")
	install := func(content []byte) (runner, harness.Result) {
		r := newRunner(t, "HCPKIT_ARCHIVE=file://"+archive, fmt.Sprintf("HCPKIT_SHA256=%x", sha256.Sum256(content)))
		return r, r.script(t, workflowJob{}, named(t, job, installStep))
	}
	r, result := install(harness.ReadFile(t, archive))
	require.Zero(t, result.Code, result)
	r.shell(t, `test -f "$HCPKIT_HOME/Taskfile.yml"`)

	r, result = install([]byte("another archive"))
	require.NotZero(t, result.Code)
	require.NoDirExists(t, filepath.Join(r.temp, "hcpkit"))
}

func TestTheStagesThatAChangeConcerns(t *testing.T) {
	job := workflow(t)["scope"]
	for _, c := range []struct{ event, changed, want string }{
		{"pull_request", "clusters/prod/patch.yaml", `["prod"]`},
		{"push", "clusters/shared/id.pub", `["dev","prod"]`},
		{"pull_request", "README.md", `[]`},
		{"schedule", "README.md", `["dev","prod"]`},
	} {
		r := newRunner(t, "GITHUB_EVENT_NAME="+c.event, "CHANGED="+c.changed, "GIT_CONFIG_GLOBAL=/dev/null")
		r.contexts["github.event_name == 'push' && github.event.before || 'HEAD^'"] = "HEAD^"
		r.shell(t, `commit() { git add . && git -c user.name=test -c user.email=test@example.com commit -qm change; }
			git init -q && mkdir -p clusters/{dev,prod,shared} && touch clusters/{dev,prod}/settings.env && commit
			touch "$CHANGED" && commit`)
		result := r.script(t, job, named(t, job, "Choose the stages"))
		require.Zero(t, result.Code, result)
		require.Equal(t, "stages="+c.want+"\n", r.file(t, "GITHUB_OUTPUT"), c)
	}
}

func TestAMergeFindsThePlansOfItsPullRequest(t *testing.T) {
	const (
		open   = `{"number": 6, "merged_at": null, "head": {"sha": "other"}}`
		merged = `{"number": 7, "merged_at": "2026-01-01T00:00:00Z", "head": {"sha": "abc"}}`
	)
	job := workflow(t)["scope"]
	for _, c := range []struct{ pulls, runs, outputs, said string }{
		{open + "," + merged, `{"id": 30000000002}, {"id": 30000000001}`, "pull=7\nrun=30000000002\n", ""},
		{open, "", "", "did not come from a pull request"},
		{merged, "", "", "pull request 7 has no successful plan"},
	} {
		api := http.NewServeMux()
		api.HandleFunc("GET /repos/example/clusters/commits/def/pulls", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "[%s]", c.pulls)
		})
		api.HandleFunc("GET /repos/example/clusters/actions/workflows/hcpkit.yml/runs", func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "event=pull_request&head_sha=abc&status=success", r.URL.Query().Encode())
			fmt.Fprintf(w, `{"workflow_runs": [%s]}`, c.runs)
		})
		server := httptest.NewServer(api)
		t.Cleanup(server.Close)

		r := newRunner(t, "GITHUB_API_URL="+server.URL, "GITHUB_SHA=def")
		result := r.script(t, job, named(t, job, "Find the reviewed plans"))
		require.Equal(t, c.outputs, r.file(t, "GITHUB_OUTPUT"), result)
		require.Equal(t, c.said != "", result.Code != 0)
		require.Contains(t, result.Stdout, c.said)
	}
}
