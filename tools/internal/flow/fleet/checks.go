package fleet

import (
	"cmp"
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

// ownKeyChecks refuse one key in two clusters' files, which their paths do not show.
func (r *run) ownKeyChecks() (checks []check.Check) {
	selected := map[*fleetfile.Cluster]*flow.Cluster{}
	for i, c := range r.Clusters {
		selected[r.fleet.Selected[i]] = c
	}
	holders := map[string][]*fleetfile.Cluster{}
	var sharedIDs []string
	for _, entry := range r.fleet.Clusters {
		key, _ := signing.NewPair(entry.Settings).Read() // The key's own step reports a faulty file.
		if c := selected[entry]; c != nil {
			key = cmp.Or(c.Keys.InUse, key)
		}
		if key == nil {
			continue
		}
		id := signing.ID(&key.PublicKey)
		holders[id] = append(holders[id], entry)
		if len(holders[id]) == 2 {
			sharedIDs = append(sharedIDs, id)
		}
	}
	for _, id := range sharedIDs {
		for i, entry := range holders[id] {
			if c := selected[entry]; c != nil {
				next := holders[id][(i+1)%len(holders[id])]
				checks = append(checks, check.Known("fleet/own-key", c.Name, r.sharedKey(c, next)))
			}
		}
	}
	return checks
}

// sharedKey refuses a new cluster, and warns of one that exists.
func (r *run) sharedKey(c *flow.Cluster, other *fleetfile.Cluster) error {
	shared := fault.New("its signing key is the same as that of %s (%s), so either could act as the other", other.Name, other.Origin)
	if c.Existing == nil {
		return shared.Fix("Move %s away to have a new key made.", c.Keys.PrivatePath)
	}
	return fault.Warn("%w", shared).
		Fix("Run `%s`, unless the other cluster is still to be created.", suggestFor(r.Session, c.Name, tasks.Day2RotateSigningKey))
}

// creationOnlyCheck warns where an existing cluster differs from the file in what is set only at creation.
func (r *run) creationOnlyCheck(c *flow.Cluster) check.Check {
	return check.Quiet("fleet/day2", c.Name, func(ctx context.Context) error {
		pools, err := livePools(ctx, c)
		if c.Existing == nil || err != nil {
			return err
		}
		var warnings []error
		if want, have := c.Settings.Release(), c.Existing.Spec.Release.Image; want != "" && want != have {
			warnings = append(warnings, fault.Warn("RELEASE_IMAGE is %s, but the cluster keeps %s", want, have).
				Fix("`%s` changes releases.", tasks.FleetUpgrade))
		}
		for _, pool := range pools {
			warnings = append(warnings, r.poolWarning(c, &pool))
		}
		return errors.Join(warnings...)
	}, kube.AccessCheck)
}

func (r *run) poolWarning(c *flow.Cluster, pool *hyperv1.NodePool) error {
	for _, listed := range r.entryOf(c).Pools {
		if listed.Name == pool.Name {
			return r.sizeWarning(c, pool, sizeIn(listed.Settings))
		}
	}
	if pool.Labels[kube.FleetLabel] != "" {
		return fault.Warn("node pool %s is no longer in the fleet file; it is left running", pool.Name).
			Fix("`%s` deletes it.", suggestFor(r.Session, c.Name, tasks.Day2NodePoolDelete.With("NODEPOOL="+pool.Name)))
	}
	v := c.Settings
	zone := strings.TrimPrefix(pool.Name, c.Name+"-")
	isFirstPool := pool.Name == c.Name || slices.Contains(settings.AvailabilityZones.Of(v), zone)
	if !isFirstPool {
		return nil
	}
	return r.sizeWarning(c, pool, fixedSize(settings.NodePoolReplicas.Of(v), v.Origin(settings.NodePoolReplicas)))
}

// size is a pool's, as the task that sets it and its arguments.
type size struct {
	task *tasks.Task
	args []string
	// origin is the line that gives the size. It is empty for a default.
	origin string
}

func fixedSize(replicas int32, origin string) size {
	return size{tasks.Day2Scale, []string{fmt.Sprint("REPLICAS=", replicas)}, origin}
}

func boundedSize(least, most int32, origin string) size {
	return size{tasks.Day2Autoscale, []string{fmt.Sprint("MIN=", least), fmt.Sprint("MAX=", most)}, origin}
}

func sizeIn(v *settings.Values) size {
	if v.IsSet(settings.MinNodes) {
		return boundedSize(settings.MinNodes.Of(v), settings.MaxNodes.Of(v), v.Origin(settings.MinNodes))
	}
	return fixedSize(settings.Replicas.Of(v), v.Origin(settings.Replicas))
}

// sizeWarning is for a pool whose size is not the one that the file gives.
func (r *run) sizeWarning(c *flow.Cluster, pool *hyperv1.NodePool, want size) error {
	have := fixedSize(readiness.WantedNodes(pool), "")
	if bounds := pool.Spec.AutoScaling; bounds != nil {
		have = boundedSize(bounds.Min, bounds.Max, "")
	}
	if want.origin == "" || slices.Equal(have.args, want.args) {
		return nil
	}
	resize := want.task.With(append([]string{"NODEPOOL=" + pool.Name}, want.args...)...)
	return fault.Warn("node pool %s keeps %s, where %s says %s: sizes are set only at creation",
		pool.Name, strings.Join(have.args, " "), want.origin, strings.Join(want.args, " ")).
		Fix("Correct that line, or run `%s`.", suggestFor(r.Session, c.Name, resize))
}
