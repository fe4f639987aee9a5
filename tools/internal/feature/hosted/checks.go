package hosted

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform"
)

// Checks are those of the cluster's own names and files.
func Checks(c *platform.Cluster) []check.Check {
	var sshKey, previewKey error
	if path := c.Config.SSHKeyPath; path != "" {
		_, sshKey = readSSHKey(path)
	}
	if c.Keys.FromPreview && c.Existing == nil && !c.Settings.IsSet(settings.SigningKeyPath) {
		previewKey = fault.Warn("using the signing key %s from the working folder; "+
			"clusters that share a key and an issuer can act as each other", c.Keys.PrivatePath).
			Fix("Move that file away to give each cluster its own key.")
	}
	hostErr := cmp.Or(
		longHostname(consoleHost(NewHostedCluster(c)), "PARENT_DNS_ZONE"),
		longHostname("konnectivity-"+c.Name+"."+c.Config.ExternalDNSDomain, "EXTERNAL_DNS_DOMAIN"))
	return []check.Check{
		check.Known("cluster/names", c.Name, errors.Join(longNamespace(c), hostErr)),
		check.Known("cluster/ssh-key", c.Name, sshKey),
		check.Known("prereq/signing-key", c.Name, previewKey),
	}
}

func longNamespace(c *platform.Cluster) error {
	name := ControlPlaneNamespace(c.Namespace, c.Name)
	if len(name) <= 63 {
		return nil
	}
	return fault.New("the control plane's namespace would be %s, which has %d characters where Kubernetes allows 63",
		name, len(name)).Fix("Shorten CLUSTER_NAMESPACE, or PREFIX or CLUSTER_NAME.")
}

func longHostname(host, setting string) error {
	if len(host) <= 253 {
		return nil
	}
	return fault.New("the host name %s has %d characters where DNS allows 253", host, len(host)).
		Fix("Shorten PREFIX, CLUSTER_NAME or %s.", setting)
}

// ovnRanges are what OVN-Kubernetes uses inside every cluster.
var ovnRanges = []string{"100.64.0.0/16", "100.88.0.0/16"}

// overlaps refuses node ranges that overlap those of pods and services, or those two each other.
// what says where the node ranges come from.
func overlaps(c *platform.Cluster, what string, nodes []netip.Prefix) (errs error) {
	if c.Existing != nil {
		return nil
	}
	hc, err := patchedCluster(c)
	if err != nil {
		return nil //nolint:nilerr // The HostedCluster's step reports a faulty patch.
	}
	var earlier []netip.Prefix
	for _, text := range slices.Concat(networks(hc), ovnRanges) {
		inner, err := netip.ParsePrefix(text)
		if err != nil {
			return fmt.Errorf("CLUSTER_PATCH: %w", err)
		}
		if i := slices.IndexFunc(nodes, inner.Overlaps); i >= 0 {
			errs = errors.Join(errs, fault.New("%s, %s, overlaps the range %s that the cluster uses for pods or services",
				what, nodes[i], inner).
				Fix("Choose another range, or move the cluster's with spec.networking in CLUSTER_PATCH."))
		}
		if i := slices.IndexFunc(earlier, inner.Overlaps); i >= 0 {
			errs = errors.Join(errs, fault.New("CLUSTER_PATCH: the cluster's ranges %s and %s overlap", earlier[i], inner).
				Fix("Give pods and services separate ranges."))
		}
		earlier = append(earlier, inner)
	}
	return errs
}
