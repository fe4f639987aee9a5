package karmada

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// forceAfter is how long FORCE=1 lets a Ready member clean up by itself, as `karmadactl unjoin` does.
const forceAfter = time.Minute

type leaver struct {
	*member
	force bool
	// doomed is set when the cluster is about to be deleted, with all that is in it.
	doomed bool
	// registered is the member's Cluster, if this run is to delete it.
	registered *registration
	// taken is set when the control plane's objects of that name are not ours to delete.
	taken bool
}

// Leave returns the steps whose removal takes c out of Karmada, in either mode.
func Leave(c *platform.Cluster, p *Plane) []*graph.Step { return leave(c, p, false, nil) }

// LeaveBefore is Leave for a cluster that the removal of the steps in needs deletes.
// It does not reach into the cluster, which may be broken, and is empty for one that never joined.
func LeaveBefore(c *platform.Cluster, p *Plane, needs ...string) []*graph.Step {
	if !Joined(c) {
		return nil
	}
	return leave(c, p, true, needs)
}

// leave lists the steps in the order of joining. Karmada needs its credentials to take its workloads back, so the Cluster goes first.
func leave(c *platform.Cluster, p *Plane, doomed bool, needs []string) []*graph.Step {
	l := &leaver{member: newMember(c, p), force: settings.Force.Of(c.Settings), doomed: doomed}
	steps := []*graph.Step{l.membershipStep(), l.memberSideStep(), l.planeSideStep(), l.registrationStep()}
	return chain(c.Name, needs, steps)
}

func (l *leaver) membershipStep() *graph.Step {
	var skipped []string
	// without lets FORCE=1 go on when one side cannot be reached.
	without := func(err error, left string) error {
		if err != nil && l.force {
			skipped = append(skipped, fmt.Sprintf("FORCE=1 leaves %s: %v", left, err))
		} else if err != nil {
			return fault.New("%w", err).Unless(fault.Force, "goes on, and leaves "+left)
		}
		return nil
	}
	return &graph.Step{
		Name: "karmada/membership", Title: "record of Karmada membership on HostedCluster " + l.cluster.Name,
		Look: func(ctx context.Context) (graph.State, error) {
			state := graph.State{Exists: l.recorded != nil}
			if l.faulty != nil {
				return state, l.faulty
			}
			if err := l.reachPlane(ctx); err != nil && l.recorded == nil {
				return state, err
			} else if err := without(err, "the member in Karmada's list"); err != nil {
				return state, err
			}
			if !l.doomed {
				hc, err := l.reachHosted(ctx)
				if err == nil && hc != nil && l.hosted == nil && l.recorded != nil {
					err = fault.New("hosted cluster %s is not available", l.cluster.Name).Fix("`%s` looks for the cause.", tasks.Doctor)
				}
				if err := without(err, "Karmada's objects in the cluster"); err != nil {
					return state, err
				}
			}
			if l.recorded != nil {
				l.id = l.recorded.ID
			}
			return state, l.identify(ctx)
		},
		BeforeRemove:  func(context.Context) ([]string, error) { return skipped, nil },
		Remove:        func(ctx context.Context) error { return client.IgnoreNotFound(l.record(ctx, nil)) },
		ExplainRemove: func() []string { return []string{kube.OC(l.hostedCluster(), "annotate", membershipAnnotation+"-")} },
	}
}

// identify decides whether the member of that name is this cluster.
func (l *leaver) identify(ctx context.Context) error {
	if l.plane == nil {
		return nil
	}
	r, err := l.registration(ctx)
	switch {
	case r == nil:
		return err
	case l.recorded != nil && r.Spec.ID != l.id:
		l.taken = true // Another cluster has had the name since.
	case l.force, r.Spec.ID == l.id && l.name.owns(r):
		l.registered = r
	case r.Spec.ID == l.id:
		return fault.New("hcpkit did not join member %s", l.name).Fix("Use `karmadactl unjoin` or `karmadactl unregister`. FORCE=1 removes it from Karmada's list only.")
	default:
		return fault.New("Karmada's member %s (ID %s, at %s) is not known to be hosted cluster %s/%s",
			l.name, r.Spec.ID, r.Spec.APIEndpoint, l.cluster.Namespace, l.cluster.Name).
			Fix("Check the settings. If that member's cluster no longer exists, FORCE=1 removes it from Karmada.")
	}
	return nil
}

// objectsStep removes those of the objects that are ours. side returns nil for a side to leave alone.
func (l *leaver) objectsStep(name, title string, side func() *kube.Client, on func(string) string, objects []client.Object) *graph.Step {
	var found []client.Object
	return &graph.Step{
		Name: name, Title: title,
		Look: func(ctx context.Context) (_ graph.State, err error) {
			if side() != nil {
				found, err = removable(ctx, side(), objects, l.name.owns)
			}
			return graph.State{Exists: len(found) > 0}, err
		},
		Remove:        func(ctx context.Context) error { return discardOurs(ctx, side(), objects, l.name.owns) },
		ExplainRemove: func() []string { return explainDelete(on, found) },
	}
}

func (l *leaver) memberSideStep() *graph.Step {
	step := l.objectsStep("karmada/access", "Karmada's service accounts and agent in "+l.cluster.Name,
		func() *kube.Client { return l.hosted }, onMember, slices.Concat(l.name.access(), l.name.agentObjects()))
	deletions := step.ExplainRemove
	step.ExplainRemove = func() []string { return append(l.explainKubeconfigs(), deletions()...) }
	return step
}

func (l *leaver) planeSideStep() *graph.Step {
	side := func() *kube.Client {
		if l.plane == nil || l.taken {
			return nil
		}
		return l.plane.Client
	}
	objects := slices.Concat(l.name.credentialObjects(), l.name.agentRights(), []client.Object{l.name.signingRequest()})
	step := l.objectsStep("karmada/credentials", fmt.Sprintf("credentials and rights of %s in the control plane", l.name), side, onPlane, objects)
	discard := step.Remove
	step.Remove = func(ctx context.Context) error {
		// The agent loses its right to register first. One that restarted a moment ago has used it.
		if err := discardOurs(ctx, l.plane.Client, l.name.agentClusterRole(), l.name.owns); err != nil {
			return err
		}
		again, err := l.registration(ctx)
		if err == nil && again != nil && again.Spec.ID == l.id {
			err = l.deregister(ctx, again, true)
		}
		if err != nil {
			return err
		}
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: agentNamespace, Name: agentName + "-" + string(l.name)}}
		if err := l.plane.Discard(ctx, lease); err != nil {
			return err
		}
		return discard(ctx)
	}
	return step
}

func (l *leaver) registrationStep() *graph.Step {
	return &graph.Step{
		Name: "karmada/cluster", Title: fmt.Sprintf("Karmada member %s", l.name),
		Look:         func(context.Context) (graph.State, error) { return graph.State{Exists: l.registered != nil}, nil },
		BeforeRemove: l.listLosses,
		Remove: func(ctx context.Context) error {
			return l.deregister(ctx, l.registered, !l.registered.ready() && (l.force || l.doomed))
		},
		ExplainRemove: func() []string {
			commands := []string{planeNote}
			if l.registered.Spec.SyncMode == Pull {
				commands = append(commands, onPlane(shell.Cmd("oc", "delete", "works."+workKind.Group, "--all", "--namespace", l.name.executionSpace())))
			}
			return append(commands, onPlane(shell.Cmd("oc", "delete", "clusters."+clusterKind.Group, string(l.name))))
		},
	}
}

func (l *leaver) works(ctx context.Context) ([]work, error) {
	return list[work](ctx, l.plane.Client, workKind, l.name.executionSpace())
}

// listLosses names what Karmada deletes in a member that leaves.
func (l *leaver) listLosses(ctx context.Context) ([]string, error) {
	works, err := l.works(ctx)
	if err != nil || l.doomed {
		return nil, err
	}
	var losses []string
	for _, w := range works {
		for _, m := range w.Spec.Workload.Manifests {
			if !w.Spec.PreserveResourcesOnDeletion && m.Name != impersonator {
				losses = append(losses, m.Kind+" "+strings.TrimPrefix(m.Namespace+"/"+m.Name, "/"))
			}
		}
	}
	slices.Sort(losses)
	r := l.registered
	_, why := r.readiness()
	held := slices.ContainsFunc(works, func(w work) bool { return len(w.Finalizers) > 0 })
	switch {
	case !r.ready() && r.Spec.SyncMode == Pull && held && !l.force:
		return nil, fault.New("its agent is not there to take Karmada's workloads off the cluster (%s)", why).
			Fix("Repair the agent with `%s`. FORCE=1 goes on, and leaves the workloads in the cluster.", tasks.KarmadaJoin)
	case len(losses) == 0:
		return nil, nil
	case !r.ready():
		return []string{"it is not Ready, so these may stay in the cluster: " + strings.Join(losses, ", ")}, nil
	}
	return []string{"Karmada deletes in the cluster: " + strings.Join(losses, ", ")}, nil
}

// deregister deletes the Cluster. With abandon it does not wait for the member to delete its workloads.
func (l *leaver) deregister(ctx context.Context, r *registration, abandon bool) error {
	start := time.Now()
	// An agent's right to finish its Works lies in their namespace, which goes with the Cluster.
	worksFirst := r.Spec.SyncMode == Pull
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		works, err := l.works(ctx)
		if err != nil {
			return false, err
		}
		if worksFirst = worksFirst && len(works) > 0; !worksFirst {
			if now, err := l.registration(ctx); now == nil || now.UID != r.UID {
				return true, err
			}
			if err := l.plane.Delete(ctx, named(clusterKind, "", r.Name), client.Preconditions{UID: &r.UID}); err != nil {
				return true, client.IgnoreNotFound(err)
			}
		}
		abandon = abandon || (l.force || l.doomed) && time.Since(start) > forceAfter
		for _, w := range works {
			if err := l.dropWork(ctx, w, worksFirst, abandon); err != nil {
				return false, err
			}
		}
		if len(works) == 0 {
			wait.Progress(ctx, "waiting for karmada-controller-manager to let the member go")
		} else {
			wait.Progress(ctx, "waiting for the member to delete %s (FORCE=1 leaves them there)", phrase.Count(len(works), "object"))
		}
		return false, nil
	})
}

func (l *leaver) dropWork(ctx context.Context, w work, discard, abandon bool) error {
	obj := named(workKind, w.Namespace, w.Name)
	switch {
	case w.DeletionTimestamp == nil && discard:
		return l.plane.Discard(ctx, obj)
	case w.DeletionTimestamp != nil && abandon:
		return client.IgnoreNotFound(l.plane.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	}
	return nil
}
