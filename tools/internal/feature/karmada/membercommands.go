package karmada

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// forFleet says whether a task is for FLEET. One in .env does not outrank the cluster that .env names.
func forFleet(v *settings.Values) bool {
	typed := v.Typed(settings.Fleet) || v.IsSet(settings.Only)
	return typed || v.IsSet(settings.Fleet) && settings.ClusterName.Of(v) == ""
}

// clusterSettings are those of the one cluster, or of each of a fleet, and have passed their checks.
func clusterSettings(ctx context.Context, s *cli.Session) ([]*settings.Values, error) {
	uses := settings.Uses{Required: []*settings.Setting{settings.ClusterName.Setting}, Arguments: []*settings.Setting{settings.KarmadaMode.Setting}}
	if !forFleet(s.Settings) {
		return []*settings.Values{s.Settings}, s.Require(ctx, uses)
	}
	all, err := fleetfile.Load(s.Settings)
	if err != nil {
		return nil, err
	}
	var checks []check.Check
	for _, v := range all {
		checks = append(checks, v.Checks(settings.ClusterName.Of(v), uses)...)
	}
	s.Report.NameClusters = true
	results := check.Run(ctx, checks)
	if s.Report.Checks(results, false); check.Failed(results) {
		return nil, gate.ErrReported
	}
	return all, nil
}

func openClusters(ctx context.Context, s *cli.Session) ([]*platform.Cluster, *Plane, error) {
	all, err := clusterSettings(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	mgmt := kube.Management(all[0])
	if _, err := mgmt.UID(ctx); err != nil {
		return nil, nil, err
	}
	clusters := make([]*platform.Cluster, len(all))
	var group errgroup.Group
	group.SetLimit(16)
	for at, v := range all {
		group.Go(func() error {
			clusters[at] = hosted.Open(ctx, v, mgmt)
			return clusters[at].Unknown
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	hosted.Aim(s, clusters...)
	plane := NewPlane(all[0], mgmt)
	// The job's checks and steps report a control plane that cannot be reached.
	if client, err := plane.connect(ctx); err == nil {
		s.Target.Karmada = client.Address()
	}
	return clusters, plane, nil
}

func join(ctx context.Context, s *cli.Session) error {
	clusters, plane, err := openClusters(ctx, s)
	if err != nil {
		return err
	}
	job := gate.Job{Checks: []check.Check{plane.access()}, Independent: len(clusters) > 1}
	for _, c := range clusters {
		if forFleet(s.Settings) && c.Settings.IsSet(settings.KarmadaMember) && asked(c.Settings) == "" {
			s.Report.Say("%s is left out: its KARMADA_MEMBER is none.", c.Name)
			continue
		}
		job.Checks = append(job.Checks, check.Known("cluster/lookup", c.Name, hosted.MustExist(s, c)))
		job.Steps = append(job.Steps, Join(c, plane, cmp.Or(modeOf(settings.KarmadaMode.Of(s.Settings)), asked(c.Settings)))...)
	}
	var unread error
	job.Finished = func([]graph.Outcome) { unread = printMembers(ctx, s.Report, plane) }
	job.Next = []string{s.Task("karmada:propagate", "FILE=config/karmada/web.yaml")}
	err = s.Apply(ctx, job)
	return cmp.Or(err, unread)
}

func unjoin(ctx context.Context, s *cli.Session) error {
	clusters, plane, err := openClusters(ctx, s)
	if err != nil {
		return err
	}
	job := gate.Job{Independent: len(clusters) > 1}
	for _, c := range clusters {
		job.Steps = append(job.Steps, Leave(c, plane)...)
		if asked(c.Settings) != "" {
			job.Checks = append(job.Checks, check.Known("karmada/asked", c.Name,
				fault.Warn("KARMADA_MEMBER (%s) will make setup join the cluster again", c.Settings.Origin(settings.KarmadaMember)).Fix("Set it to none.")))
		}
	}
	return s.Remove(ctx, job)
}
