package day2

import (
	"context"
	"fmt"
	"slices"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
)

const (
	apiServer = "kube-apiserver"
	// configHash is on the pods of the control plane operator's components. It changes with any Secret that they mount.
	configHash = "component.hypershift.openshift.io/config-hash"
)

func (r *run) deployments(ctx context.Context) ([]appsv1.Deployment, error) {
	var list appsv1.DeploymentList
	err := r.Mgmt.List(ctx, &list, client.InNamespace(r.controlPlane()))
	return list.Items, err
}

// inControlPlane reads an object of the control plane. One that is missing stays empty.
func (r *run) inControlPlane(ctx context.Context, name string, obj client.Object) error {
	_, err := r.Mgmt.Find(ctx, r.controlPlane(), name, obj)
	return err
}

// replacing reports that pods of an earlier template remain, or that new ones are still to be made.
func replacing(d *appsv1.Deployment) bool {
	wanted := ptr.Deref(d.Spec.Replicas, 1)
	return d.Status.ObservedGeneration < d.Generation || d.Status.UpdatedReplicas < wanted || d.Status.Replicas > d.Status.UpdatedReplicas
}

func rolloutLacks(d *appsv1.Deployment) string {
	wanted := ptr.Deref(d.Spec.Replicas, 1)
	switch {
	case replacing(d):
		return fmt.Sprintf("%s has %d new and %d old pods", d.Name, d.Status.UpdatedReplicas, max(d.Status.Replicas-d.Status.UpdatedReplicas, 0))
	case d.Status.AvailableReplicas < wanted:
		return fmt.Sprintf("%s has %d of %d pods available", d.Name, d.Status.AvailableReplicas, wanted)
	}
	return ""
}

// awaitsRestart leaves out the Deployments that other operators run, which never get the date.
func awaitsRestart(d *appsv1.Deployment, date string) bool {
	marks := d.Spec.Template.Annotations
	follows := d.Name == apiServer || marks[configHash] != "" || marks[hyperv1.RestartDateAnnotation] != ""
	return follows && marks[hyperv1.RestartDateAnnotation] != date
}

func (r *run) restart(ctx context.Context) error {
	deployments, err := r.deployments(ctx)
	if err != nil {
		return err
	}
	if len(deployments) == 0 {
		return fault.New("cluster %s has no control plane to restart yet", r.Name).Fix("`%s` says why.", tasks.Doctor)
	}
	date := r.hc.Annotations[hyperv1.RestartDateAnnotation]
	began, _ := time.Parse(time.RFC3339, date) // Any other text counts as long ago.
	if time.Since(began) < time.Hour && slices.ContainsFunc(deployments, func(d appsv1.Deployment) bool { return awaitsRestart(&d, date) || replacing(&d) }) {
		r.note("under-way", fault.Warn("the restart of %s is still under way, so no other is begun", date))
	} else {
		date = time.Now().UTC().Format(time.RFC3339Nano)
	}
	after := r.hc.DeepCopy()
	metav1.SetMetaDataAnnotation(&after.ObjectMeta, hyperv1.RestartDateAnnotation, date)
	step, err := r.editStep("restart", r.hc, after)
	if err != nil {
		return err
	}
	r.requireActive()
	r.add(nil, step, waitStep("rollout", "control plane's new pods", func(ctx context.Context) (string, error) {
		deployments, err := r.deployments(ctx)
		for i := range deployments {
			if d := &deployments[i]; awaitsRestart(d, date) {
				return d.Name + " has not been restarted yet", nil
			} else if lacking := rolloutLacks(d); lacking != "" {
				return lacking, nil
			}
		}
		return "", err
	}, r.explainRollout(apiServer)))
	return r.apply(ctx)
}

func (r *run) pause(ctx context.Context) error {
	until := "true"
	if at := settings.PauseUntil.Of(r.Settings); !at.IsZero() {
		until = at.UTC().Format(time.RFC3339)
	}
	return r.setPause(ctx, &until, r.task("day2:resume"))
}

func (r *run) resume(ctx context.Context) error { return r.setPause(ctx, nil, r.task("day2:health")) }

func (r *run) setPause(ctx context.Context, until *string, next string) error {
	after := r.hc.DeepCopy()
	after.Spec.PausedUntil = until
	step, err := r.editStep("pause", r.hc, after)
	if err != nil {
		return err
	}
	edits := r.add(nil, step)
	goal := fmt.Sprintf("condition=%s=%t", hyperv1.ReconciliationActive, until == nil)
	explain := []string{explainWait(r.hc, goal)}
	for i := range r.pools {
		pool, after := &r.pools[i], r.pools[i].DeepCopy()
		after.Spec.PausedUntil = until
		if step, err = r.editStep("pause/"+pool.Name, pool, after); err != nil {
			return err
		}
		edits = append(edits, r.add(nil, step)...)
		if readiness.ReportsPause(pool) {
			explain = append(explain, explainWait(pool, goal))
		}
	}
	r.add(edits, waitStep("reconciliation", "operator's acknowledgement", func(ctx context.Context) (string, error) {
		hc, err := r.liveCluster(ctx)
		if err != nil {
			return "", err
		}
		pools, err := hosted.Pools(ctx, r.Mgmt, hc)
		return readiness.PauseLacks(hc, pools, readiness.Paused(until)), err
	}, explain...))
	return r.apply(ctx, next)
}
