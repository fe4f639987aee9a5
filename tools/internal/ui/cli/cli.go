// Package cli is the frame of every helper: it loads the settings, runs one
// command, prints its faults once and chooses the exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/runlog"
	"hcpkit/tools/internal/ui/report"
)

// Command is what one task runs. It bears that task's name.
type Command struct {
	Name string
	// Standalone commands do not read the settings file, so a broken one cannot stop them.
	Standalone bool
	// Lingers marks a command that may take its time to stop.
	Lingers bool
	// Run is called again after a question, or after a wait for another run, so that it acts on what is there now.
	Run func(context.Context, *Session) error
}

// Process is a helper's surroundings.
type Process struct {
	Args, Environ []string
	// TaskWords are the arguments of the Task that started the helper, or nil.
	TaskWords      []string
	Dir            string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Log is the run's. If it is nil, Run makes one that stays out of the user's cache folder.
	Log *runlog.Log
}

// Exit ends a helper with a code, when the reason has been shown already.
type Exit int

// The exit codes other than 0.
const (
	ErrReported Exit = 1
	ErrDrift    Exit = 2
)

func (e Exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// Main runs the command named by the first argument, and exits.
func Main(commands ...Command) {
	p := Process{Args: os.Args[1:], Environ: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	p.Log = runlog.New(os.UserCacheDir)
	runlog.SetFallback(p.Log)
	if err := p.meetTask(); err != nil {
		report.New(p.Stdout, p.Stderr, false).Fault(err)
		os.Exit(int(ErrReported))
	}
	command, _ := p.choose(commands) // Run reports an unknown one.
	ctx := untilStopped(p.TaskWords != nil, func() {
		if !command.Lingers {
			report.New(p.Stdout, p.Stderr, false).Say("Stopped before it could tidy up. Run the task again to go on.")
			os.Exit(int(ErrReported))
		}
	})
	os.Exit(Run(ctx, p, commands))
}

// Root is hcpkit's folder, whose bin/ holds this program.
func Root() (string, error) {
	self, err := os.Executable()
	return filepath.Dir(filepath.Dir(self)), err
}

// meetTask reads Task's command line, and undoes its change of folder, so that relative paths mean what the user meant.
func (p *Process) meetTask() error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	in, err := settings.Invoked(p.Environ, dir)
	if err != nil {
		return err
	}
	p.Dir, p.TaskWords = in.Dir, taskWords(in.TaskVars["TASK_EXE"])
	return errors.Join(os.Chdir(in.Dir), os.Setenv("PWD", in.Dir))
}

// Run is Main without the process, and returns the exit code.
func Run(ctx context.Context, p Process, commands []Command) int {
	if p.Log == nil {
		p.Log = runlog.New(nil)
	}
	s := &Session{Process: p, Report: report.New(p.Stdout, p.Stderr, false)}
	s.Report.Spell = s.Spell
	err := s.run(runlog.With(ctx, p.Log), commands)
	code := s.conclude(ctx, errors.Join(err, s.Report.Err()))
	s.endLog(code)
	return code
}

// conclude shows the faults that have not been shown yet, and returns the exit code.
func (s *Session) conclude(ctx context.Context, err error) int {
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		s.Report.Say("Interrupted. What is done stays done; to go on, run this again:\n  %s", s.Again())
		return int(ErrReported)
	}
	code := ErrReported
	for _, e := range fault.Split(err) {
		if !errors.As(e, &code) {
			s.Report.Checks(check.Results(s.Name, "", e), false)
		}
	}
	return int(code)
}

func (p *Process) choose(commands []Command) (Command, error) {
	var names []string
	for _, c := range commands {
		if len(p.Args) > 0 && c.Name == p.Args[0] {
			return c, nil
		}
		names = append(names, c.Name)
	}
	return Command{}, fault.New("this helper takes one of: %s", strings.Join(names, ", ")).Fix("Run it through Task; `%s` shows the tasks.", fault.Task("--list"))
}

func (s *Session) run(ctx context.Context, commands []Command) error {
	command, err := s.choose(commands)
	if err != nil {
		return err
	}
	s.Name, s.Args = s.Args[0], s.Args[1:]
	if s.Invocation, err = settings.Invoked(s.Environ, s.Dir); err != nil {
		return err
	}
	s.Invocation.Words = s.TaskWords
	if command.Standalone {
		s.Settings = s.Invocation.Direct()
	} else if s.Settings, err = s.Invocation.Load(); err == nil {
		err = s.useFleet()
	}
	s.Report.JSON = settings.Output.Of(s.Settings) == "json"
	if err != nil {
		return err
	}
	s.beginLog()
	// A helper that only prepares the typed task leaves the words to it.
	s.wordsChecked = s.Name != s.typedTask()
	if err = s.perform(ctx, command); err == nil {
		s.warnOfWords(s.Settings.Unused())
	} else {
		s.warnOfWords(nil) // It may have stopped before it named its arguments.
	}
	return err
}

// perform runs the command until it has acted on a look that still holds.
func (s *Session) perform(ctx context.Context, command Command) error {
	given := s.Settings
	for {
		if err := command.Run(ctx, s); !errors.Is(err, errLookAgain) {
			return errors.Join(err, s.endTurn())
		}
		s.Settings = given
	}
}

// LooksAgain reports an error that only asks for the command to start anew, and is no failure.
func LooksAgain(err error) bool { return errors.Is(err, errLookAgain) }
