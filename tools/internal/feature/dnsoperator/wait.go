package dnsoperator

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

// How long an obstacle may stand before it is a failure. Even a verdict
// gets a moment, since it may be about what this run has just corrected.
const (
	briefly   = 15 * time.Second
	patiently = 10 * time.Minute
)

// obstacle is what is in the way just now.
type obstacle struct {
	what, fix string
	patience  time.Duration
}

func (o *obstacle) fault() error { return fault.New("%s", o.what).Fix("%s", o.fix) }

// waitStep waits until find returns no obstacle.
func waitStep(name, title string, find func(context.Context) (*obstacle, error), explain string, needs ...string) *graph.Step {
	return &graph.Step{
		Name: name, Title: title, Kind: graph.Wait, Needs: needs,
		Look: func(ctx context.Context) (graph.State, error) {
			found, err := find(ctx)
			return graph.State{Exists: found == nil}, err
		},
		Apply:   func(ctx context.Context, _ graph.State) error { return await(ctx, find) },
		Explain: func() []string { return []string{explain} },
	}
}

func await(ctx context.Context, find func(context.Context) (*obstacle, error)) error {
	// The remedy identifies an obstacle, whose wording may come and go between ErrImagePull and ImagePullBackOff.
	var standing obstacle
	var since time.Time
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		found, err := find(ctx)
		if found == nil || err != nil {
			return true, err
		}
		if found.fix != standing.fix || found.patience != standing.patience {
			standing, since = *found, time.Now()
		}
		if time.Since(since) >= found.patience {
			return false, found.fault()
		}
		wait.Progress(ctx, "%s", found.what)
		return false, nil
	})
}

func podObstacle(what, trouble, fix string) *obstacle {
	if kube.Lasting(trouble) {
		return &obstacle{what + ": " + trouble, fix, briefly}
	}
	return &obstacle{what + ": " + trouble, fix, patiently}
}

// deploymentObstacle is nil once a Deployment in the operator's namespace is rolled out.
func (t *target) deploymentObstacle(ctx context.Context, name string) (*obstacle, error) {
	var d appsv1.Deployment
	found, err := t.client.Find(ctx, namespace, name, &d)
	if err != nil || found && kube.RolledOut(&d) {
		return nil, err
	}
	if !found {
		return &obstacle{"Deployment " + name + " does not exist", "See: oc get events --namespace " + namespace, patiently}, nil
	}
	fix := fmt.Sprintf("Check its image, and see: oc logs --namespace %s deployment/%s --all-containers", namespace, name)
	if trouble := t.client.DeploymentTrouble(ctx, &d); trouble != "" {
		return podObstacle("Deployment "+name+" is not available", trouble, fix), nil
	}
	return &obstacle{"Deployment " + name + " is rolling out", fix, patiently}, nil
}
