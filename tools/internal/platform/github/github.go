// Package github fetches the OIDC tokens of a GitHub Actions job, which either cloud exchanges for its own.
package github

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/web"
)

// Source names these credentials in messages.
const Source = "GitHub's OIDC token"

// longestReply is far above the two kilobytes or so of a token.
const longestReply = 1 << 20

// Job is the one that runs this task.
type Job struct {
	requestURL, requestToken string
	client                   *http.Client
}

// JobOf returns nil outside GitHub Actions. It sends nothing.
func JobOf(v *settings.Values, transport http.RoundTripper) *Job {
	if !v.InGitHubJob() {
		return nil
	}
	return &Job{
		requestURL:   settings.GitHubTokenURL.Of(v),
		requestToken: settings.GitHubRequestToken.Of(v),
		client:       &http.Client{Transport: web.Retrying(transport)},
	}
}

// Token is an ID token, with the claims that a cloud has to trust.
type Token struct {
	Text                      string
	Issuer, Subject, Audience string
}

// Token asks for a new one each time. An ID token lasts minutes, and what a cloud gives for it an hour, so none is worth keeping.
func (j *Job) Token(ctx context.Context, audience string) (Token, error) {
	request, err := j.request(ctx, audience)
	if err != nil {
		return Token{}, err
	}
	response, err := j.client.Do(request)
	if err != nil {
		return Token{}, fault.New("cannot reach GitHub's token service: %w", err).Fix("Check the network, HTTPS_PROXY and CA_BUNDLE.")
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Token{}, fault.New("GitHub's token service answers %s", response.Status).
			Fix("Run the job again. The ACTIONS_ID_TOKEN_REQUEST_* variables hold only in the job that GitHub gave them to.")
	}
	reply, err := io.ReadAll(io.LimitReader(response.Body, longestReply))
	if err != nil {
		return Token{}, fmt.Errorf("reading GitHub's OIDC token: %w", err)
	}
	return parse(reply, audience)
}

func (j *Job) request(ctx context.Context, audience string) (*http.Request, error) {
	if j.requestURL == "" || j.requestToken == "" {
		return nil, fault.New("this job has no cloud credentials, and GitHub does not let it ask for an OIDC token").
			Fix("Add `id-token: write` to the job's permissions. A pull request from a fork never gets it.")
	}
	address, err := url.Parse(j.requestURL)
	if err != nil || address.Scheme != "https" {
		return nil, fault.New("%s is not an https:// address", settings.GitHubTokenURL.Name).Fix("Leave it as GitHub exports it.")
	}
	query := address.Query()
	query.Set("audience", audience)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+j.requestToken)
	request.Header.Set("Accept", "application/json")
	return request, nil
}

// parse leaves the signature to the cloud. Its error quotes nothing of the reply, which may hold a token.
func parse(reply []byte, audience string) (Token, error) {
	unusable := fault.New("the reply of GitHub's token service holds no OIDC token").
		Fix("Check that no proxy answers in its place, and run the job again.")
	var body struct {
		Value string `json:"value"`
	}
	if json.Unmarshal(reply, &body) != nil {
		return Token{}, unusable
	}
	fault.Hide(body.Value)
	var claims jwt.Claims
	signed, err := jwt.ParseSigned(body.Value, []jose.SignatureAlgorithm{jose.RS256})
	if err != nil || signed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return Token{}, unusable
	}
	return Token{Text: body.Value, Issuer: claims.Issuer, Subject: claims.Subject, Audience: audience}, nil
}
