// Package workload sends the objects of a file to Karmada's members, and takes them back.
package workload

import (
	"cmp"
	"context"
	"errors"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/cli"
)

const seeSamples = "config/karmada/ has samples."

// Commands binds this package's tasks.
func Commands() cli.Commands {
	return cli.Commands{tasks.KarmadaPropagate: propagate, tasks.KarmadaWithdraw: withdraw}
}

func propagate(ctx context.Context, s *cli.Session) error {
	w, err := open(ctx, s)
	if err != nil {
		return err
	}
	job := gate.Job{
		Checks: []check.Check{check.Quiet("karmada/members", "", w.checkMembers)},
		Steps:  graph.NewBuilder().In(karmada.Phase),
	}
	sent := w.addSteps(job.Steps)
	w.addShares(job.Steps)
	var printErr error
	if settings.Wait.Of(s.Settings) {
		job.Checks = append(job.Checks, w.running("controller-manager", "scheduler"))
		w.addWait(job.Steps, sent)
		job.Finished = func(outcomes []graph.Outcome) { printErr = w.printDeliveries(ctx, s.Report, sent, outcomes) }
	}
	err = s.Apply(ctx, job)
	return cmp.Or(err, printErr)
}

func withdraw(ctx context.Context, s *cli.Session) error {
	w, err := open(ctx, s)
	if err != nil {
		return err
	}
	job := gate.Job{Steps: graph.NewBuilder().In(karmada.Phase)}
	if settings.Wait.Of(s.Settings) {
		job.Checks = []check.Check{w.running("controller-manager", "kube-controller-manager")}
		w.addCopies(job.Steps)
	}
	w.addSteps(job.Steps)
	return s.Remove(ctx, job)
}

// running refuses to wait for a component that has no pod.
func (w *workload) running(names ...string) check.Check {
	return check.Quiet("karmada/components", "", func(ctx context.Context) error {
		stopped, err := w.finder.Stopped(ctx, names...)
		errs := []error{err}
		for _, name := range stopped {
			errs = append(errs, fault.New("Karmada's %s is not running, so no change would reach the members", name).
				Fix("`%s` shows its pods. WAIT=0 makes the change now, for Karmada to carry out later.", tasks.KarmadaStatus))
		}
		return errors.Join(errs...)
	})
}

// open reads FILE, and makes the control plane the session's target.
func open(ctx context.Context, s *cli.Session) (*workload, error) {
	if err := s.Require(ctx); err != nil {
		return nil, err
	}
	v := s.Settings
	w := &workload{
		path:      settings.File.Of(v),
		placement: newPlacement(settings.KarmadaMembers.Of(v), settings.KarmadaScheduling.Of(v) == "divided"),
	}
	manifests, err := kube.ReadManifests(settings.File.Name, w.path, seeSamples)
	if err != nil {
		return nil, err
	}
	w.finder = karmada.NewPlane(v, kube.Management(v))
	w.plane, err = w.finder.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s.Target.Other = cli.Server{Label: "Karmada", Address: w.plane.Address(), UID: w.plane.UID}
	return w, w.load(manifests)
}
