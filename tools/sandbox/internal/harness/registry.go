package harness

import (
	"encoding/json"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/require"
)

// Release reads a version's multi-architecture release from the sandbox's registry, with its pull secret.
func (s *Sandbox) Release(t testing.TB, version string) *remote.Descriptor {
	t.Helper()
	tag, err := name.NewTag(s.Settings["RELEASE_REPOSITORY"] + ":" + version + "-multi")
	require.NoError(t, err)
	var secret struct{ Auths map[string]authn.AuthConfig }
	require.NoError(t, json.Unmarshal(ReadFile(t, s.Settings["PULL_SECRET"]), &secret))
	account := authn.FromConfig(secret.Auths[tag.RegistryStr()])
	release, err := remote.Get(tag, remote.WithTransport(s.Azure.Client.Transport), remote.WithAuth(account))
	require.NoError(t, err)
	return release
}
