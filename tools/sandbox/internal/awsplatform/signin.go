package awsplatform

import (
	"context"
	"fmt"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/sandbox/internal/awscloud"
	"hcpkit/tools/sandbox/internal/operator"
)

// component is a controller, with an action that it cannot do without.
type component struct {
	account, action string
	role            func(hyperv1.AWSRolesRef) string
}

var (
	nodePools = component{
		account: "kube-system:capa-controller-manager",
		action:  "ec2:RunInstances",
		role:    func(r hyperv1.AWSRolesRef) string { return r.NodePoolManagementARN },
	}
	controlPlane = component{
		account: "kube-system:control-plane-operator",
		action:  "ec2:CreateSecurityGroup",
		role:    func(r hyperv1.AWSRolesRef) string { return r.ControlPlaneOperatorARN },
	}
	provider = component{
		account: "kube-system:kube-controller-manager",
		action:  "elasticloadbalancing:CreateLoadBalancer",
		role:    func(r hyperv1.AWSRolesRef) string { return r.KubeCloudControllerARN },
	}
	ingress = component{
		account: "openshift-ingress-operator:ingress-operator",
		action:  "route53:ChangeResourceRecordSets",
		role:    func(r hyperv1.AWSRolesRef) string { return r.IngressARN },
	}
	storage = component{
		account: "openshift-cluster-csi-drivers:aws-ebs-csi-driver-controller-sa",
		action:  "ec2:CreateVolume",
		role:    func(r hyperv1.AWSRolesRef) string { return r.StorageARN },
	}
	registry = component{
		account: "openshift-image-registry:cluster-image-registry-operator",
		action:  "s3:CreateBucket",
		role:    func(r hyperv1.AWSRolesRef) string { return r.ImageRegistryARN },
	}
	registryServer = component{
		account: "openshift-image-registry:registry",
		action:  "s3:PutObject",
		role:    registry.role,
	}
	networkConfig = component{
		account: "openshift-cloud-network-config-controller:cloud-network-config-controller",
		action:  "ec2:AssignPrivateIpAddresses",
		role:    func(r hyperv1.AWSRolesRef) string { return r.NetworkARN },
	}
	components = []component{nodePools, controlPlane, provider, ingress, storage, registry, registryServer, networkConfig}
)

func (p *platform) signIn(ctx context.Context, cluster operator.Cluster, who component) (awscloud.Client, error) {
	spec := cluster.Spec.Platform.AWS
	if p.aws == nil {
		return awscloud.Client{}, refusal("this sandbox has no AWS; start it with PLATFORM=aws")
	}
	hasSubnet := spec != nil && spec.CloudProviderConfig != nil && spec.CloudProviderConfig.Subnet != nil
	if !hasSubnet || spec.CloudProviderConfig.Subnet.ID == nil {
		return awscloud.Client{}, refusal("the cluster needs spec.platform.aws.cloudProviderConfig.subnet.id")
	}
	token, err := cluster.Token("system:serviceaccount:"+who.account, "openshift")
	if err != nil {
		return awscloud.Client{}, err
	}
	client := p.aws.As(awscloud.Keys{}, spec.Region)
	session, err := client.Call(ctx, "sts:AssumeRoleWithWebIdentity",
		"RoleArn", who.role(spec.RolesRef), "RoleSessionName", "cluster", "WebIdentityToken", token)
	if err != nil {
		p.sessions.Delete(who.account)
		return client, fmt.Errorf("WebIdentityErr: %s: %w", who.account, err)
	}
	client.Keys.ID = session.Text("AccessKeyId")
	p.sessions.Store(who.account, client)
	return client, nil
}

// lockedOut stands for ValidAWSIdentityProvider=False, under which HyperShift ends a deletion without asking the cloud.
func (p *platform) lockedOut(ctx context.Context, cluster operator.Cluster) bool {
	if cluster.DeletionTimestamp == nil {
		return false
	}
	_, err := p.signIn(ctx, cluster, controlPlane)
	return awscloud.Refused(err)
}

func (p *platform) as(ctx context.Context, cluster operator.Cluster, who component) (awscloud.Client, error) {
	if client, ok := p.sessions.Load(who.account); ok {
		return client.(awscloud.Client), nil
	}
	return p.signIn(ctx, cluster, who)
}
