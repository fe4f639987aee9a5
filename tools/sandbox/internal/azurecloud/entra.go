package azurecloud

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

const (
	discoveryPath = "/.well-known/openid-configuration"
	clockSkew     = 5 * time.Minute
	fetchTimeout  = 30 * time.Second
)

// aadsts is a refusal by Entra. Its status follows from the OAuth error.
func aadsts(number int, oauthError, format string, args ...any) *refusal {
	refused := badRequest(oauthError, "AADSTS%d: %s", number, fmt.Sprintf(format, args...))
	refused.number = number
	if oauthError == "invalid_client" {
		refused.status = http.StatusUnauthorized
	}
	return refused
}

func entraError(r *refusal) any {
	numbers := []int{}
	if r.number != 0 {
		numbers = append(numbers, r.number)
	}
	return struct {
		Error         string `json:"error"`
		Description   string `json:"error_description"`
		Codes         []int  `json:"error_codes"`
		Timestamp     string `json:"timestamp"`
		TraceID       string `json:"trace_id"`
		CorrelationID string `json:"correlation_id"`
	}{r.Code, r.Message, numbers, time.Now().UTC().Format("2006-01-02 15:04:05Z"), uuid.NewString(), uuid.NewString()}
}

func (c *Cloud) handleEntra(r *call) (reply, *refusal) {
	if r.URL.Path == instanceDiscoveryPath {
		return discoverInstance(r)
	}
	tenant, rest, _ := strings.Cut(strings.TrimLeft(r.URL.Path, "/"), "/")
	switch {
	case tenant == "adfs" || strings.EqualFold(tenant, tenantID):
	case isGUID(tenant) || strings.Contains(tenant, "."):
		return reply{}, aadsts(90002, "invalid_tenant",
			"Tenant '%s' not found. Check to make sure you have the correct tenant ID and are signing into the correct cloud.", tenant)
	default:
		return reply{}, aadsts(900023, "invalid_request",
			"Specified tenant identifier '%s' is neither a valid DNS name, nor a valid external domain.", tenant)
	}
	base := "https://" + r.Host + "/" + tenant
	switch r.Method + " /" + rest {
	case "GET /v2.0" + discoveryPath, "GET " + discoveryPath:
		return ok(struct {
			Issuer        string `json:"issuer"`
			Authorization string `json:"authorization_endpoint"`
			Token         string `json:"token_endpoint"`
		}{base + "/v2.0", base + "/oauth2/v2.0/authorize", base + "/oauth2/v2.0/token"})
	case "POST /oauth2/v2.0/token", "POST /oauth2/token":
		return c.issueToken(r)
	}
	return reply{}, r.unserved()
}

func (c *Cloud) issueToken(r *call) (reply, *refusal) {
	form, err := url.ParseQuery(string(r.body))
	if err != nil || form.Get("grant_type") != "client_credentials" {
		return reply{}, aadsts(70003, "unsupported_grant_type",
			"The app requested an unsupported grant type '%s'.", form.Get("grant_type"))
	}
	client, audience, refused := c.identifyClient(form, c.resourcesFor(r))
	if refused == nil && form.Has("client_assertion") {
		refused = c.checkAssertion(r.Context(), client, form.Get("client_assertion"))
	}
	if refused != nil {
		return reply{}, refused
	}
	lifetime := cmp.Or(c.Knobs().TokenLifetime, time.Hour)
	token, err := c.signToken(client, audience, lifetime)
	if err != nil {
		return reply{}, refuse(http.StatusInternalServerError, "server_error", "Sign the token: %v.", err)
	}
	return ok(struct {
		Type      string `json:"token_type"`
		ExpiresIn int    `json:"expires_in"`
		Token     string `json:"access_token"`
	}{"Bearer", max(1, int(lifetime.Seconds())), token})
}

// identifyClient checks all but a client assertion.
func (c *Cloud) identifyClient(form url.Values, resources []string) (*principal, string, *refusal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	clientID := strings.ToLower(form.Get("client_id"))
	client := c.clients[clientID]
	switch {
	case client == nil && c.applications[clientID] != nil:
		return nil, "", aadsts(7000229, "invalid_client",
			"The client application %s is missing service principal in the tenant %s.", clientID, tenantID)
	case client == nil:
		return nil, "", aadsts(700016, "unauthorized_client",
			"Application with identifier '%s' was not found in the directory '%s'.", clientID, tenantID)
	case !form.Has("client_assertion"):
		if refused := c.checkSecret(clientID, form.Get("client_secret")); refused != nil {
			return nil, "", refused
		}
	}
	audience := form.Get("resource")
	for scope := range strings.FieldsSeq(form.Get("scope")) {
		if resource, found := strings.CutSuffix(scope, "/.default"); found {
			audience = resource
		}
	}
	audience = strings.TrimSuffix(audience, "/")
	if audience == "" {
		return nil, "", aadsts(1002012, "invalid_scope",
			"The provided value for scope %s is not valid. "+
				"Client credential flows must have a scope value with /.default suffixed to the resource identifier.",
			form.Get("scope"))
	}
	if !slices.Contains(resources, audience) {
		return nil, "", aadsts(500011, "invalid_resource",
			"The resource principal named %s was not found in the tenant named %s.", audience, tenantID)
	}
	return client, audience, nil
}

func (c *Cloud) checkSecret(clientID, secret string) *refusal {
	if secret == "" {
		return aadsts(7000218, "invalid_client",
			"The request body must contain the following parameter: 'client_assertion' or 'client_secret'.")
	}
	for _, p := range value(c.applications[clientID]).Passwords {
		if p.secret != secret || c.replicating(p.created) {
			continue
		}
		if time.Now().After(p.End) {
			return aadsts(7000222, "invalid_client", "The provided client secret keys for app '%s' are expired.", clientID)
		}
		return nil
	}
	return aadsts(7000215, "invalid_client",
		"Invalid client secret provided. Ensure the secret being sent in the request is the client secret value, "+
			"not the client secret ID, for a secret added to app '%s'.",
		clientID)
}
