package hypershiftcli

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/go-jose/go-jose/v4"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/signing"
)

const (
	discoveryBlob = ".well-known/openid-configuration"
	keySetBlob    = "openid/v1/jwks"
)

// PublishIssuer does what the CLI leaves to ccoctl. It saves the key, makes the cluster's Group with a storage
// account and a public container of the same name, and publishes the key there. Nothing bears a mark of hcpkit's.
func (c *CLI) PublishIssuer(ctx context.Context, cluster *Cluster, key *rsa.PrivateKey) error {
	if err := files.Write(cluster.KeyFile, signing.PrivatePEM(key)); err != nil {
		return err
	}
	name := strings.ReplaceAll(cluster.Name, "-", "") + "oidc"
	blobs, err := c.makeStorage(ctx, cluster.Group, name)
	if err != nil {
		return fmt.Errorf("make the issuer's storage: %w", err)
	}
	cluster.IssuerURL = blobs.URL() + name
	upload := func(blob string, document any) error {
		content, err := json.Marshal(document)
		if err != nil {
			return err
		}
		_, err = blobs.UploadBuffer(ctx, name, blob, content, nil)
		return err
	}
	discovery := struct {
		Issuer        string   `json:"issuer"`
		KeySet        string   `json:"jwks_uri"`
		ResponseTypes []string `json:"response_types_supported"`
		SubjectTypes  []string `json:"subject_types_supported"`
		Algorithms    []string `json:"id_token_signing_alg_values_supported"`
	}{cluster.IssuerURL, cluster.IssuerURL + "/" + keySetBlob, []string{"id_token"}, []string{"public"}, []string{"RS256"}}
	keys := jose.JSONWebKeySet{Keys: []jose.JSONWebKey{signing.JWK(&key.PublicKey)}}
	return errors.Join(upload(discoveryBlob, discovery), upload(keySetBlob, keys))
}

// makeStorage returns a client that holds the new account's key.
func (c *CLI) makeStorage(ctx context.Context, group, name string) (*azblob.Client, error) {
	credential, options, err := c.access.SignIn()
	if err != nil {
		return nil, err
	}
	groups, groupsErr := armresources.NewResourceGroupsClient(c.access.SubscriptionID, credential, options)
	storage, storageErr := armstorage.NewClientFactory(c.access.SubscriptionID, credential, options)
	if err := errors.Join(groupsErr, storageErr); err != nil {
		return nil, err
	}
	if _, err := groups.CreateOrUpdate(ctx, group, armresources.ResourceGroup{Location: new(location)}, nil); err != nil {
		return nil, err
	}
	accounts := storage.NewAccountsClient()
	creation, err := accounts.BeginCreate(ctx, group, name, armstorage.AccountCreateParameters{
		Location:   new(location),
		Kind:       new(armstorage.KindStorageV2),
		SKU:        &armstorage.SKU{Name: new(armstorage.SKUNameStandardLRS)},
		Properties: &armstorage.AccountPropertiesCreateParameters{AllowBlobPublicAccess: new(true)},
	}, nil)
	if err != nil {
		return nil, err
	}
	account, err := creation.PollUntilDone(ctx, nil)
	if err != nil {
		return nil, err
	}
	public := armstorage.BlobContainer{ContainerProperties: &armstorage.ContainerProperties{
		PublicAccess: new(armstorage.PublicAccessBlob),
	}}
	if _, err := storage.NewBlobContainersClient().Create(ctx, group, name, name, public, nil); err != nil {
		return nil, err
	}
	listed, err := accounts.ListKeys(ctx, group, name, nil)
	if err != nil {
		return nil, err
	}
	key, err := azblob.NewSharedKeyCredential(name, *listed.Keys[0].Value)
	if err != nil {
		return nil, err
	}
	blobOptions := &azblob.ClientOptions{ClientOptions: access.ForBlobs(options.ClientOptions)}
	return azblob.NewClientWithSharedKeyCredential(*account.Properties.PrimaryEndpoints.Blob, key, blobOptions)
}
