package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform/signing"
)

// ownKeys refuses one key in two clusters' files, which their paths do not show.
func (r *run) ownKeys() (checks []check.Check) {
	members := map[string]*flow.Member{}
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
func (r *run) leftAlone(m *flow.Member, entry *fleetfile.Cluster) check.Check {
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
			notes = append(notes, fault.Warn("RELEASE_IMAGE is %s, but the cluster keeps %s", want, m.Existing.Spec.Release.Image).Fix("`%s` changes releases.", tasks.FleetUpgrade))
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
			case isFirstPool(m, pool.Name) && m.Settings.IsSet(settings.NodePoolReplicas):
				size := settings.Given{Name: settings.Replicas.Name, Text: m.Settings.Text(settings.NodePoolReplicas), Origin: m.Settings.Origin(settings.NodePoolReplicas)}
				notes = append(notes, r.resized(m, pool, settings.New("", size)))
			}
		}
		return "", errors.Join(notes...)
	}}
}

// resized warns of a pool whose size is not the one in v, and gives the command that would make it so.
func (r *run) resized(m *flow.Member, pool *hyperv1.NodePool, v *settings.Values) error {
	have := []string{fmt.Sprintf("REPLICAS=%d", readiness.WantedNodes(pool))}
	if bounds := pool.Spec.AutoScaling; bounds != nil {
		have = []string{fmt.Sprintf("MIN=%d", bounds.Min), fmt.Sprintf("MAX=%d", bounds.Max)}
	}
	task, origin, want := "day2:scale", v.Origin(settings.Replicas), []string{fmt.Sprintf("REPLICAS=%d", settings.Replicas.Of(v))}
	if v.IsSet(settings.MinNodes) {
		task, origin = "day2:autoscale", v.Origin(settings.MinNodes)
		want = []string{fmt.Sprintf("MIN=%d", settings.MinNodes.Of(v)), fmt.Sprintf("MAX=%d", settings.MaxNodes.Of(v))}
	}
	if origin == "" || slices.Equal(have, want) {
		return nil
	}
	return fault.Warn("node pool %s keeps %s, where %s says %s: sizes are set only at creation", pool.Name, strings.Join(have, " "), origin, strings.Join(want, " ")).
		Fix("Correct that line, or run `%s`.", taskFor(r.Session, m.Name, task, append([]string{"NODEPOOL=" + pool.Name}, want...)...))
}
