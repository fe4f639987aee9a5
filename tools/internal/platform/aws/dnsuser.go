package aws

import (
	"context"
	"errors"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/pending"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform"
)

const (
	dnsUserPrefix = "hcpkit-" + dnsOwnerPrefix
	dnsPolicyName = "external-dns"
	keyFile       = "[default]\naws_access_key_id = %s\naws_secret_access_key = %s\n"
)

// dnsUser implements platform.DNSPrincipal.
type dnsUser struct {
	*dnsZone
	name string
	step graph.Node
}

func (d *dns) userName() string { return "hcpkit-" + d.self.InfraID }

// userRight has only the end of an ARN as its scope, since DNS steps are added without signing in.
func (d *dns) userRight() graph.Right {
	return graph.Right{Action: sidDNSUser, Scope: "user/" + d.userName()}
}

func (z *dnsZone) AddPrincipal(b *graph.Builder) platform.DNSPrincipal {
	u := &dnsUser{dnsZone: z, name: z.userName()}
	u.step = graph.Add(b, z.spec(resource{
		stepID: "dns/user", title: "IAM user " + u.name,
		rights: []graph.Right{z.userRight()},
		needs:  graph.Nodes(z.zone),
		find:   u.find,
		create: func(ctx context.Context, tags tagSet) error {
			return errOf(u.iam.CreateUser(ctx, &iam.CreateUserInput{UserName: &u.name, Tags: iamTags(tags)}))
		},
		tag: func(ctx context.Context, _ string, tags tagSet) error {
			return errOf(u.iam.TagUser(ctx, &iam.TagUserInput{UserName: &u.name, Tags: iamTags(tags)}))
		},
		remove:        u.remove,
		explain:       u.explain,
		explainRemove: u.explainRemove,
	}))
	return u
}

func (u *dnsUser) Steps() []graph.Node { return []graph.Node{u.step} }

// policy lets external-dns write this one zone. It lists the others before it picks its own.
func (u *dnsUser) policy(ctx context.Context, fill pending.Fill) []statement {
	zone := zoneARN("*", fill(u.zone.pendingID(ctx)))
	return []statement{
		allow(words{zone}, actions("route53", "ChangeResourceRecordSets ListResourceRecordSets")),
		allowAnywhere(actions("route53", "ListHostedZones ListTagsForResource ListTagsForResources")),
	}
}

func (u *dnsUser) find(ctx context.Context) ([]found, error) {
	out, err := u.iam.GetUser(ctx, &iam.GetUserInput{UserName: &u.name})
	if err != nil {
		return nil, ignoreAbsent(err)
	}
	user := iamFound(sdk.ToString(out.User.Arn), out.User.Tags)
	user.uid = sdk.ToString(out.User.UserId)
	if !u.owns(user) {
		user.conflict = fault.New("IAM user %s exists, and hcpkit did not create it", u.name).
			Fix("Delete it, or give credentials of your own as EXTERNAL_DNS_CREDS.")
	}
	inline := ""
	policy, err := u.iam.GetUserPolicy(ctx, &iam.GetUserPolicyInput{UserName: &u.name, PolicyName: new(dnsPolicyName)})
	if err == nil {
		inline = sdk.ToString(policy.PolicyDocument)
	} else if !absent(err) {
		return nil, err
	}
	want := u.policy(ctx, pending.Text.OrStandIn)
	err = user.expectPolicy(dnsPolicyName, inline, want, func(ctx context.Context, text string) error {
		in := &iam.PutUserPolicyInput{UserName: &u.name, PolicyName: new(dnsPolicyName), PolicyDocument: &text}
		return errOf(u.iam.PutUserPolicy(ctx, in))
	})
	return []found{user}, err
}

func (u *dnsUser) remove(ctx context.Context, _ string) error {
	keys, err := u.Keys(ctx)
	for _, key := range keys {
		err = errors.Join(err, u.Revoke(ctx, key.ID))
	}
	if err != nil {
		return err
	}
	_, err = u.iam.DeleteUserPolicy(ctx, &iam.DeleteUserPolicyInput{UserName: &u.name, PolicyName: new(dnsPolicyName)})
	if ignoreAbsent(err) != nil {
		return err
	}
	return errOf(u.iam.DeleteUser(ctx, &iam.DeleteUserInput{UserName: &u.name}))
}

func (u *dnsUser) explain(ctx context.Context, _ string, tags tagSet) []string {
	policy := document(u.policy(ctx, pending.Text.OrVariable)...)
	return []string{
		u.command("iam create-user --user-name ? --tags ?", u.name, compact(iamTags(tags))),
		u.command("iam put-user-policy --user-name ? --policy-name ? --policy-document ?", u.name, dnsPolicyName, policy),
	}
}

func (u *dnsUser) explainRemove(context.Context, string) []string {
	listKeys := u.command("iam list-access-keys --user-name ? --query AccessKeyMetadata[].AccessKeyId --output text", u.name)
	deleteKey := u.command("iam delete-access-key --user-name", u.name) + ` --access-key-id "$key"`
	return []string{
		"for key in $(" + listKeys + "); do\n  " + deleteKey + "\ndone",
		u.command("iam delete-user-policy --user-name ? --policy-name ?", u.name, dnsPolicyName),
		u.command("iam delete-user --user-name", u.name),
	}
}

func (u *dnsUser) Keys(ctx context.Context) (keys []platform.DNSKey, _ error) {
	pages, err := allPages(ctx, iam.NewListAccessKeysPaginator(u.iam, &iam.ListAccessKeysInput{UserName: &u.name}))
	for _, page := range pages {
		for _, key := range page.AccessKeyMetadata {
			keys = append(keys, platform.DNSKey{ID: sdk.ToString(key.AccessKeyId)})
		}
	}
	return keys, ignoreAbsent(err)
}

func (u *dnsUser) Mint(ctx context.Context) (platform.DNSKey, []byte, error) {
	out, err := u.iam.CreateAccessKey(ctx, &iam.CreateAccessKeyInput{UserName: &u.name})
	if err != nil {
		return platform.DNSKey{}, nil, err
	}
	id, secret := sdk.ToString(out.AccessKey.AccessKeyId), sdk.ToString(out.AccessKey.SecretAccessKey)
	fault.Hide(secret)
	return platform.DNSKey{ID: id}, fmt.Appendf(nil, keyFile, id, secret), nil
}

func (u *dnsUser) Revoke(ctx context.Context, id string) error {
	return ignoreAbsent(errOf(u.iam.DeleteAccessKey(ctx, &iam.DeleteAccessKeyInput{UserName: &u.name, AccessKeyId: &id})))
}

func (u *dnsUser) ExplainMint(_ context.Context, path string) []string {
	const idAndSecret = `"${ACCESS_KEY%%[[:space:]]*}" "${ACCESS_KEY##*[[:space:]]}"`
	create := u.command("iam create-access-key --user-name ? --query AccessKey.[AccessKeyId,SecretAccessKey] --output text", u.name)
	return []string{
		shell.Capture("ACCESS_KEY", create),
		"(umask 077; printf " + shell.Quote(keyFile) + " " + idAndSecret + " > " + shell.Quote(path) + ")",
	}
}
