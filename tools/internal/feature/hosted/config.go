package hosted

import (
	"time"

	"hcpkit/tools/internal/config/settings"
)

// config is what the cluster's steps take from the settings, beside the objects that Build makes of them.
type config struct {
	pullSecretPath string
	// sshKeyPath is empty unless the user gives a public key. Without one, a key is made at generatedSSHKeyPath.
	sshKeyPath, generatedSSHKeyPath string
	// givenArch is empty unless ARCH is given.
	givenArch string
	// forceAfter is how long a deletion may hang before FORCE=1 removes its finalizers.
	forceAfter time.Duration
}

func configOf(v *settings.Values) config {
	cfg := config{
		pullSecretPath:      settings.PullSecret.Of(v),
		sshKeyPath:          settings.SSHKey.Of(v),
		generatedSSHKeyPath: v.ClusterFile("ssh-key"),
		forceAfter:          min(settings.Timeout.Of(v)/2, 10*time.Minute),
	}
	if v.IsSet(settings.Arch) {
		cfg.givenArch = settings.Arch.Of(v)
	}
	return cfg
}
