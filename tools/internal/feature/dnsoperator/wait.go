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

// How long an obstacle may stand before it is a failure. Even one that looks final
// gets a moment, since it may be about what this run has just corrected.
const (
	shortLimit = 15 * time.Second
	longLimit  = 10 * time.Minute
)

// obstacle is what is in the way just now.
type obstacle struct {
	what, fix string
	limit     time.Duration
}

func (o *obstacle) fault() error { return fault.New("%s", o.what).Fix("%s", o.fix) }

// finder returns nil once nothing is in the way. waited is how long it has been asked so far.
type finder func(ctx context.Context, waited time.Duration) (*obstacle, error)

type waitStep struct {
	id, title string
	needs     []graph.Node
	// command is the equivalent in a script.
	command string
	find    finder
}

// addWait adds nothing with WAIT=0.
func (t *target) addWait(b *graph.Builder, w waitStep) {
	if !t.wait {
		return
	}
	graph.Add(b, graph.Spec[graph.NoValue]{
		ID: w.id, Title: w.title, Kind: graph.Wait, Needs: w.needs,
		Look: func(ctx context.Context) (graph.NoValue, graph.State, error) {
			found, err := w.find(ctx, 0)
			return nil, graph.State{Exists: found == nil}, err
		},
		Apply: func(ctx context.Context, _ graph.Seen[graph.NoValue]) (graph.NoValue, error) {
			return nil, await(ctx, w.find)
		},
		Explain: func(context.Context, graph.Seen[graph.NoValue]) []string { return []string{w.command} },
	})
}

// await gives each obstacle its own limit, from when it first shows.
func await(ctx context.Context, find finder) error {
	start := time.Now()
	var standing obstacle
	var since time.Time
	return wait.Until(ctx, func() error {
		found, err := find(ctx, time.Since(start))
		if found == nil || err != nil {
			return err
		}
		// The fix identifies an obstacle, whose wording may come and go between ErrImagePull and ImagePullBackOff.
		if found.fix != standing.fix || found.limit != standing.limit {
			standing, since = *found, time.Now()
		}
		if time.Since(since) >= found.limit {
			return found.fault()
		}
		return wait.NotYet("%s", found.what)
	})
}

func podObstacle(what, problem, fix string) *obstacle {
	found := &obstacle{what + ": " + problem, fix, longLimit}
	if kube.Lasting(problem) {
		found.limit = shortLimit
	}
	return found
}

// deploymentObstacle is nil once a Deployment in the operator's namespace is rolled out.
func (t *target) deploymentObstacle(ctx context.Context, name string) (*obstacle, error) {
	var d appsv1.Deployment
	found, err := t.client.Find(ctx, namespace, name, &d)
	if err != nil || found && kube.RolledOut(&d) {
		return nil, err
	}
	if !found {
		return &obstacle{"Deployment " + name + " does not exist", "See: oc get events --namespace " + namespace, longLimit}, nil
	}
	fix := fmt.Sprintf("Check its image, and see: oc logs --namespace %s deployment/%s --all-containers", namespace, name)
	if problem := t.client.DeploymentProblem(ctx, &d); problem != "" {
		return podObstacle("Deployment "+name+" is not available", problem, fix), nil
	}
	return &obstacle{"Deployment " + name + " is rolling out", fix, longLimit}, nil
}
