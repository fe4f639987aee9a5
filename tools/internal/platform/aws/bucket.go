package aws

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strconv"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/issuer"
)

// sharedTag marks a bucket as hcpkit's. It names no cluster, since clusters share the bucket.
const sharedTag = "hcpkit-shared"

// bucket holds the issuers of any number of clusters, a folder each.
type bucket struct {
	*clients
	name   string
	caller arn.ARN
	tags   map[string]string
	step   *graph.Step

	exists  bool
	repairs []repair
}

// bucketNamed returns the run's one bucket of that name. A new one goes in region.
func (a *account) bucketNamed(ctx context.Context, caller arn.ARN, name, step, region string) *bucket {
	b, _ := a.buckets.Get(name, func() (*bucket, error) { // Its step reports what goes wrong.
		b := &bucket{clients: a.in(region), name: name, caller: caller, tags: map[string]string{sharedTag: "issuer"}}
		maps.Copy(b.tags, settings.Tags.Of(a.settings))
		if actual := b.locate(ctx); actual != "" {
			b.clients = a.in(actual)
		}
		b.step = &graph.Step{
			Name: step, Title: "bucket " + name, Phase: PhaseOIDC,
			Look: b.look, Apply: b.apply, Remove: b.remove, Explain: b.explain,
			BeforeRemove: func(context.Context) ([]string, error) { return []string{"only if nothing else is left in it"}, nil },
			ExplainRemove: func() []string {
				return []string{b.command("s3api", "delete-bucket", "--bucket", name) + " || echo 'The bucket stays.'"}
			},
		}
		return b, nil
	})
	return b
}

// owner goes with every request, since a bucket's name may be anyone's.
func (b *bucket) owner() *string { return &b.caller.AccountID }

// locate returns an existing bucket's region, which S3 names even when it refuses.
func (b *bucket) locate(ctx context.Context) string {
	out, err := b.s3.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &b.name, ExpectedBucketOwner: b.owner()})
	var refused *awshttp.ResponseError
	switch {
	case err == nil:
		return sdk.ToString(out.BucketRegion)
	case errors.As(err, &refused) && refused.Response != nil:
		return refused.Response.Header.Get("X-Amz-Bucket-Region")
	}
	return ""
}

func (b *bucket) arn() string { return "arn:" + b.caller.Partition + ":s3:::" + b.name }

// publicRead opens the two documents of each issuer, and nothing else.
func (b *bucket) publicRead() statement {
	s := allow(words{b.arn() + "/*/" + issuer.DiscoveryPath, b.arn() + "/*/" + issuer.KeySetPath}, words{"s3:GetObject"})
	s.Principal = map[string]words{"AWS": {"*"}}
	return s
}

var policiesOnly = types.PublicAccessBlockConfiguration{
	BlockPublicAcls: new(true), IgnorePublicAcls: new(true), BlockPublicPolicy: new(false), RestrictPublicBuckets: new(false),
}

func s3Tags(tags map[string]string) []types.Tag {
	return tagList(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

func (c *clients) bucketTags(ctx context.Context, name string, owner *string) (map[string]string, error) {
	out, err := c.s3.GetBucketTagging(ctx, &s3.GetBucketTaggingInput{Bucket: &name, ExpectedBucketOwner: owner})
	if err != nil {
		return nil, unless(err, "NoSuchTagSet")
	}
	return tagMap(out.TagSet, func(t types.Tag) (*string, *string) { return t.Key, t.Value }), nil
}

func (b *bucket) look(ctx context.Context) (graph.State, error) {
	tags, err := b.bucketTags(ctx, b.name, b.owner())
	b.exists, b.repairs = err == nil, nil
	if status(err) == http.StatusForbidden {
		return graph.State{}, fault.New("the name is another account's, or the credentials may not read the bucket: %w", err).
			Fix("Choose another OIDC_BUCKET_NAME, or grant what %s lists for the bucket.", policyFile)
	}
	if err != nil || tags[sharedTag] == "" {
		return graph.State{Exists: b.exists, Foreign: b.exists}, unlessAbsent(err)
	}
	var f found
	block, err := b.s3.GetPublicAccessBlock(ctx, &s3.GetPublicAccessBlockInput{Bucket: &b.name, ExpectedBucketOwner: b.owner()})
	if err == nil {
		have := block.PublicAccessBlockConfiguration
		f.expect("public policies blocked", "false", strconv.FormatBool(sdk.ToBool(have.BlockPublicPolicy) || sdk.ToBool(have.RestrictPublicBuckets)), b.unblock)
	} else if !is(err, "NoSuchPublicAccessBlockConfiguration") {
		return graph.State{}, err
	}
	have := ""
	if out, err := b.s3.GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: &b.name, ExpectedBucketOwner: b.owner()}); err == nil {
		have = sdk.ToString(out.Policy)
	} else if !absent(err) {
		return graph.State{}, err
	}
	policy, err := compare(have, b.publicRead())
	f.expect("policy", brief(policy.missing), "", func(ctx context.Context) error { return b.putPolicy(ctx, policy.merged) })
	state := graph.State{Exists: true}
	for _, fix := range f.repairs {
		state.Diffs = append(state.Diffs, fix.Diff)
	}
	b.repairs = f.repairs
	return state, err
}

func (b *bucket) unblock(ctx context.Context) error {
	return only(b.s3.PutPublicAccessBlock(ctx, &s3.PutPublicAccessBlockInput{
		Bucket: &b.name, ExpectedBucketOwner: b.owner(), PublicAccessBlockConfiguration: &policiesOnly,
	}))
}

func (b *bucket) putPolicy(ctx context.Context, text string) error {
	err := patiently(ctx, unblockedWithin, denied, func(ctx context.Context) error {
		return only(b.s3.PutBucketPolicy(ctx, &s3.PutBucketPolicyInput{Bucket: &b.name, ExpectedBucketOwner: b.owner(), Policy: &text}))
	})
	if denied(err) {
		return fault.New("the bucket may not be made readable: %w", err).
			Fix("If the account blocks public buckets, host the issuer yourself and set OIDC_ISSUER_URL. If not, grant s3:PutBucketPolicy.")
	}
	return err
}

func (b *bucket) configuration() *types.CreateBucketConfiguration {
	configuration := &types.CreateBucketConfiguration{Tags: s3Tags(b.tags)}
	if b.region != "us-east-1" { // S3 refuses its first region by name.
		configuration.LocationConstraint = types.BucketLocationConstraint(b.region)
	}
	return configuration
}

func (b *bucket) apply(ctx context.Context, _ graph.State) error {
	if !b.exists {
		err := only(b.s3.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &b.name, CreateBucketConfiguration: b.configuration()}))
		if is(err, "BucketAlreadyExists") {
			return fault.New("the name is another account's: %w", err).Fix("Choose another OIDC_BUCKET_NAME.")
		}
		if err := unless(err, "BucketAlreadyOwnedByYou"); err != nil {
			return err
		}
		if err := patiently(ctx, visibleWithin, func(err error) bool { return errors.Is(err, errUnseen) }, func(ctx context.Context) error {
			state, err := b.look(ctx)
			if err == nil && (!state.Exists || state.Foreign) {
				return errUnseen
			}
			return err
		}); err != nil {
			return err
		}
	}
	for _, fix := range b.repairs {
		if err := patiently(ctx, visibleWithin, absent, fix.do); err != nil {
			return err
		}
	}
	return nil
}

func (b *bucket) remove(ctx context.Context) error {
	err := only(b.s3.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: &b.name, ExpectedBucketOwner: b.owner()}))
	if is(err, "BucketNotEmpty") {
		return graph.Kept("it holds other clusters' issuers, or other files")
	}
	return unlessAbsent(err)
}

func (b *bucket) explain() []string {
	if b.exists && len(b.repairs) == 0 {
		return []string{"# It exists."}
	}
	configuration := struct {
		LocationConstraint types.BucketLocationConstraint `json:",omitempty"`
		Tags               []types.Tag
	}{b.configuration().LocationConstraint, b.configuration().Tags}
	return []string{
		b.command("s3api", "create-bucket", "--bucket", b.name, "--create-bucket-configuration", compact(configuration)),
		b.command("s3api", "put-public-access-block", "--bucket", b.name, "--public-access-block-configuration", compact(policiesOnly)),
		b.command("s3api", "put-bucket-policy", "--bucket", b.name, "--policy", document(b.publicRead())),
	}
}
