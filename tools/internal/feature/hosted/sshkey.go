package hosted

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io/fs"
	"strings"

	"golang.org/x/crypto/ssh"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/shell"
)

const (
	sshEntry = "id_rsa.pub"
	// sshCopy is the operator's copy of the Secret, in the control plane's namespace.
	sshCopy = "ssh-key"
)

// sshSecret is never compared, since a new key would replace every node.
func (s submission) sshSecret() secret {
	given, generated := s.Config.SSHKeyPath, s.Settings.ClusterFile("ssh-key")
	return secret{
		id:    "cluster/ssh-key",
		name:  secretNamesOf(s.Name, s.Existing).ssh,
		entry: sshEntry,
		content: func(ctx context.Context) ([]byte, error) {
			if given != "" {
				keys, err := readSSHKey(given)
				if fault.Stops(err) {
					return nil, err
				}
				return keys, nil // The check has shown any warning.
			}
			// Only the first machine has the private half. Any other would make a new key for a Secret that has been lost.
			if inUse, err := s.sshKeyInUse(ctx); inUse != nil || err != nil {
				return inUse, err
			}
			return generateSSHKey(generated)
		},
		explain: func(create string) []string {
			if given != "" {
				return fromFile(create, given)
			}
			return []string{
				shell.Line("test", "-f", generated) + " ||\n  " + shell.Line("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", generated),
				shell.Line("ssh-keygen", "-y", "-f", generated) + " |\n  " + create,
			}
		},
	}
}

// sshKeyInUse is the public key that an existing cluster's nodes get, or nil if the operator has not handed one on.
func (s submission) sshKeyInUse(ctx context.Context) ([]byte, error) {
	if s.Existing == nil {
		return nil, nil
	}
	copied, err := readSecret(ctx, s.Mgmt, ControlPlaneNamespace(s.Namespace, s.Name), sshCopy)
	return copied.Data[sshEntry], err
}

// readSSHKey reads a .pub or an authorized_keys file. It leaves out other lines, such as a private key's, with a fault.Warn.
func readSSHKey(path string) ([]byte, error) {
	text, err := files.ReadText(settings.SSHKey.Name, path)
	if err != nil {
		return nil, err
	}
	const fix = "Point SSH_KEY at the .pub file, or unset it to have a key made. `ssh-keygen -y -f FILE` prints the " +
		"public half of a private key, and `ssh-keygen -i -f FILE` converts an SSH2 PUBLIC KEY (for PEM, add -m PKCS8)."
	if !holdsSSHKey(text) {
		return nil, fault.New("SSH_KEY: %s is not a public SSH key", path).Fix(fix)
	}
	var keys []byte
	var stray error
	for i, line := range strings.SplitAfter(text, "\n") {
		trimmed := strings.TrimSpace(line)
		switch {
		case trimmed == "" || trimmed[0] == '#' || holdsSSHKey(line):
			keys = append(keys, line...)
		case stray == nil:
			stray = fault.Warn("SSH_KEY: the lines of %s that are no public key are left out, first line %d", path, i+1).
				Fix("Keep each key on one line, and nothing else in the file.")
		}
	}
	return keys, stray
}

func holdsSSHKey(text string) bool {
	_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	return err == nil
}

// generateSSHKey makes an ECDSA key, which takes no time and which FIPS nodes accept. It keeps an existing one.
func generateSSHKey(path string) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, err
	}
	if err := files.Create(path, pem.EncodeToMemory(block)); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	text, err := files.ReadText(settings.SSHKey.Name, path)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey([]byte(text))
	if err != nil {
		return nil, fault.New("%s is not an unencrypted SSH key", path).Fix("Move it away, or set SSH_KEY to a public key.")
	}
	return ssh.MarshalAuthorizedKey(signer.PublicKey()), nil
}
