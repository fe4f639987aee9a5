package fleetfile

import (
	"errors"
	"path"
	"slices"
	"strings"

	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/files"
	"hcpkit/tools/internal/settings"
	"hcpkit/tools/internal/signing"
)

// oneClustersSettings refuses names that come from outside the fleet file. They
// describe the single cluster of .env, whose resources the fleet would take for its own.
func oneClustersSettings(v *settings.Values, defaults []settings.Given) error {
	var faults []error
	for _, s := range settings.All() {
		cleared := slices.ContainsFunc(defaults, func(g settings.Given) bool { return g.Name == s.Name && g.Text == "" })
		switch origin := v.Origin(s); {
		case origin == "" || !namesOneCluster(s):
		case origin == settings.FromCommandLine:
			faults = append(faults, fault.New("%s (%s) would be shared by every cluster of the fleet, and each needs its own", s.Name, origin).
				Fix("Leave it out. ONLY= selects clusters."))
		case s != settings.Prefix.Setting && !cleared: // Every entry has its own PREFIX.
			faults = append(faults, fault.New("%s (%s) would be shared by every cluster of the fleet, and each needs its own", s.Name, origin).
				Fix(`Remove it there, or have the fleet ignore it by writing %s: "" under defaults.`, s.Name))
		}
	}
	return errors.Join(faults...)
}

// claim is something that only one cluster can have.
type claim struct {
	what, value string
	// setting is the one to change.
	setting *settings.Setting
	// within narrows where the value must be unique.
	within string
	// shared claims clash only with exclusive ones.
	shared bool
}

func claimsOf(c *Cluster) []claim {
	v := c.Settings
	of := func(what string, s *settings.Setting) claim { return claim{what: what, value: v.Text(s), setting: s} }
	keys := signing.NewPair(v)
	claims := []claim{
		of("the prefix", settings.Prefix.Setting),
		of("the name", settings.ClusterName.Setting),
		of("the infra ID", settings.InfraID.Setting),
		{what: "the control plane namespace", value: c.Namespace + "-" + c.Name, setting: settings.ClusterName.Setting},
		{what: "the signing key", value: files.Display(keys.PrivatePath), setting: settings.SigningKeyPath.Setting},
		{what: "the public key", value: files.Display(keys.PublicPath), setting: settings.PublicKeyPath.Setting},
		{what: "the issuer", value: strings.TrimRight(settings.IssuerURL.Of(v), "/"), setting: settings.IssuerURL.Setting},
		of("the Karmada member name", settings.KarmadaMemberName.Setting),
	}
	if settings.Platform.Of(v) != settings.Azure {
		return claims
	}
	container := of("the issuer container", settings.Container.Setting)
	if url := settings.IssuerURL.Of(v); strings.Contains(url, ".blob.") {
		container.value, container.setting = path.Base(url), settings.IssuerURL.Setting
	}
	container.within = settings.StorageAccount.Of(v)
	const group = "the resource group"
	persistent := of(group, settings.PersistentGroup.Setting)
	persistent.shared = true
	return append(claims, container, persistent,
		of(group, settings.ManagedGroup.Setting), of(group, settings.VNetGroup.Setting), of(group, settings.NSGGroup.Setting))
}

// clashes refuses two clusters that would share a name, a group, a key or an issuer.
// Token subjects carry no cluster name, so with the last two one cluster could act as the other.
func clashes(clusters []*Cluster) error {
	type holder struct {
		*Cluster
		shared bool
	}
	held := map[[3]string]holder{}
	var faults []error
	for _, c := range clusters {
		if keys := signing.NewPair(c.Settings); keys.FromPreview && !c.Settings.IsSet(settings.SigningKeyPath.Setting) {
			return fault.New("cluster %s (%s) would sign with %s, which lies in the working folder, and each cluster needs its own key", c.Name, c.Origin, files.Display(keys.PrivatePath)).
				Fix("Write OUTPUT_DIR: %s under defaults to keep every cluster's key there. If that key is one cluster's, name it in that entry's %s.",
					settings.OutputDir.Of(c.Settings), settings.SigningKeyPath.Name)
		}
		for _, claim := range claimsOf(c) {
			// Azure's names, and file names on macOS and Windows, ignore case.
			key := [3]string{claim.what, claim.within, strings.ToLower(claim.value)}
			other, taken := held[key]
			if !taken {
				held[key] = holder{c, claim.shared}
			}
			if !taken || claim.value == "" || other.Cluster == c || other.shared && claim.shared {
				continue
			}
			faults = append(faults, fault.New("the clusters of %s and %s would share %s %s", other.Origin, c.Origin, claim.what, claim.value).
				Fix("Give each its own %s.", claim.setting.Name))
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
			faults = append(faults, fault.New("%s and %s would both make a node pool named %s", earlier, origin, name).Fix("Change one's NODEPOOL or CLUSTER_NAME."))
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
