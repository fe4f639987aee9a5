// Package issuer publishes and reads the two public documents through which a
// cloud trusts a cluster's tokens. It knows no cloud.
package issuer

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/pending"
	"hcpkit/tools/internal/engine/runlog"
	"hcpkit/tools/internal/platform/signing"
)

// Where the documents lie below the issuer's URL.
const (
	DiscoveryPath = ".well-known/openid-configuration"
	KeySetPath    = "openid/v1/jwks"
)

// ErrChanged is what Put returns when its condition does not hold.
var ErrChanged = errors.New("the document was written by someone else meanwhile")

// Issuer is one cluster's issuer.
type Issuer struct {
	// URL is empty while the storage that decides it does not exist.
	URL  string
	HTTP *http.Client
	// Put writes a document if its ETag is still etag, or with "" if there is
	// none yet. It is nil for an issuer that the user hosts.
	Put func(ctx context.Context, path string, content []byte, etag string) error
	// ExplainPut gives the commands that upload a local file as the document at path.
	ExplainPut func(path, file string) []string
	// ExplainReplace does so for a document that exists, and relies on no earlier command.
	ExplainReplace func(path, file string) []string
	// Reset is the task that deletes the issuer.
	Reset *tasks.Task
}

// Address is the URL, which may not be known yet.
func (i Issuer) Address() pending.Text { return pending.URL(i.URL, "ISSUER") }

// Discovery is the OpenID provider metadata.
type Discovery struct {
	Issuer        string   `json:"issuer"`
	KeySetURL     string   `json:"jwks_uri"`
	ResponseTypes []string `json:"response_types_supported"`
	SubjectTypes  []string `json:"subject_types_supported"`
	Algorithms    []string `json:"id_token_signing_alg_values_supported"`
}

func discoveryFor(url string) Discovery {
	return Discovery{url, documentURL(url, KeySetPath), []string{"id_token"}, []string{"public"}, []string{string(jose.RS256)}}
}

func documentURL(issuer, path string) string { return strings.TrimSuffix(issuer, "/") + "/" + path }

// Published is what anyone on the internet reads at the issuer.
type Published struct {
	// Discovery and Keys are nil where the document cannot be read.
	Discovery *Discovery
	Keys      *jose.JSONWebKeySet

	discoveryETag, keysETag string
}

// Has reports whether the key is published under the ID that tokens carry.
func (p Published) Has(key *rsa.PublicKey) bool {
	if p.Keys == nil {
		return false
	}
	return slices.ContainsFunc(p.Keys.Key(signing.ID(key)), func(k jose.JSONWebKey) bool { return key.Equal(k.Key) })
}

// KeyIDs lists the published keys.
func (p Published) KeyIDs() []string {
	if p.Keys == nil {
		return nil
	}
	return IDs(p.Keys.Keys)
}

// IDs lists the IDs that keys are published under.
func IDs(keys []jose.JSONWebKey) (ids []string) {
	for _, key := range keys {
		ids = append(ids, key.KeyID)
	}
	return ids
}

// Read fetches both documents without credentials, as the cloud will.
func (i Issuer) Read(ctx context.Context) (p Published, err error) {
	if i.URL == "" {
		return p, nil
	}
	p.Discovery, p.discoveryETag, err = fetch[Discovery](ctx, i.HTTP, documentURL(i.URL, DiscoveryPath))
	if err != nil {
		return p, err
	}
	p.Keys, p.keysETag, err = fetch[jose.JSONWebKeySet](ctx, i.HTTP, i.KeySetURL(p))
	return p, err
}

// KeySetURL is where the key set is read. A user who hosts the issuer may name another place in its discovery document.
func (i Issuer) KeySetURL(seen Published) string {
	if i.Put == nil && seen.Discovery != nil && strings.HasPrefix(seen.Discovery.KeySetURL, "https://") {
		return seen.Discovery.KeySetURL
	}
	return documentURL(i.URL, KeySetPath)
}

// fetch returns nil for a document that is absent or private, and an empty one for a garbled one.
func fetch[T any](ctx context.Context, client *http.Client, url string) (*T, string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, "", err
	}
	req.Header.Set("Cache-Control", "no-cache")
	resp, err := client.Do(req)
	if err != nil {
		return nil, "", fault.New("reading the issuer: %w", err).
			Fix("Check that this machine can reach and trusts %s (HTTPS_PROXY, CA_BUNDLE).", req.URL.Host)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 400 && resp.StatusCode < 500 && resp.StatusCode != http.StatusTooManyRequests {
		return nil, "", nil
	}
	if resp.StatusCode != http.StatusOK {
		return nil, "", fault.WithRequestID(fmt.Errorf("reading %s: %s", url, resp.Status), runlog.RequestID(resp))
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, files.MaxSize))
	if err != nil {
		return nil, "", fmt.Errorf("reading %s: %w", url, err)
	}
	document := new(T)
	if json.Unmarshal(body, document) != nil {
		document = new(T)
	}
	return document, resp.Header.Get("ETag"), nil
}

// ChangeKeys rewrites the published key set, for a key rotation. It starts
// again if someone else changes the set meanwhile, and writes nothing if edit changes nothing.
func (i Issuer) ChangeKeys(ctx context.Context, edit func([]jose.JSONWebKey) []jose.JSONWebKey) error {
	if i.Put == nil {
		return fault.New("you host the issuer %s yourself, so hcpkit cannot change its keys", i.URL).
			Fix("Change the key set there.")
	}
	for range 5 {
		p, err := i.Read(ctx)
		if err != nil {
			return err
		}
		if p.Keys == nil {
			return fault.New("the issuer %s has no key set", i.URL).Fix("Run `%s` to publish it.", tasks.Setup)
		}
		want := jose.JSONWebKeySet{Keys: edit(slices.Clone(p.Keys.Keys))}
		if slices.Equal(IDs(want.Keys), p.KeyIDs()) {
			return nil
		}
		if err := i.put(ctx, KeySetPath, want, p.keysETag); !errors.Is(err, ErrChanged) {
			return err
		}
	}
	return ErrChanged
}

func (i Issuer) put(ctx context.Context, path string, document any, etag string) error {
	content, err := encode(document)
	if err != nil {
		return err
	}
	return i.Put(ctx, path, content, etag)
}

func encode(document any) ([]byte, error) { return json.MarshalIndent(document, "", "  ") }
