// Package awsplatform is the simulated operator's AWS half: what a hosted cluster's components do
// in the account, each signed in with a token of the cluster's own.
package awsplatform

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/sandbox/internal/awscloud"
	"hcpkit/tools/sandbox/internal/operator"
	"hcpkit/tools/sandbox/internal/stage"
)

type cloud struct {
	// aws is nil in a sandbox that was started for Azure alone.
	aws *awscloud.Cloud
	// sessions holds each service account's client.
	sessions sync.Map
	// network lets one machine at a time make the security group that all share.
	network sync.Mutex
}

// New is the operator.Platform for AWS.
func New(s *stage.Stage) operator.Cloud { return &cloud{aws: s.AWS} }

// component is a controller, with an action that it cannot do without.
type component struct {
	account, action string
	role            func(hyperv1.AWSRolesRef) string
}

var (
	nodePools    = component{"kube-system:capa-controller-manager", "ec2:RunInstances", func(r hyperv1.AWSRolesRef) string { return r.NodePoolManagementARN }}
	controlPlane = component{"kube-system:control-plane-operator", "ec2:CreateSecurityGroup", func(r hyperv1.AWSRolesRef) string { return r.ControlPlaneOperatorARN }}
	provider     = component{"kube-system:kube-controller-manager", "elasticloadbalancing:CreateLoadBalancer", func(r hyperv1.AWSRolesRef) string { return r.KubeCloudControllerARN }}
	ingress      = component{"openshift-ingress-operator:ingress-operator", "route53:ChangeResourceRecordSets", func(r hyperv1.AWSRolesRef) string { return r.IngressARN }}
	storage      = component{"openshift-cluster-csi-drivers:aws-ebs-csi-driver-controller-sa", "ec2:CreateVolume", func(r hyperv1.AWSRolesRef) string { return r.StorageARN }}
	registry     = component{"openshift-image-registry:cluster-image-registry-operator", "s3:CreateBucket", func(r hyperv1.AWSRolesRef) string { return r.ImageRegistryARN }}
	components   = []component{nodePools, controlPlane, provider, ingress, storage, registry,
		{"openshift-image-registry:registry", "s3:PutObject", registry.role},
		{"openshift-cloud-network-config-controller:cloud-network-config-controller", "ec2:AssignPrivateIpAddresses", func(r hyperv1.AWSRolesRef) string { return r.NetworkARN }},
	}
)

func refusal(format string, args ...any) error {
	return &awscloud.Error{Code: "InvalidConfiguration", Message: fmt.Sprintf(format, args...)}
}

func (c *cloud) signIn(ctx context.Context, cluster operator.Cluster, who component) (awscloud.Client, error) {
	spec := cluster.Spec.Platform.AWS
	if c.aws == nil {
		return awscloud.Client{}, refusal("this sandbox has no AWS; start it with PLATFORM=aws")
	}
	if spec == nil || spec.CloudProviderConfig == nil || spec.CloudProviderConfig.Subnet == nil || spec.CloudProviderConfig.Subnet.ID == nil {
		return awscloud.Client{}, refusal("the cluster needs spec.platform.aws.cloudProviderConfig.subnet.id")
	}
	token, err := cluster.Token("system:serviceaccount:"+who.account, "openshift")
	if err != nil {
		return awscloud.Client{}, err
	}
	client := c.aws.As(awscloud.Keys{}, spec.Region)
	session, err := client.Call(ctx, "sts:AssumeRoleWithWebIdentity", "RoleArn", who.role(spec.RolesRef), "RoleSessionName", "cluster", "WebIdentityToken", token)
	if err != nil {
		c.sessions.Delete(who.account)
		return client, fmt.Errorf("WebIdentityErr: %s: %w", who.account, err)
	}
	client.Keys.ID = session.Text("AccessKeyId")
	c.sessions.Store(who.account, client)
	return client, nil
}

// lockedOut stands for ValidAWSIdentityProvider=False, under which HyperShift ends a deletion without asking the cloud.
func (c *cloud) lockedOut(ctx context.Context, cluster operator.Cluster) bool {
	if cluster.DeletionTimestamp == nil {
		return false
	}
	_, err := c.signIn(ctx, cluster, controlPlane)
	return awscloud.Refused(err)
}

func (c *cloud) as(ctx context.Context, cluster operator.Cluster, who component) (awscloud.Client, error) {
	if client, ok := c.sessions.Load(who.account); ok {
		return client.(awscloud.Client), nil
	}
	return c.signIn(ctx, cluster, who)
}

// Judge signs in as each of the 8 service accounts, asks what each role may do, and follows the network from the nodes' subnet.
func (c *cloud) Judge(ctx context.Context, cluster operator.Cluster) (verdict operator.Verdict, err error) {
	for _, who := range components {
		if err = c.prove(ctx, cluster, who); err != nil {
			break
		}
	}
	if err == nil {
		err = c.judgeNetwork(ctx, cluster, &verdict)
	}
	if awscloud.Refused(err) && !strings.Contains(err.Error(), "IDPCommunicationError") {
		return operator.Verdict{Broken: err.Error()}, nil
	}
	return verdict, err
}

func (c *cloud) prove(ctx context.Context, cluster operator.Cluster, who component) error {
	client, err := c.signIn(ctx, cluster, who)
	if err != nil {
		return err
	}
	resources := []string{"*"}
	if who.account == ingress.account {
		resources = []string{"arn:aws:route53:::hostedzone/" + cluster.Spec.DNS.PublicZoneID, "arn:aws:route53:::hostedzone/" + cluster.Spec.DNS.PrivateZoneID}
	}
	role := who.role(cluster.Spec.Platform.AWS.RolesRef)
	for _, resource := range resources {
		result, err := client.Call(ctx, "iam:SimulatePrincipalPolicy", "PolicySourceArn", role, "ActionNames.member.1", who.action, "ResourceArns.member.1", resource)
		if err != nil {
			return err
		}
		if result.Text("EvalDecision") != "allowed" {
			return &awscloud.Error{Code: "AccessDenied", Message: fmt.Sprintf("%s is not authorized to perform %s on %s", role, who.action, resource)}
		}
	}
	return nil
}

func (c *cloud) judgeNetwork(ctx context.Context, cluster operator.Cluster, verdict *operator.Verdict) error {
	config := cluster.Spec.Platform.AWS.CloudProviderConfig
	client, err := c.as(ctx, cluster, nodePools)
	if err != nil {
		return err
	}
	if subnets, err := client.IDs(ctx, "subnet", "subnet-id", *config.Subnet.ID, "vpc-id", config.VPC, "availability-zone", config.Zone); err != nil || len(subnets) == 0 {
		return cmp.Or(err, refusal("VPC %s has no subnet %s in %s", config.VPC, *config.Subnet.ID, config.Zone))
	}
	if verdict.NoEgress, err = egress(ctx, client, *config.Subnet.ID); err != nil {
		return err
	}
	zones, err := client.Zones(ctx)
	if err != nil {
		return err
	}
	var seen, published []string
	for _, zone := range zones {
		if zone.ID == cluster.Spec.DNS.PrivateZoneID || zone.Name == cluster.Name+".hypershift.local" {
			vpcs, err := client.ZoneVPCs(ctx, zone.ID)
			if err != nil {
				return err
			}
			if slices.Contains(vpcs, config.VPC) {
				seen = append(seen, zone.Name)
			}
		} else if !zone.Private && len(cluster.Hostnames()) > 0 {
			records, err := client.Records(ctx, zone.ID)
			if err != nil {
				return err
			}
			for _, record := range records {
				published = append(published, record.Name)
			}
		}
	}
	if len(seen) < 2 {
		return refusal("VPC %s must see the private zone and the hypershift.local zone, but sees %v", config.VPC, seen)
	}
	for _, host := range cluster.Hostnames() {
		if !slices.Contains(published, host) {
			verdict.Unresolved = fmt.Sprintf("lookup %s: no such host", host)
		}
	}
	return nil
}

// egress follows the default route through a NAT gateway to an internet gateway, and says where it ends if it does.
func egress(ctx context.Context, client awscloud.Client, subnet string) (string, error) {
	for range 2 {
		tables, err := client.List(ctx, "route-table", "association.subnet-id", subnet)
		if err != nil || len(tables) == 0 {
			return "subnet " + subnet + " has no route table", err
		}
		routes := tables[0].Items("routeSet")
		i := slices.IndexFunc(routes, func(route awscloud.Node) bool { return route.Text("destinationCidrBlock") == "0.0.0.0/0" })
		if i < 0 {
			break
		}
		if strings.HasPrefix(routes[i].Text("gatewayId"), "igw-") {
			return "", nil
		}
		gateways, err := client.List(ctx, "nat-gateway", "nat-gateway-id", routes[i].Text("natGatewayId"))
		if err != nil || len(gateways) == 0 {
			return "the NAT gateway of subnet " + subnet + " is gone", err
		}
		subnet = gateways[0].Text("subnetId")
	}
	return "subnet " + subnet + " has no route to the internet", nil
}
