package azurecloud

import (
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

// HTTPClient returns a client that trusts the Cloud's certificate and reaches loopback only.
func (c *Cloud) HTTPClient() *http.Client { return c.client }

// ClientOptions aims an Azure SDK client or credential at the Cloud.
func (c *Cloud) ClientOptions() azcore.ClientOptions {
	return ClientOptions(c.client, c.AuthorityHost, c.ARMEndpoint)
}

// Credential signs in as p.
func (c *Cloud) Credential(p Principal) (azcore.TokenCredential, error) {
	return SecretCredential(c.ClientOptions(), c.TenantID, p.ClientID, p.ClientSecret)
}

// ClientOptions aims an Azure SDK client or credential at a Cloud, which may be in another process.
func ClientOptions(client *http.Client, authorityHost, armEndpoint string) azcore.ClientOptions {
	return azcore.ClientOptions{
		Transport: client,
		Cloud: cloud.Configuration{
			ActiveDirectoryAuthorityHost: authorityHost,
			Services: map[cloud.ServiceName]cloud.ServiceConfiguration{
				cloud.ResourceManager: {Endpoint: armEndpoint, Audience: armEndpoint},
			},
		},
	}
}

// SecretCredential signs in with a client secret. It turns instance discovery off, which would ask Microsoft's own host.
func SecretCredential(options azcore.ClientOptions, tenant, clientID, secret string) (azcore.TokenCredential, error) {
	return azidentity.NewClientSecretCredential(tenant, clientID, secret,
		&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
}
