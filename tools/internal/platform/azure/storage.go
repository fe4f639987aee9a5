package azure

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform/azure/access"
)

// storageAccount holds the issuers of all clusters that share a persistent group.
type storageAccount struct {
	resource[armstorage.Account]
	name string
	step *graph.Step
	// made is when this run created the account, if it did.
	made atomic.Pointer[time.Time]
}

// storageAccountName must be unique across Azure, and the same on every machine and in every release.
func (c *Cloud) storageAccountName() string {
	if c.Settings.IsSet(settings.StorageAccount) {
		return settings.StorageAccount.Of(c.Settings)
	}
	sum := sha256.Sum256([]byte(strings.ToLower(c.SubscriptionID + "/" + c.persistent.name)))
	return "hcpoidc" + hex.EncodeToString(sum[:8])
}

func (c *Cloud) storageAccountNamed(name string) *storageAccount {
	if c.accounts[name] != nil {
		return c.accounts[name]
	}
	client, group := c.storage.NewAccountsClient(), c.persistent.name
	s := &storageAccount{name: name}
	s.resource = resource[armstorage.Account]{
		cloud: c, title: "storage account " + name, own: shared, in: c.persistent,
		id: c.persistent.id + "/providers/Microsoft.Storage/storageAccounts/" + name,
		get: func(ctx context.Context) (armstorage.Account, error) {
			reply, err := client.GetProperties(ctx, group, name, nil)
			return reply.Account, err
		},
		envelope: func(a armstorage.Account) envelope {
			return envelope{tags: a.Tags, progress: string(value(value(a.Properties).ProvisioningState))}
		},
		want: func() armstorage.Account { return armstorage.Account{} },
		put:  s.createOrUpdate, delete: s.deleteIfEmpty, inspect: s.usable,
		mend: func(a *armstorage.Account) []graph.Diff {
			if a.Properties == nil {
				return nil
			}
			return slices.Concat(set("allowBlobPublicAccess", &a.Properties.AllowBlobPublicAccess, true),
				set("supportsHttpsTrafficOnly", &a.Properties.EnableHTTPSTrafficOnly, true))
		},
	}
	s.step = s.resource.step("azure/storage-account/" + name)
	s.step.Phase, s.step.Explain = PhaseOIDC, s.explain
	s.step.BeforeRemove = func(context.Context) ([]string, error) { return []string{"only if it is empty by then"}, nil }
	s.step.ExplainRemove = func() []string {
		return []string{ifNone(shell.Line("az", "storage", "container-rm", "list", "--resource-group", group, "--storage-account", name),
			shell.Cmd("az", "storage", "account", "delete", "--ids", s.id, "--yes"))}
	}
	c.accounts[name] = s
	return s
}

func (s *storageAccount) properties() armstorage.AccountProperties {
	return value(s.seen().Properties)
}

// blobEndpoint ends in a slash, and is empty while the account does not exist.
func (s *storageAccount) blobEndpoint() string {
	if endpoint := value(value(s.properties().PrimaryEndpoints).Blob); endpoint != "" {
		return strings.TrimSuffix(endpoint, "/") + "/"
	}
	return ""
}

func (s *storageAccount) allowsKeys() bool {
	allowed := s.properties().AllowSharedKeyAccess
	return allowed == nil || *allowed
}

func (s *storageAccount) usable(ctx context.Context, state *graph.State) error {
	if s.live != nil {
		if state.Foreign && !value(s.properties().AllowBlobPublicAccess) {
			state.Left = nil
			state.Conflict = fault.New("%s forbids public blobs (allowBlobPublicAccess), so Entra could not read the issuer", s.title).Fix(access.HostIssuerYourself)
		}
		return nil
	}
	if s.name == "" || s.in.live != nil && !s.in.state.Exists {
		return nil // The name is faulty, or was found free earlier in this run.
	}
	reply, err := s.cloud.storage.NewAccountsClient().CheckNameAvailability(ctx,
		armstorage.AccountCheckNameAvailabilityParameters{Name: &s.name, Type: new("Microsoft.Storage/storageAccounts")}, nil)
	if access.HasCode(err, "MissingSubscriptionRegistration", "AuthorizationFailed") {
		return nil // Their own checks say so before a write, and a teardown does not care.
	}
	if err != nil || value(reply.NameAvailable) {
		return err
	}
	// A concurrent run may have taken it for us.
	if _, err = s.get(ctx); access.NotFound(err) {
		state.Conflict = fault.New("the storage account name %s is taken, and not in group %s: %s", s.name, s.in.name, value(reply.Message)).
			Fix("Set OIDC_STORAGE_ACCOUNT_NAME to a free name, or PERSISTENT_RG_NAME to the group that holds it.")
	}
	return access.IgnoreNotFound(err)
}

func (s *storageAccount) createOrUpdate(ctx context.Context, mended armstorage.Account) (armstorage.Account, error) {
	c, client := s.cloud, s.cloud.storage.NewAccountsClient()
	if mended.Properties != nil && settled(s.envelope(mended).progress) {
		reply, err := client.Update(ctx, s.in.name, s.name, armstorage.AccountUpdateParameters{
			Properties: &armstorage.AccountPropertiesUpdateParameters{AllowBlobPublicAccess: new(true), EnableHTTPSTrafficOnly: new(true)},
		}, nil)
		return reply.Account, err
	}
	want := armstorage.AccountCreateParameters{
		Location: &c.location, Tags: c.tagsFor(shared), Kind: new(armstorage.KindStorageV2), SKU: &armstorage.SKU{Name: new(armstorage.SKUNameStandardLRS)},
		Properties: &armstorage.AccountPropertiesCreateParameters{
			AllowBlobPublicAccess: new(true), EnableHTTPSTrafficOnly: new(true), MinimumTLSVersion: new(armstorage.MinimumTLSVersionTLS12),
		},
	}
	create := func() (*runtime.Poller[armstorage.AccountsClientCreateResponse], error) {
		return client.BeginCreate(ctx, s.in.name, s.name, want, nil)
	}
	reply, err := access.Complete(ctx, create)
	// Keys make the first upload immediate, where a role takes minutes to apply. But policies often forbid them.
	if access.HasCode(err, "RequestDisallowedByPolicy") {
		want.Properties.AllowSharedKeyAccess = new(false)
		reply, err = access.Complete(ctx, create)
	}
	if access.HasCode(err, "RequestDisallowedByPolicy") {
		err = fault.New("%w", access.Describe(err)).Fix("%s Otherwise meet the policy (TAGS, LOCATION).", access.HostIssuerYourself)
	}
	if err == nil {
		s.made.Store(new(time.Now()))
	}
	return reply.Account, err
}

func (a *Account) containers(ctx context.Context, group, account string) ([]*armstorage.ListContainerItem, error) {
	all, err := access.All(ctx, a.storage.NewBlobContainersClient().NewListPager(group, account, nil),
		func(page armstorage.BlobContainersClientListResponse) []*armstorage.ListContainerItem {
			return page.Value
		})
	return all, unlessGone(err, func() error {
		_, err := a.storage.NewAccountsClient().GetProperties(ctx, group, account, nil)
		return err
	})
}

func (s *storageAccount) deleteIfEmpty(ctx context.Context) error {
	containers, err := s.cloud.containers(ctx, s.in.name, s.name)
	if err != nil {
		return err
	}
	if len(containers) > 0 {
		return graph.Kept("it still holds " + phrase.Count(len(containers), "container"))
	}
	for kind, apiPath := range map[string]string{"file shares": "fileServices/default/shares", "queues": "queueServices/default/queues", "tables": "tableServices/default/tables"} {
		var list struct{ Value []struct{} }
		err := s.cloud.read(ctx, s.id+"/"+apiPath, "2023-01-01", &list)
		if err := unlessGone(err, func() error { _, err := s.get(ctx); return err }); err != nil {
			return err
		}
		if len(list.Value) > 0 {
			return graph.Kept("it holds " + kind)
		}
	}
	_, err = s.cloud.storage.NewAccountsClient().Delete(ctx, s.in.name, s.name, nil)
	return err
}

func (s *storageAccount) explain() []string {
	where := []string{"--resource-group", s.in.name, "--name", s.name}
	var commands []string
	if s.live == nil {
		commands = s.az(slices.Concat([]string{"storage", "account", "create"}, where, []string{
			"--location", s.cloud.location, "--kind", "StorageV2", "--sku", "Standard_LRS",
			"--allow-blob-public-access", "true", "--https-only", "true", "--min-tls-version", "TLS1_2",
		})...)
	}
	return append(commands, shell.Capture("BLOB_ENDPOINT",
		shell.Cmd(slices.Concat([]string{"az", "storage", "account", "show"}, where, []string{"--query", "primaryEndpoints.blob", "--output", "tsv"})...)))
}
