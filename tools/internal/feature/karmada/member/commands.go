package member

import (
	"cmp"
	"context"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/ui/cli"
)

// askedCheck warns where a run does not do what KARMADA_MEMBER asks for.
const askedCheck = "karmada/asked"

// Commands binds this package's tasks.
func Commands() cli.Commands {
	return cli.Commands{tasks.KarmadaJoin: join, tasks.KarmadaUnjoin: unjoin}
}

func join(ctx context.Context, s *cli.Session) error {
	members, err := openMembers(ctx, s)
	if err != nil {
		return err
	}
	if len(members) > 1 && s.Settings.IsSet(settings.MemberAddress) {
		return fault.New("MEMBER_ADDRESS is the address of one cluster, and the fleet has several").Fix("Choose one with ONLY.")
	}
	plane := members[0].plane
	var printErr error
	job := gate.Job{
		Checks:      []check.Check{plane.Access()},
		Steps:       graph.NewBuilder(),
		Independent: len(members) > 1,
		Finished:    func([]graph.Outcome) { printErr = plane.PrintMembers(ctx, s.Report) },
		Next:        s.Suggestions(tasks.KarmadaPropagate.With("FILE=config/karmada/web.yaml")),
	}
	for _, m := range members {
		mode := modes[settings.KarmadaMode.Of(s.Settings)]
		if h, isHosted := m.cluster.(hostedCluster); isHosted {
			if forFleet(s.Settings) && h.Settings.IsSet(settings.KarmadaMember) && askedMode(h.Cluster) == "" {
				s.Report.Say("%s is left out: its KARMADA_MEMBER is none.", h.Name)
				continue
			}
			job.Checks = append(job.Checks, check.Known("cluster/lookup", h.Name, hosted.MustExist(h.Cluster)))
			mode = cmp.Or(mode, askedMode(h.Cluster))
		}
		m.addJoin(job.Steps, mode)
	}
	err = s.Apply(ctx, job)
	return cmp.Or(err, printErr)
}

func unjoin(ctx context.Context, s *cli.Session) error {
	members, err := openMembers(ctx, s)
	if err != nil {
		return err
	}
	job := gate.Job{Steps: graph.NewBuilder(), Independent: len(members) > 1}
	for _, m := range members {
		leaver{member: m}.add(job.Steps)
		if h, isHosted := m.cluster.(hostedCluster); isHosted && askedMode(h.Cluster) != "" {
			origin := h.Settings.Origin(settings.KarmadaMember)
			warning := fault.Warn("KARMADA_MEMBER (%s) will make setup join the cluster again", origin).Fix("Set it to none.")
			job.Checks = append(job.Checks, check.Known(askedCheck, h.Name, warning))
		}
	}
	return s.Remove(ctx, job)
}
