package aws

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/engine/wait"
)

const instancesStep = sweepPrefix + "instances"

func (c *cloud) ownInstances(ctx context.Context) ([]found, error) {
	list, err := c.instances(ctx, c.tagged()...)
	return each(list, err, func(i types.Instance) found { return ec2Found(i.InstanceId, i.Tags) })
}

func (c *cloud) instanceSweep() sweep {
	return sweep{
		name: "instances", title: "machines", kind: "ec2:instance", list: c.ownInstances,
		remove: func(ctx context.Context, id string) error {
			return only(c.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}}))
		},
		settle: func(ctx context.Context, _ []string) error {
			return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
				left, err := c.ownInstances(ctx)
				if len(left) > 0 {
					wait.Progress(ctx, "%s still shutting down", phrase.Count(len(left), "machine"))
				}
				return len(left) == 0, err
			})
		},
		explain: func(id string) string {
			return c.command("ec2", "terminate-instances", "--instance-ids", id) + " &&\n  " + c.command("ec2", "wait", "instance-terminated", "--instance-ids", id)
		},
	}
}

// endpointSweep is for the endpoints of a cluster with a private API.
func (c *cloud) endpointSweep() sweep {
	return sweep{
		name: "endpoints", title: "VPC endpoints", kind: "ec2:vpc-endpoint", remove: c.removeEndpoint,
		list: func(ctx context.Context) ([]found, error) {
			list, err := c.endpoints(ctx, c.tagged()...)
			list = slices.DeleteFunc(list, func(e types.VpcEndpoint) bool { return sdk.ToString(e.ServiceName) == c.s3Service() })
			return each(list, err, func(e types.VpcEndpoint) found { return ec2Found(e.VpcEndpointId, e.Tags) })
		},
		explain: func(id string) string { return c.command("ec2", "delete-vpc-endpoints", "--vpc-endpoint-ids", id) },
	}
}

func (c *cloud) interfaceSweep() sweep {
	return sweep{
		name: "interfaces", title: "unattached network interfaces", kind: "ec2:network-interface", after: []string{instancesStep},
		list: func(ctx context.Context) ([]found, error) {
			list, err := c.interfaces(ctx, append(c.tagged(), filter("status", "available"))...)
			return each(list, err, func(n types.NetworkInterface) found { return ec2Found(n.NetworkInterfaceId, n.TagSet) })
		},
		remove: func(ctx context.Context, id string) error {
			return only(c.ec2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: &id}))
		},
		explain: func(id string) string {
			return c.command("ec2", "delete-network-interface", "--network-interface-id", id)
		},
	}
}

func (c *cloud) securityGroupSweep() sweep {
	return sweep{
		name: "security-groups", title: "security groups", kind: "ec2:security-group",
		after: []string{instancesStep, sweepPrefix + "load-balancers", sweepPrefix + "endpoints", sweepPrefix + "interfaces"},
		list: func(ctx context.Context) ([]found, error) {
			list, err := c.securityGroups(ctx, c.tagged()...)
			list = slices.DeleteFunc(list, func(g types.SecurityGroup) bool { return sdk.ToString(g.GroupName) == "default" })
			return each(list, err, func(g types.SecurityGroup) found { return ec2Found(g.GroupId, g.Tags) })
		},
		prepare: c.untangleGroups,
		remove: func(ctx context.Context, id string) error {
			return only(c.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id}))
		},
		explain: func(id string) string { return c.command("ec2", "delete-security-group", "--group-id", id) },
	}
}

// untangleGroups revokes the rules by which the groups name each other, which would keep them all from being deleted.
func (c *cloud) untangleGroups(ctx context.Context, ids []string) error {
	groups, err := c.securityGroups(ctx, filter("group-id", ids...))
	between := func(rules []types.IpPermission) (kept []types.IpPermission) {
		for _, rule := range rules {
			for _, pair := range rule.UserIdGroupPairs {
				kept = append(kept, types.IpPermission{
					IpProtocol: rule.IpProtocol, FromPort: rule.FromPort, ToPort: rule.ToPort, UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: pair.GroupId}},
				})
			}
		}
		return kept
	}
	for _, g := range groups {
		if rules := between(g.IpPermissions); len(rules) > 0 && err == nil {
			err = unlessAbsent(only(c.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: g.GroupId, IpPermissions: rules})))
		}
		if rules := between(g.IpPermissionsEgress); len(rules) > 0 && err == nil {
			err = unlessAbsent(only(c.ec2.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{GroupId: g.GroupId, IpPermissions: rules})))
		}
	}
	return err
}

func (c *cloud) volumeSweep() sweep {
	return sweep{
		name: "volumes", title: "volumes, with their data", kind: "ec2:volume", after: []string{instancesStep},
		list: func(ctx context.Context) ([]found, error) {
			list, err := all(ctx, ec2.NewDescribeVolumesPaginator(c.ec2, &ec2.DescribeVolumesInput{Filters: c.tagged()}),
				func(p *ec2.DescribeVolumesOutput) []types.Volume { return p.Volumes })
			list = slices.DeleteFunc(list, func(v types.Volume) bool {
				return v.State == types.VolumeStateDeleting || v.State == types.VolumeStateDeleted
			})
			return each(list, err, func(v types.Volume) found { return ec2Found(v.VolumeId, v.Tags) })
		},
		remove: func(ctx context.Context, id string) error {
			return only(c.ec2.DeleteVolume(ctx, &ec2.DeleteVolumeInput{VolumeId: &id}))
		},
		explain: func(id string) string { return c.command("ec2", "delete-volume", "--volume-id", id) },
	}
}

const registryInfix = "-image-registry-"

func (c *cloud) registrySweep() sweep {
	return sweep{
		name: "registry", title: "registry bucket, with its images", kind: "s3:bucket", remove: c.emptyAndDelete,
		list: func(ctx context.Context) (list []found, _ error) {
			prefix := c.id + registryInfix
			buckets, err := all(ctx, s3.NewListBucketsPaginator(c.s3, &s3.ListBucketsInput{Prefix: &prefix, BucketRegion: &c.region}),
				func(p *s3.ListBucketsOutput) []s3types.Bucket { return p.Buckets })
			for _, b := range buckets {
				tags, err := c.bucketTags(ctx, sdk.ToString(b.Name), &c.caller.AccountID)
				if unlessAbsent(err) != nil {
					return nil, err
				}
				list = append(list, found{id: sdk.ToString(b.Name), tags: tags})
			}
			return list, err
		},
		explain: func(id string) string { return c.command("s3", "rb", "s3://"+id, "--force") },
	}
}

func (c *cloud) emptyAndDelete(ctx context.Context, name string) error {
	owner := &c.caller.AccountID
	deleted := 0
	for pages := s3.NewListObjectsV2Paginator(c.s3, &s3.ListObjectsV2Input{Bucket: &name, ExpectedBucketOwner: owner}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		batch := &s3types.Delete{Quiet: new(true)}
		for _, object := range page.Contents {
			batch.Objects = append(batch.Objects, s3types.ObjectIdentifier{Key: object.Key})
		}
		if len(batch.Objects) == 0 {
			continue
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
	return only(c.s3.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: &name, ExpectedBucketOwner: owner}))
}
