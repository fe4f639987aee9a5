// Package githubsim is a loopback stand-in for the OIDC provider of GitHub Actions.
// It follows GitHub's "OpenID Connect reference", and the request that actions/toolkit makes.
package githubsim

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/google/uuid"

	"hcpkit/tools/sandbox/internal/pki"
)

// JobsPath takes a Job by POST, and answers with what a runner exports to it, as a list of NAME=value.
const JobsPath = "/sandbox/jobs"

// Repository starts every subject. It has the form with IDs, which GitHub gives to new repositories.
const Repository = "repo:example@1001/clusters@2002"

const (
	keyID    = "sandbox"
	keysPath = "/.well-known/jwks"
)

// Job is one with the permission id-token: write.
type Job struct {
	Environment string `json:"environment,omitempty"`
	// Event is that which started the workflow, such as pull_request. Any other runs on the branch main.
	Event string `json:"event,omitempty"`
	// Lifetime is how long its tokens last: five minutes when zero. A negative one gives tokens that have expired.
	Lifetime time.Duration `json:"lifetime,omitempty"`
}

// Subject is the sub claim of the job's tokens. An environment outranks the event.
func (j Job) Subject() string {
	switch {
	case j.Environment != "":
		return Repository + ":environment:" + strings.ReplaceAll(j.Environment, ":", "%3A")
	case j.Event == "pull_request":
		return Repository + ":pull_request"
	}
	return Repository + ":ref:refs/heads/main"
}

type provider struct {
	// key is made on first use, which most sandboxes never come to.
	key func() (*rsa.PrivateKey, error)
	// jobs holds each Job by its request token.
	jobs sync.Map
}

// Start serves until ctx ends, and returns the issuer's address.
func Start(ctx context.Context, ca *pki.CA) (string, error) {
	p := &provider{key: sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })}
	mux := http.NewServeMux()
	mux.Handle("GET /.well-known/openid-configuration", handler(discovery))
	mux.Handle("GET "+keysPath, handler(p.keys))
	mux.Handle("GET /idtoken", p.forJobs(p.token))
	mux.Handle("POST "+JobsPath, handler(p.startJob))
	address, err := ca.Serve(ctx, "github", tls.NoClientCert, mux)
	if err != nil {
		return "", err
	}
	return "https://" + address.String(), nil
}

// handler answers with JSON.
type handler func(*http.Request) (any, error)

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := h(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(reply); err != nil {
		slog.Debug("the client left before the reply", "error", err)
	}
}

func issuer(r *http.Request) string { return "https://" + r.Host }

func discovery(r *http.Request) (any, error) {
	return map[string]string{"issuer": issuer(r), "jwks_uri": issuer(r) + keysPath}, nil
}

func (p *provider) keys(*http.Request) (any, error) {
	key, err := p.key()
	if err != nil {
		return nil, err
	}
	public := jose.JSONWebKey{Key: &key.PublicKey, KeyID: keyID, Algorithm: string(jose.RS256), Use: "sig"}
	return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{public}}, nil
}

func (p *provider) startJob(r *http.Request) (any, error) {
	var job Job
	if err := json.NewDecoder(r.Body).Decode(&job); err != nil {
		return nil, err
	}
	requestToken := rand.Text()
	p.jobs.Store(requestToken, job)
	return []string{
		"GITHUB_ACTIONS=true",
		// The address has a query already: GitHub's own examples append "&audience=".
		"ACTIONS_ID_TOKEN_REQUEST_URL=" + issuer(r) + "/idtoken?api-version=2.0",
		"ACTIONS_ID_TOKEN_REQUEST_TOKEN=" + requestToken,
	}, nil
}

// forJobs refuses a request that bears no job's request token.
func (p *provider) forJobs(serve func(*http.Request, Job) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		scheme, requestToken, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		job, known := p.jobs.Load(requestToken)
		if !known || !strings.EqualFold(scheme, "bearer") {
			http.Error(w, "The request token is not that of a job.", http.StatusUnauthorized)
			return
		}
		handler(func(r *http.Request) (any, error) { return serve(r, job.(Job)) }).ServeHTTP(w, r)
	}
}

func (p *provider) token(r *http.Request, job Job) (any, error) {
	key, err := p.key()
	if err != nil {
		return nil, err
	}
	options := new(jose.SignerOptions).WithType("JWT").WithHeader("kid", keyID)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, options)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	text, err := jwt.Signed(signer).Claims(jwt.Claims{
		ID:      uuid.NewString(),
		Issuer:  issuer(r),
		Subject: job.Subject(),
		// The default is the address of the repository's owner.
		Audience:  jwt.Audience{cmp.Or(r.URL.Query().Get("audience"), "https://github.com/example")},
		IssuedAt:  jwt.NewNumericDate(now),
		NotBefore: jwt.NewNumericDate(now.Add(-10 * time.Minute)),
		Expiry:    jwt.NewNumericDate(now.Add(cmp.Or(job.Lifetime, 5*time.Minute))),
	}).Serialize()
	return map[string]string{"value": text}, err
}
