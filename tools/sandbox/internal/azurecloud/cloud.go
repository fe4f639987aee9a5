// Package azurecloud is a loopback stand-in for Azure Resource Manager, Entra ID, Blob storage
// and Microsoft Graph. It keeps one subscription in memory and refuses what Azure is documented
// to refuse; docs/sandbox-azure.md lists the rules.
package azurecloud

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
)

// The profiles that Config accepts.
const (
	ProfileFast  = "fast"
	ProfileAzure = "azure"
)

// What a new subscription holds.
const (
	PublicZone      = "example.com"
	PublicZoneGroup = "dns"
)

// Config says how to run a Cloud.
type Config struct {
	// Certificate is served on every port and must be valid for 127.0.0.1. When it is empty, the
	// Cloud makes its own and trusts it; Cloud.CAPEM then holds what clients must trust.
	Certificate tls.Certificate
	// CAs is trusted when Entra fetches an issuer's documents, and by Cloud.HTTPClient.
	CAs *x509.CertPool
	// Dir holds requests.jsonl and faults.json. When it is empty, neither is used.
	Dir string
	// Profile is ProfileFast (the default) or ProfileAzure, which turns both switches below on.
	Profile string
	// Durations makes requests and operations take as long as they were seen to take on Azure.
	Durations bool
	// RateLimits enforces Azure's documented request limits.
	RateLimits bool
}

// Principal is a service principal that signs in with a secret.
type Principal struct {
	ClientID     string `json:"clientId"`
	ClientSecret string `json:"clientSecret"`
	ObjectID     string `json:"objectId"`
}

// Cloud is a running stand-in. Its exported fields are fixed once Start returns.
type Cloud struct {
	// The endpoints have the form https://127.0.0.1:PORT. ARM's and Graph's are also their token audiences.
	ARMEndpoint   string
	AuthorityHost string
	GraphEndpoint string
	BlobEndpoint  string

	SubscriptionID string
	TenantID       string
	// User is Owner of the subscription and may manage applications in Graph.
	User Principal
	// CAPEM is set only when the Cloud made its own certificate.
	CAPEM []byte
}

var errNotServing = errors.New("the Azure stand-in does not serve requests yet")

// Start listens on free loopback ports and serves until Close.
func Start(Config) (*Cloud, error) { return nil, errNotServing }

// Close stops serving.
func (c *Cloud) Close() error { return errNotServing }

// HTTPClient returns a client that trusts the Cloud's certificate and reaches loopback only.
func (c *Cloud) HTTPClient() *http.Client { return nil }

// ClientOptions aims an Azure SDK client or credential at the Cloud. Credentials also need
// DisableInstanceDiscovery.
func (c *Cloud) ClientOptions() azcore.ClientOptions { return azcore.ClientOptions{} }

// Credential signs in as p.
func (c *Cloud) Credential(Principal) (azcore.TokenCredential, error) { return nil, errNotServing }

// Inventory returns what the subscription and the directory hold.
func (c *Cloud) Inventory() Inventory { return nil }

// Knobs returns a copy of the present settings.
func (c *Cloud) Knobs() Knobs { return Knobs{} }

// Tune changes the settings through change, which must not call the Cloud.
func (c *Cloud) Tune(func(*Knobs)) error { return errNotServing }

// AddPrincipal makes a service principal that holds role on the subscription.
func (c *Cloud) AddPrincipal(Role) Principal { return Principal{} }

// SetHook installs hook in place of any earlier one; nil removes it.
func (c *Cloud) SetHook(Hook) {}
