package flow

import (
	"context"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/externaldns"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// On makes the commands of one platform's helper.
type On struct{ platform.Platform }

// Commands are the tasks that are the same on every platform.
func (p On) Commands() cli.Commands {
	setup := p.command((*Run).setup)
	return cli.Commands{
		tasks.Setup:         setup,
		tasks.ClusterCreate: setup,
		tasks.SetupWithDNS: func(ctx context.Context, s *cli.Session) error {
			s.Settings = externaldns.WithDefaultDomain(s.Settings)
			return setup(ctx, s)
		},
		tasks.Plan:           cli.PreviewOf(tasks.Setup, settings.DryRun, setup),
		tasks.Explain:        cli.PreviewOf(tasks.Setup, settings.Explain, setup),
		tasks.Drift:          p.command((*Run).drift),
		tasks.PrereqValidate: p.command((*Run).validate),
		tasks.PrereqAll:      p.command((*Run).validateAndMakeKeys),
		tasks.ClusterRender:  p.command((*Run).render),
		tasks.ClusterDestroy: p.removal((*Run).destroy),
		tasks.Teardown: p.removal(func(r *Run) gate.Job {
			job, _ := r.Teardown()
			return job
		}),
	}
}

// ApplyPhases makes the given phases, or all, and then suggests next.
func (p On) ApplyPhases(next *tasks.Task, phases ...string) cli.Command {
	return p.command(func(r *Run, ctx context.Context) error {
		job, err := r.phases(phases...)
		if err != nil {
			return err
		}
		job.Next = r.Session.Suggestions(next)
		return r.Session.Apply(ctx, job)
	})
}

// RemovePhases deletes the given phases, or all.
func (p On) RemovePhases(phases ...string) cli.Command {
	return p.removal(func(r *Run) gate.Job { return r.cleanup(phases...) })
}

// command runs a task on the cluster in the settings.
func (p On) command(run func(*Run, context.Context) error) cli.Command {
	return func(ctx context.Context, s *cli.Session) error {
		if err := s.Configured(); err != nil {
			return err
		}
		return run(Open(ctx, s, p.Platform, s.Settings), ctx)
	}
}

// removal deletes what job names of the cluster in the settings.
func (p On) removal(job func(*Run) gate.Job) cli.Command {
	return func(ctx context.Context, s *cli.Session) error {
		if err := s.Configured(); err != nil {
			return err
		}
		return s.Remove(ctx, job(OpenAsMade(ctx, s, p.Platform, s.Settings)))
	}
}

func (r *Run) setup(ctx context.Context) error {
	job, _ := r.Setup(nil)
	return r.Session.Apply(ctx, job)
}

func (r *Run) drift(ctx context.Context) error {
	job, _ := r.Drift(nil)
	return r.Session.Drift(ctx, job)
}

func (r *Run) validate(ctx context.Context) error {
	job, _ := r.Setup(nil)
	job.Next = r.Session.Suggestions(tasks.Plan, tasks.Setup)
	return r.Session.Validate(ctx, job)
}

func (r *Run) validateAndMakeKeys(ctx context.Context) error {
	job, _ := r.Setup(nil)
	job.Next = nil
	if err := r.Session.Validate(ctx, job); err != nil {
		return err
	}
	b := graph.NewBuilder()
	r.Clusters[0].Keys.Add(b)
	return r.Session.Apply(ctx, gate.Job{Steps: b, Next: r.Session.Suggestions(tasks.Setup)})
}
