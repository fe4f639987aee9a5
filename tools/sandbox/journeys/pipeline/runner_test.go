package pipeline

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"hcpkit/tools/sandbox/internal/harness"
)

const installStep = "Install hcpkit"

type workflowStep struct {
	Name, Uses, Run string
	Env, With       map[string]string
}

type workflowJob struct {
	Environment string
	Permissions map[string]string
	Env         map[string]string
	Steps       []workflowStep
}

func workflow(t *testing.T) map[string]workflowJob {
	var file struct{ Jobs map[string]workflowJob }
	require.NoError(t, yaml.Unmarshal(harness.ReadFile(t, filepath.Join(harness.Root(t), "config/github/hcpkit.yml")), &file))
	return file.Jobs
}

// runner is a new machine for one job. It runs scripts as GitHub's does, and judges no `if`.
type runner struct {
	harness.User
	temp string
	// contexts holds the value of each expression.
	contexts map[string]string
}

// newRunner has an empty folder, task, and an az to which nobody is signed in.
func newRunner(t *testing.T, environ ...string) runner {
	for _, program := range []string{"bash", "curl", "gh", "git", "jq", "sha256sum"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	bin, temp := t.TempDir(), t.TempDir()
	user := harness.NewUser(t,
		"PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "RUNNER_TEMP="+temp, "GITHUB_REPOSITORY=example/clusters",
		"GH_TELEMETRY=0", "GH_NO_UPDATE_NOTIFIER=1", "GH_CONFIG_DIR="+bin, "XDG_STATE_HOME="+bin,
		"AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull, "AWS_EC2_METADATA_DISABLED=true")
	require.NoError(t, os.Symlink(harness.Task(t), filepath.Join(bin, "task")))
	require.NoError(t, os.WriteFile(filepath.Join(bin, "az"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	for _, name := range []string{"GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"} {
		user = user.With(name + "=" + harness.WriteFile(t, filepath.Join(temp, name), nil))
	}
	return runner{user.With(environ...), temp, map[string]string{"runner.temp": temp, "github.token": "the-jobs-token"}}
}

// file is what the scripts have written to GITHUB_ENV or its like.
func (r runner) file(t *testing.T, name string) string {
	return string(harness.ReadFile(t, filepath.Join(r.temp, name)))
}

var expression = regexp.MustCompile(`\$\{\{ (.+?) \}\}`)

func (r runner) evaluate(t *testing.T, text string) string {
	return expression.ReplaceAllStringFunc(text, func(found string) string {
		value, known := r.contexts[expression.FindStringSubmatch(found)[1]]
		require.True(t, known, "the test has no value for %s", found)
		return value
	})
}

func (r runner) script(t *testing.T, job workflowJob, step workflowStep) harness.Result {
	user := r.With(strings.FieldsFunc(r.file(t, "GITHUB_ENV"), func(c rune) bool { return c == '\n' })...)
	for _, env := range []map[string]string{job.Env, step.Env} {
		for name, text := range env {
			user = user.With(fmt.Sprintf("%s=%s", name, r.evaluate(t, text)))
		}
	}
	return user.StartProgram(t, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run).Wait()
}

// run takes the job's steps until one fails, with the checkout of hcpkit in place of an archive.
// artifacts holds the folder of each upload by its name.
func (r runner) run(t *testing.T, job workflowJob, artifacts map[string]string) (all harness.Result) {
	r.User = r.With("HCPKIT_HOME=" + harness.Root(t))
	for _, step := range job.Steps {
		switch {
		case strings.HasPrefix(step.Uses, "actions/upload-artifact@"):
			artifacts[r.evaluate(t, step.With["name"])] = r.evaluate(t, step.With["path"])
		case strings.HasPrefix(step.Uses, "actions/download-artifact@"):
			uploaded := artifacts[r.evaluate(t, step.With["name"])]
			require.NotEmpty(t, uploaded, "no such artifact")
			require.NoError(t, os.CopyFS(r.evaluate(t, step.With["path"]), os.DirFS(uploaded)))
		case step.Run != "" && step.Name != installStep:
			result := r.script(t, job, step)
			all = harness.Result{Stdout: all.Stdout + result.Stdout, Stderr: all.Stderr + result.Stderr, Code: result.Code}
			if all.Code != 0 {
				return all
			}
		}
	}
	return all
}
