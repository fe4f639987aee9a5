package settings

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALogIsShownNoValueThatMayBeASecret(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"PREFIX", "demo", "demo"},
		{"PULL_SECRET", "/keys/pull.json", "/keys/pull.json"},
		{"AZURE_CLIENT_SECRET", "short", "[secret]"},
		{"AZURE_CLIENT_ID", "pasted~secret", "[faulty]"},
		{"PULL_SECRET", `{"auths": {}}`, "[faulty]"},
		{"CLUSTER_PATCH", `{"spec": {}}`, "[content]"},
		{"NODEPOOL_PATCH", "spec: {replicas: 1}", "[content]"},
	} {
		v := New(t.TempDir(), Given{Name: c.name, Text: c.text, Origin: FromCommandLine})
		require.Equal(t, c.want, v.Shown(Lookup(c.name)), c.name)
	}
}
