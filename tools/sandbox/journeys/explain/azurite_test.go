package explain

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/azure"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
	"hcpkit/tools/internal/ui/report"
	"hcpkit/tools/sandbox/internal/harness"
	"hcpkit/tools/sandbox/internal/process"
)

// blobOptions ask for the product's service version, which Azurite checks against those that it knows.
var blobOptions = access.ForBlobs(azcore.ClientOptions{})

// startAzurite returns the client of a container that does not exist yet, and its account's key.
func startAzurite(t *testing.T) (*container.Client, *container.SharedKeyCredential) {
	t.Helper()
	const account = "hcpoidc"
	program, dir := need(t, "azurite-blob"), t.TempDir()
	key := base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	credential, err := container.NewSharedKeyCredential(account, key)
	require.NoError(t, err)
	var client *container.Client
	require.NoError(t, process.Retry(func() error {
		port, err := process.FreePort(t.Context())
		require.NoError(t, err)
		address := "http://127.0.0.1:" + strconv.Itoa(port) + "/" + account + "/demo"
		options := &container.ClientOptions{ClientOptions: blobOptions}
		client, err = container.NewClientWithSharedKeyCredential(address, credential, options)
		require.NoError(t, err)
		server, err := process.Server{
			Path: program, Log: filepath.Join(dir, "log"),
			Args: []string{"--blobHost", "127.0.0.1", "--blobPort", strconv.Itoa(port), "--location", dir, "--disableTelemetry"},
			Env:  append(process.Scrub(os.Environ()), "AZURITE_ACCOUNTS="+account+":"+key),
			Ready: func(ctx context.Context) error {
				_, err := header(ctx, address)
				return err
			},
		}.Start(t.Context())
		if err == nil {
			t.Cleanup(server.Stop)
		}
		return err
	}))
	return client, credential
}

func header(ctx context.Context, url string) (http.Header, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	return resp.Header, resp.Body.Close()
}

func TestIssuerOnAzurite(t *testing.T) {
	store, credential := startAzurite(t)
	ctx, key := t.Context(), harness.NewKey(t)
	_, err := store.Create(ctx, &container.CreateOptions{Access: new(container.PublicAccessTypeBlob)})
	require.NoError(t, err)
	put := func(ctx context.Context, path string, content []byte, etag string) error {
		// The address is joined as the product joins it; the container's own client would escape the slashes.
		options := &blockblob.ClientOptions{ClientOptions: blobOptions}
		client, err := blockblob.NewClientWithSharedKeyCredential(store.URL()+"/"+path, credential, options)
		require.NoError(t, err)
		return azure.PutBlob(ctx, client, content, etag)
	}
	site := issuer.Issuer{URL: store.URL(), HTTP: http.DefaultClient, Put: put}
	b := graph.NewBuilder()
	private := graph.Add(b, graph.Spec[*rsa.PrivateKey]{
		Look: func(context.Context) (*rsa.PrivateKey, graph.State, error) {
			return key, graph.State{Exists: true}, nil
		},
	})
	documents := graph.Add(b, issuer.Documents{
		At:  func(context.Context) issuer.Issuer { return site },
		Key: signing.Key{Pair: &signing.Pair{}, Private: private},
	}.Spec("issuer"))
	steps, err := b.Graph()
	require.NoError(t, err)
	steps.Survey(ctx)
	outcome := steps.Apply(ctx, report.New(io.Discard, io.Discard))[1]
	require.NoError(t, outcome.Err)
	require.Equal(t, graph.Create, outcome.Action)

	published, err := site.Read(ctx)
	require.NoError(t, err)
	require.Equal(t, store.URL(), published.Discovery.Issuer)
	require.True(t, published.Has(&key.PublicKey))
	served, err := header(ctx, published.Discovery.KeySetURL)
	require.NoError(t, err)
	require.Equal(t, "application/json", served.Get("Content-Type"))

	// A published key set is replaced only by a writer who has read it as it is now.
	require.ErrorIs(t, site.Put(ctx, issuer.KeySetPath, []byte("{}"), ""), issuer.ErrChanged)
	next := harness.NewKey(t)
	addNext := func(keys []jose.JSONWebKey) []jose.JSONWebKey { return append(keys, signing.JWK(&next.PublicKey)) }
	require.NoError(t, site.ChangeKeys(ctx, addNext))
	require.ErrorIs(t, site.Put(ctx, issuer.KeySetPath, []byte("{}"), served.Get("ETag")), issuer.ErrChanged)
	published, err = site.Read(ctx)
	require.NoError(t, err)
	require.Equal(t, []string{signing.ID(&key.PublicKey), signing.ID(&next.PublicKey)}, published.KeyIDs())

	// The read is anonymous: a private container hides both documents from it.
	_, err = store.SetAccessPolicy(ctx, nil)
	require.NoError(t, err)
	steps.Survey(ctx)
	seen, err := documents.Await(ctx)
	require.NoError(t, err)
	require.False(t, seen.Exists)
}
