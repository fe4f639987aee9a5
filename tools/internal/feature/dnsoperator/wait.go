package dnsoperator

import (
	"context"
	"errors"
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

// obstacle is an error that waiting may cure. It ends a wait only once it has stood for its limit.
type obstacle struct {
	what, fix string
	limit     time.Duration
}

func (o obstacle) Error() string { return o.what }

// Unwrap lets a report find the fix.
func (o obstacle) Unwrap() error { return fault.New("%s", o.what).Fix("%s", o.fix) }

func isObstacle(err error) bool { return errors.As(err, &obstacle{}) }

// probe returns nil once no obstacle is left. waited is how long it has been asked so far.
type probe func(ctx context.Context, waited time.Duration) error

// addWait adds nothing with WAIT=0. command is the equivalent in a script.
func (t *target) addWait(b *graph.Builder, id, title, command string, try probe, needs ...graph.Node) {
	if !t.wait {
		return
	}
	graph.AddPlain(b, graph.Plain{
		ID: id, Title: title, Kind: graph.Wait, Needs: needs,
		Look: func(ctx context.Context) (graph.State, error) {
			err := try(ctx, 0)
			if isObstacle(err) {
				return graph.State{}, nil
			}
			return graph.State{Exists: err == nil}, err
		},
		Apply:   func(ctx context.Context) error { return await(ctx, try) },
		Explain: func(context.Context) []string { return []string{command} },
	})
}

// await gives each obstacle its own limit, from when it first shows.
func await(ctx context.Context, try probe) error {
	start := time.Now()
	var standing obstacle
	var since time.Time
	return wait.Until(ctx, func() error {
		err := try(ctx, time.Since(start))
		found, blocked := errors.AsType[obstacle](err)
		// The fix identifies an obstacle, whose wording may come and go between ErrImagePull and ImagePullBackOff.
		if found.fix != standing.fix || found.limit != standing.limit {
			standing, since = found, time.Now()
		}
		if blocked && time.Since(since) < found.limit {
			return wait.NotYet("%s", found.what)
		}
		return err
	})
}

func podObstacle(what, problem, fix string) error {
	found := obstacle{what + ": " + problem, fix, longLimit}
	if kube.Lasting(problem) {
		found.limit = shortLimit
	}
	return found
}

// checkRollout is nil once a Deployment in the operator's namespace is rolled out.
func (t *target) checkRollout(ctx context.Context, name string) error {
	var d appsv1.Deployment
	found, err := t.client.Find(ctx, namespace, name, &d)
	if err != nil || found && kube.RolledOut(&d) {
		return err
	}
	if !found {
		return obstacle{"Deployment " + name + " does not exist", "See: oc get events --namespace " + namespace, longLimit}
	}
	fix := fmt.Sprintf("Check its image, and see: oc logs --namespace %s deployment/%s --all-containers", namespace, name)
	if problem := t.client.DeploymentProblem(ctx, &d); problem != "" {
		return podObstacle("Deployment "+name+" is not available", problem, fix)
	}
	return obstacle{"Deployment " + name + " is rolling out", fix, longLimit}
}
