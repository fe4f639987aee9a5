package operator

import (
	"context"
	"fmt"
	"slices"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/internal/ui/report"
)

// Commands are the mgmt tasks that need no cloud.
func Commands() []cli.Command {
	command := func(name string, run func(*Operator, context.Context, *cli.Session) error) cli.Command {
		return cli.Command{Name: "mgmt:" + name, Run: func(ctx context.Context, s *cli.Session) error {
			client := kube.Management(s.Settings)
			s.Target.Management = client.Address()
			return run(NewOperator(s.Settings, client), ctx, s)
		}}
	}
	return []cli.Command{
		command("verify-access", (*Operator).runVerifyAccess),
		command("check-capacity", (*Operator).runCheckCapacity),
		command("check-hosted-clusters", (*Operator).runCheckHostedClusters),
		command("install", (*Operator).runInstall),
		command("verify", (*Operator).runVerify),
		command("setup", (*Operator).runSetup),
		command("upgrade", (*Operator).runUpgrade),
		command("render", (*Operator).runRender),
		command("cleanup", (*Operator).runCleanup),
	}
}

// after puts the checks of the settings and of access before the given ones.
func (o *Operator) after(checks ...check.Check) []check.Check {
	return slices.Concat(o.settings.Checks("", settings.Uses{}), []check.Check{o.client.Access()}, checks)
}

func (o *Operator) runVerifyAccess(ctx context.Context, s *cli.Session) error {
	return s.Validate(ctx, gate.Job{Checks: o.after(o.Checks(0, 0)...), Next: []string{s.Suggest(tasks.MgmtInstall)}})
}

func (o *Operator) runCheckHostedClusters(ctx context.Context, s *cli.Session) error {
	return s.Validate(ctx, gate.Job{Checks: o.after(o.noClustersCheck())})
}

func (o *Operator) runVerify(ctx context.Context, s *cli.Session) error {
	return s.Validate(ctx, gate.Job{Checks: o.after(o.VerifyChecks()...), Next: []string{s.Suggest(tasks.ClusterCreate)}})
}

func (o *Operator) runInstall(ctx context.Context, s *cli.Session) error {
	return s.Apply(ctx, gate.Job{Checks: o.after(o.Checks(0, 0)...), Steps: o.Steps(), Next: []string{s.Suggest(tasks.MgmtVerify)}})
}

func (o *Operator) runSetup(ctx context.Context, s *cli.Session) error {
	checks := o.Checks(1, 0)
	if settings.ControlPlaneAvailability.Of(o.settings) == "HighlyAvailable" {
		checks = o.Checks(0, 1)
	}
	if err := s.Apply(ctx, gate.Job{Checks: o.after(checks...), Steps: o.Steps()}); err != nil || s.Previewing() {
		return err
	}
	return s.Validate(ctx, gate.Job{Checks: o.VerifyChecks(), Next: []string{s.Suggest(tasks.ClusterCreate)}})
}

func (o *Operator) runUpgrade(ctx context.Context, s *cli.Session) error {
	job := o.UpgradeJob()
	job.Next = []string{s.Suggest(tasks.MgmtVerify)}
	return s.Apply(ctx, job)
}

func (o *Operator) runCleanup(ctx context.Context, s *cli.Session) error {
	job := o.CleanupJob()
	job.Checks = append(job.Checks, o.check("mgmt/ownership", func(ctx context.Context) (string, error) {
		in, err := o.find(ctx)
		if err == nil && in.foreign() {
			err = o.notOurs("remove")
		}
		return "", err
	}))
	return s.Remove(ctx, job)
}

func (o *Operator) runCheckCapacity(ctx context.Context, s *cli.Session) error {
	if err := s.Require(ctx, settings.Uses{}); err != nil {
		return err
	}
	if _, err := o.client.UID(ctx); err != nil {
		return err
	}
	capacity, err := o.Capacity(ctx)
	if err != nil {
		return err
	}
	type row struct {
		Availability string `json:"availability"`
		Fit          int64  `json:"fit"`
		Limit        string `json:"limitedBy"`
		Each         Room   `json:"each"`
		Free         Room   `json:"free"`
	}
	rows := []row{{Availability: "SingleReplica", Each: SingleReplica}, {Availability: "HighlyAvailable", Each: HighlyAvailable}}
	for i := range rows {
		rows[i].Fit, rows[i].Limit = capacity.Fits(rows[i].Each)
		rows[i].Free = capacity.Free
	}
	s.Report.Say("Free on the %s open to control planes: %s.", phrase.Count(capacity.Nodes, "node"), capacity.Free)
	report.Table(s.Report, []string{"CONTROL PLANE", "MORE THAT FIT", "LIMITED BY", "EACH REQUESTS ABOUT"}, rows, func(r row) []string {
		return []string{r.Availability, fmt.Sprint(r.Fit), r.Limit, r.Each.String()}
	})
	return nil
}
