package fleet

import (
	"context"
	"errors"
	"slices"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/check"
	"hcpkit/tools/internal/cluster"
	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/fleetfile"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/lifecycle"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/settings"
	"hcpkit/tools/internal/signing"
)

// Label holds the fleet's name on its HostedClusters and their extra node pools.
const Label = "hcpkit/fleet"

const notListed = "not in the file"

// census lists the HostedClusters of every namespace in one request.
func census(ctx context.Context, mgmt *kube.Client) ([]hyperv1.HostedCluster, error) {
	if _, err := mgmt.UID(ctx); err != nil {
		return nil, err
	}
	var list hyperv1.HostedClusterList
	err := mgmt.ListAny(ctx, &list)
	return list.Items, err
}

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

func (s stray) remedy() string {
	return "To delete it, put its entry back and run `task fleet:destroy ONLY=" + s.Name + "`. To keep it outside the fleet, run `oc label hostedcluster " +
		s.Name + " --namespace " + s.Namespace + " " + Label + "-`."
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
	if hc == nil || hc.Labels[Label] == fleet || !kube.Owned(hc) && !settings.Adopt.Of(c.Settings) {
		return nil
	}
	return graph.For(c.Name, cluster.Phase, &graph.Step{
		Name: "fleet/member", Title: "membership of fleet " + fleet, Needs: []string{cluster.SubmitStep},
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

// ownKeys refuses one key in two clusters' files, which their paths do not show.
func (r *run) ownKeys() (checks []check.Check) {
	members := map[string]*lifecycle.Member{}
	for _, m := range r.Members {
		members[m.Name] = m
	}
	holders := map[string][]*fleetfile.Cluster{}
	var ids []string
	for _, c := range r.Clusters {
		key, _ := signing.NewPair(c.Settings).Read() // The key's own step reports a faulty file.
		if m := members[c.Name]; m != nil && m.Keys.InUse != nil {
			key = m.Keys.InUse
		}
		if key == nil {
			continue
		}
		id := signing.ID(&key.PublicKey)
		if holders[id] = append(holders[id], c); len(holders[id]) == 2 {
			ids = append(ids, id)
		}
	}
	for _, id := range ids {
		for i, c := range holders[id] {
			m, other := members[c.Name], holders[id][(i+1)%len(holders[id])]
			if m == nil {
				continue
			}
			err := fault.New("its signing key is the same as that of %s (%s), so either could act as the other", other.Name, other.Origin).
				Fix("Move %s away to have a new key made.", m.Keys.PrivatePath)
			if m.Existing != nil {
				err = fault.Warn("%w", err).Fix("Run `%s`, unless the other cluster is still to be created.", taskFor(r.Session, c.Name, "day2:rotate-signing-key"))
			}
			checks = append(checks, check.Known("fleet/own-key", c.Name, err))
		}
	}
	return checks
}

// leftAlone says where an existing cluster has gone its own way in what is set only at creation.
func (r *run) leftAlone(m *lifecycle.Member, entry *fleetfile.Cluster) check.Check {
	return check.Check{Name: "fleet/day2", Cluster: m.Name, Needs: []string{kube.AccessCheck}, Run: func(ctx context.Context) (string, error) {
		if m.Existing == nil {
			return "", nil
		}
		pools, err := livePools(ctx, m)
		if err != nil {
			return "", err
		}
		var notes []error
		if want := m.Settings.Release(); want != "" && want != m.Existing.Spec.Release.Image {
			notes = append(notes, fault.Warn("RELEASE_IMAGE is %s, but the cluster keeps %s", want, m.Existing.Spec.Release.Image).Fix("`%s` changes releases.", r.Session.Task("fleet:upgrade")))
		}
		for i := range pools {
			pool := &pools[i]
			at := slices.IndexFunc(entry.Pools, func(p fleetfile.Pool) bool { return p.Name == pool.Name })
			switch {
			case at >= 0:
				notes = append(notes, r.resized(m, pool, entry.Pools[at].Settings))
			case pool.Labels[Label] != "":
				notes = append(notes, fault.Warn("node pool %s is no longer in the fleet file; it is left running", pool.Name).
					Fix("`%s` deletes it.", taskFor(r.Session, m.Name, "day2:nodepool:delete", "NODEPOOL="+pool.Name)))
			case isFirstPool(m, pool.Name) && m.Settings.IsSet(settings.NodePoolReplicas.Setting):
				size := settings.Given{Name: settings.Replicas.Name, Text: m.Settings.Text(settings.NodePoolReplicas.Setting), Origin: m.Settings.Origin(settings.NodePoolReplicas.Setting)}
				notes = append(notes, r.resized(m, pool, settings.New("", size)))
			}
		}
		return "", errors.Join(notes...)
	}}
}
