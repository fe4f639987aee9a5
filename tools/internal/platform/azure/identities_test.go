package azure

import (
	"net/http"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/msi/armmsi"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
)

func TestACredentialGoesOnlyWithAnIdentityThatIsDeleted(t *testing.T) {
	for _, c := range []struct{ foreign, identitiesStay, goes bool }{{false, false, true}, {false, true, false}, {true, false, false}} {
		i := &identity{resource: resource[armmsi.Identity]{
			cloud: &Cloud{Cluster: &platform.Cluster{}, issuer: &issuer.Issuer{URL: func() string { return "https://issuer" }}, identitiesStay: c.identitiesStay},
			live:  &armmsi.Identity{}, state: graph.State{Exists: true, Foreign: c.foreign},
		}}
		f := &credential{identity: i}
		_, err := i.listed.Get(i.principalID(), func() ([]*armmsi.FederatedIdentityCredential, error) {
			return []*armmsi.FederatedIdentityCredential{{Name: new(f.name())}}, nil
		})
		require.NoError(t, err)
		state, err := f.look(t.Context())
		require.NoError(t, err)
		require.True(t, state.Exists && !state.Foreign, "%+v", c)
		require.Equal(t, c.goes, state.GoesWithParent, "%+v", c)
	}
}

func TestTheContainerOutlivesEveryIdentity(t *testing.T) {
	t.Setenv("PATH", t.TempDir()) // No az, so nothing can sign in.
	v := settings.New(t.TempDir())
	c := &Cloud{Account: Connect(v, http.DefaultTransport), Cluster: &platform.Cluster{Settings: v, Keys: &signing.Pair{}}}
	c.persistent = c.groupNamed("common", shared)
	container := c.issuerSteps(t.Context())[1]
	identities, _ := c.identitySteps()
	require.Equal(t, containerStep, container.Name)
	require.ElementsMatch(t, graph.Names(identities), container.RemoveAfter)
}
