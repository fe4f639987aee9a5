package sandbox

import (
	"bytes"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/go-jose/go-jose/v4"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/harness"
)

const (
	networkAPI = "?api-version=2024-05-01"
	privateAPI = "?api-version=2020-06-01"
	storageAPI = "?api-version=2023-05-01"
	rolesAPI   = "?api-version=2022-04-01"
	infraID    = "hand-bcdfg"
)

// subscription holds what a cluster needs, all in one group.
type subscription struct {
	t        *testing.T
	endpoint string
	options  azcore.ClientOptions
	pipeline runtime.Pipeline
	blobs    *azblob.Client

	id, tenant, group, issuer string
	clientIDs, principals     map[string]string
}

var identities = map[string]struct{ role, accounts string }{
	"cloudProvider":      {"a1f96423-95ce-4224-ab27-4e3dc72facd4", "kube-system:azure-cloud-provider"},
	"nodePoolManagement": {"b24988ac-6180-42a0-ab88-20f7382dd24c", "kube-system:capi-provider"},
	"ingress":            {"0336e1d3-7a87-462b-b6db-342b63f7802c", "openshift-ingress-operator:ingress-operator"},
	"network": {
		"be7a6435-15ae-4171-8f30-4a343eff9e8f",
		"openshift-cloud-network-config-controller:cloud-network-config-controller",
	},
	"imageRegistry": {
		"8b32b316-c2f5-4ddf-b05b-83dacd2d08b5",
		"openshift-image-registry:registry openshift-image-registry:cluster-image-registry-operator",
	},
	"disk": {"5b7237c5-45e1-49d6-bc18-a1f62f400748", csiAccounts("disk")},
	"file": {"0d7aedc0-15fd-4a67-a412-efad370c947e", csiAccounts("file")},
}

func csiAccounts(driver string) string {
	return fmt.Sprintf("%[1]snode-sa %[1]soperator %[1]scontroller-sa", "openshift-cluster-csi-drivers:azure-"+driver+"-csi-driver-")
}

// newSubscription leaves out the published key, ingress's role on the DNS group and the zone link.
func newSubscription(t *testing.T, box *harness.Sandbox) *subscription {
	var user struct{ SubscriptionID, TenantID, ClientID, ClientSecret string }
	require.NoError(t, json.Unmarshal(harness.ReadFile(t, box.Settings["AZURE_CREDS"]), &user))
	s := &subscription{
		t:          t,
		endpoint:   box.Azure.ARMEndpoint,
		id:         user.SubscriptionID,
		tenant:     user.TenantID,
		group:      "/subscriptions/" + user.SubscriptionID + "/resourceGroups/hand",
		clientIDs:  map[string]string{},
		principals: map[string]string{},
		options:    azurecloud.ClientOptions(box.Azure.Client, box.Settings["AZURE_AUTHORITY_HOST"], box.Azure.ARMEndpoint),
	}
	credential, err := azurecloud.SecretCredential(s.options, user.TenantID, user.ClientID, user.ClientSecret)
	require.NoError(t, err)
	signIn := runtime.NewBearerTokenPolicy(credential, []string{s.endpoint + "/.default"}, nil)
	s.pipeline = runtime.NewPipeline("test", "v0", runtime.PipelineOptions{PerRetry: []policy.Policy{signIn}}, &s.options)

	s.send(http.MethodPut, s.group+"?api-version=2021-04-01", `{"location": "eastus"}`)
	s.makeIssuer()
	s.makeNetwork()
	for name, identity := range identities {
		id := s.group + "/providers/Microsoft.ManagedIdentity/userAssignedIdentities/" + name
		made := s.send(http.MethodPut, id+"?api-version=2023-01-31", `{"location": "eastus"}`)
		s.clientIDs[name], s.principals[name] = made.Properties.ClientID, made.Properties.PrincipalID
		for i, account := range strings.Fields(identity.accounts) {
			s.send(http.MethodPut, fmt.Sprintf("%s/federatedIdentityCredentials/credential-%d?api-version=2023-01-31", id, i),
				`{"properties": {"issuer": %q, "subject": %q, "audiences": ["openshift"]}}`, s.issuer, "system:serviceaccount:"+account)
		}
		s.grant(name, s.group)
	}
	return s
}

type reply struct {
	Keys       []struct{ Value string }
	Properties struct {
		ClientID, PrincipalID string
		PrimaryEndpoints      struct{ Blob string }
	}
}

func (s *subscription) send(method, path, body string, args ...any) (result reply) {
	s.t.Helper()
	request, err := runtime.NewRequest(s.t.Context(), method, s.endpoint+path)
	require.NoError(s.t, err)
	if body != "" {
		require.NoError(s.t, runtime.MarshalAsJSON(request, json.RawMessage(fmt.Sprintf(body, args...))))
	}
	response, err := s.pipeline.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	if response.StatusCode >= 400 {
		require.NoError(s.t, runtime.NewResponseError(response))
	}
	poller, err := runtime.NewPoller[reply](response, s.pipeline, nil)
	require.NoError(s.t, err)
	result, err = poller.PollUntilDone(s.t.Context(), &runtime.PollUntilDoneOptions{Frequency: 20 * time.Millisecond})
	require.NoError(s.t, err)
	return result
}

func (s *subscription) network(path string) string {
	return s.group + "/providers/Microsoft.Network/" + path
}
func (s *subscription) dnsGroup() string { return "/subscriptions/" + s.id + "/resourceGroups/dns" }

// grant returns the assignment's path.
func (s *subscription) grant(identity, scope string) string {
	const authorization = "/providers/Microsoft.Authorization/"
	path := scope + authorization + "roleAssignments/" + uuid.NewString() + rolesAPI
	s.send(http.MethodPut, path, `{"properties": {"principalId": %q, "principalType": "ServicePrincipal", "roleDefinitionId": %q}}`,
		s.principals[identity], "/subscriptions/"+s.id+authorization+"roleDefinitions/"+identities[identity].role)
	return path
}

func (s *subscription) makeIssuer() {
	account := s.group + "/providers/Microsoft.Storage/storageAccounts/handissuer"
	created := s.send(http.MethodPut, account+storageAPI,
		`{"location": "eastus", "kind": "StorageV2", "sku": {"name": "Standard_LRS"}, "properties": {"allowBlobPublicAccess": true}}`)
	url := created.Properties.PrimaryEndpoints.Blob
	s.send(http.MethodPut, account+"/blobServices/default/containers/oidc"+storageAPI, `{"properties": {"publicAccess": "Blob"}}`)
	accountKey := s.send(http.MethodPost, account+"/listKeys"+storageAPI, "").Keys[0].Value
	key, err := azblob.NewSharedKeyCredential("handissuer", accountKey)
	require.NoError(s.t, err)
	options := &azblob.ClientOptions{ClientOptions: access.ForBlobs(s.options)}
	s.blobs, err = azblob.NewClientWithSharedKeyCredential(url, key, options)
	require.NoError(s.t, err)
	s.issuer = url + "oidc"
	const discovery = `{"issuer": %q, "jwks_uri": %q, "response_types_supported": ["id_token"],
		"subject_types_supported": ["public"], "id_token_signing_alg_values_supported": ["RS256"]}`
	s.upload(".well-known/openid-configuration", fmt.Appendf(nil, discovery, s.issuer, s.issuer+"/openid/v1/jwks"))
}

func (s *subscription) upload(name string, data []byte) {
	_, err := s.blobs.UploadStream(s.t.Context(), "oidc", name, bytes.NewReader(data), nil)
	require.NoError(s.t, err)
}

func publicDER(t *testing.T, key *rsa.PrivateKey) []byte {
	der, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	require.NoError(t, err)
	return der
}

func (s *subscription) publish(keys ...*rsa.PrivateKey) {
	var set jose.JSONWebKeySet
	for _, key := range keys {
		sum := sha256.Sum256(publicDER(s.t, key))
		keyID := base64.RawURLEncoding.EncodeToString(sum[:])
		set.Keys = append(set.Keys, jose.JSONWebKey{Key: &key.PublicKey, KeyID: keyID, Algorithm: "RS256", Use: "sig"})
	}
	data, err := json.Marshal(set)
	require.NoError(s.t, err)
	s.upload("openid/v1/jwks", data)
}

func (s *subscription) makeNetwork() {
	put := func(path, body string, args ...any) {
		s.send(http.MethodPut, s.network(path)+networkAPI, body, args...)
	}
	put("networkSecurityGroups/nsg", `{"location": "eastus"}`)
	put("virtualNetworks/vnet", `{"location": "eastus", "properties": {"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]},
		"subnets": [{"name": "nodes", "properties": {"addressPrefix": "10.0.0.0/24"}}]}}`)
	put("publicIPAddresses/"+infraID,
		`{"location": "eastus", "sku": {"name": "Standard"}, "properties": {"publicIPAllocationMethod": "Static"}}`)
	put("loadBalancers/"+infraID, `{"location": "eastus", "sku": {"name": "Standard"}, "properties": {
		"frontendIPConfigurations": [{"name": "%[1]s", "properties": {"publicIPAddress": {"id": "%[2]s"}}}],
		"backendAddressPools": [{"name": "%[1]s"}],
		"outboundRules": [{"name": "%[1]s", "properties": {"protocol": "All",
			"backendAddressPool": {"id": "%[3]s/backendAddressPools/%[1]s"},
			"frontendIPConfigurations": [{"id": "%[3]s/frontendIPConfigurations/%[1]s"}]}}]}}`,
		infraID, s.network("publicIPAddresses/"+infraID), s.network("loadBalancers/"+infraID))
	s.send(http.MethodPut, s.network("privateDnsZones/hand.example.com")+privateAPI, `{"location": "global"}`)
}

func (s *subscription) linkZone() {
	s.send(http.MethodPut, s.network("privateDnsZones/hand.example.com/virtualNetworkLinks/link")+privateAPI,
		`{"location": "global", "properties": {"registrationEnabled": false, "virtualNetwork": {"id": %q}}}`,
		s.network("virtualNetworks/vnet"))
}
