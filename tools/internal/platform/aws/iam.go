package aws

import (
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform/signing"
)

const (
	// The node-pool role may pass only roles with this suffix.
	workerRoleSuffix = "worker-role"
	// s3Thumbprint is the one that HyperShift registers. IAM trusts S3 by its certificate authority, whatever this says.
	s3Thumbprint = "A9D53002E97E00E043244F3D170D6F4C414104FD"
)

var audiences = []string{signing.Audience, "sts.amazonaws.com"}

func iamTags(tags map[string]string) []types.Tag {
	return tagList(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

func iamFound(id string, tags []types.Tag) found {
	return found{id: id, tags: tagMap(tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value })}
}

func (c *cloud) iamARN(path string) string {
	return "arn:" + c.caller.Partition + ":iam::" + c.caller.AccountID + ":" + path
}

func (c *cloud) zoneARN(id string) string {
	return "arn:" + c.caller.Partition + ":route53:::hostedzone/" + id
}

func (c *cloud) roleName(suffix string) string { return c.id + "-" + suffix }
func (c *cloud) roleARN(suffix string) string  { return c.iamARN("role/" + c.roleName(suffix)) }
func (c *cloud) profileName() string           { return c.id + "-worker" }

// providerName is how IAM calls the issuer.
func (c *cloud) providerName() string {
	return strings.TrimSuffix(strings.TrimPrefix(c.issuerURL(), "https://"), "/")
}

func (c *cloud) providerARN() string { return c.iamARN("oidc-provider/" + c.providerName()) }

func (c *cloud) newProvider() *resource {
	// For any other host, IAM fetches the thumbprint itself.
	var thumbprints []string
	if c.bucket != nil {
		thumbprints = []string{s3Thumbprint}
	}
	return &resource{
		name: "aws/oidc-provider", title: "OIDC provider", kind: "iam:oidc-provider", needs: []string{issuerStep},
		find: func(ctx context.Context) ([]found, error) {
			id := c.providerARN()
			out, err := c.iam.GetOpenIDConnectProvider(ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &id})
			if err != nil {
				return nil, unlessAbsent(err)
			}
			f := iamFound(id, out.Tags)
			for _, audience := range audiences {
				if !slices.Contains(out.ClientIDList, audience) {
					f.expect("audience", audience, strings.Join(out.ClientIDList, ", "), func(ctx context.Context) error {
						return only(c.iam.AddClientIDToOpenIDConnectProvider(ctx, &iam.AddClientIDToOpenIDConnectProviderInput{OpenIDConnectProviderArn: &id, ClientID: &audience}))
					})
				}
			}
			return []found{f}, nil
		},
		create: func(ctx context.Context, tags map[string]string) error {
			return unless(only(c.iam.CreateOpenIDConnectProvider(ctx, &iam.CreateOpenIDConnectProviderInput{
				Url: new(c.issuerURL()), ClientIDList: audiences, ThumbprintList: thumbprints, Tags: iamTags(tags),
			})), "EntityAlreadyExists")
		},
		tag: func(ctx context.Context, id string, tags map[string]string) error {
			return only(c.iam.TagOpenIDConnectProvider(ctx, &iam.TagOpenIDConnectProviderInput{OpenIDConnectProviderArn: &id, Tags: iamTags(tags)}))
		},
		remove: func(ctx context.Context, id string) error {
			return only(c.iam.DeleteOpenIDConnectProvider(ctx, &iam.DeleteOpenIDConnectProviderInput{OpenIDConnectProviderArn: &id}))
		},
		explain: func(tags map[string]string) string {
			args := append([]string{"iam", "create-open-id-connect-provider", "--url", c.issuerURL(), "--tags", compact(iamTags(tags)), "--client-id-list"}, audiences...)
			if thumbprints != nil {
				args = append(args, "--thumbprint-list", s3Thumbprint)
			}
			return c.command(args...)
		},
		explainRemove: func(id string) []string {
			return []string{c.command("iam", "delete-open-id-connect-provider", "--open-id-connect-provider-arn", id)}
		},
	}
}

func (c *cloud) newComponentRole(p component) *resource {
	r := c.newRole(p.suffix, c.roleName(p.suffix), func() statement {
		return statement{Effect: "Allow", Principal: map[string]words{"Federated": {c.providerARN()}}, Action: words{"sts:AssumeRoleWithWebIdentity"}}.
			when("StringEquals", c.providerName()+":sub", p.subjects()...)
	}, func() []statement { return p.rights(c) })
	if r.needs = []string{c.provider.name}; p.zones != nil {
		r.needs = append(r.needs, p.zones(c)...)
	}
	return r
}

func (c *cloud) newWorkerRole() *resource {
	return c.newRole(workerRoleSuffix, c.id+"-worker-policy", func() statement {
		return statement{Effect: "Allow", Principal: map[string]words{"Service": {"ec2.amazonaws.com"}}, Action: words{"sts:AssumeRole"}}
	}, func() []statement {
		return []statement{allowAnywhere(actions("ec2", "DescribeInstances DescribeRegions"))}
	})
}

// newRole has one inline policy, which is hcpkit's to rewrite. To the trust policy it only adds.
func (c *cloud) newRole(suffix, policyName string, trust func() statement, rights func() []statement) *resource {
	name := c.roleName(suffix)
	return &resource{
		name: "aws/role-" + suffix, title: "role " + name, kind: "iam:role",
		find: func(ctx context.Context) ([]found, error) {
			out, err := c.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
			if err != nil {
				return nil, unlessAbsent(err)
			}
			inline := ""
			if out, err := c.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &name, PolicyName: &policyName}); err == nil {
				inline = sdk.ToString(out.PolicyDocument)
			} else if !absent(err) {
				return nil, err
			}
			f := iamFound(sdk.ToString(out.Role.Arn), out.Role.Tags)
			trusted, trustErr := compare(sdk.ToString(out.Role.AssumeRolePolicyDocument), trust())
			if len(trusted.missing) > 0 {
				f.expect(trustField, brief(trusted.missing), brief(trusted.extra), func(ctx context.Context) error {
					return only(c.iam.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: &name, PolicyDocument: &trusted.merged}))
				})
			} else {
				f.left = graph.Compare("further trust", "", brief(trusted.extra))
			}
			err = f.expectPolicy(policyName, inline, rights(), func(ctx context.Context, text string) error {
				return only(c.iam.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: &name, PolicyName: &policyName, PolicyDocument: &text}))
			})
			return []found{f}, errors.Join(trustErr, err)
		},
		create: func(ctx context.Context, tags map[string]string) error {
			return unless(only(c.iam.CreateRole(ctx, &iam.CreateRoleInput{
				RoleName: &name, AssumeRolePolicyDocument: new(document(trust())), Tags: iamTags(tags),
			})), "EntityAlreadyExists")
		},
		tag: func(ctx context.Context, _ string, tags map[string]string) error {
			return only(c.iam.TagRole(ctx, &iam.TagRoleInput{RoleName: &name, Tags: iamTags(tags)}))
		},
		remove: func(ctx context.Context, _ string) error { return c.removeRole(ctx, name) },
		explain: func(tags map[string]string) string {
			return c.command("iam", "create-role", "--role-name", name, "--assume-role-policy-document", document(trust()), "--tags", compact(iamTags(tags)))
		},
		explainRest: func(string) []string {
			return []string{c.command("iam", "put-role-policy", "--role-name", name, "--policy-name", policyName, "--policy-document", document(rights()...))}
		},
		explainRemove: func(string) []string {
			return []string{
				shell.Comment("Detach any policy that was added by hand first."),
				c.command("iam", "delete-role-policy", "--role-name", name, "--policy-name", policyName),
				c.command("iam", "delete-role", "--role-name", name),
			}
		},
	}
}

const trustField = "trust policy"

// expectPolicy rewrites an inline policy of hcpkit's unless it says exactly what it should.
func (f *found) expectPolicy(name, have string, want []statement, put func(ctx context.Context, text string) error) error {
	granted, err := compare(have, want...)
	if len(granted.missing)+len(granted.extra) > 0 {
		f.repairs = append(f.repairs, repair{
			graph.Diff{Field: "policy " + name, Want: brief(granted.missing), Have: brief(granted.extra)},
			func(ctx context.Context) error { return put(ctx, document(want...)) },
		})
	}
	return err
}

func (c *cloud) removeRole(ctx context.Context, name string) error {
	attached, err := all(ctx, iam.NewListAttachedRolePoliciesPaginator(c.iam, &iam.ListAttachedRolePoliciesInput{RoleName: &name}),
		func(p *iam.ListAttachedRolePoliciesOutput) []types.AttachedPolicy { return p.AttachedPolicies })
	if err != nil {
		return err
	}
	for _, p := range attached {
		if err := unlessAbsent(only(c.iam.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &name, PolicyArn: p.PolicyArn}))); err != nil {
			return err
		}
	}
	inline, err := all(ctx, iam.NewListRolePoliciesPaginator(c.iam, &iam.ListRolePoliciesInput{RoleName: &name}),
		func(p *iam.ListRolePoliciesOutput) []string { return p.PolicyNames })
	if err != nil {
		return err
	}
	for _, p := range inline {
		if err := unlessAbsent(only(c.iam.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &name, PolicyName: &p}))); err != nil {
			return err
		}
	}
	return only(c.iam.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name}))
}

func (c *cloud) newWorkerProfile(role *resource) *resource {
	name, roleName := c.profileName(), c.roleName(workerRoleSuffix)
	read := func(ctx context.Context) (profile *types.InstanceProfile, held string, err error) {
		out, err := c.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
		if err != nil {
			return nil, "", err
		}
		if roles := out.InstanceProfile.Roles; len(roles) > 0 {
			held = sdk.ToString(roles[0].RoleName)
		}
		return out.InstanceProfile, held, nil
	}
	membership := func(verb string) string {
		return c.command("iam", verb, "--instance-profile-name", name, "--role-name", roleName)
	}
	return &resource{
		name: "aws/worker-profile", title: "instance profile " + name, kind: "iam:instance-profile", needs: []string{role.name},
		find: func(ctx context.Context) ([]found, error) {
			profile, held, err := read(ctx)
			if err != nil {
				return nil, unlessAbsent(err)
			}
			f := iamFound(sdk.ToString(profile.Arn), profile.Tags)
			if held != "" {
				f.left = graph.Compare("role", roleName, held)
				return []found{f}, nil
			}
			f.expect("role", roleName, "", func(ctx context.Context) error {
				// A profile holds one role, so a repeated request exceeds that limit.
				return unless(only(c.iam.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &name, RoleName: &roleName})), "LimitExceeded")
			})
			return []found{f}, nil
		},
		create: func(ctx context.Context, tags map[string]string) error {
			return unless(only(c.iam.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: &name, Tags: iamTags(tags)})), "EntityAlreadyExists")
		},
		tag: func(ctx context.Context, _ string, tags map[string]string) error {
			return only(c.iam.TagInstanceProfile(ctx, &iam.TagInstanceProfileInput{InstanceProfileName: &name, Tags: iamTags(tags)}))
		},
		remove: func(ctx context.Context, _ string) error {
			_, held, err := read(ctx)
			if held != "" {
				err = unlessAbsent(only(c.iam.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &name, RoleName: &held})))
			}
			if err != nil {
				return err
			}
			return only(c.iam.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &name}))
		},
		explain: func(tags map[string]string) string {
			return c.command("iam", "create-instance-profile", "--instance-profile-name", name, "--tags", compact(iamTags(tags)))
		},
		explainRest: func(string) []string { return []string{membership("add-role-to-instance-profile")} },
		explainRemove: func(string) []string {
			return []string{membership("remove-role-from-instance-profile"), c.command("iam", "delete-instance-profile", "--instance-profile-name", name)}
		},
	}
}
