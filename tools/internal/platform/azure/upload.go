package azure

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/issuer"
)

const (
	blobDataContributor = "ba92f5b4-2d11-453d-a403-e96b0029c9fe"
	// Azure documents ten minutes for a new role to apply.
	rolePatience = 12 * time.Minute
)

// upload writes with the account's key, or where keys are forbidden or withheld with an Entra token.
func (s *issuerStore) upload(ctx context.Context, path string, content []byte, etag string) error {
	address := s.account.blobEndpoint() + s.container + "/" + path
	write := func(client *blockblob.Client, err error) error {
		if err != nil {
			return err
		}
		return s.account.onceKnown(ctx, func() error { return PutBlob(ctx, client, content, etag) })
	}
	options := &blockblob.ClientOptions{ClientOptions: access.ForBlobs(s.cloud.Options)}
	if s.account.allowsKeys() {
		key, err := s.accountKey(ctx)
		if err == nil {
			err = write(blockblob.NewClientWithSharedKeyCredential(address, key, options))
		}
		if !access.HasCode(err, "KeyBasedAuthenticationNotPermitted", "AuthorizationFailed") {
			return access.Describe(err)
		}
	}
	granted, deadline := false, time.Now().Add(rolePatience)
	return access.Describe(graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		err := write(blockblob.NewClient(address, s.cloud.Token, options))
		if !access.HasCode(err, "AuthorizationPermissionMismatch") || time.Now().After(deadline) {
			return true, err
		}
		wait.Progress(ctx, "shared keys are forbidden; waiting for your upload role on the container to apply")
		if granted {
			return false, nil
		}
		granted = true
		return false, s.grantUpload(ctx)
	}))
}

// PutBlob writes a JSON document as issuer.Issuer's Put must.
func PutBlob(ctx context.Context, client *blockblob.Client, content []byte, etag string) error {
	condition := &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}
	if etag != "" {
		condition = &blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(etag))}
	}
	_, err := client.Upload(ctx, streaming.NopCloser(bytes.NewReader(content)), &blockblob.UploadOptions{
		HTTPHeaders:      &blob.HTTPHeaders{BlobContentType: new("application/json")},
		AccessConditions: &blob.AccessConditions{ModifiedAccessConditions: condition},
	})
	if access.HasStatus(err, http.StatusPreconditionFailed) || access.HasCode(err, "BlobAlreadyExists") {
		return issuer.ErrChanged
	}
	return err
}

func (s *issuerStore) accountKey(ctx context.Context) (*blob.SharedKeyCredential, error) {
	return s.cloud.accountKeys.Get(s.account.name, func() (*blob.SharedKeyCredential, error) {
		reply, err := s.cloud.storage.NewAccountsClient().ListKeys(ctx, s.account.in.name, s.account.name, nil)
		if err != nil {
			return nil, err
		}
		if len(reply.Keys) == 0 {
			return nil, errors.New("the storage account has no keys")
		}
		fault.Hide(value(reply.Keys[0].Value))
		return blob.NewSharedKeyCredential(s.account.name, value(reply.Keys[0].Value))
	})
}

// grantUpload gives the caller a data role on this container alone. Even an Owner has none.
func (s *issuerStore) grantUpload(ctx context.Context) error {
	caller, err := s.cloud.ObjectID(ctx)
	if err != nil {
		return err
	}
	_, err = s.cloud.assign(ctx, s.id(), blobDataContributor,
		armauthorization.RoleAssignmentProperties{PrincipalID: &caller, Description: new(s.cloud.assignmentMark())})
	return err
}

func (s *issuerStore) explainUpload(path, file string) []string {
	mode := "key"
	if !s.account.allowsKeys() {
		mode = "login"
	}
	return []string{shell.Cmd("az", "storage", "blob", "upload", "--auth-mode", mode, "--account-name", s.account.name,
		"--blob-endpoint", shell.Var("BLOB_ENDPOINT"), "--container-name", s.container, "--name", path, "--file", file,
		"--content-type", "application/json", "--no-progress", "--only-show-errors", "--output", "none")}
}

// explainReplace finds the endpoint itself. The account exists, so its commands only read.
func (s *issuerStore) explainReplace(path, file string) []string {
	return append(s.account.explain(), s.explainUpload(path, file)[0]+" --overwrite")
}
