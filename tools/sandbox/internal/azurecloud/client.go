package azurecloud

import (
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

// HTTPClient returns a client that trusts the Cloud's certificate and reaches loopback only.
func (c *Cloud) HTTPClient() *http.Client { return c.client }

// ClientOptions aims an Azure SDK client or credential at the Cloud. Credentials also need
// DisableInstanceDiscovery.
func (c *Cloud) ClientOptions() azcore.ClientOptions {
	return azcore.ClientOptions{
		Transport: c.client,
		Cloud: cloud.Configuration{
			ActiveDirectoryAuthorityHost: c.AuthorityHost,
			Services: map[cloud.ServiceName]cloud.ServiceConfiguration{
				cloud.ResourceManager: {Endpoint: c.ARMEndpoint, Audience: c.ARMEndpoint},
			},
		},
	}
}

// Credential signs in as p.
func (c *Cloud) Credential(p Principal) (azcore.TokenCredential, error) {
	return azidentity.NewClientSecretCredential(c.TenantID, p.ClientID, p.ClientSecret,
		&azidentity.ClientSecretCredentialOptions{ClientOptions: c.ClientOptions(), DisableInstanceDiscovery: true})
}
