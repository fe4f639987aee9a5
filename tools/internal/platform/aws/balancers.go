package aws

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// balancer is a classic load balancer, whose ID is its name, or a newer one, whose ID is its ARN.
type balancer struct {
	found
	vpc, host string
}

func classic(id string) bool { return !strings.HasPrefix(id, "arn:") }

// balancers lists those in the cluster's VPC. The services filter by neither VPC nor tag.
func (c *cloud) balancers(ctx context.Context) ([]balancer, error) {
	if !c.vpc.exists() {
		return nil, nil
	}
	list, err := all(ctx, elb.NewDescribeLoadBalancersPaginator(c.elb, &elb.DescribeLoadBalancersInput{}), func(p *elb.DescribeLoadBalancersOutput) (page []balancer) {
		for _, b := range p.LoadBalancerDescriptions {
			page = append(page, balancer{found{id: sdk.ToString(b.LoadBalancerName)}, sdk.ToString(b.VPCId), plainName(b.DNSName)})
		}
		return page
	})
	if err != nil {
		return nil, err
	}
	newer, err := all(ctx, elbv2.NewDescribeLoadBalancersPaginator(c.elbv2, &elbv2.DescribeLoadBalancersInput{}), func(p *elbv2.DescribeLoadBalancersOutput) (page []balancer) {
		for _, b := range p.LoadBalancers {
			page = append(page, balancer{found{id: sdk.ToString(b.LoadBalancerArn)}, sdk.ToString(b.VpcId), plainName(b.DNSName)})
		}
		return page
	})
	if err != nil {
		return nil, err
	}
	return c.withTags(ctx, append(list, newer...))
}

// withTags keeps those in the cluster's VPC, and asks for each one's tags alone: one that has just gone would fail a batch.
func (c *cloud) withTags(ctx context.Context, list []balancer) (tagged []balancer, err error) {
	for _, b := range list {
		if !slices.Contains(ids(c.vpc.seen), b.vpc) {
			continue
		}
		if b.tags, err = c.balancerTags(ctx, b.id); err == nil {
			tagged = append(tagged, b)
		} else if !absent(err) {
			return nil, err
		}
	}
	return tagged, nil
}

func (c *clients) balancerTags(ctx context.Context, id string) (map[string]string, error) {
	if classic(id) {
		out, err := c.elb.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: []string{id}})
		if err != nil || len(out.TagDescriptions) == 0 {
			return nil, err
		}
		return tagMap(out.TagDescriptions[0].Tags, func(t elbtypes.Tag) (*string, *string) { return t.Key, t.Value }), nil
	}
	out, err := c.elbv2.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: []string{id}})
	if err != nil || len(out.TagDescriptions) == 0 {
		return nil, err
	}
	return tagMap(out.TagDescriptions[0].Tags, func(t elbv2types.Tag) (*string, *string) { return t.Key, t.Value }), nil
}

func (c *cloud) balancerSweep() sweep {
	return sweep{
		name: "load-balancers", title: "load balancers", kind: "elasticloadbalancing:loadbalancer", after: []string{appsRecordStep},
		list: func(ctx context.Context) ([]found, error) {
			list, err := c.balancers(ctx)
			return each(list, err, func(b balancer) found { return b.found })
		},
		remove: func(ctx context.Context, id string) error {
			if classic(id) {
				return only(c.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: &id}))
			}
			return only(c.elbv2.DeleteLoadBalancer(ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: &id}))
		},
		explain: func(id string) string {
			if classic(id) {
				return c.command("elb", "delete-load-balancer", "--load-balancer-name", id)
			}
			return c.command("elbv2", "delete-load-balancer", "--load-balancer-arn", id)
		},
	}
}

func (c *cloud) targetGroupSweep() sweep {
	return sweep{
		name: "target-groups", title: "target groups", kind: "elasticloadbalancing:targetgroup", after: []string{sweepPrefix + "load-balancers"},
		list: func(ctx context.Context) ([]found, error) {
			list, err := all(ctx, elbv2.NewDescribeTargetGroupsPaginator(c.elbv2, &elbv2.DescribeTargetGroupsInput{}), func(p *elbv2.DescribeTargetGroupsOutput) (page []balancer) {
				for _, g := range p.TargetGroups {
					page = append(page, balancer{found: found{id: sdk.ToString(g.TargetGroupArn)}, vpc: sdk.ToString(g.VpcId)})
				}
				return page
			})
			if err == nil {
				list, err = c.withTags(ctx, list)
			}
			return each(list, err, func(b balancer) found { return b.found })
		},
		remove: func(ctx context.Context, id string) error {
			return only(c.elbv2.DeleteTargetGroup(ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: &id}))
		},
		explain: func(id string) string { return c.command("elbv2", "delete-target-group", "--target-group-arn", id) },
	}
}
