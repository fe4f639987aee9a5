package externaldns

import (
	"context"
	"slices"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/web"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// task is a run that concerns the management cluster alone.
type task struct {
	*Service
	session *cli.Session
}

// Commands are the tasks of External DNS that need no cluster.
func Commands(p platform.Platform) []cli.Command {
	command := func(name string, asInstalled bool, run func(task, context.Context) error) cli.Command {
		return cli.Command{Name: name, Run: func(ctx context.Context, s *cli.Session) error {
			service, err := open(ctx, s, p, asInstalled)
			if err != nil {
				return err
			}
			return run(task{service, s}, ctx)
		}}
	}
	return []cli.Command{
		command("mgmt:install-with-external-dns", false, task.install),
		command("mgmt:setup-with-dns", false, task.setup),
		command("mgmt:upgrade", false, task.upgrade),
		command("mgmt:verify-external-dns", true, task.verify),
		command("dns:rotate-credentials", true, task.rotate),
		command("mgmt:delete-dns-resources", true, task.deleteResources),
		command("mgmt:cleanup-with-dns", true, task.cleanup),
	}
}

// open prefers, with asInstalled, the domain that external-dns serves to the default one.
func open(ctx context.Context, s *cli.Session, p platform.Platform, asInstalled bool) (*Service, error) {
	if err := Unsupported(p); err != nil {
		return nil, err
	}
	v := s.Settings
	transport, err := web.Transport(settings.CABundle.Of(v))
	if err != nil {
		return nil, err
	}
	site := Site{Settings: v, Platform: p, Account: p.Connect(v, transport), Mgmt: kube.Management(v)}
	site.Operator = operator.NewOperator(v, site.Mgmt)
	s.Target = cli.Target{Cloud: site.Account.Where, Management: site.Mgmt.Address()}
	domain := settings.ExternalDNSDomain.Of(WithDefaultDomain(v))
	if _, err := site.Mgmt.UID(ctx); err == nil && asInstalled && !v.IsSet(settings.ExternalDNSDomain) && site.namespace() != "" {
		installed, err := site.Operator.InstalledExternalDNS(ctx)
		if err != nil {
			return nil, err
		}
		if installed != nil {
			domain = installed.Domain
		}
	}
	if domain == "" {
		s.Settings = WithDefaultDomain(v)
		return nil, s.Require(ctx, settings.Uses{Required: []*settings.Setting{settings.ExternalDNSDomain.Setting}})
	}
	return site.Open(ctx, domain), nil
}

func (t task) after(checks ...[]check.Check) []check.Check {
	first := append(t.Settings.Checks("", settings.Uses{}), t.Mgmt.Access(), t.Account.SignIn(), t.lookupCheck())
	return append(first, slices.Concat(checks...)...)
}

func (t task) installJob(newSingle, newHA int) gate.Job {
	steps := t.Steps()
	return gate.Job{
		Checks: t.after(t.Operator.Checks(newSingle, newHA), t.Checks(steps)),
		Steps:  slices.Concat(steps, t.Operator.Steps()),
	}
}

func (t task) install(ctx context.Context) error {
	job := t.installJob(0, 0)
	job.Next = []string{t.session.Suggest(tasks.MgmtVerifyExternalDNS)}
	return t.session.Apply(ctx, job)
}

func (t task) setup(ctx context.Context) error {
	job := t.installJob(1, 0)
	if settings.ControlPlaneAvailability.Of(t.Settings) == "HighlyAvailable" {
		job = t.installJob(0, 1)
	}
	if err := t.session.Apply(ctx, job); err != nil || t.session.Previewing() {
		return err
	}
	t.Service = t.Open(ctx, t.domain)
	return t.session.Validate(ctx, gate.Job{
		Checks: slices.Concat([]check.Check{t.lookupCheck()}, t.Operator.VerifyChecks(), t.verifyChecks(t.session)),
		Next:   []string{t.session.Suggest(tasks.SetupWithDNS)},
	})
}

// upgrade is mgmt:upgrade when EXTERNAL_DNS_DOMAIN is set.
func (t task) upgrade(ctx context.Context) error {
	steps := t.Steps()
	job := t.Operator.UpgradeJob()
	job.Checks, job.Steps = t.after(job.Checks, t.Checks(steps)), append(steps, job.Steps...)
	job.Next = []string{t.session.Suggest(tasks.MgmtVerifyExternalDNS), t.session.Suggest(tasks.SetupWithDNS)}
	if t.installed != nil && !t.serving() {
		job.Next = append(job.Next, t.session.Task("mgmt:delete-dns-resources", settings.ExternalDNSDomain.Name+"="+t.installed.Domain))
	}
	return t.session.Apply(ctx, job)
}

func (t task) verify(ctx context.Context) error {
	return t.session.Validate(ctx, gate.Job{Checks: t.after(t.verifyChecks(t.session))})
}

func (t task) rotate(ctx context.Context) error {
	ours := t.check("dns/deployment", "", func(context.Context) (string, error) {
		switch {
		case !t.serving():
			return "", fault.New("no external-dns serves %s, so there is nothing to rotate", t.domain).Fix("`%s` installs it.", tasks.MgmtSetupWithDNS)
		case t.foreign:
			return "", fault.New("hcpkit did not install this external-dns, so it leaves its credentials alone").Fix("Use the tool that installed it.")
		}
		return "", nil
	})
	steps := t.steps(true)
	return t.session.Apply(ctx, gate.Job{
		Checks: t.after([]check.Check{ours}, t.Checks(steps)), Steps: steps,
		Next: []string{t.session.Suggest(tasks.MgmtVerifyExternalDNS)},
	})
}

func (t task) deleteResources(ctx context.Context) error {
	checks := []check.Check{t.unusedCheck(t.session)}
	if t.serving() {
		checks = append(checks, check.Known("dns/deployment", "", fault.Warn("external-dns stays installed, and will have nothing to write to").
			Fix("`%s` removes it with the operator, and `%s` makes it work again.", tasks.MgmtCleanup, tasks.MgmtSetupWithDNS)))
	}
	return t.session.Remove(ctx, gate.Job{Checks: t.after(checks), Steps: t.removal()})
}

func (t task) cleanup(ctx context.Context) error {
	steps, job := t.removal(), t.Operator.CleanupJob()
	// The operator goes last, since its Deployment tells a resumed run the domain.
	for _, step := range job.Steps {
		step.RemoveAfter = append(step.RemoveAfter, graph.Names(steps)...)
	}
	job.Checks, job.Steps = t.after(job.Checks), append(steps, job.Steps...)
	return t.session.Remove(ctx, job)
}
