package aws

import (
	"context"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/engine/wait"
)

// registryInfix follows the infra ID in the name of the image registry's bucket.
const registryInfix = "-image-registry-"

func (c *cloud) registrySweep() sweep {
	return sweep{
		name: "registry", title: "registry bucket, with its images", kind: "s3:bucket",
		list: func(ctx context.Context) (list []found, _ error) {
			names, err := c.bucketNames(ctx, &s3.ListBucketsInput{Prefix: new(c.InfraID + registryInfix), BucketRegion: &c.region})
			for _, name := range names {
				tags, err := c.bucketTags(ctx, name, &c.caller.AccountID)
				if ignoreAbsent(err) != nil {
					return nil, err
				}
				list = append(list, found{id: name, tags: tags})
			}
			return list, err
		},
		remove: c.emptyAndDelete,
		explain: func(_ context.Context, name string) []string {
			return []string{c.command("s3 rb ? --force", "s3://"+name)}
		},
	}
}

func (c *cloud) emptyAndDelete(ctx context.Context, name string) error {
	owner := &c.caller.AccountID
	deleted := 0
	pages := s3.NewListObjectsV2Paginator(c.s3, &s3.ListObjectsV2Input{Bucket: &name, ExpectedBucketOwner: owner})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		if len(page.Contents) == 0 {
			continue
		}
		batch := &types.Delete{Quiet: new(true)}
		for _, object := range page.Contents {
			batch.Objects = append(batch.Objects, types.ObjectIdentifier{Key: object.Key})
		}
		out, err := c.s3.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &name, ExpectedBucketOwner: owner, Delete: batch})
		if err != nil {
			return err
		}
		if len(out.Errors) > 0 {
			return fmt.Errorf("deleting %s: %s", sdk.ToString(out.Errors[0].Key), sdk.ToString(out.Errors[0].Message))
		}
		deleted += len(batch.Objects)
		wait.Progress(ctx, "%s deleted", phrase.Count(deleted, "object"))
	}
	return errOf(c.s3.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: &name, ExpectedBucketOwner: owner}))
}
