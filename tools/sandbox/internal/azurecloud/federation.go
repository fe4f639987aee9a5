package azurecloud

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/msi/armmsi"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// federatedCredential is a managed identity's or an application's, in the JSON shape that Graph gives it.
type federatedCredential struct {
	Name      string   `json:"name"`
	Issuer    string   `json:"issuer"`
	Subject   string   `json:"subject"`
	Audiences []string `json:"audiences"`

	created time.Time
}

func (c *Cloud) federatedCredentials(client *principal) (all []federatedCredential) {
	if client.identity == nil {
		return value(c.applications[client.AppID]).federated
	}
	for _, child := range client.identity.childrenOf(typeCredential) {
		p := modelOf[armmsi.FederatedIdentityCredentialProperties](child)
		all = append(all, federatedCredential{
			Issuer: *p.Issuer, Subject: *p.Subject, Audiences: []string{*p.Audiences[0]}, created: child.created,
		})
	}
	return all
}

// addFederatedCredential serves Graph's request for an application.
func addFederatedCredential(r *call, app *application) (reply, *refusal) {
	added := federatedCredential{created: time.Now()}
	if refused := fromJSON(r.body, &added); refused != nil {
		return reply{}, refused
	}
	if added.Name == "" || added.Issuer == "" || added.Subject == "" || len(added.Audiences) != 1 {
		return reply{}, badRequest("Request_BadRequest", "A federated credential needs a name, an issuer, a subject and one audience.")
	}
	app.federated = append(app.federated, added)
	return reply{status: http.StatusCreated, body: added}, nil
}

func (c *Cloud) checkAssertion(ctx context.Context, client *principal, assertion string) *refusal {
	var claims jwt.Claims
	token, err := jwt.ParseSigned(assertion, []jose.SignatureAlgorithm{jose.RS256})
	if err == nil {
		err = token.UnsafeClaimsWithoutVerification(&claims)
	}
	if err != nil {
		return aadsts(50027, "invalid_request", "JWT token is invalid or malformed: %v.", err)
	}
	if refused := c.matchCredential(client, claims); refused != nil {
		return refused
	}
	keys, err := c.fetchKeys(ctx, claims.Issuer)
	if err != nil {
		return aadsts(90061, "invalid_request", "Request to External OIDC endpoint failed: %v.", err)
	}
	keyID, reason := token.Headers[0].KeyID, "The key was not found."
	for _, key := range keys.Key(keyID) {
		reason = "The provided signature value did not match the expected signature value."
		if token.Claims(key.Key, &claims) != nil {
			continue
		}
		if claims.Expiry == nil || claims.ValidateWithLeeway(jwt.Expected{}, clockSkew) != nil {
			return aadsts(700024, "invalid_client", "Client assertion is not within its valid time range.")
		}
		return nil
	}
	return aadsts(700027, "invalid_client",
		"Client assertion failed signature validation. [Reason - %s Key ID: '%s']", reason, keyID)
}

// matchCredential looks for a federated credential that fits the claims. Its refusal names the first of issuer,
// subject and audience that none matches.
func (c *Cloud) matchCredential(client *principal, claims jwt.Claims) *refusal {
	c.mu.Lock()
	defer c.mu.Unlock()
	const unmatched = "No matching federated identity record found for presented assertion"
	credentials := c.federatedCredentials(client)
	if len(credentials) == 0 {
		return aadsts(70025, "invalid_client", "The client '%s' has no configured federated identity credentials.", client.AppID)
	}
	refused := aadsts(700211, "invalid_client", "%s issuer '%s'.", unmatched, claims.Issuer)
	for _, credential := range credentials {
		switch {
		case credential.Issuer != claims.Issuer:
		case credential.Subject != claims.Subject:
			refused = aadsts(700213, "invalid_client", "%s subject '%s'.", unmatched, claims.Subject)
		case !claims.Audience.Contains(credential.Audiences[0]):
			return aadsts(700212, "invalid_client", "%s audience '%s'.", unmatched, strings.Join(claims.Audience, ","))
		case c.replicating(credential.created):
			return aadsts(70021, "invalid_request",
				"%s. Assertion Issuer: '%s'. Assertion Subject: '%s'.", unmatched, claims.Issuer, claims.Subject)
		default:
			return nil
		}
	}
	return refused
}

func (c *Cloud) fetchKeys(ctx context.Context, issuer string) (*jose.JSONWebKeySet, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	fetch := func(address string, into any) error {
		if !strings.HasPrefix(address, "https://") {
			return fmt.Errorf("%q is not an https URL", address)
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		return fetchJSON(c.client, request, into)
	}
	var discovery struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	if err := fetch(strings.TrimSuffix(issuer, "/")+discoveryPath, &discovery); err != nil {
		return nil, err
	}
	if discovery.Issuer != issuer {
		return nil, fmt.Errorf("the discovery document names the issuer %q, not %q", discovery.Issuer, issuer)
	}
	keys := new(jose.JSONWebKeySet)
	return keys, fetch(discovery.Keys, keys)
}
