package lifecycle

import (
	"context"
	"slices"

	"hcpkit/tools/internal/check"
	"hcpkit/tools/internal/cli"
	"hcpkit/tools/internal/cluster"
	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/karmada"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/settings"
)

// Teardown is the job that removes every cluster of the run, then its cloud resources.
func (r *Run) Teardown() cli.Job {
	job := r.removal(true)
	job.Next = []string{r.Session.Task("cluster:list")}
	return job
}

// Destroy is the job that removes the clusters and what they leave behind, and keeps the foundation.
func (r *Run) Destroy() cli.Job {
	job := r.removal(true)
	job.Select = graph.InPhase(cluster.Phase)
	job.Next = []string{r.Session.Task("cluster:create"), r.Session.Task("teardown")}
	return job
}

// Cleanup is the job that removes part of the cloud's resources, with whatever
// needs those, for a cluster that is gone. No phases means all.
func (r *Run) Cleanup(phases ...string) cli.Job {
	job := r.removal(false)
	job.Select = inPhases(phases)
	return job
}

func (r *Run) removal(withCluster bool) cli.Job {
	forced := settings.Force.Of(r.Session.Settings)
	job := cli.Job{
		Checks:      slices.Concat(r.BaseChecks(settings.ParentDNSZone.Setting), r.mgmtChecks(forced)),
		Independent: len(r.Members) > 1,
	}
	for _, m := range r.Members {
		if !m.named() {
			continue
		}
		job.Checks = append(job.Checks, r.guard(m, withCluster, forced))
		cloud := slices.Concat(m.cloudSteps(), graph.For(m.Name, cluster.Phase, append(m.Cloud.Leftovers(), r.dnsSite.Leftovers(m.Cluster)...)...))
		for _, step := range cloud {
			// The cluster signs in as its identities, and uses its network, until it is finalized.
			step.RemoveAfter = append(slices.Clip(step.RemoveAfter), cluster.SubmitStep)
		}
		job.Steps = append(job.Steps, cloud...)
		if withCluster && m.Unknown == nil {
			job.Steps = append(job.Steps, slices.Concat(cluster.Steps(m.Cluster, m.Cloud), cluster.AccessFiles(m.Cluster))...)
			job.Steps = append(job.Steps, karmada.LeaveBefore(m.Cluster, r.Karmada, cluster.SubmitStep)...)
		}
	}
	return job
}

// guard refuses to pull resources from under a cluster that this run does not delete.
func (r *Run) guard(m *Member, withCluster, forced bool) check.Check {
	return check.Check{
		Name: "teardown/guard", Cluster: m.Name,
		Needs: []string{r.Account.SignIn().Name, kube.AccessCheck, "cluster/lookup", settings.ParentDNSZone.CheckName()},
		Run: func(ctx context.Context) (string, error) {
			if m.Existing != nil && !withCluster {
				return "", fault.New("cluster %s still uses these resources, and needs them to delete itself", m.Name).
					Fix("Run `%s` first, or `%s` for everything.", fault.Task("cluster:destroy"), fault.Task("teardown"))
			}
			if m.Existing != nil && !kube.Owned(m.Existing) && !settings.Adopt.Of(m.Settings) {
				return "", fault.New("hcpkit did not create cluster %s, so it deletes neither the cluster nor what it uses", m.Name).
					Fix("Add ADOPT=1 to have hcpkit treat it, and the resources under its names, as its own.")
			}
			err := m.Cloud.Guard(ctx)
			if err != nil && forced && fault.FixOf(fault.Split(err)[0]) != "" {
				return "", fault.Warn("FORCE=1 overrides this refusal: %v", err).Fix("Whatever still uses these resources will break, and its control plane will be an orphan.")
			}
			return "", err
		},
	}
}
