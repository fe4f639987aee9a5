package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/term"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/ui/report"
)

// Session is one run of one command.
type Session struct {
	Process
	// Name is the command's.
	Name       string
	Invocation settings.Invocation
	Settings   *settings.Values
	// Fleet is nil unless the task reads FLEET.
	Fleet  *fleetfile.Fleet
	Report *report.Reporter
	// Target is set by the command, before it hands over a Job.
	Target Target

	wordsChecked bool
	shownHeader  string
	// turn and consent outlast a command that has to look again.
	turn    *turn
	consent consent
}

// typedTask is the task that the user ran. Name differs in a preview, and in the helper that chooses the platform.
func (s *Session) typedTask() string { return cmp.Or(s.Invocation.TaskVars["COMMAND"], s.Name) }

// Require stops a command whose settings are faulty, having shown every fault.
// A command that goes on to a Job and can build it from faulty settings gives
// the job the settings' checks instead, so that all faults come in one run.
func (s *Session) Require(ctx context.Context, uses settings.Uses) error {
	if slices.Contains(uses.Required, settings.ClusterName.Setting) {
		if err := s.Settings.Unconfigured(); err != nil {
			return err
		}
	}
	results := check.Run(ctx, s.Settings.Checks("", uses))
	s.Report.Preamble(results)
	if check.Failed(results) {
		return ErrReported
	}
	return nil
}

// Heed returns err if it stops the run, and otherwise shows its warnings.
func (s *Session) Heed(err error) error {
	if fault.Stops(err) {
		return err
	}
	s.Report.Fault(err)
	return nil
}

// Preview turns this run into one of another task, with DRY_RUN or EXPLAIN set, and then suggests that task.
func (s *Session) Preview(task string, flag settings.Key[bool], run func() error) error {
	s.Name, s.Settings = task, s.Settings.With(settings.Given{Name: flag.Name, Text: "1", Origin: byTheTask})
	if err := run(); err != nil {
		return err
	}
	s.Report.Next(s.Task(task))
	return nil
}

// Previewing reports whether this run may only show what it would do.
func (s *Session) Previewing() bool {
	v := s.Settings
	return settings.DryRun.Of(v) || settings.Explain.Of(v) || settings.Output.Of(v) == "mermaid"
}

// Interactive reports whether there is a terminal to ask questions on.
func (s *Session) Interactive() bool {
	f, ok := s.Stdin.(*os.File)
	return ok && term.IsTerminal(f.Fd())
}

// Confirm asks a yes-or-no question, unless Task's --yes has answered it.
func (s *Session) Confirm(ctx context.Context, question string) error {
	if s.Settings.AssumeYes {
		return nil
	}
	if !s.Interactive() {
		return fault.New("nothing was changed: this needs confirmation, and there is no terminal to ask on").
			Fix("Run `%s` if the above is what you want.", s.Again("--yes"))
	}
	answer, err := s.Ask(ctx, question+" [y/N]")
	if err != nil && !errors.Is(err, io.EOF) { // End of input is a no.
		return err
	}
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)) {
		return fault.New("not confirmed, so nothing was changed")
	}
	return nil
}

// Ask reads a line from the terminal.
func (s *Session) Ask(ctx context.Context, question string) (string, error) {
	s.Report.Ask(question)
	var line string
	read := make(chan error, 1)
	go func() {
		var err error
		line, err = bufio.NewReader(s.Stdin).ReadString('\n')
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-read:
		return strings.TrimSpace(line), err
	}
}
