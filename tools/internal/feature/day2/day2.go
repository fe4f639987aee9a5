// Package day2 changes a running cluster. It patches what exists, so fields
// that our API types do not know stay as they are.
package day2

import (
	"context"
	"errors"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/web"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// Commands are the tasks that need no cloud.
func Commands() []cli.Command {
	return commands(platform.Platform{}, []task{
		{name: "health", run: (*run).health, reads: true},
		{name: "nodepool:list", run: (*run).listPools, reads: true},
		{name: "nodepool:delete", run: (*run).deletePool, takes: poolArgument},
		{name: "upgrade", run: (*run).upgrade, needs: []*settings.Setting{settings.ReleaseImage.Setting}, takes: poolArgument},
		{name: "rotate-kubeadmin", run: (*run).rotateKubeadmin},
		{name: "rotate-pull-secret", run: (*run).rotatePullSecret},
		{name: "restart", run: (*run).restart},
		{name: "pause", run: (*run).pause, takes: []*settings.Setting{settings.PauseUntil.Setting}},
		{name: "resume", run: (*run).resume},
	})
}

// CloudCommands are the tasks that ask the cloud for machines or change the issuer.
func CloudCommands(p platform.Platform) []cli.Command {
	return commands(p, []task{
		{name: "scale", run: (*run).scale, needs: []*settings.Setting{settings.Replicas.Setting}, takes: poolArgument},
		{name: "autoscale", run: (*run).autoscale, needs: []*settings.Setting{settings.MinNodes.Setting, settings.MaxNodes.Setting}, takes: poolArgument},
		{name: "nodepool:add", run: (*run).addPool, needs: poolArgument, takes: poolOptions},
		{name: "nodepool:update", run: (*run).updatePool, takes: slices.Concat(poolArgument, poolOptions)},
		{name: "nodepool:apply", run: (*run).applyPools, needs: []*settings.Setting{settings.File.Setting}},
		{name: "rotate-signing-key", run: (*run).rotateSigningKey},
		{name: "retire-signing-key", run: (*run).retireSigningKey},
	})
}

var poolArgument = []*settings.Setting{settings.NodePool.Setting}

type task struct {
	name         string
	run          func(*run, context.Context) error
	needs, takes []*settings.Setting
	// reads marks a task that changes nothing, and so suits a cluster that is being deleted.
	reads bool
}

func commands(p platform.Platform, tasks []task) []cli.Command {
	all := make([]cli.Command, len(tasks))
	for i, t := range tasks {
		all[i] = cli.Command{Name: "day2:" + t.name, Run: func(ctx context.Context, s *cli.Session) error {
			uses := settings.Uses{Required: append([]*settings.Setting{settings.ClusterName.Setting}, t.needs...), Arguments: t.takes}
			if err := s.Require(ctx, uses); err != nil {
				return err
			}
			c := hosted.Open(ctx, s.Settings, kube.Management(s.Settings))
			hosted.Aim(s, c)
			err := hosted.MustExist(s, c)
			if err != nil {
				return err
			}
			if c.Existing.DeletionTimestamp != nil && !t.reads {
				return fault.New("cluster %s is being deleted", c.Name).Fix("`%s` says what holds the deletion.", tasks.Doctor)
			}
			r := &run{Cluster: c, session: s, hc: c.Existing, platform: p}
			if r.pools, err = hosted.Pools(ctx, c.Mgmt, c.Existing); err != nil {
				return err
			}
			return t.run(r, ctx)
		}}
	}
	return all
}

// run is one task on one cluster. Its methods gather a job's checks and steps.
type run struct {
	*platform.Cluster
	session *cli.Session
	hc      *hyperv1.HostedCluster
	pools   []hyperv1.NodePool
	job     gate.Job
	// untyped are the arguments that replace nodes, and that came from a file or the environment.
	untyped []*settings.Setting

	platform platform.Platform
	account  platform.Account
	cloud    platform.Cloud
}

// connect makes the cloud usable. Only work that needs it calls this, so a pool can shrink without credentials.
func (r *run) connect(ctx context.Context) error {
	if r.cloud != nil {
		return nil
	}
	transport, err := web.Transport(settings.CABundle.Of(r.Settings))
	if err := errors.Join(err, hosted.SamePlatform(r.Cluster, r.platform.Name)); err != nil {
		return err
	}
	r.account = r.platform.Connect(r.Settings, transport)
	r.cloud = r.account.For(ctx, r.Cluster)
	return nil
}

func (r *run) check(name string, run func(context.Context) error, needs ...string) {
	r.job.Checks = append(r.job.Checks, check.Check{Name: "day2/" + name, Cluster: r.Name, Needs: needs,
		Run: func(ctx context.Context) (string, error) { return "", run(ctx) }})
}

// note adds a fault or a warning that is known already, if there is one.
func (r *run) note(name string, err error) {
	r.job.Checks = append(r.job.Checks, check.Known("day2/"+name, r.Name, err))
}

// forcible turns refusals into warnings under FORCE=1, and otherwise names that way out.
func (r *run) forcible(err error) error {
	var all []error
	for _, e := range fault.Split(err) {
		if !fault.IsWarning(e) {
			e = fault.New("%w", e).Unless(fault.Force, "goes on regardless")
		}
		all = append(all, e)
	}
	return r.Settings.Override(errors.Join(all...))
}

// add puts steps in the job, each after the one before it, and returns the last one's name.
// With WAIT=0 it leaves out the waits.
func (r *run) add(needs []string, steps ...*graph.Step) []string {
	for _, step := range steps {
		if step.Kind == graph.Wait && !r.waits() {
			continue
		}
		needs = r.addAlways(needs, step)
	}
	return needs
}

// addAlways is add for steps that must not be skipped, since a later change relies on them.
func (r *run) addAlways(needs []string, steps ...*graph.Step) []string {
	for _, step := range steps {
		step.Name, step.Cluster, step.Needs = "day2/"+step.Name, r.Name, needs
		r.job.Steps, needs = append(r.job.Steps, step), []string{step.Name}
	}
	return needs
}

func (r *run) controlPlane() string { return hosted.ControlPlaneNamespace(r.Namespace, r.Name) }

// typed reports whether a lasting setting was given for this one command.
func (r *run) typed(s *settings.Setting) bool {
	return r.Settings.Typed(s)
}

func (r *run) waits() bool { return settings.Wait.Of(r.Settings) }

func (r *run) apply(ctx context.Context, next ...string) error {
	r.job.Next = next
	if len(next) == 0 {
		r.job.Next = []string{r.task("day2:health")}
	}
	r.askAboutUntyped()
	return r.session.Apply(ctx, r.job)
}

func (r *run) task(name string, args ...string) string { return r.session.Task(name, args...) }

// requireActive refuses a change that a pause would hold back. Under WAIT=0 the change may queue.
func (r *run) requireActive(pools ...*hyperv1.NodePool) {
	paused := readiness.Paused(r.hc.Spec.PausedUntil) ||
		slices.ContainsFunc(pools, func(p *hyperv1.NodePool) bool { return readiness.Paused(p.Spec.PausedUntil) })
	if !paused {
		return
	}
	describe := fault.New
	if !r.waits() {
		describe = fault.Warn
	}
	r.note("paused", describe("reconciliation of cluster %s is paused, so the change would not take effect", r.Name).Fix("Run `%s`.", tasks.Day2Resume))
}

// pool is the one that NODEPOOL names, or the only one.
func (r *run) pool() (*hyperv1.NodePool, error) {
	switch names := settings.NodePool.Of(r.Settings); {
	case len(names) == 1:
		return r.poolNamed(names[0])
	case len(names) > 1:
		return nil, fault.New("NODEPOOL names %d pools, and this task takes one", len(names)).Fix("Run it once for each.")
	case len(r.pools) == 1:
		return &r.pools[0], nil
	case len(r.pools) == 0:
		return nil, fault.New("cluster %s has no node pool", r.Name).Fix("Add one with `%s`.", tasks.Day2NodePoolAdd.With("NODEPOOL=workers"))
	default:
		return nil, fault.New("cluster %s has several node pools: %s", r.Name, r.poolNames()).Fix("Name one, as in NODEPOOL=%s.", r.pools[0].Name)
	}
}

func (r *run) poolNamed(name string) (*hyperv1.NodePool, error) {
	if pool := r.findPool(name); pool != nil {
		return pool, nil
	}
	return nil, fault.New("NODEPOOL: cluster %s has no node pool %s; it has %s", r.Name, name, r.poolNames()).
		Fix("Name one of them, or add it with `%s`.", tasks.Day2NodePoolAdd.With("NODEPOOL="+name))
}

func (r *run) findPool(name string) *hyperv1.NodePool {
	if i := slices.IndexFunc(r.pools, func(p hyperv1.NodePool) bool { return p.Name == name }); i >= 0 {
		return &r.pools[i]
	}
	return nil
}

func (r *run) poolNames() string {
	if len(r.pools) == 0 {
		return "none"
	}
	names := make([]string, len(r.pools))
	for i, pool := range r.pools {
		names[i] = pool.Name
	}
	return strings.Join(names, ", ")
}
