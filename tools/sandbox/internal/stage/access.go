package stage

import (
	"encoding/json"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/joho/godotenv"

	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/pki"
)

// Access is what another process needs to act as a running sandbox's Azure administrator.
type Access struct {
	SubscriptionID string `json:"subscriptionId"`
	TenantID       string `json:"tenantId"`
	ClientID       string `json:"clientId"`
	ClientSecret   string `json:"clientSecret"`

	// Settings holds the lines of the env file.
	Settings map[string]string `json:"-"`
}

// Access reads the env file and the credentials.
func (f Folder) Access() (a Access, err error) {
	a.Settings, err = godotenv.Read(f.Path(EnvFile))
	if err != nil {
		return a, err
	}
	data, err := os.ReadFile(f.Path(AzureCredsFile))
	if err != nil {
		return a, err
	}
	err = json.Unmarshal(data, &a)
	return a, err
}

// Control steers the stand-in. Its Client trusts the sandbox's authority.
func (a Access) Control() (azurecloud.Control, error) {
	bundle, err := os.ReadFile(a.Settings["CA_BUNDLE"])
	if err != nil {
		return azurecloud.Control{}, err
	}
	trusting, err := pki.ClientTrusting(bundle)
	return azurecloud.Control{ARMEndpoint: a.Settings["AZURE_ARM_ENDPOINT"], Client: trusting}, err
}

// SignIn returns what a client of the Azure SDK is made from.
func (a Access) SignIn() (azcore.TokenCredential, *arm.ClientOptions, error) {
	control, err := a.Control()
	if err != nil {
		return nil, nil, err
	}
	options := azurecloud.ClientOptions(control.Client, a.Settings["AZURE_AUTHORITY_HOST"], control.ARMEndpoint)
	credential, err := azurecloud.SecretCredential(options, a.TenantID, a.ClientID, a.ClientSecret)
	return credential, &arm.ClientOptions{ClientOptions: options}, err
}
