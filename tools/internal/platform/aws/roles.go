package aws

import (
	"context"
	"errors"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/pending"
	"hcpkit/tools/internal/engine/shell"
)

const (
	// workerRoleSuffix ends the name of every role that the node-pool role may pass.
	workerRoleSuffix = "worker-role"
	trustField       = "trust policy"
)

// role has one inline policy, which is hcpkit's to rewrite. To the trust policy it only adds.
type role struct {
	suffix, policyName string
	trust              statement
	policy             []statement
	// zoneActions are allowed besides, on zones alone.
	zoneActions words
	zones       []hostedZone
}

// hostedZone is the step of a Route 53 zone.
type hostedZone interface {
	graph.Node
	pendingID(context.Context) pending.Text
}

func (c *cloud) policyOf(ctx context.Context, r role, fill pending.Fill) []statement {
	if len(r.zones) == 0 {
		return r.policy
	}
	var arns words
	for _, z := range r.zones {
		arns = append(arns, zoneARN(c.caller.Partition, fill(z.pendingID(ctx))))
	}
	return append(slices.Clip(r.policy), allow(arns, r.zoneActions))
}

func (c *cloud) roleName(suffix string) string { return c.InfraID + "-" + suffix }
func (c *cloud) roleARN(suffix string) string  { return iamARN(c.caller, "role/"+c.roleName(suffix)) }

func (f *foundation) addComponentRole(b *graph.Builder, p component) handle {
	r := role{
		suffix:     p.suffix,
		policyName: f.roleName(p.suffix),
		trust: trusting("Federated", f.providerARN(), "sts:AssumeRoleWithWebIdentity").
			when("StringEquals", f.providerName()+":sub", p.subjects()...),
		policy:      p.policy,
		zoneActions: p.zoneActions,
	}
	if p.zones != nil {
		r.zones = p.zones(f)
	}
	return f.addRole(b, r, f.provider)
}

func (f *foundation) addWorkerRole(b *graph.Builder) handle {
	return f.addRole(b, role{
		suffix:     workerRoleSuffix,
		policyName: f.InfraID + "-worker-policy",
		trust:      trusting("Service", "ec2.amazonaws.com", "sts:AssumeRole"),
		policy:     []statement{allowAnywhere(actions("ec2", "DescribeInstances DescribeRegions"))},
	})
}

func (f *foundation) addRole(b *graph.Builder, r role, needs ...graph.Node) handle {
	name, trust := f.roleName(r.suffix), document(r.trust)
	return f.add(b, resource{
		stepID: "aws/role-" + r.suffix, title: "role " + name, kind: "iam:role", class: graph.Trust,
		rights: []graph.Right{{Action: sidRoles, Scope: f.roleARN(r.suffix)}},
		needs:  append(needs, graph.Nodes(r.zones...)...),
		find:   func(ctx context.Context) ([]found, error) { return f.findRole(ctx, name, r) },
		create: func(ctx context.Context, tags tagSet) error {
			_, err := f.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trust, Tags: iamTags(tags)})
			return ignore(err, iamExists)
		},
		tag: func(ctx context.Context, _ string, tags tagSet) error {
			return errOf(f.iam.TagRole(ctx, &iam.TagRoleInput{RoleName: &name, Tags: iamTags(tags)}))
		},
		remove: func(ctx context.Context, _ string) error { return f.removeRole(ctx, name) },
		explain: func(ctx context.Context, _ string, tags tagSet) []string {
			policy := document(f.policyOf(ctx, r, pending.Text.OrVariable)...)
			return []string{
				f.command("iam create-role --role-name ? --assume-role-policy-document ? --tags ?", name, trust, compact(iamTags(tags))),
				f.command("iam put-role-policy --role-name ? --policy-name ? --policy-document ?", name, r.policyName, policy),
			}
		},
		explainRemove: func(context.Context, string) []string {
			return []string{
				shell.Comment("Detach any policy that was added by hand first."),
				f.command("iam delete-role-policy --role-name ? --policy-name ?", name, r.policyName),
				f.command("iam delete-role --role-name", name),
			}
		},
	})
}

func (c *cloud) findRole(ctx context.Context, name string, r role) ([]found, error) {
	out, err := c.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err != nil {
		return nil, ignoreAbsent(err)
	}
	inline := ""
	policy, err := c.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &name, PolicyName: &r.policyName})
	if err == nil {
		inline = sdk.ToString(policy.PolicyDocument)
	} else if !absent(err) {
		return nil, err
	}

	f := iamFound(sdk.ToString(out.Role.Arn), out.Role.Tags)
	trust, trustErr := compare(sdk.ToString(out.Role.AssumeRolePolicyDocument), r.trust)
	if len(trust.missing) > 0 {
		f.expect(trustField, brief(trust.missing), brief(trust.extra), func(ctx context.Context) error {
			in := &iam.UpdateAssumeRolePolicyInput{RoleName: &name, PolicyDocument: &trust.merged}
			return errOf(c.iam.UpdateAssumeRolePolicy(ctx, in))
		})
	} else {
		f.left = graph.Compare("further trust", "", brief(trust.extra))
	}
	// A stand-in is never sent: once its zone has been made, this step looks again.
	want := c.policyOf(ctx, r, pending.Text.OrStandIn)
	err = f.expectPolicy(r.policyName, inline, want, func(ctx context.Context, text string) error {
		in := &iam.PutRolePolicyInput{RoleName: &name, PolicyName: &r.policyName, PolicyDocument: &text}
		return errOf(c.iam.PutRolePolicy(ctx, in))
	})
	return []found{f}, errors.Join(trustErr, err)
}

func (c *clients) removeRole(ctx context.Context, name string) error {
	attachedPages := iam.NewListAttachedRolePoliciesPaginator(c.iam, &iam.ListAttachedRolePoliciesInput{RoleName: &name})
	attached, err := allPages(ctx, attachedPages, func(p *iam.ListAttachedRolePoliciesOutput) []types.AttachedPolicy {
		return p.AttachedPolicies
	})
	if err != nil {
		return err
	}
	for _, p := range attached {
		_, err := c.iam.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &name, PolicyArn: p.PolicyArn})
		if ignoreAbsent(err) != nil {
			return err
		}
	}
	inlinePages := iam.NewListRolePoliciesPaginator(c.iam, &iam.ListRolePoliciesInput{RoleName: &name})
	inline, err := allPages(ctx, inlinePages, func(p *iam.ListRolePoliciesOutput) []string { return p.PolicyNames })
	if err != nil {
		return err
	}
	for _, p := range inline {
		_, err := c.iam.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &name, PolicyName: &p})
		if ignoreAbsent(err) != nil {
			return err
		}
	}
	return errOf(c.iam.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name}))
}
