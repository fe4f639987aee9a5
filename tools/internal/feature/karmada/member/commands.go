package member

import (
	"cmp"
	"context"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/parallel"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// askedCheck warns where a run does not do what KARMADA_MEMBER asks for.
const askedCheck = "karmada/asked"

// Commands binds this package's tasks.
func Commands() cli.Commands {
	return cli.Commands{tasks.KarmadaJoin: join, tasks.KarmadaUnjoin: unjoin}
}

func join(ctx context.Context, s *cli.Session) error {
	clusters, plane, err := openClusters(ctx, s)
	if err != nil {
		return err
	}
	var printErr error
	job := gate.Job{
		Checks:      []check.Check{plane.Access()},
		Steps:       graph.NewBuilder(),
		Independent: len(clusters) > 1,
		Finished:    func([]graph.Outcome) { printErr = plane.PrintMembers(ctx, s.Report) },
		Next:        s.Suggestions(tasks.KarmadaPropagate.With("FILE=config/karmada/web.yaml")),
	}
	givenMode := modes[settings.KarmadaMode.Of(s.Settings)]
	for _, c := range clusters {
		if forFleet(s.Settings) && c.Settings.IsSet(settings.KarmadaMember) && askedMode(c) == "" {
			s.Report.Say("%s is left out: its KARMADA_MEMBER is none.", c.Name)
			continue
		}
		job.Checks = append(job.Checks, check.Known("cluster/lookup", c.Name, hosted.MustExist(c)))
		newMember(c, plane).addJoin(job.Steps, cmp.Or(givenMode, askedMode(c)))
	}
	err = s.Apply(ctx, job)
	return cmp.Or(err, printErr)
}

func unjoin(ctx context.Context, s *cli.Session) error {
	clusters, plane, err := openClusters(ctx, s)
	if err != nil {
		return err
	}
	job := gate.Job{Steps: graph.NewBuilder(), Independent: len(clusters) > 1}
	for _, c := range clusters {
		leaver{member: newMember(c, plane)}.add(job.Steps)
		if askedMode(c) != "" {
			origin := c.Settings.Origin(settings.KarmadaMember)
			warning := fault.Warn("KARMADA_MEMBER (%s) will make setup join the cluster again", origin).Fix("Set it to none.")
			job.Checks = append(job.Checks, check.Known(askedCheck, c.Name, warning))
		}
	}
	return s.Remove(ctx, job)
}

// openClusters looks for the task's clusters, and makes them and the control plane the session's target.
func openClusters(ctx context.Context, s *cli.Session) ([]*platform.Cluster, *karmada.Plane, error) {
	all, err := clusterSettings(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	mgmt := kube.Management(all[0])
	if _, err := mgmt.UID(ctx); err != nil {
		return nil, nil, err
	}
	clusters := parallel.Map(16, all, func(v *settings.Values) *platform.Cluster { return hosted.Open(ctx, v, mgmt) })
	for _, c := range clusters {
		if c.Unknown != nil {
			return nil, nil, c.Unknown
		}
	}
	hosted.Aim(s, clusters...)
	plane := karmada.NewPlane(all[0], mgmt)
	// The job's checks and steps report a control plane that cannot be reached.
	if client, err := plane.Connect(ctx); err == nil {
		s.Target.Other = cli.Server{Label: "Karmada", Address: client.Address()}
	}
	return clusters, plane, nil
}

// clusterSettings are those of the one cluster, or of each of a fleet, and have passed their checks.
func clusterSettings(ctx context.Context, s *cli.Session) ([]*settings.Values, error) {
	if !forFleet(s.Settings) {
		return []*settings.Values{s.Settings}, s.Require(ctx)
	}
	all, err := fleetfile.Load(s.Settings)
	if err != nil {
		return nil, err
	}
	var checks []check.Check
	for _, v := range all {
		checks = append(checks, v.Checks(settings.ClusterName.Of(v), s.Task.Uses())...)
	}
	s.Report.NameClusters = true
	results := check.Run(ctx, checks)
	s.Report.Checks(results, false)
	if check.Failed(results) {
		return nil, gate.ErrReported
	}
	return all, nil
}

// forFleet says whether a task is for FLEET. A FLEET in .env does not outrank the cluster that .env names.
func forFleet(v *settings.Values) bool {
	typed := v.Typed(settings.Fleet) || v.IsSet(settings.Only)
	return typed || v.IsSet(settings.Fleet) && settings.ClusterName.Of(v) == ""
}
