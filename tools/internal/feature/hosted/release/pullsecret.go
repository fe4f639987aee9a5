// Package release reads pull secrets, and with them what a release image says of itself.
package release

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
)

const downloadAgain = "Download it again from console.redhat.com/openshift/install/pull-secret, and save it unchanged."

var (
	errNoAuths  = errors.New(`has no "auths"`)
	errBadEntry = errors.New("has a malformed entry")
)

// PullSecret is a checked container registry credentials file.
type PullSecret struct {
	// JSON is the content as plain UTF-8, for a Secret. It has "auths", the only form that HyperShift reads.
	JSON []byte
	// Warning, if set, says that the file itself is in another form.
	Warning error

	entries map[string]authn.AuthConfig
}

// dockerConfig is a .dockerconfigjson.
type dockerConfig[Entry any] struct {
	Auths map[string]Entry `json:"auths"`
}

// ReadPullSecret reads the file named by PULL_SECRET, which may also be an old .dockercfg.
func ReadPullSecret(v *settings.Values) (*PullSecret, error) {
	path := settings.PullSecret.Of(v)
	text, err := files.ReadText(settings.PullSecret.Name, path)
	if err != nil {
		return nil, err
	}
	secret, err := ParsePullSecret([]byte(text))
	if err == nil {
		return secret, nil
	}
	fix := downloadAgain + " `oc extract secret/NAME --to=-` takes one out of a Secret."
	switch {
	case errors.Is(err, errBadEntry):
		fix = "Correct or remove that entry: with it, the kubelet and HyperShift read none of the file."
	case errors.Is(err, errNoAuths):
		old, err := ParsePullSecret([]byte(`{"auths":` + text + `}`))
		if err == nil && len(old.usable()) > 0 {
			old.Warning = fault.Warn("PULL_SECRET: %s is an old .dockercfg, which hcpkit converts", files.Display(path)).
				Fix("For the hypershift CLI, or a script from EXPLAIN=1, convert it with `jq '{auths: .}'`.")
			return old, nil
		}
	}
	return nil, fault.New("PULL_SECRET: %s %w", files.Display(path), err).Fix("%s", fix)
}

// ReadAuthFile returns the checked content of a private registry's auth file, which the setting of that name gives.
func ReadAuthFile(setting, path string) ([]byte, error) {
	text, err := files.ReadText(setting, path)
	if err != nil {
		return nil, err
	}
	secret, err := ParsePullSecret([]byte(text))
	if err != nil {
		return nil, fault.New("%s: %s %w", setting, files.Display(path), err).
			Fix("Write it with `podman login --authfile FILE REGISTRY`.")
	}
	return secret.JSON, nil
}

// ParsePullSecret takes what HyperShift takes in a Secret. Its errors complete "the file ...", and quote none of it.
func ParsePullSecret(content []byte) (*PullSecret, error) {
	var file dockerConfig[json.RawMessage]
	if err := files.DecodeJSON(content, &file); err != nil {
		return nil, err
	}
	if file.Auths == nil {
		return nil, errNoAuths
	}
	secret := &PullSecret{entries: map[string]authn.AuthConfig{}}
	var malformed error
	for _, registry := range slices.Sorted(maps.Keys(file.Auths)) {
		var entry authn.AuthConfig
		if json.Unmarshal(file.Auths[registry], &entry) != nil {
			malformed = fmt.Errorf(`%w for %s, which needs an "auth" that is user:password in base64`, errBadEntry, registry)
		}
		for _, credential := range []string{entry.Auth, entry.Password, entry.IdentityToken, entry.RegistryToken} {
			fault.Hide(credential)
		}
		entry.Auth = "" // It is only another spelling of the user and password.
		secret.entries[registry] = entry
	}
	if malformed != nil {
		return nil, malformed
	}
	var err error
	secret.JSON, err = json.Marshal(json.RawMessage(content))
	return secret, err
}

// Matches reports whether content holds the same credentials, however it is laid out.
func (p *PullSecret) Matches(content []byte) bool {
	other, err := ParsePullSecret(content)
	return err == nil && maps.Equal(p.entries, other.entries)
}
