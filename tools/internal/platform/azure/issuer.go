package azure

import (
	"context"
	"errors"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
)

// issuerSteps are those of a cluster's issuer. One that the user hosts has only the documents.
type issuerSteps struct {
	account   graph.Out[*armstorage.Account]
	container graph.Out[*containerProperties]
	documents graph.Out[issuer.Published]
}

// addIssuer keeps the container while outsiders trust the issuer.
func (c *Cloud) addIssuer(b *graph.Builder, persistent group, key signing.Key, outsiders platform.Users) (s issuerSteps) {
	b = b.In(PhaseOIDC)
	if c.store != nil {
		s.account = c.store.addAccount(b, persistent)
		s.container = c.store.addContainer(b, s.account, key, outsiders)
	}
	documents := issuer.Documents{
		At:  func(ctx context.Context) issuer.Issuer { return c.issuerAt(ctx, s) },
		Key: key,
		Dir: c.Settings.ClusterFile("issuer"),
	}
	spec := documents.Spec("azure/issuer", s.container)
	if c.store == nil { // Otherwise the container's step refuses a change.
		look := spec.Look
		spec.Look = func(ctx context.Context) (issuer.Published, graph.State, error) {
			published, state, err := look(ctx)
			state.Conflict = errors.Join(state.Conflict, c.issuerChange(c.issuerURL))
			return published, state, err
		}
	}
	s.documents = graph.Add(b, spec)
	return s
}

func (f *foundation) Issuer(ctx context.Context) issuer.Issuer { return f.issuerAt(ctx, f.oidc) }

func (c *Cloud) issuerAt(ctx context.Context, s issuerSteps) issuer.Issuer {
	if c.store == nil {
		return issuer.Issuer{URL: c.issuerURL, HTTP: &http.Client{Transport: c.anonymous}, Reset: tasks.AzureDeleteOIDC}
	}
	return c.store.blobs(s.account.Get(ctx).Value).issuer()
}

// issuerChange refuses an issuer other than the one in an existing cluster's tokens.
func (c *Cloud) issuerChange(url string) error {
	if c.Existing == nil || url == c.Existing.Spec.IssuerURL {
		return nil
	}
	const cause = "the settings would move the issuer of cluster %s from %s, but issuerURL is immutable"
	return fault.New(cause, c.Name, c.Existing.Spec.IssuerURL).
		Fix("Restore OIDC_ISSUER_URL, OIDC_STORAGE_ACCOUNT_NAME and OIDC_CONTAINER_NAME.")
}
