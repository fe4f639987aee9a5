package flow

import (
	"slices"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/karmada/member"
)

// Extra adds a caller's own steps to a cluster's setup, and returns those that the wait for the cluster needs too.
type Extra func(b *graph.Builder, c *Cluster, foundation hosted.Foundation, submitted hosted.Submitted) []graph.Node

// Setup is the job that makes every cluster of the run, and all that it needs. extra may be nil.
// The milestones are the steps that submit a cluster and that wait for it.
func (r *Run) Setup(extra Extra) (job gate.Job, milestones []graph.Node) {
	b := graph.NewBuilder()
	dns := r.dns.Add(b)
	operator := r.operator.Add(b, dns.Addon)
	serving := dns.AddReady(b, operator)

	for _, c := range r.named {
		b := b.For(c.Name)
		foundation := hosted.AddFoundation(b, c.Cluster, r.account, c.Cloud, hosted.ForSetup)
		supported := r.releases.Add(b, c.Cluster, operator)
		submitted := hosted.Add(b, c.Cluster, foundation, serving.For(c.Cluster), supported)
		milestones = append(milestones, submitted.Cluster)

		// Waiting last means that a step which fails while the cluster boots ends the run at once.
		beforeWait := append(slices.Clip(foundation.Steps), submitted.Pools)
		if extra != nil {
			beforeWait = append(beforeWait, extra(b, c, foundation, submitted)...)
		}
		if c.Wait {
			ready := r.watcher.AddWait(b, c.Cluster, beforeWait...)
			hosted.AddKubeconfig(b, c.Cluster, ready)
			member.AddJoin(b, c.Cluster, r.karmada, ready)
			milestones = append(milestones, ready)
		}
	}
	checks := slices.Concat(
		r.baseChecks(), r.mgmtChecks(), r.placeChecks(false), r.clusterChecks(),
		dns.Checks(), r.account.Checks(b.Steps()), r.operatorChecks(),
	)
	return gate.Job{Steps: b, Checks: checks, Independent: len(r.Clusters) > 1, Next: r.afterSetup()}, milestones
}

// Drift is Setup without the checks that only matter to a write.
func (r *Run) Drift(extra Extra) (job gate.Job, milestones []graph.Node) {
	job, milestones = r.Setup(extra)
	job.Checks = slices.Concat(r.baseChecks(), r.mgmtChecks())
	job.Next = r.Session.Suggestions(tasks.Setup)
	return job, milestones
}

// phases is the job that makes part of the cloud's resources, with whatever those need.
// It can do without the management cluster. No phases means all.
func (r *Run) phases(phases ...string) (gate.Job, error) {
	b := graph.NewBuilder()
	for _, c := range r.named {
		hosted.AddFoundation(b.For(c.Name), c.Cluster, r.account, c.Cloud, hosted.ForPhases)
	}
	whole, err := b.Graph()
	picked := graph.InPhase(phases...)
	checks := slices.Concat(
		r.baseChecks(), []check.Check{r.optionalMgmtCheck()}, r.placeChecks(false),
		r.account.Checks(whole.WithNeeds(picked).Steps()),
	)
	return gate.Job{Steps: b, Select: picked, Checks: checks}, err
}

func (r *Run) afterSetup() []string {
	s := r.Session
	if !settings.Wait.Of(s.Settings) {
		return s.Suggestions(tasks.ClusterWait)
	}
	if len(r.Clusters) > 1 {
		return nil
	}
	listNodes := hosted.NodesCommand(s.Settings.ClusterFile(hosted.KubeconfigFile))
	return []string{listNodes, s.Suggest(tasks.ClusterCredentials), s.Suggest(tasks.Status)}
}
