package azurecloud

import (
	"encoding/base64"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	blobs "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/stretchr/testify/require"
)

const containerID = accountID + "/blobServices/default/containers/keys"

func (r rig) withKey(key string) *azblob.Client {
	credential := must(azblob.NewSharedKeyCredential("issuer", key))
	return must(azblob.NewClientWithSharedKeyCredential(r.BlobEndpoint+"/issuer/", credential, r.blobOptions()))
}

// asVersion replaces the service version that the SDK asks for.
type asVersion string

func (v asVersion) Do(req *policy.Request) (*http.Response, error) {
	maps.DeleteFunc(req.Raw().Header, func(name string, _ []string) bool { return strings.EqualFold(name, "x-ms-version") })
	req.Raw().Header.Set("x-ms-version", string(v))
	return req.Next()
}

func (r rig) blobOptions() *azblob.ClientOptions {
	options := r.options().ClientOptions
	options.PerCallPolicies = []policy.Policy{asVersion("2025-11-05")}
	return &azblob.ClientOptions{ClientOptions: options}
}

// publicContainer makes issuer/keys and returns a client that holds the account's key.
func (r rig) publicContainer() *azblob.Client {
	r.create(accountID, accountBody(`"allowBlobPublicAccess":true`))
	r.create(containerID, `{"properties":{"publicAccess":"Blob"}}`)
	return r.withKey(*must(client(r, armstorage.NewAccountsClient).ListKeys(r.t.Context(), "main", "issuer", nil)).Keys[1].Value)
}

func TestBlobs(t *testing.T) {
	r := newRig(t, Config{})
	ctx, service := t.Context(), r.publicContainer()
	upload := func(name string, conditions blobs.ModifiedAccessConditions) (azblob.UploadBufferResponse, error) {
		return service.UploadBuffer(ctx, "keys", name, []byte("content"), &azblob.UploadBufferOptions{
			HTTPHeaders:      &blobs.HTTPHeaders{BlobContentType: new("application/json")},
			Metadata:         map[string]*string{"a_b": new("1"), "a1": new("2")},
			AccessConditions: &blobs.AccessConditions{ModifiedAccessConditions: &conditions},
		})
	}
	absent := blobs.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}
	first := must(upload("a b/é", absent))
	_, err := upload("a b/é", absent)
	r.refuses(err, 409, "BlobAlreadyExists")
	must(upload("a b/é", blobs.ModifiedAccessConditions{IfMatch: first.ETag}))
	_, err = upload("a b/é", blobs.ModifiedAccessConditions{IfMatch: first.ETag})
	r.refuses(err, 412, "ConditionNotMet")

	properties := must(service.ServiceClient().NewContainerClient("keys").NewBlobClient("a b/é").GetProperties(ctx, nil))
	require.Equal(t, "application/json", *properties.ContentType)
	require.Len(t, properties.Metadata, 2)
	content := make([]byte, 7)
	must(service.DownloadBuffer(ctx, "keys", "a b/é", content, nil))
	require.Equal(t, "content", string(content))

	must(upload("b", absent))
	must(upload("c", absent))
	must(upload("d", absent))
	must(service.DeleteBlob(ctx, "keys", "b", nil))
	_, err = service.DeleteBlob(ctx, "keys", "b", nil)
	r.refuses(err, 404, "BlobNotFound")
	withMetadata := &azblob.ListBlobsFlatOptions{Include: azblob.ListBlobsInclude{Metadata: true}}
	listed := drain(r, service.NewListBlobsFlatPager("keys", withMetadata),
		func(p azblob.ListBlobsFlatResponse) []*container.BlobItem { return p.Segment.BlobItems })
	require.Equal(t, []string{"a b/é", "c", "d"}, mapped(listed, func(b *container.BlobItem) string { return *b.Name }))
	require.Equal(t, "1", *listed[0].Metadata["a_b"])

	r.create(containerID, `{"properties":{"publicAccess":"Container"}}`)
	require.Len(t, r.Inventory().OfType(TypeBlob), 3, "updating a container keeps its blobs")
	require.NoError(t, r.destroy(containerID))
	require.Empty(t, r.Inventory().OfType(TypeBlob))
}

func TestBlobAuthorization(t *testing.T) {
	r := newRig(t, Config{})
	withKey := r.publicContainer()
	withToken := must(azblob.NewClient(r.BlobEndpoint+"/issuer/", r.credential, r.blobOptions()))
	upload := func(service *azblob.Client) error {
		_, err := service.UploadBuffer(t.Context(), "keys", "jwks", []byte("content"), nil)
		return err
	}
	r.refuses(upload(r.withKey(base64.StdEncoding.EncodeToString([]byte("wrong")))), 403, "AuthenticationFailed")
	r.refuses(upload(withToken), 403, "AuthorizationPermissionMismatch")
	r.create(assignmentID(containerID), assignmentBody(r.User.ObjectID, blobRoleID))
	require.NoError(t, upload(withToken))

	keys := r.BlobEndpoint + "/issuer/keys"
	r.answers(r.send("", "GET", keys+"/jwks", ""), 200, "content")
	r.answers(r.send("", "GET", keys+"/JWKS", ""), 404, "BlobNotFound")
	r.answers(r.send("", "PUT", keys+"/jwks", "other"), 401, "NoAuthenticationInformation")
	r.answers(r.send("", "GET", keys+"?restype=container&comp=list", ""), 404, "ResourceNotFound")
	r.create(containerID, `{"properties":{"publicAccess":"Container"}}`)
	r.answers(r.send("", "GET", keys+"?restype=container&comp=list", ""), 200, "jwks")
	r.create(containerID, `{}`)
	r.answers(r.send("", "GET", keys+"/jwks", ""), 404, "ResourceNotFound")

	r.tune(func(k *Knobs) { k.DisableSharedKeys = true })
	r.create(accountID, accountBody(`"allowBlobPublicAccess":false`))
	r.answers(r.send("", "GET", keys+"/jwks", ""), 409, "PublicAccessNotPermitted")
	r.refuses(upload(withKey), 403, "KeyBasedAuthenticationNotPermitted")
}
