package release

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

const sample = `{"auths": {"quay.io": {"auth": "bWU6c2VjcmV0LW9uZQ==", "email": "me@example.com"},
	"quay.io/team": {"username": "team", "password": "secret-two"}}}`

func TestTheMostSpecificEntryIsUsed(t *testing.T) {
	secret, err := ParsePullSecret([]byte(sample))
	require.NoError(t, err)
	for repository, user := range map[string]string{
		"quay.io/team/release":        "team",
		"quay.io/teams/release":       "me",
		"quay.io.example.com/release": "",
	} {
		credentials, _ := secret.credentialsFor(repository)
		require.Equal(t, user, credentials.Username, repository)
	}
	require.True(t, secret.Matches([]byte("\n "+sample)))
	require.False(t, secret.Matches([]byte(`{"auths": {"quay.io": {"auth": "bWU6b3RoZXI="}}}`)))
}

func TestAMalformedPullSecretIsDescribedAndNotQuoted(t *testing.T) {
	for content, want := range map[string]string{
		"": "is empty", "{\n \"auths\": hunter2}": "line 2", `"hunter2"`: "not a JSON object", `{"auth": "hunter2"}`: "no registry",
		`{"auths": {"quay.io": {"auth": "hunter2!"}}}`: "base64", `{"auths": {"quay.io": {}}}`: "no credentials for quay.io",
	} {
		_, err := ParsePullSecret([]byte(content))
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzPullSecret(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, content []byte) {
		if secret, err := ParsePullSecret(content); err == nil {
			require.True(t, json.Valid(secret.JSON))
			require.True(t, secret.Matches(secret.JSON))
		}
	})
}
