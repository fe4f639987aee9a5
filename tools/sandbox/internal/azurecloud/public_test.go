package azurecloud

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/stretchr/testify/require"
)

// byPublicNames is a client that reaches the Cloud by the public cloud's names, and nothing by any other.
func (r rig) byPublicNames() *http.Client {
	endpoints := map[string]string{PublicARMHost: r.ARMEndpoint, PublicEntraHost: r.AuthorityHost, PublicGraphHost: r.GraphEndpoint}
	transport := r.config.CA.Transport()
	dialLoopback := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		endpoint, found := endpoints[strings.TrimSuffix(address, ":443")]
		if !found {
			return nil, fmt.Errorf("%s is none of the public names", address)
		}
		return dialLoopback(ctx, network, strings.TrimPrefix(endpoint, "https://"))
	}
	return &http.Client{Transport: transport}
}

func TestTheSDKWorksUnderThePublicNames(t *testing.T) {
	r := newRig(t, Config{})
	for _, zone := range []string{"a.test", "b.test"} {
		r.create(inMain(typePublicZone, zone), everywhere)
	}
	options := &arm.ClientOptions{ClientOptions: azcore.ClientOptions{Cloud: cloud.AzurePublic, Transport: r.byPublicNames()}}
	options.Retry.MaxRetries = -1
	credential := must(azidentity.NewClientSecretCredential(tenantID, r.User.ClientID, r.User.ClientSecret,
		&azidentity.ClientSecretCredentialOptions{ClientOptions: options.ClientOptions}))

	groups := must(armnetwork.NewSecurityGroupsClient(subscriptionID, credential, options))
	creation, err := groups.BeginCreateOrUpdate(t.Context(), "Main", "nsg", armnetwork.SecurityGroup{Location: new("eastus")}, nil)
	require.NoError(t, err)
	require.Equal(t, nsgID, *finish(r, creation).ID, "the operation is polled under the same name")

	zones, err := must(armdns.NewZonesClient(subscriptionID, credential, options)).NewListPager(nil).NextPage(t.Context())
	require.NoError(t, err)
	require.Len(t, zones.Value, 3, "the first page is as long as Azure's")

	public := r
	public.credential = credential
	graph := "https://" + PublicGraphHost
	principals := r.GraphEndpoint + "/v1.0/servicePrincipals"
	request := must(http.NewRequestWithContext(t.Context(), "GET", graph+"/v1.0/servicePrincipals", nil))
	for audience, status := range map[string]int{graph: 200, "https://" + PublicARMHost: 401} {
		request.Header.Set("Authorization", "Bearer "+must(public.token(audience)))
		response, err := r.byPublicNames().Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, status, response.StatusCode, audience)
	}

	// A client that is aimed at loopback must still ask for loopback's audiences.
	r.answers(public.send(graph, "GET", principals, ""), 401, "wrong audience")
	_, err = r.token(graph)
	require.ErrorContains(t, err, "AADSTS500011")
}

func TestInstanceDiscovery(t *testing.T) {
	r := newRig(t, Config{})
	ask := func(host string) exchange {
		query := url.Values{"api-version": {"1.1"}, "authorization_endpoint": {"https://" + host + "/common/oauth2/v2.0/authorize"}}
		return r.send("", "GET", r.AuthorityHost+instanceDiscoveryPath+"?"+query.Encode(), "")
	}
	r.answers(ask(PublicEntraHost), 200, `"tenant_discovery_endpoint":"https://`+PublicEntraHost+"/common/v2.0"+discoveryPath)
	r.answers(ask("login.invalid"), 400, "AADSTS50049")
}
