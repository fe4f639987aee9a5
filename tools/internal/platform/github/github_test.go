package github

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
)

const requestToken = "marked-request-token"

var idToken = strings.Join([]string{
	base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"RS256"}`)),
	base64.RawURLEncoding.EncodeToString([]byte(`{"iss":"https://issuer.test","sub":"repo:a/b:pull_request"}`)),
	"c2lnbmF0dXJl",
}, ".")

func values(pairs ...string) *settings.Values {
	v := settings.New("")
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		v = v.With(settings.Given{Name: name, Text: text, Origin: settings.FromEnvironment})
	}
	return v
}

func jobOn(t *testing.T, service http.HandlerFunc) *Job {
	server := httptest.NewTLSServer(service)
	t.Cleanup(server.Close)
	url := "ACTIONS_ID_TOKEN_REQUEST_URL=" + server.URL + "/95//idtoken/plan/job?api-version=2.0"
	return JobOf(values(url, "ACTIONS_ID_TOKEN_REQUEST_TOKEN="+requestToken), server.Client().Transport)
}

func TestTheRequestIsTheToolkitsAndBothTokensAreMasked(t *testing.T) {
	requests := 0
	job := jobOn(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/95//idtoken/plan/job?api-version=2.0&audience=api%3A%2F%2FAzureADTokenExchange", r.RequestURI)
		assert.Equal(t, "Bearer "+requestToken, r.Header.Get("Authorization"))
		requests++
		if requests == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, err := w.Write([]byte(`{"count": 1, "value": "` + idToken + `"}`))
		assert.NoError(t, err)
	})
	token, err := job.Token(t.Context(), "api://AzureADTokenExchange")
	require.NoError(t, err)
	require.Equal(t, Token{idToken, "https://issuer.test", "repo:a/b:pull_request", "api://AzureADTokenExchange"}, token)
	require.Equal(t, 2, requests, "a passing failure is repeated")
	require.Equal(t, "[secret] [secret]", fault.Scrub(requestToken+" "+idToken))
}

func TestEachFailureHasItsCauseAndFix(t *testing.T) {
	answering := func(status int, body string) *Job {
		return jobOn(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) })
	}
	for _, c := range []struct {
		job  *Job
		want string
	}{
		{JobOf(values("GITHUB_ACTIONS=true"), nil), "Add `id-token: write`"},
		{JobOf(values("ACTIONS_ID_TOKEN_REQUEST_URL=https://127.0.0.1/?a=b"), nil), "Add `id-token: write`"},
		{JobOf(values("ACTIONS_ID_TOKEN_REQUEST_URL=http://127.0.0.1/", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=t"), nil), "not an https://"},
		{answering(http.StatusUnauthorized, requestToken), "answers 401 Unauthorized"},
		{answering(http.StatusOK, "<html>"+requestToken), "holds no OIDC token"},
		{answering(http.StatusOK, `{}`), "holds no OIDC token"},
		{answering(http.StatusOK, `{"value": "`+requestToken+`"}`), "holds no OIDC token"},
	} {
		_, err := c.job.Token(t.Context(), "audience")
		require.Error(t, err, c.want)
		require.NotEmpty(t, fault.FixOf(err), c.want)
		said := err.Error() + " " + fault.FixOf(err)
		require.Contains(t, said, c.want)
		require.NotContains(t, said, requestToken)
	}
}

func TestElsewhereThereIsNoJob(t *testing.T) {
	require.Nil(t, JobOf(values(), nil))
	require.Nil(t, JobOf(values("GITHUB_ACTIONS=false"), nil))
}
