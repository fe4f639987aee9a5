package azurecloud

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

const (
	waitLimit = time.Minute
	tick      = 10 * time.Millisecond

	apiVersion = "2024-01-01"
	eastUS     = `{"location":"eastus"}`
	everywhere = `{"location":"global"}`

	groupID    = subscriptionPath + "/resourceGroups/Main"
	zoneID     = subscriptionPath + "/resourceGroups/dns/providers/" + typePublicZone + "/" + PublicZone
	identityID = groupID + "/providers/" + typeIdentity + "/worker"
	accountID  = groupID + "/providers/" + typeAccount + "/issuer"
	nsgID      = groupID + "/providers/" + typeSecurityGroup + "/nsg"
	networkID  = groupID + "/providers/" + typeNetwork + "/vnet"
	subnetID   = networkID + "/subnets/nodes"

	contributorRoleID = "b24988ac-6180-42a0-ab88-20f7382dd24c"
	readerRoleID      = "acdd72a7-3385-48ef-bd42-f606fba81ae7"
	blobRoleID        = "ba92f5b4-2d11-453d-a403-e96b0029c9fe"

	networkBody = `{"location":"eastus","properties":{"addressSpace":{"addressPrefixes":["10.0.0.0/16"]}}}`
)

// rig is a Cloud with the group Main, and a caller that reaches it through the SDK without retries.
type rig struct {
	*Cloud
	t          *testing.T
	credential azcore.TokenCredential
}

func newRig(t *testing.T, config Config) rig {
	t.Helper()
	t.Parallel()
	c := must(Start(config))
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	r := rig{Cloud: c, t: t}.as(c.User)
	r.create(groupID, eastUS)
	return r
}

// must stops on an error that no test is about.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func (r rig) as(p Principal) rig {
	r.credential = must(r.Credential(p))
	return r
}

func (r rig) options() *arm.ClientOptions {
	options := &arm.ClientOptions{ClientOptions: r.ClientOptions(), DisableRPRegistration: true}
	options.Retry.MaxRetries = -1
	return options
}

func client[C any](r rig, build func(string, azcore.TokenCredential, *arm.ClientOptions) (C, error)) C {
	return must(build(r.SubscriptionID, r.credential, r.options()))
}

// deadline turns an operation that never ends into a failure.
func (r rig) deadline() context.Context {
	ctx, cancel := context.WithTimeout(r.t.Context(), waitLimit)
	r.t.Cleanup(cancel)
	return ctx
}

func finish[T any](r rig, poller *runtime.Poller[T]) T {
	r.t.Helper()
	result, err := poller.PollUntilDone(r.deadline(), nil)
	require.NoError(r.t, err)
	return result
}

func drain[P, T any](r rig, pager *runtime.Pager[P], items func(P) []*T) []*T {
	r.t.Helper()
	var all []*T
	for pager.More() {
		next, err := pager.NextPage(r.t.Context())
		require.NoError(r.t, err)
		all = append(all, items(next)...)
	}
	return all
}

func (r rig) tune(change func(*Knobs)) {
	r.t.Helper()
	require.NoError(r.t, r.Tune(change))
}

func (r rig) put(id, body string) error {
	var parameters armresources.GenericResource
	require.NoError(r.t, json.Unmarshal([]byte(body), &parameters))
	poller, err := client(r, armresources.NewClient).BeginCreateOrUpdateByID(r.t.Context(), id, apiVersion, parameters, nil)
	if err == nil {
		_, err = poller.PollUntilDone(r.deadline(), nil)
	}
	return err
}

func (r rig) create(id, body string) {
	r.t.Helper()
	require.NoError(r.t, r.put(id, body))
}

func (r rig) destroy(id string) error {
	poller, err := client(r, armresources.NewClient).BeginDeleteByID(r.t.Context(), id, apiVersion, nil)
	if err == nil {
		_, err = poller.PollUntilDone(r.deadline(), nil)
	}
	return err
}

type exchange struct {
	status int
	header http.Header
	body   string
}

// send makes one request with a token for audience, or with none. Headers are name and value pairs.
func (r rig) send(audience, method, address, body string, headers ...string) exchange {
	r.t.Helper()
	request := must(http.NewRequestWithContext(r.t.Context(), method, address, strings.NewReader(body)))
	if audience != "" {
		request.Header.Set("Authorization", "Bearer "+must(r.token(audience)))
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.HTTPClient().Do(request)
	require.NoError(r.t, err)
	defer func() { require.NoError(r.t, response.Body.Close()) }()
	return exchange{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (r rig) token(audience string) (string, error) {
	token, err := r.credential.GetToken(r.t.Context(), policy.TokenRequestOptions{Scopes: []string{audience + "/.default"}})
	return token.Token, err
}

func (r rig) arm(method, path, body string, headers ...string) exchange {
	r.t.Helper()
	if !strings.Contains(path, "?") {
		path += "?api-version=" + apiVersion
	}
	return r.send(r.ARMEndpoint, method, r.ARMEndpoint+path, body, headers...)
}

func decoded[T any](t *testing.T, e exchange) T {
	t.Helper()
	var result T
	require.Less(t, e.status, http.StatusMultipleChoices, e.body)
	require.NoError(t, json.Unmarshal([]byte(e.body), &result))
	return result
}

func (r rig) property(id, name string) string {
	r.t.Helper()
	return strings.Trim(string(decoded[envelope](r.t, r.arm(http.MethodGet, id, "")).Properties[name]), `"`)
}

func (r rig) refuses(err error, status int, code string) {
	r.t.Helper()
	var refused *azcore.ResponseError
	require.ErrorAs(r.t, err, &refused)
	require.Equal(r.t, fmt.Sprint(status, " ", code), fmt.Sprint(refused.StatusCode, " ", refused.ErrorCode), err.Error())
}

func (r rig) answers(e exchange, status int, text string) {
	r.t.Helper()
	require.Equal(r.t, status, e.status, e.body)
	require.Contains(r.t, e.body, text)
}

func inMain(typ, name string) string { return groupID + "/providers/" + typ + "/" + name }

func assignmentID(scope string) string {
	return scope + "/providers/" + typeAssignment + "/" + uuid.NewString()
}

func assignmentBody(objectID, roleID string) string {
	definition := subscriptionPath + roleDefinitionsPath + roleID
	return fmt.Sprintf(`{"properties":{"principalId":%q,"roleDefinitionId":%q}}`, objectID, definition)
}

func credentialBody(issuer, subject string) string {
	return fmt.Sprintf(`{"properties":{"issuer":%q,"subject":%q,"audiences":["openshift"]}}`, issuer, subject)
}

func accountBody(properties string) string {
	return `{"location":"eastus","kind":"StorageV2","sku":{"name":"Standard_LRS"},"properties":{` + properties + `}}`
}

func subnetBody(prefix, securityGroup string) string {
	return fmt.Sprintf(`{"properties":{"addressPrefix":%q,"networkSecurityGroup":{"id":%q}}}`, prefix, securityGroup)
}

func interfaceBody(subnet string) string {
	const configuration = `{"name":"main","properties":{"subnet":{"id":%q}}}`
	return fmt.Sprintf(`{"location":"eastus","properties":{"ipConfigurations":[`+configuration+`]}}`, subnet)
}

func linkBody(network string) string {
	return fmt.Sprintf(`{"location":"global","properties":{"registrationEnabled":false,"virtualNetwork":{"id":%q}}}`, network)
}

func (r rig) createNetwork() {
	r.t.Helper()
	r.create(nsgID, eastUS)
	r.create(networkID, networkBody)
	r.create(subnetID, subnetBody("10.0.0.0/24", nsgID))
}
