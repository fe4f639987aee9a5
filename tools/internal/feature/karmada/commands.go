package karmada

import (
	"cmp"
	"context"
	"path/filepath"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/internal/ui/report"
)

// Commands are the tasks of the karmada namespace.
func Commands() []cli.Command {
	return []cli.Command{
		{Name: "karmada:install", Run: install},
		{Name: "karmada:uninstall", Run: uninstall},
		{Name: "karmada:images", Run: images},
		{Name: "karmada:status", Run: status},
		{Name: "karmada:kubeconfig", Run: kubeconfig},
		{Name: "karmada:join", Run: join},
		{Name: "karmada:unjoin", Run: unjoin},
		{Name: "karmada:propagate", Run: propagate},
		{Name: "karmada:withdraw", Run: withdraw},
	}
}

func install(ctx context.Context, s *cli.Session) error {
	if err := s.Require(ctx, settings.Uses{Arguments: []*settings.Setting{settings.Method.Setting}}); err != nil {
		return err
	}
	if _, err := wanted(s.Settings, nil); err != nil {
		return err
	}
	i, err := openInstaller(ctx, s.Settings)
	if err != nil {
		return err
	}
	s.Target.Karmada = i.where()
	job, err := i.job(ctx)
	if err != nil {
		return err
	}
	job.Next = []string{s.Suggest(tasks.KarmadaJoin), s.Suggest(tasks.KarmadaKubeconfig)}
	return s.Apply(ctx, job)
}

func (i *installer) where() string {
	return "namespace " + settings.KarmadaNamespace.Of(i.settings) + " of " + i.host.Address()
}

func uninstall(ctx context.Context, s *cli.Session) error {
	if err := s.Require(ctx, settings.Uses{}); err != nil {
		return err
	}
	i, err := openInstaller(ctx, s.Settings)
	if err != nil {
		return err
	}
	s.Target.Karmada = i.where()
	steps := i.removalSteps()
	if i.earlier != nil {
		saved := graph.DerivedFile("karmada/kubeconfig", kubeconfigPath(s.Settings), nil, func(context.Context) ([]byte, error) { return nil, nil })
		saved.RemoveAfter = []string{installStep}
		steps = append(steps, saved)
	}
	return s.Remove(ctx, gate.Job{Steps: steps})
}

// images asks no cluster, so that it works before there is one.
func images(ctx context.Context, s *cli.Session) error {
	if err := s.Require(ctx, settings.Uses{Arguments: []*settings.Setting{settings.Method.Setting}}); err != nil {
		return err
	}
	in, err := wanted(s.Settings, nil)
	if err != nil {
		return err
	}
	report.Table(s.Report, []string{"COMPONENT", "SOURCE", "IMAGE"}, in.images(), func(i Image) []string { return []string{i.Component, i.Source, i.Image} })
	return nil
}

func planeOf(s *cli.Session) *Plane { return NewPlane(s.Settings, kube.Management(s.Settings)) }

// status shows the pods first, since they say why a control plane does not answer.
func status(ctx context.Context, s *cli.Session) error {
	if err := s.Require(ctx, settings.Uses{}); err != nil {
		return err
	}
	if !s.Settings.IsSet(settings.KarmadaKubeconfig) {
		if err := printComponents(ctx, s); err != nil {
			return err
		}
	}
	return printMembers(ctx, s.Report, planeOf(s))
}

func kubeconfigPath(v *settings.Values) string {
	return filepath.Join(settings.OutputDir.Of(v), "karmada.kubeconfig")
}

func kubeconfig(ctx context.Context, s *cli.Session) error {
	if err := s.Require(ctx, settings.Uses{}); err != nil {
		return err
	}
	plane, err := planeOf(s).connect(ctx)
	if err != nil {
		return err
	}
	content, err := kubeconfigOf("karmada", plane.Config)
	if err != nil {
		return err
	}
	path := kubeconfigPath(s.Settings)
	switch {
	case path == settings.KarmadaKubeconfig.Of(s.Settings):
	case s.Previewing():
		s.Report.Say("Would write %s.", files.Display(path))
	default:
		if err := files.Write(path, content); err != nil {
			return err
		}
	}
	if s.Report.JSON {
		s.Report.Record(struct {
			Kubeconfig string `json:"kubeconfig"`
			Server     string `json:"server"`
		}{path, plane.Config.Host})
	} else {
		s.Report.Print("%s", path)
	}
	s.Report.Next(shell.Line("oc", "--kubeconfig", files.Display(path), "get", "clusters"))
	return nil
}

func openWorkload(ctx context.Context, s *cli.Session) (*workload, error) {
	uses := settings.Uses{
		Required: []*settings.Setting{settings.File.Setting}, Arguments: []*settings.Setting{settings.KarmadaMembers.Setting, settings.KarmadaScheduling.Setting},
	}
	if err := s.Require(ctx, uses); err != nil {
		return nil, err
	}
	manifests, err := readManifests(s.Settings)
	if err != nil {
		return nil, err
	}
	plane, err := planeOf(s).connect(ctx)
	if err != nil {
		return nil, err
	}
	s.Target.Karmada = plane.Address()
	return newWorkload(s.Settings, plane, manifests)
}

func propagate(ctx context.Context, s *cli.Session) error {
	w, err := openWorkload(ctx, s)
	if err != nil {
		return err
	}
	job := gate.Job{Checks: []check.Check{w.membersCheck()}, Steps: w.steps()}
	if !settings.Wait.Of(s.Settings) {
		return s.Apply(ctx, job)
	}
	job.Steps = append(job.Steps, w.landedStep(graph.Names(job.Steps)))
	var unread error
	job.Finished = func([]graph.Outcome) { unread = w.printLandings(ctx, s.Report) }
	err = s.Apply(ctx, job)
	return cmp.Or(err, unread)
}

func withdraw(ctx context.Context, s *cli.Session) error {
	w, err := openWorkload(ctx, s)
	if err != nil {
		return err
	}
	return s.Remove(ctx, gate.Job{Steps: w.steps()})
}
