package member

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

var workKind = schema.GroupVersionKind{Group: "work.karmada.io", Version: "v1alpha1", Kind: "Work"}

// work is what Karmada has sent to a member. Its finalizer stays until the member has deleted that.
type work struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		PreserveResourcesOnDeletion bool `json:"preserveResourcesOnDeletion"`
		Workload                    struct {
			Manifests []metav1.PartialObjectMetadata `json:"manifests"`
		} `json:"workload"`
	} `json:"spec"`
}

func (l leaver) works(ctx context.Context, s sides) ([]work, error) {
	return kube.ListAs[work](ctx, s.plane.Client, workKind, l.name.workNamespace())
}

// addCluster adds the step for the member's Cluster.
func (l leaver) addCluster(b *graph.Builder, first graph.Out[leaving], needs ...graph.Node) {
	graph.Add(b, graph.Spec[leaving]{
		ID: clusterStep, Title: fmt.Sprintf("Karmada member %s", l.name), Needs: needs,
		Look: func(ctx context.Context) (leaving, graph.State, error) {
			s := first.Get(ctx).Value
			return s, graph.State{Exists: s.registered != nil}, nil
		},
		BeforeRemove: func(ctx context.Context, seen graph.Seen[leaving]) ([]string, error) {
			works, err := l.works(ctx, seen.Value.sides)
			if err != nil || l.destroying {
				return nil, err
			}
			return l.listLosses(seen.Value.registered, works)
		},
		Remove: func(ctx context.Context, seen graph.Seen[leaving]) error {
			s := seen.Value
			return l.deregister(ctx, s.sides, s.registered, l.gracePeriod(s.registered))
		},
		ExplainRemove: func(_ context.Context, seen graph.Seen[leaving]) []string {
			commands := []string{planeNote}
			if seen.Value.registered.Spec.SyncMode == karmada.Pull {
				deleteWorks := karmada.OnPlane.OC("delete", "works."+workKind.Group, "--all", "--namespace", l.name.workNamespace())
				commands = append(commands, deleteWorks)
			}
			return append(commands, karmada.OnPlane.OC("delete", "clusters."+karmada.ClusterKind.Group, string(l.name)))
		},
	})
}

// listLosses names what Karmada deletes in a member that leaves.
func (l leaver) listLosses(c *karmada.Cluster, works []work) ([]string, error) {
	var losses []string
	for _, w := range works {
		for _, m := range w.Spec.Workload.Manifests {
			if !w.Spec.PreserveResourcesOnDeletion && m.Name != impersonator {
				losses = append(losses, m.Kind+" "+strings.TrimPrefix(m.Namespace+"/"+m.Name, "/"))
			}
		}
	}
	slices.Sort(losses)
	_, whyNot := c.Readiness()
	held := slices.ContainsFunc(works, func(w work) bool { return len(w.Finalizers) > 0 })
	switch {
	case !c.Ready() && c.Spec.SyncMode == karmada.Pull && held && !l.cluster.Force:
		return nil, fault.New("its agent is not there to take Karmada's workloads off the cluster (%s)", whyNot).
			Fix("Repair the agent with `%s`. FORCE=1 goes on, and leaves the workloads in the cluster.", tasks.KarmadaJoin)
	case len(losses) == 0:
		return nil, nil
	case !c.Ready():
		return []string{"it is not Ready, so these may stay in the cluster: " + strings.Join(losses, ", ")}, nil
	}
	return []string{"Karmada deletes in the cluster: " + strings.Join(losses, ", ")}, nil
}

const forever time.Duration = math.MaxInt64

// gracePeriod is how long the member has to delete its workloads before they are abandoned there.
func (l leaver) gracePeriod(c *karmada.Cluster) time.Duration {
	switch {
	case !l.cluster.Force && !l.destroying:
		return forever
	case c.Ready():
		return time.Minute // As with `karmadactl unjoin`.
	}
	return 0
}

// deregister deletes the Cluster, and waits until it is gone.
func (l leaver) deregister(ctx context.Context, s sides, c *karmada.Cluster, gracePeriod time.Duration) error {
	start := time.Now()
	// An agent's right to finish its Works lies in their namespace, which goes with the Cluster.
	worksFirst := c.Spec.SyncMode == karmada.Pull
	return wait.Until(ctx, func() error {
		works, err := l.works(ctx, s)
		if err != nil {
			return err
		}
		if len(works) == 0 {
			worksFirst = false
		}
		if !worksFirst {
			if gone, err := l.deleteCluster(ctx, s, c.UID); gone || err != nil {
				return err
			}
		}
		for _, w := range works {
			obj := kube.Named(workKind, w.Namespace, w.Name)
			switch {
			case w.DeletionTimestamp == nil && worksFirst:
				err = s.plane.Discard(ctx, obj)
			case w.DeletionTimestamp != nil && time.Since(start) >= gracePeriod:
				err = s.plane.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
			}
			if client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		if len(works) == 0 {
			return wait.NotYet("waiting for karmada-controller-manager to let the member go")
		}
		return wait.NotYet("waiting for the member to delete %s (FORCE=1 leaves them there)", phrase.Count(len(works), "object"))
	})
}

// deleteCluster leaves a later Cluster of the same name alone.
func (l leaver) deleteCluster(ctx context.Context, s sides, uid types.UID) (gone bool, err error) {
	if live, err := l.findCluster(ctx, s); live == nil || live.UID != uid {
		return true, err
	}
	err = s.plane.Delete(ctx, kube.Named(karmada.ClusterKind, "", string(l.name)), client.Preconditions{UID: &uid})
	return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
}
