package aws

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/issuer"
)

const (
	issuerStep   = "aws/issuer"
	bucketPrefix = "hcpkit-oidc-"
)

// defaultBucket must never change between releases. It hashes the account, since the name is public.
func defaultBucket(account, region string) string {
	sum := sha256.Sum256([]byte(account))
	return fmt.Sprintf("%s%x-%s", bucketPrefix, sum[:6], region)
}

var s3Address = regexp.MustCompile(`^https://([a-z0-9-]+)\.s3\.[a-z0-9-]+\.amazonaws\.com(?:\.cn)?/([^/]+)$`)

// bucketIn returns the bucket of an issuer's URL that has the shape of ours, or "".
func bucketIn(url, endpoint, infraID string) string {
	var name, folder string
	if path, ok := strings.CutPrefix(url, endpoint+"/"); ok && endpoint != "" {
		name, folder, _ = strings.Cut(path, "/")
	} else if match := s3Address.FindStringSubmatch(url); match != nil {
		name, folder = match[1], match[2]
	}
	if folder != infraID {
		return ""
	}
	return name
}

// chooseBucket leaves the cluster without one if the user hosts the issuer.
func (c *cloud) chooseBucket(ctx context.Context) {
	standard := defaultBucket(c.caller.AccountID, c.region)
	name := settings.OIDCBucket.Of(c.Settings)
	if url := settings.IssuerURL.Of(c.Settings); url != "" {
		if name = bucketIn(url, sdk.ToString(c.account.config.BaseEndpoint), c.id); name == "" {
			return
		}
	}
	step := "aws/bucket-" + name
	if name == "" || name == standard {
		name, step = standard, "aws/bucket-"+c.region
	}
	c.bucket = c.account.bucketNamed(ctx, c.caller, name, step, c.region)
}

func (c *cloud) issuerURL() string {
	if url := settings.IssuerURL.Of(c.Settings); url != "" || c.bucket == nil {
		return url
	}
	if endpoint := c.account.config.BaseEndpoint; endpoint != nil {
		return *endpoint + "/" + c.bucket.name + "/" + c.id
	}
	domain := "amazonaws.com"
	if c.caller.Partition == "aws-cn" {
		domain += ".cn"
	}
	return fmt.Sprintf("https://%s.s3.%s.%s/%s", c.bucket.name, c.bucket.region, domain, c.id)
}

func (c *cloud) Issuer() *issuer.Issuer {
	i := &issuer.Issuer{URL: c.issuerURL, HTTP: c.account.anonymous, Reset: "aws:delete-oidc"}
	if c.bucket != nil {
		i.Put = c.putDocument
		i.ExplainReplace = func(path, file string) []string {
			return []string{c.bucket.command("s3api", "put-object", "--bucket", c.bucket.name, "--key", c.id+"/"+path, "--body", file,
				"--content-type", "application/json", "--metadata", compact(c.marks()))}
		}
		i.ExplainPut = func(path, file string) []string {
			return []string{i.ExplainReplace(path, file)[0] + " --if-none-match '*'"}
		}
	}
	return i
}

func (c *cloud) putDocument(ctx context.Context, path string, content []byte, etag string) error {
	b := c.bucket
	in := &s3.PutObjectInput{
		Bucket: &b.name, ExpectedBucketOwner: b.owner(), Key: new(c.id + "/" + path), Body: bytes.NewReader(content),
		ContentType: new("application/json"), Metadata: c.marks(), IfNoneMatch: new("*"),
	}
	if etag != "" {
		in.IfMatch, in.IfNoneMatch = &etag, nil
	}
	err := only(b.s3.PutObject(ctx, in))
	if is(err, "PreconditionFailed", "ConditionalRequestConflict") {
		return issuer.ErrChanged
	}
	return err
}

// The key set goes first, since the discovery document says whose the issuer is.
var documentsToDelete = []string{issuer.KeySetPath, issuer.DiscoveryPath}

// storedDocument looks with credentials, so that teardown finds documents that are not public.
func (b *bucket) storedDocument(ctx context.Context, infraID string) (*found, error) {
	for _, path := range []string{issuer.DiscoveryPath, issuer.KeySetPath} {
		out, err := b.s3.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, ExpectedBucketOwner: b.owner(), Key: new(infraID + "/" + path)})
		if err == nil {
			return &found{id: b.arn() + "/" + infraID, tags: out.Metadata}, nil
		}
		if !absent(err) {
			return nil, err
		}
	}
	return nil, nil
}

// issuerSteps are the shared bucket, if there is one, and the cluster's documents.
func (c *cloud) issuerSteps() []*graph.Step {
	dir := c.Settings.ClusterFile("issuer")
	if c.bucket == nil {
		step := c.Issuer().Step(issuerStep, c.Keys, dir)
		step.Look = c.ifUsable(step.Look)
		return graph.For(c.Name, PhaseOIDC, step)
	}
	b := c.bucket
	step := c.Issuer().Step(issuerStep, c.Keys, dir, b.step.Name)
	published := step.Look
	var stored *found
	step.Look = func(ctx context.Context) (state graph.State, err error) {
		if state, err = published(ctx); err != nil {
			return state, err
		}
		if stored, err = b.storedDocument(ctx, c.id); stored != nil {
			state.Unfinished, state.Exists = !state.Exists, true
			standing := c.verdict(*stored).State(settings.Adopt.Of(c.Settings))
			state.Foreign, state.AllowedBy = standing.Foreign, standing.AllowedBy
		}
		return state, err
	}
	step.BeforeRemove = func(context.Context) ([]string, error) { return nil, c.mayRemove(stored) }
	step.Remove = func(ctx context.Context) error {
		for _, path := range documentsToDelete {
			if err := unlessAbsent(only(b.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, ExpectedBucketOwner: b.owner(), Key: new(c.id + "/" + path)}))); err != nil {
				return err
			}
		}
		return nil
	}
	step.ExplainRemove = func() (commands []string) {
		for _, path := range documentsToDelete {
			commands = append(commands, b.command("s3api", "delete-object", "--bucket", b.name, "--key", c.id+"/"+path))
		}
		return commands
	}
	c.spareIssuer(step)
	return append([]*graph.Step{b.step}, graph.For(c.Name, PhaseOIDC, step)...)
}
