// Package workload sends the objects of a file to Karmada's members, and takes them back.
package workload

import (
	"cmp"
	"context"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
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
	job := gate.Job{Checks: []check.Check{check.Quiet("karmada/members", "", w.checkMembers)}, Steps: w.steps()}
	var printErr error
	if settings.Wait.Of(s.Settings) {
		w.addWait(job.Steps)
		job.Finished = func([]graph.Outcome) { printErr = w.printDeliveries(ctx, s.Report) }
	}
	err = s.Apply(ctx, job)
	return cmp.Or(err, printErr)
}

func withdraw(ctx context.Context, s *cli.Session) error {
	w, err := open(ctx, s)
	if err != nil {
		return err
	}
	return s.Remove(ctx, gate.Job{Steps: w.steps()})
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
	w.plane, err = karmada.NewPlane(v, kube.Management(v)).Connect(ctx)
	if err != nil {
		return nil, err
	}
	s.Target.Other = cli.Server{Label: "Karmada", Address: w.plane.Address()}
	return w, w.load(manifests)
}
