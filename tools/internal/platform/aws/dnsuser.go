package aws

import (
	"context"
	"errors"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform"
)

const (
	dnsUserPrefix = "hcpkit-external-dns-"
	dnsPolicyName = "external-dns"
	keyFile       = "[default]\naws_access_key_id = %s\naws_secret_access_key = %s\n"
)

func (d *domain) userName() string { return "hcpkit-" + d.id }

func (d *domain) PrincipalSteps() []*graph.Step { return []*graph.Step{d.step(d.user)} }

// userRights let external-dns write this one zone. It lists the others before it picks its own.
func (d *domain) userRights() []statement {
	return []statement{
		allow(words{"arn:*:route53:::hostedzone/" + d.zone.id()}, actions("route53", "ChangeResourceRecordSets ListResourceRecordSets")),
		allowAnywhere(actions("route53", "ListHostedZones ListTagsForResource ListTagsForResources")),
	}
}

func (d *domain) newUser() *resource {
	name := d.userName()
	return &resource{
		name: "dns/user", title: "IAM user " + name, needs: []string{d.zone.name}, find: d.findUser, remove: d.removeUser,
		create: func(ctx context.Context, tags map[string]string) error {
			return unless(only(d.iam.CreateUser(ctx, &iam.CreateUserInput{UserName: &name, Tags: iamTags(tags)})), "EntityAlreadyExists")
		},
		tag: func(ctx context.Context, _ string, tags map[string]string) error {
			return only(d.iam.TagUser(ctx, &iam.TagUserInput{UserName: &name, Tags: iamTags(tags)}))
		},
		explain: func(tags map[string]string) string {
			return d.command("iam", "create-user", "--user-name", name, "--tags", compact(iamTags(tags)))
		},
		explainRest: func(string) []string {
			return []string{d.command("iam", "put-user-policy", "--user-name", name, "--policy-name", dnsPolicyName, "--policy-document", document(d.userRights()...))}
		},
		explainRemove: func(string) []string {
			return []string{
				"for key in $(" + d.command("iam", "list-access-keys", "--user-name", name, "--query", "AccessKeyMetadata[].AccessKeyId", "--output", "text") + "); do\n  " +
					d.command("iam", "delete-access-key", "--user-name", name) + ` --access-key-id "$key"` + "\ndone",
				d.command("iam", "delete-user-policy", "--user-name", name, "--policy-name", dnsPolicyName),
				d.command("iam", "delete-user", "--user-name", name),
			}
		},
	}
}

func (d *domain) findUser(ctx context.Context) ([]found, error) {
	name := d.userName()
	out, err := d.iam.GetUser(ctx, &iam.GetUserInput{UserName: &name})
	if err != nil {
		return nil, unlessAbsent(err)
	}
	f, inline := iamFound(sdk.ToString(out.User.Arn), out.User.Tags), ""
	if !d.owns(f) {
		f.conflict = fault.New("IAM user %s exists, and hcpkit did not create it", name).Fix("Delete it, or give credentials of your own as EXTERNAL_DNS_CREDS.")
	}
	if out, err := d.iam.GetUserPolicy(ctx, &iam.GetUserPolicyInput{UserName: &name, PolicyName: new(dnsPolicyName)}); err == nil {
		inline = sdk.ToString(out.PolicyDocument)
	} else if !absent(err) {
		return nil, err
	}
	err = f.expectPolicy(dnsPolicyName, inline, d.userRights(), func(ctx context.Context, text string) error {
		return only(d.iam.PutUserPolicy(ctx, &iam.PutUserPolicyInput{UserName: &name, PolicyName: new(dnsPolicyName), PolicyDocument: &text}))
	})
	return []found{f}, err
}

func (d *domain) removeUser(ctx context.Context, _ string) error {
	keys, err := d.Keys(ctx)
	for _, key := range keys {
		err = errors.Join(err, d.Revoke(ctx, key.ID))
	}
	if err == nil {
		err = unlessAbsent(only(d.iam.DeleteUserPolicy(ctx, &iam.DeleteUserPolicyInput{UserName: new(d.userName()), PolicyName: new(dnsPolicyName)})))
	}
	if err != nil {
		return err
	}
	return only(d.iam.DeleteUser(ctx, &iam.DeleteUserInput{UserName: new(d.userName())}))
}

func (d *domain) Keys(ctx context.Context) (keys []platform.DNSKey, _ error) {
	list, err := all(ctx, iam.NewListAccessKeysPaginator(d.iam, &iam.ListAccessKeysInput{UserName: new(d.userName())}),
		func(p *iam.ListAccessKeysOutput) []types.AccessKeyMetadata { return p.AccessKeyMetadata })
	for _, key := range list {
		keys = append(keys, platform.DNSKey{ID: sdk.ToString(key.AccessKeyId)})
	}
	return keys, unlessAbsent(err)
}

func (d *domain) Mint(ctx context.Context) (platform.DNSKey, []byte, error) {
	out, err := d.iam.CreateAccessKey(ctx, &iam.CreateAccessKeyInput{UserName: new(d.userName())})
	if err != nil {
		return platform.DNSKey{}, nil, err
	}
	id, secret := sdk.ToString(out.AccessKey.AccessKeyId), sdk.ToString(out.AccessKey.SecretAccessKey)
	fault.Hide(secret)
	return platform.DNSKey{ID: id}, fmt.Appendf(nil, keyFile, id, secret), nil
}

func (d *domain) Revoke(ctx context.Context, id string) error {
	return unlessAbsent(only(d.iam.DeleteAccessKey(ctx, &iam.DeleteAccessKeyInput{UserName: new(d.userName()), AccessKeyId: &id})))
}

func (d *domain) ExplainMint(path string) []string {
	return []string{
		shell.Capture("ACCESS_KEY", d.command("iam", "create-access-key", "--user-name", d.userName(), "--query", "AccessKey.[AccessKeyId,SecretAccessKey]", "--output", "text")),
		"(umask 077; printf " + shell.Quote(keyFile) + ` "${ACCESS_KEY%%[[:space:]]*}" "${ACCESS_KEY##*[[:space:]]}" > ` + shell.Quote(path) + ")",
	}
}

func (d *domain) Prove(ctx context.Context, file []byte) error {
	keys, err := parseProfile(string(file), "default")
	if errors.Is(err, errIndirect) {
		return nil // A role is assumed with a token that only the Pod has.
	}
	if err != nil {
		return fault.New("the file %w", err).Fix("external-dns reads profile [default] of a file like ~/.aws/credentials.")
	}
	config := d.account.config.Copy()
	config.Credentials = hiding(credentials.StaticCredentialsProvider{Value: keys})
	theirs := &clients{route53: route53.NewFromConfig(config)}
	if _, err = theirs.route53.ListHostedZones(ctx, &route53.ListHostedZonesInput{MaxItems: new(int32(1))}); err == nil && d.zone.exists() {
		_, err = theirs.recordsNamed(ctx, d.zone.id(), d.name)
	}
	if err != nil {
		return fault.New("%w", err).Fix("external-dns needs a valid key that may list the zones, and list and change the records of %s.", d.name)
	}
	return nil
}
