package fleetfile

import (
	"errors"
	"slices"

	"hcpkit/tools/internal/config/claim"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
)

// oneClustersSettings refuses names that come from outside the fleet file. They
// describe the single cluster of .env, whose resources the fleet would take for its own.
func oneClustersSettings(v *settings.Values, defaults []settings.Given) error {
	var faults []error
	for _, s := range settings.All() {
		cleared := slices.ContainsFunc(defaults, func(g settings.Given) bool { return g.Name == s.Name && g.Text == "" })
		if !v.IsSet(s) || !namesOneCluster(s) {
			continue
		}
		shared := fault.New("%s (%s) would be shared by every cluster of the fleet, and each needs its own", s.Name, v.Origin(s))
		switch {
		case v.Typed(s):
			faults = append(faults, shared.Fix("Leave it out. ONLY= selects clusters."))
		case s != settings.Prefix.Setting && !cleared: // Every entry has its own PREFIX.
			faults = append(faults, shared.Fix(`Remove it there, or have the fleet ignore it by writing %s: "" under defaults.`, s.Name))
		}
	}
	return errors.Join(faults...)
}

// clashes refuses two clusters that would share a name, a group, a key or an issuer.
// Token subjects carry no cluster name, so with the last two one cluster could act as the other.
func clashes(clusters []*Cluster) error {
	type holder struct {
		*Cluster
		claim claim.Claim
	}
	held := map[[3]string]holder{}
	var faults []error
	for _, c := range clusters {
		if keys := c.Settings.KeyFiles(); keys.FromPreview && !c.Settings.IsSet(settings.SigningKeyPath) {
			return fault.New("cluster %s (%s) would sign with %s, which lies in the working folder, and each cluster needs its own key",
				c.Name, c.Origin, files.Display(keys.PrivatePath)).
				Fix("Write OUTPUT_DIR: %s under defaults to keep every cluster's key there. "+
					"If that key is one cluster's, name it in that entry's %s.",
					settings.OutputDir.Of(c.Settings), settings.SigningKeyPath.Name)
		}
		for _, wanted := range claim.Of(c.Settings) {
			other, taken := held[wanted.Key()]
			if !taken {
				held[wanted.Key()] = holder{c, wanted}
			}
			if !taken || other.Cluster == c || !wanted.Clashes(other.claim) {
				continue
			}
			clash := fault.New("the clusters of %s and %s would share %s %s", other.Origin, c.Origin, wanted.What, wanted.Value)
			faults = append(faults, clash.Fix("Give each its own %s.", wanted.Setting.Name))
			break // All else that they share nearly always follows from it.
		}
	}
	if len(faults) > 0 {
		return errors.Join(faults...)
	}
	return poolClashes(clusters)
}

func poolClashes(clusters []*Cluster) error {
	origins := map[[2]string]string{}
	var faults []error
	take := func(c *Cluster, name, origin string) {
		if earlier, taken := origins[[2]string{c.Namespace, name}]; taken {
			faults = append(faults, fault.New("%s and %s would both make a node pool named %s", earlier, origin, name).
				Fix("Change one's NODEPOOL or CLUSTER_NAME."))
		}
		origins[[2]string{c.Namespace, name}] = origin
	}
	for _, c := range clusters {
		zones := settings.AvailabilityZones.Of(c.Settings)
		if len(zones) == 0 && c.Name != "" {
			take(c, c.Name, c.Origin)
		}
		for _, zone := range zones {
			take(c, c.Name+"-"+zone, c.Origin)
		}
		for _, pool := range c.Pools {
			take(c, pool.Name, pool.Origin)
		}
	}
	return errors.Join(faults...)
}
