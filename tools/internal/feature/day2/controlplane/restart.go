package controlplane

import (
	"context"
	"slices"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/day2"
)

func restart(ctx context.Context, r *day2.Run) error {
	deployments, err := listDeployments(ctx, r)
	if err != nil {
		return err
	}
	if len(deployments) == 0 {
		return fault.New("cluster %s has no control plane to restart yet", r.Name).Fix("`%s` says why.", tasks.Doctor)
	}
	date := r.Existing.Annotations[hyperv1.RestartDateAnnotation]
	if underWay(deployments, date) {
		r.Note("under-way", fault.Warn("the restart of %s is still under way, so no other is begun", date))
	} else {
		date = r.Session.Now().UTC().Format(time.RFC3339Nano)
	}
	edited := r.Existing.DeepCopy()
	metav1.SetMetaDataAnnotation(&edited.ObjectMeta, hyperv1.RestartDateAnnotation, date)
	annotated := r.AddEdit("restart", r.Existing, edited)
	r.RequireActive()
	r.AddWait(day2.Wait{
		ID:    "rollout",
		Title: "control plane's new pods",
		Lacks: func(ctx context.Context) (string, error) {
			deployments, err := listDeployments(ctx, r)
			return restartLacks(deployments, date), err
		},
		Explain: []string{r.ExplainRollout(day2.APIServer)},
	}, annotated)
	return r.Apply(ctx)
}

func listDeployments(ctx context.Context, r *day2.Run) ([]appsv1.Deployment, error) {
	var list appsv1.DeploymentList
	err := r.Mgmt.List(ctx, &list, client.InNamespace(r.ControlPlane()))
	return list.Items, err
}

// underWay reports that the restart of that date is recent, and still replacing pods.
func underWay(deployments []appsv1.Deployment, date string) bool {
	began, _ := time.Parse(time.RFC3339, date) // Any other text counts as long ago.
	unfinished := func(d appsv1.Deployment) bool { return awaitsRestart(&d, date) || day2.ReplacingPods(&d) }
	return time.Since(began) < time.Hour && slices.ContainsFunc(deployments, unfinished)
}

func restartLacks(deployments []appsv1.Deployment, date string) string {
	for _, d := range deployments {
		if awaitsRestart(&d, date) {
			return d.Name + " has not been restarted yet"
		}
		if lacking := day2.RolloutLacks(&d); lacking != "" {
			return lacking
		}
	}
	return ""
}

// awaitsRestart leaves out the Deployments that other operators run, which never get the date.
func awaitsRestart(d *appsv1.Deployment, date string) bool {
	annotations := d.Spec.Template.Annotations
	restarted := annotations[hyperv1.RestartDateAnnotation]
	getsDate := d.Name == day2.APIServer || annotations[day2.ConfigHash] != "" || restarted != ""
	return getsDate && restarted != date
}
