// Package registry serves empty release images that carry a real one's version label.
package registry

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	ggcr "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"hcpkit/tools/sandbox/internal/pki"
)

const repositoryPath = "openshift-release-dev/ocp-release"

// 4.19.0 has no default node image, and 4.8.0 is too old for the operator.
var versions = []string{"4.8.0", "4.19.0", "4.20.0", "4.21.0", "4.21.1", "4.22.0"}

// Registry is a read-only registry with two accounts.
type Registry struct {
	// Host is its address and port.
	Host string
	// Repository holds the tags <version>-multi.
	Repository string

	accounts [2]string // user:password
	releases map[string]string
}

type pullSecret struct {
	Auths map[string]account `json:"auths"`
}

type account struct {
	// Auth is user:password; JSON holds it in base64.
	Auth     []byte `json:"auth"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}

// Start serves over TLS until ctx ends.
func Start(ctx context.Context, ca *pki.CA) (*Registry, error) {
	r := &Registry{accounts: [2]string{"first:" + rand.Text(), "second:" + rand.Text()}, releases: map[string]string{}}
	store := ggcr.New(ggcr.Logger(log.New(io.Discard, "", 0)))
	address, err := ca.Serve(ctx, "registry", tls.NoClientCert, r.guard(store))
	if err != nil {
		return nil, err
	}
	r.Host = address.String()
	r.Repository = r.Host + "/" + repositoryPath
	for _, version := range versions {
		if err := r.push(ctx, store, version); err != nil {
			return nil, fmt.Errorf("publish release %s: %w", version, err)
		}
	}
	return r, nil
}

// PullSecret returns a pull secret for account 0 or 1.
func (r *Registry) PullSecret(index int) []byte {
	return fmt.Appendf(nil, `{"auths":{%q:{"auth":%q}}}`, r.Host, base64.StdEncoding.EncodeToString([]byte(r.accounts[index])))
}

// Version reads a release as a cluster with that pull secret would. It knows no other registry.
func (r *Registry) Version(image string, secret []byte) (string, error) {
	var parsed pullSecret
	if err := json.Unmarshal(secret, &parsed); err != nil {
		return "", errors.New("failed to parse docker credentials: the pull secret is not a valid Docker configuration")
	}
	if !strings.HasPrefix(image, r.Host+"/") {
		return "", fmt.Errorf("%s is outside the sandbox, which holds releases in %s only", image, r.Repository)
	}
	authorized := false
	for key, entry := range parsed.Auths {
		if strings.HasPrefix(image, strings.TrimSuffix(strings.TrimPrefix(key, "https://"), "/")) {
			authorized = authorized || r.accepts(string(entry.Auth)) || r.accepts(entry.Username+":"+entry.Password)
		}
	}
	if !authorized {
		return "", fmt.Errorf("failed to obtain root manifest for %s: unauthorized: authentication required", image)
	}
	reference := image
	if _, digest, pinned := strings.Cut(image, "@"); pinned {
		reference = digest
	}
	version, found := r.releases[reference]
	if !found {
		return "", fmt.Errorf("failed to obtain root manifest for %s: manifest unknown", image)
	}
	return version, nil
}

func (r *Registry) accepts(credentials string) bool {
	return credentials == r.accounts[0] || credentials == r.accounts[1]
}

func (r *Registry) guard(store http.Handler) http.HandlerFunc {
	refuse := func(w http.ResponseWriter, status int, code, message string) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"errors":[{"code":%q,"message":%q}]}`, code, message)
	}
	return func(w http.ResponseWriter, request *http.Request) {
		user, password, _ := request.BasicAuth()
		switch {
		case !r.accepts(user + ":" + password):
			w.Header().Set("WWW-Authenticate", `Basic realm="sandbox"`)
			refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "authentication required")
		case request.Method != http.MethodGet && request.Method != http.MethodHead:
			refuse(w, http.StatusForbidden, "DENIED", "this account may only pull")
		default:
			store.ServeHTTP(w, request)
		}
	}
}

func (r *Registry) push(ctx context.Context, store http.Handler, version string) error {
	var index v1.ImageIndex = empty.Index
	var parts []interface{ Digest() (v1.Hash, error) }
	for _, arch := range []string{"amd64", "arm64"} {
		image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
			OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
			Config: v1.Config{Labels: map[string]string{"io.openshift.release": version}},
		})
		if err != nil {
			return err
		}
		parts = append(parts, image)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	for _, part := range append(parts, index) {
		digest, err := part.Digest()
		if err != nil {
			return err
		}
		r.releases[digest.String()] = version
	}
	tag, err := name.NewTag(r.Repository + ":" + version + "-multi")
	if err != nil {
		return err
	}
	r.releases[tag.String()] = version
	return remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithTransport(direct{store}))
}

// direct hands requests to the store, past the guard that refuses pushes.
type direct struct{ store http.Handler }

func (d direct) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Body == nil {
		request.Body = http.NoBody
	}
	recorder := httptest.NewRecorder()
	d.store.ServeHTTP(recorder, request)
	response := recorder.Result()
	response.Request = request
	return response, nil
}
