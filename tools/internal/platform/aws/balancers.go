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
type balancer struct{ id, vpc, host *string }

func isClassic(id string) bool { return !strings.HasPrefix(id, "arn:") }

// balancers lists those in the cluster's VPC. The services filter by neither VPC nor tag.
func (f *foundation) balancers(ctx context.Context) (items[balancer], error) {
	if !f.vpc.exists(ctx) {
		return nil, nil
	}
	var all []balancer
	classic, err := allPages(ctx, elb.NewDescribeLoadBalancersPaginator(f.elb, &elb.DescribeLoadBalancersInput{}))
	if err != nil {
		return nil, err
	}
	for _, page := range classic {
		for _, b := range page.LoadBalancerDescriptions {
			all = append(all, balancer{b.LoadBalancerName, b.VPCId, b.DNSName})
		}
	}
	newer, err := allPages(ctx, elbv2.NewDescribeLoadBalancersPaginator(f.elbv2, &elbv2.DescribeLoadBalancersInput{}))
	if err != nil {
		return nil, err
	}
	for _, page := range newer {
		for _, b := range page.LoadBalancers {
			all = append(all, balancer{b.LoadBalancerArn, b.VpcId, b.DNSName})
		}
	}
	return f.inVPCWithTags(ctx, all)
}

func (f *foundation) findTargetGroups(ctx context.Context) ([]found, error) {
	pages, err := allPages(ctx, elbv2.NewDescribeTargetGroupsPaginator(f.elbv2, &elbv2.DescribeTargetGroupsInput{}))
	if err != nil {
		return nil, err
	}
	var all []balancer
	for _, page := range pages {
		for _, g := range page.TargetGroups {
			all = append(all, balancer{id: g.TargetGroupArn, vpc: g.VpcId})
		}
	}
	return asFound(f.inVPCWithTags(ctx, all))
}

// inVPCWithTags asks for each one's tags alone, since one that has just gone would fail a batch.
func (f *foundation) inVPCWithTags(ctx context.Context, all []balancer) (list items[balancer], _ error) {
	for _, b := range all {
		if !f.isVPC(ctx, sdk.ToString(b.vpc)) {
			continue
		}
		id := sdk.ToString(b.id)
		tags, err := f.balancerTags(ctx, id)
		if err == nil {
			list = append(list, &item[balancer]{found{id: id, tags: tags}, b})
		} else if !absent(err) {
			return nil, err
		}
	}
	return list, nil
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
		list: f.findTargetGroups,
		remove: func(ctx context.Context, id string) error {
			return errOf(f.elbv2.DeleteTargetGroup(ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: &id}))
		},
		explain: f.commandsOn("elbv2 delete-target-group --target-group-arn"),
	}
}
