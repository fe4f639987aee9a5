// Package entra makes the few Microsoft Graph calls that an application and its secrets need.
// Graph's own SDK is generated for the whole service, and far too large for these.
package entra

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/platform/azure/access"
)

// Application is an app registration.
type Application struct {
	ID             string     `json:"id,omitempty"`
	AppID          string     `json:"appId,omitempty"`
	DisplayName    string     `json:"displayName"`
	Notes          string     `json:"notes,omitempty"`
	SignInAudience string     `json:"signInAudience,omitempty"`
	Tags           []string   `json:"tags,omitempty"`
	Passwords      []Password `json:"passwordCredentials,omitempty"`
}

// Password is a client secret. Only AddPassword's result has its Text.
type Password struct {
	KeyID       string    `json:"keyId,omitempty"`
	DisplayName string    `json:"displayName,omitempty"`
	End         time.Time `json:"endDateTime,omitzero"`
	Text        string    `json:"secretText,omitempty"`
}

type principal struct {
	ID    string `json:"id,omitempty"`
	AppID string `json:"appId"`
}

var endpoints = map[string]string{
	"AzurePublicCloud":       "https://graph.microsoft.com",
	"AzureUSGovernmentCloud": "https://graph.microsoft.us",
	"AzureChinaCloud":        "https://microsoftgraph.chinacloudapi.cn",
}

// replication is how long a new object may be unknown to the server that answers next.
const replication = 3 * time.Minute

// Client is signed in as the session's principal.
type Client struct {
	endpoint string
	pipeline runtime.Pipeline
}

// New sends nothing.
func New(v *settings.Values, s *access.Session) *Client {
	endpoint := endpoints[settings.AzureCloud.Of(v)]
	// The tokens of another authority must not go to the cloud's own Graph.
	if v.IsSet(settings.AzureGraphEndpoint) || access.OtherAuthority(v) {
		endpoint = strings.TrimRight(settings.AzureGraphEndpoint.Of(v), "/")
	}
	bearer := runtime.NewBearerTokenPolicy(s.Token, []string{endpoint + "/.default"}, nil)
	signed := runtime.PipelineOptions{PerRetry: []policy.Policy{bearer}}
	return &Client{endpoint, runtime.NewPipeline("hcpkit", "v1.0.0", signed, &s.Options)}
}

// send takes a path beneath the API's version, or a next link.
func (c *Client) send(ctx context.Context, method, target string, in, out any) error {
	if c.endpoint == "" {
		return fault.New("the address of Microsoft Graph is not known").
			Fix("Set AZURE_GRAPH_ENDPOINT along with AZURE_AUTHORITY_HOST, or check AZURE_CLOUD.")
	}
	if !strings.HasPrefix(target, c.endpoint+"/") {
		target = c.endpoint + "/v1.0/" + target
	}
	req, err := runtime.NewRequest(ctx, method, target)
	if err == nil && in != nil {
		err = runtime.MarshalAsJSON(req, in)
	}
	if err != nil {
		return err
	}
	resp, err := c.pipeline.Do(req) //nolint:bodyclose // The pipeline has read and closed it.
	switch {
	case err != nil:
		return err
	case resp.StatusCode >= http.StatusMultipleChoices:
		return advise(runtime.NewResponseError(resp))
	case out == nil:
		return nil
	}
	return runtime.UnmarshalAsJSON(resp, out)
}

func advise(err error) error {
	const bringYourOwn = "make a principal yourself, and set EXTERNAL_DNS_CREDS."
	switch {
	case access.HasStatus(err, http.StatusForbidden):
		return fault.New("the signed-in principal may not manage applications in Microsoft Graph: %w", access.Describe(err)).
			Fix("Grant it the Graph permission Application.ReadWrite.OwnedBy " +
				"(for a user, the role Application Developer); or " + bringYourOwn)
	case access.HasCode(err, "CredentialInvalidLifetimeAsPerAppPolicy", "CredentialTypeNotAllowedAsPerAppPolicy"):
		return fault.New("%w", access.Describe(err)).
			Fix("Your tenant's policy restricts secrets. Ask for an exemption, or " + bringYourOwn)
	}
	return err
}

// write repeats a request while Graph does not know the new object that it refers to, or is still writing that.
func (c *Client) write(ctx context.Context, target string, in, out any, early func(error) bool) error {
	return wait.Within(ctx, replication, func() error {
		err := c.send(ctx, http.MethodPost, target, in, out)
		if early(err) || access.HasCode(err, "Directory_ConcurrencyViolation") {
			return wait.NotYet("waiting for Entra to catch up").Else(err)
		}
		return err
	})
}

func list[T any](ctx context.Context, c *Client, collection, field, text string) (all []T, err error) {
	filter := field + " eq '" + strings.ReplaceAll(text, "'", "''") + "'"
	for target := collection + "?$filter=" + strings.ReplaceAll(url.QueryEscape(filter), "+", "%20"); target != ""; {
		var page struct {
			Value []T
			Next  string `json:"@odata.nextLink"`
		}
		if err := c.send(ctx, http.MethodGet, target, nil, &page); err != nil {
			return nil, err
		}
		all = append(all, page.Value...)
		target = page.Next
	}
	return all, nil
}

// Applications lists those of a display name, which is not unique.
func (c *Client) Applications(ctx context.Context, name string) ([]Application, error) {
	return list[Application](ctx, c, "applications", "displayName", name)
}

// Application reads one by its object ID.
func (c *Client) Application(ctx context.Context, id string) (app Application, err error) {
	err = c.send(ctx, http.MethodGet, "applications/"+id, nil, &app)
	return app, err
}

// CreateApplication makes a second one if its reply is lost.
func (c *Client) CreateApplication(ctx context.Context, want Application) (made Application, err error) {
	err = c.send(ctx, http.MethodPost, "applications", want, &made)
	return made, err
}

// DeleteApplication takes its service principal and secrets along.
func (c *Client) DeleteApplication(ctx context.Context, id string) error {
	return access.IgnoreNotFound(c.send(ctx, http.MethodDelete, "applications/"+id, nil, nil))
}

// Principal returns the object ID of an application's service principal, or "".
func (c *Client) Principal(ctx context.Context, appID string) (string, error) {
	found, err := list[principal](ctx, c, "servicePrincipals", "appId", appID)
	if len(found) == 0 {
		return "", err
	}
	return found[0].ID, nil
}

// CreatePrincipal returns its object ID, even if it exists already.
func (c *Client) CreatePrincipal(ctx context.Context, appID string) (string, error) {
	var made principal
	err := c.write(ctx, "servicePrincipals", principal{AppID: appID}, &made, func(err error) bool {
		// Graph has two ways to say that it does not know the application yet.
		unbacked := access.HasStatus(err, http.StatusForbidden) && strings.Contains(err.Error(), "backing application")
		return unbacked || access.HasCode(err, "Request_BadRequest")
	})
	if !access.HasCode(err, "Request_MultipleObjectsWithSameKeyValue") {
		return made.ID, err
	}
	err = wait.Until(ctx, func() (err error) {
		made.ID, err = c.Principal(ctx, appID)
		if made.ID == "" && err == nil {
			return wait.ErrNotYet
		}
		return err
	})
	return made.ID, err
}

// AddPassword makes a second one if its reply is lost.
func (c *Client) AddPassword(ctx context.Context, id string, want Password) (made Password, err error) {
	err = c.write(ctx, "applications/"+id+"/addPassword", struct {
		Password Password `json:"passwordCredential"`
	}{want}, &made, access.NotFound)
	fault.Hide(made.Text)
	return made, err
}

// RemovePassword succeeds if it is gone already.
func (c *Client) RemovePassword(ctx context.Context, id, keyID string) error {
	err := c.write(ctx, "applications/"+id+"/removePassword", Password{KeyID: keyID}, nil, func(error) bool { return false })
	if access.HasCode(err, "InvalidKeyId") {
		return nil
	}
	return access.IgnoreNotFound(err)
}
