package hypershiftcli

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/sandbox/internal/process"
	"hcpkit/tools/sandbox/internal/stage"
)

func fenced(t *testing.T, program string) *CLI {
	c := &CLI{program: program, folder: stage.Folder(t.TempDir()), fence: process.NewFence()}
	t.Cleanup(c.Close)
	return c
}

// recorder stands in for the network, so that no request of a credential chain is ever sent.
type recorder struct{ hosts []string }

func (r *recorder) Do(request *http.Request) (*http.Response, error) {
	r.hosts = append(r.hosts, request.URL.Host)
	return nil, errors.New("this test has no network")
}

// With no secret, the SDK's default chain would go on to a managed identity.
func TestTheCredentialChainStopsShortOfTheMetadataService(t *testing.T) {
	c := fenced(t, "")
	t.Setenv("PATH", "")
	t.Setenv("AZURE_TENANT_ID", "")
	for _, entry := range c.environ() {
		name, text, _ := strings.Cut(entry, "=")
		t.Setenv(name, text)
	}
	asked := func() []string {
		network := &recorder{}
		options := &azidentity.DefaultAzureCredentialOptions{}
		options.Transport, options.Retry.MaxRetries = network, -1
		chain, err := azidentity.NewDefaultAzureCredential(options)
		require.NoError(t, err)
		_, err = chain.GetToken(t.Context(), policy.TokenRequestOptions{Scopes: []string{"api://sandbox/.default"}})
		require.Error(t, err)
		return network.hosts
	}
	require.Empty(t, asked())

	// This chain has a managed identity in it, as that of an older SDK has.
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "prod")
	require.Equal(t, []string{c.fence.Listener.Addr().String()}, asked())
}

func TestTheProgramGetsNoneOfTheCallersEnvironment(t *testing.T) {
	t.Setenv("AZURE_CLIENT_SECRET", "the caller's")
	_, err := fenced(t, "/bin/sh").Run(t.Context(), "-c", `test -z "$AZURE_CLIENT_SECRET" && test -n "$HTTPS_PROXY"`)
	require.NoError(t, err)
}

func TestARefusedRequestFailsACommandThatWentOnWithoutIt(t *testing.T) {
	c := fenced(t, "/bin/sh")
	response, err := c.fence.Client().Get(c.fence.URL)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	_, err = c.Run(t.Context(), "-c", "true")
	require.ErrorContains(t, err, "hypershift asked for "+c.fence.Listener.Addr().String())
}
