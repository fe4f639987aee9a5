package fleet

import (
	"cmp"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/flow"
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
