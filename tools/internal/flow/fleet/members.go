package fleet

import (
	"context"
	"errors"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/ownership"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// Label holds the fleet's name on its HostedClusters and their extra node pools.
const Label = kube.FleetLabel

const notListed = "not in the file"

func keyOf(c *fleetfile.Cluster) client.ObjectKey {
	return client.ObjectKey{Namespace: c.Namespace, Name: c.Name}
}

// stray is a cluster that was taken out of the file.
type stray struct{ *hyperv1.HostedCluster }

func strays(f *fleetfile.Fleet, all []hyperv1.HostedCluster) (found []stray) {
	listed := map[client.ObjectKey]bool{}
	for _, c := range f.Clusters {
		listed[keyOf(c)] = true
	}
	for i := range all {
		if hc := &all[i]; hc.Labels[Label] == f.Name && !listed[client.ObjectKeyFromObject(hc)] {
			found = append(found, stray{hc.DeepCopy()})
		}
	}
	return found
}

func (s stray) remedy() fault.Remedy {
	return fault.Advise("To delete it, put its entry back and run `%s`. To keep it outside the fleet, run `oc label hostedcluster %s --namespace %s %s-`.",
		tasks.FleetDestroy.With("ONLY="+s.Name), s.Name, s.Namespace, Label)
}

func (s stray) warning() error {
	return fault.Warn("cluster %s/%s belongs to fleet %s, but is no longer in its file; it is left running", s.Namespace, s.Name, s.Labels[Label]).Fix("%s", s.remedy())
}

// difference makes the cluster count as drift.
func (s stray) difference() *graph.Step {
	return &graph.Step{
		Name: "fleet/unlisted/" + s.Namespace + "/" + s.Name, Title: kube.Title(s.HostedCluster),
		Look: func(context.Context) (graph.State, error) {
			return graph.State{Exists: true, Left: graph.Compare("its entry in the fleet file", "present", "gone")}, nil
		},
	}
}

func warnings(unlisted []stray) error {
	var all []error
	for _, s := range unlisted {
		all = append(all, s.warning())
	}
	return errors.Join(all...)
}

func (r *run) unlistedCheck() check.Check {
	err := warnings(r.unlisted)
	if r.unread != nil {
		err = fault.Warn("cannot tell whether a cluster was taken out of the file: %w", r.unread)
	}
	c := check.Known("fleet/unlisted", "", err)
	c.Needs = []string{kube.AccessCheck}
	return c
}

// markSteps mark a cluster that was made outside the fleet, or in another. A new one is marked as it is created.
func markSteps(c *platform.Cluster, fleet string) []*graph.Step {
	hc := c.Existing
	if hc == nil || hc.Labels[Label] == fleet || kube.Standing(hc, c.Settings).Foreign {
		return nil
	}
	return graph.For(c.Name, hosted.Phase, &graph.Step{
		Name: "fleet/member", Title: "membership of fleet " + fleet, Needs: []string{hosted.SubmitStep},
		Look: func(context.Context) (graph.State, error) {
			return graph.State{Exists: true, Diffs: graph.Compare("label "+Label, fleet, hc.Labels[Label])}, nil
		},
		Apply: func(ctx context.Context, _ graph.State) error {
			live := hc.DeepCopy()
			return c.Mgmt.Change(ctx, live, func() { kube.AddLabels(live, map[string]string{Label: fleet}) })
		},
		Explain: func() []string { return []string{kube.OC(hc, "label", "--overwrite", Label+"="+fleet)} },
	})
}

// inAnotherFleet refuses a cluster that bears another fleet's name. hc may be nil.
func inAnotherFleet(hc *hyperv1.HostedCluster, fleet string) error {
	if hc == nil || ownership.Judge(kube.Marks(hc), ownership.Marks{Fleet: fleet}) != ownership.AnotherClusters {
		return nil
	}
	return fault.New("cluster %s belongs to fleet %s, not to %s", hc.Name, hc.Labels[Label], fleet).
		Fix("Delete it with that fleet's file, or move it to this one first with `%s`.", tasks.FleetApply)
}
