package aws

import (
	"context"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/signing"
)

// s3Thumbprint is the one that HyperShift registers. IAM trusts S3 by its certificate authority, whatever this says.
const s3Thumbprint = "A9D53002E97E00E043244F3D170D6F4C414104FD"

var audiences = []string{signing.Audience, "sts.amazonaws.com"}

// providerName is how IAM calls the issuer.
func (c *cloud) providerName() string {
	return strings.TrimSuffix(strings.TrimPrefix(c.issuerURL(), "https://"), "/")
}

func (c *cloud) providerARN() string { return iamARN(c.caller, "oidc-provider/"+c.providerName()) }

func (f *foundation) addProvider(b *graph.Builder, documents graph.Node) handle {
	// For any other host, IAM fetches the thumbprint itself.
	var thumbprints []string
	if f.bucket != nil {
		thumbprints = []string{s3Thumbprint}
	}
	return f.add(b, resource{
		stepID: "aws/oidc-provider", title: "OIDC provider", kind: "iam:oidc-provider", class: graph.Trust,
		rights: []graph.Right{{Action: sidProvider, Scope: f.providerARN()}},
		needs:  graph.Nodes(documents),
		find:   f.findProvider,
		create: func(ctx context.Context, tags tagSet) error {
			return errOf(f.iam.CreateOpenIDConnectProvider(ctx, &iam.CreateOpenIDConnectProviderInput{
				Url: new(f.issuerURL()), ClientIDList: audiences, ThumbprintList: thumbprints, Tags: iamTags(tags),
			}))
		},
		tag: func(ctx context.Context, id string, tags tagSet) error {
			in := &iam.TagOpenIDConnectProviderInput{OpenIDConnectProviderArn: &id, Tags: iamTags(tags)}
			return errOf(f.iam.TagOpenIDConnectProvider(ctx, in))
		},
		remove: func(ctx context.Context, id string) error {
			return errOf(f.iam.DeleteOpenIDConnectProvider(ctx, &iam.DeleteOpenIDConnectProviderInput{OpenIDConnectProviderArn: &id}))
		},
		explain: func(_ context.Context, _ string, tags tagSet) []string {
			values := append([]string{f.issuerURL(), compact(iamTags(tags))}, audiences...)
			if thumbprints != nil {
				values = append(values, "--thumbprint-list", s3Thumbprint)
			}
			return []string{f.command("iam create-open-id-connect-provider --url ? --tags ? --client-id-list", values...)}
		},
		explainRemove: f.commandsOn("iam delete-open-id-connect-provider --open-id-connect-provider-arn"),
		spare:         f.spareIssuer,
	})
}

func (c *cloud) findProvider(ctx context.Context) ([]found, error) {
	id := c.providerARN()
	out, err := c.iam.GetOpenIDConnectProvider(ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &id})
	if err != nil {
		return nil, ignoreAbsent(err)
	}
	provider := iamFound(id, out.Tags)
	provider.uid = sdk.ToTime(out.CreateDate).UTC().Format(time.RFC3339Nano)
	for _, audience := range audiences {
		if slices.Contains(out.ClientIDList, audience) {
			continue
		}
		provider.expect("audience", audience, strings.Join(out.ClientIDList, ", "), func(ctx context.Context) error {
			in := &iam.AddClientIDToOpenIDConnectProviderInput{OpenIDConnectProviderArn: &id, ClientID: &audience}
			return errOf(c.iam.AddClientIDToOpenIDConnectProvider(ctx, in))
		})
	}
	return []found{provider}, nil
}
