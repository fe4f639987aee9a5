// Package release reads pull secrets, and with them what a release image says of itself.
package release

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
)

const downloadAgain = "Download it again from console.redhat.com/openshift/install/pull-secret, and save it unchanged."

// PullSecret is a checked container registry credentials file.
type PullSecret struct {
	// JSON is the content as plain UTF-8, for a Secret.
	JSON    []byte
	entries map[string]authn.AuthConfig
}

type registryEntry struct {
	Auth     string `json:"auth"`
	Username string `json:"username"`
	Password string `json:"password"`
}

// ReadPullSecret reads the file named by PULL_SECRET.
func ReadPullSecret(v *settings.Values) (*PullSecret, error) {
	path := settings.PullSecret.Of(v)
	text, err := files.ReadText(settings.PullSecret.Name, path)
	if err != nil {
		return nil, err
	}
	secret, err := ParsePullSecret([]byte(text))
	if err != nil {
		return nil, fault.New("PULL_SECRET: %s %w", files.Display(path), err).Fix(downloadAgain)
	}
	return secret, nil
}

// ParsePullSecret checks the structure. Its errors complete "the file ...", and quote none of it.
func ParsePullSecret(content []byte) (*PullSecret, error) {
	var file struct {
		Auths map[string]registryEntry `json:"auths"`
	}
	if err := files.DecodeJSON(content, &file); err != nil {
		return nil, err
	}
	if len(file.Auths) == 0 {
		return nil, errors.New(`has no registry under "auths"`)
	}
	secret := &PullSecret{entries: map[string]authn.AuthConfig{}}
	for _, registry := range slices.Sorted(maps.Keys(file.Auths)) {
		entry := file.Auths[registry]
		if entry.Auth != "" {
			decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(entry.Auth, "="))
			username, password, paired := strings.Cut(string(decoded), ":")
			if err != nil || !paired {
				return nil, fmt.Errorf(`has an "auth" for %s that is not user:password in base64`, registry)
			}
			entry.Username, entry.Password = username, password
		}
		if entry.Password == "" {
			return nil, fmt.Errorf("has no credentials for %s", registry)
		}
		fault.Hide(entry.Auth)
		fault.Hide(entry.Password)
		scope := strings.TrimSuffix(strings.TrimPrefix(registry, "https://"), "/")
		secret.entries[scope] = authn.AuthConfig{Username: entry.Username, Password: entry.Password}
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

// credentialsFor finds the most specific entry, as container runtimes do.
func (p *PullSecret) credentialsFor(repository string) (authn.AuthConfig, bool) {
	for scope := repository; ; {
		if config, ok := p.entries[scope]; ok {
			return config, true
		}
		slash := strings.LastIndexByte(scope, '/')
		if slash < 0 {
			return authn.AuthConfig{}, false
		}
		scope = scope[:slash]
	}
}
