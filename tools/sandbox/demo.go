package main

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"hcpkit/tools/internal/cli"
	"hcpkit/tools/internal/fault"
	"hcpkit/tools/sandbox/internal/process"
	"hcpkit/tools/sandbox/internal/stage"
)

// demo runs setup with the sandbox's settings and no others, whatever the user has exported.
func demo(ctx context.Context, s *cli.Session) error {
	folder, err := start(ctx, s)
	if err != nil {
		return err
	}
	dir, err := root()
	if err != nil {
		return err
	}
	settings := envFileArgument(folder)
	setup := exec.CommandContext(ctx, cmp.Or(s.Invocation.TaskVars["TASK_EXE"], "task"), "--taskfile", filepath.Join(dir, "Taskfile.yml"), "setup", settings)
	setup.Env = process.Scrub(s.Environ)
	setup.Stdin, setup.Stdout, setup.Stderr = s.Stdin, s.Stdout, s.Stderr
	setup.Cancel, setup.WaitDelay = func() error { return setup.Process.Signal(os.Interrupt) }, 5*time.Second
	if err := setup.Run(); err != nil {
		return fault.New("setup failed in the sandbox: %w", err).
			Fix("Run `%s` to resume, or `%s` to stop. The sandbox's log is %s.", sandboxTask(s, "demo"), sandboxTask(s, "sandbox:down"), folder.Path(stage.LogFile))
	}
	s.Report.Say("\nThat cluster is in the sandbox: its API server is real; Azure, the operator\nand the nodes are simulated. Try:")
	for _, words := range [][]string{{"status"}, {"day2:scale", "REPLICAS=3"}, {"doctor"}, {"explain"}, {"teardown"}} {
		s.Report.Say("  %s", task(append(words, settings)...))
	}
	s.Report.Say("The sandbox runs until you stop it:\n  %s", sandboxTask(s, "sandbox:down"))
	return nil
}
