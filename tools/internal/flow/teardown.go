package flow

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

// Teardown is the job that removes every cluster of the run, then its cloud resources.
func (r *Run) Teardown() gate.Job {
	job := r.removal(true)
	job.Verify, job.Next = r.nothingRemains(), []string{r.Session.Suggest(tasks.ClusterList)}
	return job
}

// Destroy is the job that removes the clusters and what they leave behind, and keeps the foundation.
func (r *Run) Destroy() gate.Job {
	job := r.removal(true)
	job.Select = graph.InPhase(hosted.Phase)
	job.Next = []string{r.Session.Suggest(tasks.ClusterCreate), r.Session.Suggest(tasks.Teardown)}
	return job
}

// Cleanup is the job that removes part of the cloud's resources, with whatever
// needs those, for a cluster that is gone. No phases means all.
func (r *Run) Cleanup(phases ...string) gate.Job {
	job := r.removal(false)
	if job.Select = inPhases(phases); len(phases) == 0 {
		job.Verify = r.nothingRemains()
	}
	return job
}

func (r *Run) removal(withCluster bool) gate.Job {
	job := gate.Job{
		Checks:      slices.Concat(r.BaseChecks(settings.ParentDNSZone.Setting), r.removalAccess(), r.placeChecks(true)),
		Independent: len(r.Members) > 1,
	}
	for _, m := range r.Members {
		if !m.named() {
			continue
		}
		job.Checks = append(job.Checks, r.guard(m, withCluster))
		cloud := slices.Concat(r.foundation(m, hosted.ForRemoval), graph.For(m.Name, hosted.Phase, append(m.Cloud.Leftovers(), r.dnsSite.Leftovers(m.Cluster)...)...))
		for _, step := range cloud {
			// The cluster signs in as its identities, and uses its network, until it is finalized.
			step.RemoveAfter = append(slices.Clip(step.RemoveAfter), hosted.SubmitStep)
		}
		job.Steps = append(job.Steps, cloud...)
		if withCluster && m.Unknown == nil {
			job.Steps = append(job.Steps, slices.Concat(hosted.Steps(m.Cluster, m.Cloud), hosted.AccessFiles(m.Cluster))...)
			job.Steps = append(job.Steps, karmada.LeaveBefore(m.Cluster, r.Karmada, hosted.SubmitStep)...)
		}
	}
	return job
}

// removalAccess needs the management cluster, which alone knows whether the cluster still runs.
func (r *Run) removalAccess() []check.Check {
	if settings.Force.Of(r.Session.Settings) && slices.ContainsFunc(r.Members, func(m *Member) bool { return m.Unknown != nil }) {
		return []check.Check{{Name: kube.AccessCheck, Run: func(ctx context.Context) (string, error) {
			_, err := r.mgmtChecks(true)[0].Run(ctx)
			return "", fault.Warn("%s: %w", fault.Force.On(), err)
		}}}
	}
	checks := r.mgmtChecks(false)
	for i, c := range checks {
		checks[i].Run = func(ctx context.Context) (string, error) {
			message, err := c.Run(ctx)
			if err != nil {
				err = fault.New("%w", err).Unless(fault.Force, "deletes the cloud's resources without knowing whether a cluster still uses them")
			}
			return message, err
		}
	}
	return checks
}

// guard refuses to pull resources from under a cluster that this run does not delete.
func (r *Run) guard(m *Member, withCluster bool) check.Check {
	return check.Check{
		Name: "teardown/guard", Cluster: m.Name,
		Needs: []string{r.Account.SignIn().Name, kube.AccessCheck, "cluster/lookup", "cluster/place", settings.ParentDNSZone.CheckName()},
		Run: func(ctx context.Context) (string, error) {
			if m.Existing != nil && !withCluster {
				return "", fault.New("cluster %s still uses these resources, and needs them to delete itself", m.Name).
					Fix("Run `%s` first, or `%s` for everything.", tasks.ClusterDestroy, tasks.Teardown)
			}
			if m.Existing != nil && kube.Standing(m.Existing, m.Settings).Foreign {
				return "", fault.New("hcpkit did not create cluster %s, so it deletes neither the cluster nor what it uses", m.Name).
					Unless(fault.Adopt, "has hcpkit treat it, and the resources under its names, as its own").Fix("Check CLUSTER_NAME.")
			}
			return "", m.Settings.Override(m.Cloud.Guard(ctx))
		},
	}
}

// nothingRemains ends a teardown with a look for what still bears a cluster's mark. The run's clusters share that look.
func (r *Run) nothingRemains() func(context.Context, string) error {
	ended := sync.OnceValue(time.Now)
	return func(ctx context.Context, name string) error {
		m := r.Members[slices.IndexFunc(r.Members, func(m *Member) bool { return m.Name == name })]
		remains, err := m.Cloud.Remains(ctx, ended())
		if len(remains) == 0 {
			return err
		}
		var list strings.Builder
		for _, made := range remains {
			list.WriteString("\n" + made.Title)
		}
		return errors.Join(err, fault.New("%s of cluster %s still there:%s", phrase.Count(len(remains), "resource"), name, list.String()).
			Fix("Run this task again: once nothing else uses them, or with the settings that they were made with. To keep one for good, remove its hcpkit-infra-id tag."))
	}
}
