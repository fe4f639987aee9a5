package aws

import (
	"context"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// balancer is a classic load balancer, whose ID is its name, or a newer one or a target group, whose ID is its ARN.
type balancer struct {
	id, vpc *string
	host    string
}

func isClassic(id string) bool { return !strings.HasPrefix(id, "arn:") }

// balancers lists those in the cluster's VPC. The services filter by neither VPC nor tag.
func (f *foundation) balancers(ctx context.Context) ([]*item[balancer], error) {
	if !f.vpc.exists(ctx) {
		return nil, nil
	}
	classicPages := elb.NewDescribeLoadBalancersPaginator(f.elb, &elb.DescribeLoadBalancersInput{})
	classic, err := allPages(ctx, classicPages, func(p *elb.DescribeLoadBalancersOutput) (page []balancer) {
		for _, b := range p.LoadBalancerDescriptions {
			page = append(page, balancer{b.LoadBalancerName, b.VPCId, plainName(b.DNSName)})
		}
		return page
	})
	if err != nil {
		return nil, err
	}
	newerPages := elbv2.NewDescribeLoadBalancersPaginator(f.elbv2, &elbv2.DescribeLoadBalancersInput{})
	newer, err := allPages(ctx, newerPages, func(p *elbv2.DescribeLoadBalancersOutput) (page []balancer) {
		for _, b := range p.LoadBalancers {
			page = append(page, balancer{b.LoadBalancerArn, b.VpcId, plainName(b.DNSName)})
		}
		return page
	})
	if err != nil {
		return nil, err
	}
	return f.inVPCWithTags(ctx, append(classic, newer...))
}

// inVPCWithTags asks for each one's tags alone, since one that has just gone would fail a batch.
func (f *foundation) inVPCWithTags(ctx context.Context, list []balancer) (items []*item[balancer], _ error) {
	for _, b := range list {
		if !f.isVPC(ctx, sdk.ToString(b.vpc)) {
			continue
		}
		id := sdk.ToString(b.id)
		tags, err := f.balancerTags(ctx, id)
		if ignoreAbsent(err) != nil {
			return nil, err
		}
		if err == nil {
			items = append(items, &item[balancer]{found{id: id, tags: tags}, b})
		}
	}
	return items, nil
}

func (c *clients) balancerTags(ctx context.Context, id string) (tagSet, error) {
	if isClassic(id) {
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

func (f *foundation) balancerSweep() sweep {
	return sweep{
		name: "load-balancers", title: "load balancers", kind: "elasticloadbalancing:loadbalancer",
		list: func(ctx context.Context) ([]found, error) { return asFound(f.balancers(ctx)) },
		remove: func(ctx context.Context, id string) error {
			if isClassic(id) {
				return errOf(f.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: &id}))
			}
			return errOf(f.elbv2.DeleteLoadBalancer(ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: &id}))
		},
		explain: func(_ context.Context, id string) []string {
			if isClassic(id) {
				return []string{f.command("elb delete-load-balancer --load-balancer-name", id)}
			}
			return []string{f.command("elbv2 delete-load-balancer --load-balancer-arn", id)}
		},
	}
}

func (f *foundation) targetGroupSweep() sweep {
	return sweep{
		name: "target-groups", title: "target groups", kind: "elasticloadbalancing:targetgroup",
		list: func(ctx context.Context) ([]found, error) {
			pages := elbv2.NewDescribeTargetGroupsPaginator(f.elbv2, &elbv2.DescribeTargetGroupsInput{})
			groups, err := allPages(ctx, pages, func(p *elbv2.DescribeTargetGroupsOutput) (page []balancer) {
				for _, g := range p.TargetGroups {
					page = append(page, balancer{id: g.TargetGroupArn, vpc: g.VpcId})
				}
				return page
			})
			if err != nil {
				return nil, err
			}
			return asFound(f.inVPCWithTags(ctx, groups))
		},
		remove: func(ctx context.Context, id string) error {
			return errOf(f.elbv2.DeleteTargetGroup(ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: &id}))
		},
		explain: f.commandsOn("elbv2 delete-target-group --target-group-arn"),
	}
}
