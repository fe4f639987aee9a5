package hosted

import (
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/platform"
)

// lostSSHKey warns a GitHub job that is about to make an SSH key, whose private half is stored nowhere else.
func lostSSHKey(c *platform.Cluster) error {
	if !c.Settings.InGitHubJob() || c.Existing != nil || c.Config.SSHKeyPath != "" {
		return nil
	}
	return fault.Warn("the nodes of cluster %s get a new SSH key, whose private half is lost with this runner", c.Name).
		Fix("To be able to log in to them, commit a public key and set SSH_KEY to its path.")
}

// LastKeyCheck warns a GitHub job that would publish a signing key which it cannot store on the management cluster.
func LastKeyCheck(c *platform.Cluster) check.Check {
	var lost error
	if c.Settings.InGitHubJob() && c.Unknown != nil && !c.Keys.Chosen {
		lost = fault.Warn("without the management cluster, the only copy of the signing key is %s, which is lost with this runner",
			files.Display(c.Keys.PrivatePath)).
			Fix("Give the job MGMT_KUBECONFIG, or a key that you keep as SA_TOKEN_ISSUER_PRIVATE_KEY_PATH.")
	}
	return check.Known("prereq/signing-key-copy", c.Name, lost)
}
