package hosted

import (
	"context"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/cli"
)

// Commands are the tasks that need no cloud.
func Commands() []cli.Command {
	return []cli.Command{
		{Name: "cluster:wait", Run: wait},
		{Name: "cluster:status", Run: status},
		{Name: "cluster:list", Run: list},
		{Name: "cluster:kubeconfig", Run: kubeconfig},
		{Name: "cluster:credentials", Run: credentials},
		{Name: "prereq:keys", Run: keys},
	}
}

func wait(ctx context.Context, s *cli.Session) error {
	c, err := Find(ctx, s)
	if err != nil {
		return err
	}
	watcher := &Watcher{Mgmt: c.Mgmt}
	return s.Apply(ctx, gate.Job{Steps: []*graph.Step{watcher.Step(c)}, Next: []string{s.Suggest(tasks.ClusterKubeconfig)}})
}

func keys(ctx context.Context, s *cli.Session) error {
	if err := s.Require(ctx, settings.Uses{Required: []*settings.Setting{settings.ClusterName.Setting}}); err != nil {
		return err
	}
	c := Open(ctx, s.Settings, kube.Management(s.Settings))
	if c.Unknown != nil {
		s.Report.Fault(fault.Warn("cannot look for an existing cluster's key: %w", c.Unknown))
	}
	Aim(s, c)
	c.Keys.Recover = true
	return s.Apply(ctx, gate.Job{Checks: []check.Check{FolderCheck(c)}, Steps: c.Keys.Steps(), Next: []string{s.Suggest(tasks.Setup)}})
}
