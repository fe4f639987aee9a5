package aws

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform"
)

// furtherRoles are the suffixes of the roles that the hypershift CLI may make beside the components'.
var furtherRoles = []string{"kms-provider", "karpenter", "shared-role"}

func describedSpec(hc *hyperv1.HostedCluster) *hyperv1.AWSPlatformSpec {
	if hc == nil {
		return &hyperv1.AWSPlatformSpec{}
	}
	return cmp.Or(hc.Spec.Platform.AWS, &hyperv1.AWSPlatformSpec{})
}

// roleARNsOf lists a cluster's, in the order of components.
func roleARNsOf(hc *hyperv1.HostedCluster) (arns []string) {
	for _, p := range components {
		arns = append(arns, *p.field(&describedSpec(hc).RolesRef))
	}
	return arns
}

// addImported completes an imported cluster's foundation, whose usual steps find what was made for its infra ID.
// It adds the hypershift CLI's further roles, and a look at the VPC and the roles that the cluster names, which may be others.
func (f *foundation) addImported(b *graph.Builder) {
	if !strings.HasSuffix(f.providerName(), "/"+f.InfraID) {
		f.brought = f.providerARN()
	}
	for _, suffix := range furtherRoles {
		f.roles = append(f.roles, f.addComponentRole(b, component{suffix: suffix}))
	}
	b = b.Amending(f.Needed)
	if config := describedSpec(f.Described).CloudProviderConfig; config != nil && config.VPC != "" {
		platform.AddStaying(b.In(phaseInfra), "aws/named-vpc", "VPC "+config.VPC, func(ctx context.Context) (graph.State, error) {
			return f.lookAtNamedVPC(ctx, config.VPC)
		})
	}
	for _, id := range slices.Compact(sorted(roleARNsOf(f.Described))) {
		// A shared VPC's roles are in its owner's account, where this sign-in cannot look.
		if parsed, err := arn.Parse(id); err == nil && parsed.AccountID == f.caller.AccountID {
			name := path.Base(parsed.Resource)
			platform.AddStaying(b, "aws/named-role-"+name, "role "+name, func(ctx context.Context) (graph.State, error) {
				return f.lookAtNamedRole(ctx, name)
			})
		}
	}
}

// hasOwnStep is the state of a named thing that exists, and that another step speaks for.
var hasOwnStep = graph.State{Optional: true}

func (c *cloud) lookAtNamedVPC(ctx context.Context, id string) (graph.State, error) {
	if c.unusable != nil {
		return graph.State{}, c.unusable
	}
	vpcs, err := asFound(c.vpcs(ctx, filter("vpc-id", id)))
	if len(vpcs) > 0 && c.hasClusterTag(vpcs[0]) && vpcs[0].tags["Name"] == c.vpcName() {
		return hasOwnStep, err
	}
	return graph.State{Exists: len(vpcs) > 0}, err
}

func (c *cloud) lookAtNamedRole(ctx context.Context, name string) (graph.State, error) {
	if _, err := c.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &name}); err != nil {
		return graph.State{}, ignoreAbsent(err)
	}
	suffix, ofInfra := strings.CutPrefix(name, c.named(""))
	ofComponent := slices.ContainsFunc(components, func(p component) bool { return p.suffix == suffix })
	if ofInfra && (ofComponent || slices.Contains(furtherRoles, suffix)) {
		return hasOwnStep, nil
	}
	return graph.State{Exists: true}, nil
}

// spareRoles keeps an imported cluster's roles and instance profile while another cluster names any of them.
func (c *cloud) spareRoles(ctx context.Context) error {
	if !c.Imported {
		return nil
	}
	ours := roleARNsOf(c.Described)
	return platform.Spare(c.NeighboursThat(func(n platform.Neighbour) bool {
		return slices.ContainsFunc(roleARNsOf(n.Hosted), func(id string) bool { return id != "" && slices.Contains(ours, id) })
	}))(ctx)
}

// proveImported leaves the roles to STS, since they may have any name and be worded in any way.
func (f *foundation) proveImported(ctx context.Context, key *rsa.PrivateKey) (errs error) {
	if err := f.proveIssuer(ctx, key); err != nil {
		return err
	}
	for n, id := range roleARNsOf(f.Described) {
		errs = errors.Join(errs, f.proveSubjects(ctx, key, components[n], id))
	}
	return errs
}
