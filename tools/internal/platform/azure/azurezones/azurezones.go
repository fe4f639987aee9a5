// Package azurezones lists the DNS zones that external-dns would see with its azure.json. It links no SDK.
package azurezones

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/web"
)

// Config is external-dns's azure.json.
type Config struct {
	Cloud          string `json:"cloud"`
	TenantID       string `json:"tenantId"`
	SubscriptionID string `json:"subscriptionId"`
	ResourceGroup  string `json:"resourceGroup"`
	ClientID       string `json:"aadClientId"`
	ClientSecret   string `json:"aadClientSecret"`
}

// Zone is a public or a private one.
type Zone struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// GroupID is the resource ID of the one group in which external-dns looks for zones.
func (c Config) GroupID() string {
	return "/subscriptions/" + c.SubscriptionID + "/resourceGroups/" + c.ResourceGroup
}

// Endpoints are those of the file's cloud. The error completes "the file ...".
func (c Config) Endpoints() (entra, arm string, err error) {
	switch strings.ToLower(c.Cloud) {
	case "", "azurecloud", "azurepubliccloud":
		return "https://login.microsoftonline.com", "https://management.azure.com", nil
	case "azureusgovernment", "azureusgovernmentcloud":
		return "https://login.microsoftonline.us", "https://management.usgovcloudapi.net", nil
	case "azurechinacloud":
		return "https://login.chinacloudapi.cn", "https://management.chinacloudapi.cn", nil
	}
	const known = "AzurePublicCloud, AzureUSGovernment and AzureChinaCloud"
	return "", "", errors.New("names a cloud that external-dns does not know; it knows " + known)
}

// List signs in with the client secret, and lists the group's public or private zones.
func List(ctx context.Context, v *settings.Values, c Config, private bool) ([]Zone, error) {
	transport, err := web.Transport(settings.CABundle.Of(v))
	if err != nil {
		return nil, err
	}
	entra, arm, err := c.Endpoints()
	if err != nil {
		return nil, fmt.Errorf("azure.json %w", err)
	}
	entra = strings.TrimSuffix(cmp.Or(settings.AzureAuthorityHost.Of(v), entra), "/")
	arm = strings.TrimSuffix(cmp.Or(settings.AzureARMEndpoint.Of(v), arm), "/")
	signIn := clientcredentials.Config{
		ClientID: c.ClientID, ClientSecret: c.ClientSecret, AuthStyle: oauth2.AuthStyleInParams,
		TokenURL: entra + "/" + url.PathEscape(c.TenantID) + "/oauth2/v2.0/token",
		Scopes:   []string{arm + "/.default"},
	}
	client := signIn.Client(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: web.Retrying(transport)}))
	kind := "dnsZones?api-version=2018-05-01"
	if private {
		kind = "privateDnsZones?api-version=2020-06-01"
	}
	next := fmt.Sprintf("%s/subscriptions/%s/resourceGroups/%s/providers/Microsoft.Network/%s",
		arm, url.PathEscape(c.SubscriptionID), url.PathEscape(c.ResourceGroup), kind)
	var zones []Zone
	for next != "" {
		if !strings.HasPrefix(next, arm+"/") && !strings.HasPrefix(next, arm+":443/") { // The token goes with each request.
			return nil, errors.New("the next page of zones is on another host")
		}
		found, err := readPage(ctx, client, next)
		if err != nil {
			return nil, err
		}
		zones, next = append(zones, found.Value...), found.NextLink
	}
	return zones, nil
}

type page struct {
	Value    []Zone `json:"value"`
	NextLink string `json:"nextLink"`
}

func readPage(ctx context.Context, client *http.Client, address string) (found page, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return found, err
	}
	response, err := client.Do(request)
	if refusal, refused := errors.AsType[*oauth2.RetrieveError](err); refused {
		reason, _, _ := strings.Cut(refusal.ErrorDescription, "\r\n") // Trace IDs follow.
		return found, fmt.Errorf("the sign-in is refused: %s", cmp.Or(reason, refusal.Response.Status))
	}
	if err != nil {
		return found, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return found, fmt.Errorf("the answer of Resource Manager is %s", response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&found)
	return found, err
}
