package hosted

import (
	"cmp"
	"errors"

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
		check.Known("cluster/ssh-key", c.Name, cmp.Or(sshKey, lostSSHKey(c))),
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
