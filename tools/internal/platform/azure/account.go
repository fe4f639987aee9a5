// Package azure is the Azure platform: the steps that give a hosted cluster its
// issuer, identities, roles and network, and the checks that come before them.
package azure

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/msi/armmsi"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/privatedns/armprivatedns"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armsubscriptions"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/engine/web"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// Platform is Azure, for the shared commands.
var Platform = platform.Platform{
	Name:    settings.Azure,
	Connect: func(v *settings.Values, transport *http.Transport) platform.Account { return Connect(v, transport) },

	ExternalDNS: newExternalDNS,
}

const (
	signInCheck         = "azure/sign-in"
	unknownSubscription = "unknown"
)

// Account is one subscription.
type Account struct {
	*access.Session
	anonymous *http.Client

	raw           *arm.Client
	subscriptions *armsubscriptions.Client
	resources     *armresources.ClientFactory
	identities    *armmsi.ClientFactory
	authorization *armauthorization.ClientFactory
	storage       *armstorage.ClientFactory
	privateDNS    *armprivatedns.ClientFactory
	dns           *armdns.ClientFactory

	// name is the subscription's, once signed in.
	name atomic.Pointer[string]

	clouds []*Cloud
	// What the clusters of a run share, by lower-case name.
	groups    map[string]*group
	accounts  map[string]*storageAccount
	described map[*graph.Step]bool
	// What is read once in a run.
	zones        memo.Map[string, []*armdns.Zone]
	assignments  memo.Map[string, []*armauthorization.RoleAssignment]
	sizes        memo.Map[string, []*armcompute.ResourceSKU]
	usages       memo.Map[string, []*armcompute.Usage]
	permissions  memo.Map[string, []*armauthorization.Permission]
	privateZones memo.Value[[]*armprivatedns.PrivateZone]
	accountKeys  memo.Map[string, *blob.SharedKeyCredential]
	unmarked     memo.Value[[]trustingIdentity]
	made         memo.Recent[[]platform.Made]
	// deleted holds lower-case IDs, since Azure's lists lag behind its deletions.
	deleted sync.Map
}

// Connect makes the clients. It sends nothing.
func Connect(v *settings.Values, transport http.RoundTripper) *Account {
	a := &Account{
		Session: access.Open(v, transport), anonymous: &http.Client{Transport: web.Retrying(transport)},
		groups: map[string]*group{}, accounts: map[string]*storageAccount{}, described: map[*graph.Step]bool{},
	}
	// The SDK refuses to build a request without one, which would hide the sign-in's fault.
	a.SubscriptionID = cmp.Or(a.SubscriptionID, unknownSubscription)
	a.raw = must(arm.NewClient("hcpkit", "v1.0.0", a.Token, a.ARM()))
	a.subscriptions = must(armsubscriptions.NewClient(a.Token, a.ARM()))
	a.resources = newClient(a, armresources.NewClientFactory)
	a.identities = newClient(a, armmsi.NewClientFactory)
	a.authorization = newClient(a, armauthorization.NewClientFactory)
	a.storage = newClient(a, armstorage.NewClientFactory)
	a.privateDNS = newClient(a, armprivatedns.NewClientFactory)
	a.dns = newClient(a, armdns.NewClientFactory)
	return a
}

// newClient also makes the network and compute clients, one by one: naming their
// factories has the compiler instantiate thousands of pollers, which takes most of a minute.
func newClient[T any](a *Account, build func(string, azcore.TokenCredential, *arm.ClientOptions) (T, error)) T {
	return must(build(a.SubscriptionID, a.Token, a.ARM()))
}

// must is for the SDK's constructors, which fail only on a cloud configuration without Resource Manager.
func must[T any](client T, err error) T {
	if err != nil {
		panic(err)
	}
	return client
}

// SignIn checks the credentials against the subscription.
func (a *Account) SignIn() check.Check {
	var needs []string
	for _, s := range settings.All() {
		if s.Group == settings.GroupAzureAccess || s == settings.CABundle.Setting {
			needs = append(needs, s.CheckName())
		}
	}
	return check.Check{Name: signInCheck, Needs: needs, Run: func(ctx context.Context) (string, error) {
		if _, err := a.Token.GetToken(ctx, a.ARMScope()); err != nil {
			return "", err
		}
		subscription, err := a.subscriptions.Get(ctx, a.SubscriptionID, nil)
		if err != nil {
			return "", fmt.Errorf("subscription %s in tenant %s: %w", a.SubscriptionID, a.TenantID, access.Describe(err))
		}
		a.name.Store(subscription.DisplayName)
		if state := value(subscription.State); state == armsubscriptions.SubscriptionStateDisabled || state == armsubscriptions.SubscriptionStateDeleted {
			return "", fault.New("subscription %s is %s", a.SubscriptionID, state).Fix("Enable it, or set SUBSCRIPTION_ID to another.")
		}
		return fmt.Sprintf("signed in to subscription %s (%s)", value(subscription.DisplayName), a.SubscriptionID), a.Warning
	}}
}

// ID implements platform.Account.
func (a *Account) ID() string { return a.SubscriptionID }

// Where implements platform.Account.
func (a *Account) Where() string {
	parts := []string{"subscription " + a.SubscriptionID}
	if name := a.name.Load(); name != nil {
		parts[0] = fmt.Sprintf("subscription %s (%s)", *name, a.SubscriptionID)
	}
	for _, c := range a.clouds {
		if !slices.Contains(parts, c.location) {
			parts = append(parts, c.location)
		}
	}
	return strings.Join(parts, ", ")
}

func (a *Account) subscriptionScope() string { return "/subscriptions/" + a.SubscriptionID }

func (a *Account) groupID(name string) string {
	return a.subscriptionScope() + "/resourceGroups/" + name
}

// read is a GET for the few calls that the SDK has no client for. target is a path or a nextLink.
func (a *Account) read(ctx context.Context, target, apiVersion string, into any) error {
	if apiVersion != "" {
		target = runtime.JoinPaths(a.raw.Endpoint(), (&url.URL{Path: target}).EscapedPath()) + "?api-version=" + apiVersion
	}
	req, err := runtime.NewRequest(ctx, http.MethodGet, target)
	if err != nil {
		return err
	}
	resp, err := a.raw.Pipeline().Do(req) //nolint:bodyclose // The pipeline has read and closed it.
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return runtime.NewResponseError(resp)
	}
	return runtime.UnmarshalAsJSON(resp, into)
}

// value reads one of the SDK's optional fields. They nest, and ptr.Deref would need each level's type spelt out.
func value[T any](pointer *T) (zero T) {
	if pointer == nil {
		return zero
	}
	return *pointer
}
