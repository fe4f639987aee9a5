package flow

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// Command is a task that works on the cluster in the settings.
func Command(p platform.Platform, name string, run func(context.Context, *Run) error) cli.Command {
	return command(name, func(ctx context.Context, s *cli.Session) error { return run(ctx, Open(ctx, s, p)) })
}

// Removal is a task that deletes what job names of the cluster in the settings.
func Removal(p platform.Platform, name string, job func(*Run) gate.Job) cli.Command {
	return command(name, func(ctx context.Context, s *cli.Session) error { return s.Remove(ctx, job(OpenAsMade(ctx, s, p))) })
}

func command(name string, run func(context.Context, *cli.Session) error) cli.Command {
	return cli.Command{Name: name, Run: func(ctx context.Context, s *cli.Session) error {
		if err := s.Settings.Unconfigured(); err != nil {
			return err
		}
		return run(ctx, s)
	}}
}

// Commands are the tasks that are the same on every platform.
func Commands(p platform.Platform) []cli.Command {
	return append(dnsCommands(p),
		Command(p, "setup", setup),
		Command(p, "cluster:create", setup),
		Command(p, "plan", previewSetup(settings.DryRun)),
		Command(p, "explain", previewSetup(settings.Explain)),
		Command(p, "drift", drift),
		Command(p, "prereq:validate", validate),
		Command(p, "prereq:all", validateAndMakeKeys),
		Command(p, "cluster:render", render),
		Removal(p, "teardown", (*Run).Teardown),
		Removal(p, "cluster:destroy", (*Run).Destroy),
	)
}

// ApplyPhases is a platform's task that makes the given phases, or all. next is the task to suggest.
func ApplyPhases(p platform.Platform, name, next string, phases ...string) cli.Command {
	return Command(p, name, func(ctx context.Context, r *Run) error {
		job, err := r.Phases(phases...)
		if err != nil {
			return err
		}
		job.Next = []string{r.Session.Task(next)}
		return r.Session.Apply(ctx, job)
	})
}

// RemovePhases is a platform's task that deletes the given phases, or all.
func RemovePhases(p platform.Platform, name string, phases ...string) cli.Command {
	return Removal(p, name, func(r *Run) gate.Job { return r.Cleanup(phases...) })
}

// Verify is a platform's task that proves the trust chain.
func Verify(p platform.Platform, name string) cli.Command {
	return Command(p, name, func(ctx context.Context, r *Run) error {
		if err := r.Survey(ctx); err != nil {
			return err
		}
		m := r.Members[0]
		return r.Session.Validate(ctx, gate.Job{Checks: []check.Check{{Name: name, Run: func(ctx context.Context) (string, error) {
			key, err := m.Keys.Read()
			if key == nil && err == nil {
				if key = cmp.Or(m.Keys.InUse, m.Keys.Kept); key == nil {
					err = fault.New("key: there is no signing key at %s", m.Keys.PrivatePath).Fix("Run `%s`.", tasks.Setup)
				}
			}
			if err != nil {
				return "", err
			}
			return "the cloud accepts a token for every subject, and each holds its roles", errors.Join(m.Keys.Mismatch(key), m.Cloud.Prove(ctx, key))
		}}}})
	})
}

func setup(ctx context.Context, r *Run) error { return r.Session.Apply(ctx, r.Setup()) }

func previewSetup(flag settings.Key[bool]) func(context.Context, *Run) error {
	return func(ctx context.Context, r *Run) error {
		return r.Session.Preview("setup", flag, func() error { return setup(ctx, r) })
	}
}

func drift(ctx context.Context, r *Run) error { return r.Session.Drift(ctx, r.Drift()) }

// Drift is Setup without the checks that only matter to a write.
func (r *Run) Drift() gate.Job {
	return gate.Job{
		Steps:  r.Setup().Steps,
		Checks: slices.Concat(r.BaseChecks(settings.ParentDNSZone.Setting, settings.ReleaseImage.Setting), r.mgmtChecks(false)),
		Next:   []string{r.Session.Suggest(tasks.Setup)},

		Independent: len(r.Members) > 1,
	}
}

func validate(ctx context.Context, r *Run) error {
	job := r.Setup()
	job.Next = []string{r.Session.Suggest(tasks.Plan), r.Session.Suggest(tasks.Setup)}
	return r.Session.Validate(ctx, job)
}

func validateAndMakeKeys(ctx context.Context, r *Run) error {
	job := r.Setup()
	job.Next = nil
	if err := r.Session.Validate(ctx, job); err != nil {
		return err
	}
	return r.Session.Apply(ctx, gate.Job{Steps: r.Members[0].Keys.Steps(), Next: []string{r.Session.Suggest(tasks.Setup)}})
}
