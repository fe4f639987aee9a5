package flow

import (
	"slices"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/karmada"
)

// Setup is the job that makes every cluster of the run, and all that it needs.
func (r *Run) Setup() gate.Job {
	dnsSteps, dnsChecks := r.externalDNS()
	job := gate.Job{Steps: append(dnsSteps, r.Operator.Steps()...), Independent: len(r.Members) > 1}
	var own []check.Check
	var restricted []string
	newClusters := map[string]int{}
	for _, m := range r.Members {
		own = append(own, r.pullSecretChecks(m)...)
		if !m.named() {
			continue
		}
		own = append(own, hosted.Checks(m.Cluster)...)
		if m.Existing == nil {
			newClusters[settings.ControlPlaneAvailability.Of(m.Settings)]++
			if !m.annotated(hyperv1.PodSecurityAdmissionLabelOverrideAnnotation) {
				restricted = append(restricted, m.Name)
			}
		}
		cloud, supported := r.foundation(m, hosted.ForSetup), r.releaseStep(m)
		job.Steps = append(job.Steps, cloud...)
		job.Steps = append(job.Steps, supported)
		job.Steps = append(job.Steps, hosted.Steps(m.Cluster, m.Cloud, append(slices.Clip(m.Before), supported.Name)...)...)
		if settings.Wait.Of(m.Settings) {
			// Waiting last means that a step which fails while the cluster boots ends the run at once.
			job.Steps = append(job.Steps, r.watcher.Step(m.Cluster, append(graph.Names(cloud), hosted.PoolsStep)...), hosted.KubeconfigStep(m.Cluster))
		}
		joining, checks := karmada.JoinAsked(m.Cluster, r.Karmada, hosted.WaitStep)
		job.Steps, own = append(job.Steps, joining...), append(own, checks...)
	}
	job.Checks = slices.Concat(
		r.BaseChecks(settings.ParentDNSZone.Setting, settings.ReleaseImage.Setting),
		r.mgmtChecks(false), r.placeChecks(false), own, dnsChecks, r.Account.Checks(job.Steps),
		r.Operator.Checks(newClusters["SingleReplica"], newClusters["HighlyAvailable"]),
		[]check.Check{r.Operator.PodSecurityCheck(restricted)})

	s := r.Session
	if !settings.Wait.Of(s.Settings) {
		job.Next = []string{s.Suggest(tasks.ClusterWait)}
	} else if len(r.Members) == 1 {
		job.Next = []string{hosted.NodesCommand(s.Settings.ClusterFile(hosted.KubeconfigFile)), s.Suggest(tasks.ClusterCredentials), s.Suggest(tasks.Status)}
	}
	return job
}

// Phases is the job that makes part of the cloud's resources, with whatever those need.
// It can do without the management cluster. No phases means all.
func (r *Run) Phases(phases ...string) (gate.Job, error) {
	job := gate.Job{Select: inPhases(phases)}
	for _, m := range r.Members {
		if m.named() {
			job.Steps = append(job.Steps, r.foundation(m, hosted.ForPhases)...)
		}
	}
	whole, err := graph.New(job.Steps)
	if err != nil {
		return job, err
	}
	job.Checks = slices.Concat(r.BaseChecks(settings.ParentDNSZone.Setting), r.mgmtChecks(true), r.placeChecks(false), r.Account.Checks(whole.WithNeeds(job.Select).Steps()))
	return job, nil
}

func inPhases(phases []string) graph.Selector {
	if len(phases) == 0 {
		return nil
	}
	return graph.InPhase(phases...)
}
