package aws

import (
	"slices"

	"hcpkit/tools/internal/platform/issuer"
)

const policyFile = "config/aws-policy.json"

// right is a statement of the least-privilege policy.
type right struct {
	sid       string
	actions   words
	resources words
	// phase, if set, is the one whose creation needs it, and example a cluster's resource to ask IAM about, or "" if it needs none.
	phase   string
	example func(*cloud) string
}

func anything(*cloud) string { return "*" }

func roleResources() words {
	list := words{"arn:*:iam::*:role/*-" + workerRoleSuffix}
	for _, p := range components {
		list = append(list, "arn:*:iam::*:role/*-"+p.suffix)
	}
	return list
}

func exampleDocument(c *cloud) string {
	if c.bucket == nil {
		return ""
	}
	return c.bucket.arn() + "/" + c.id + "/" + issuer.KeySetPath
}

// rights are all that hcpkit's own calls need. policyFile is generated from them.
var rights = []right{
	{sid: "Read", resources: words{"*"}, actions: slices.Concat(
		actions("ec2", `DescribeAddresses DescribeAvailabilityZones DescribeDhcpOptions DescribeInstances DescribeInstanceTypes
			DescribeInstanceTypeOfferings DescribeInternetGateways DescribeNatGateways DescribeNetworkInterfaces DescribeRegions DescribeRouteTables
			DescribeSecurityGroups DescribeSubnets DescribeVolumes DescribeVpcs DescribeVpcAttribute DescribeVpcEndpoints`),
		actions(balancing, "DescribeLoadBalancers DescribeTags DescribeTargetGroups"),
		actions("route53", "GetHostedZone ListHostedZones ListHostedZonesByName ListResourceRecordSets ListTagsForResource"),
		actions("iam", "ListInstanceProfiles ListOpenIDConnectProviders ListRoles SimulatePrincipalPolicy"),
		words{"s3:ListAllMyBuckets", "servicequotas:GetServiceQuota"})},
	{sid: "CreateNetwork", resources: words{"*"}, phase: PhaseInfra, example: anything, actions: slices.Concat(
		actions("ec2", `AllocateAddress AssociateDhcpOptions AssociateRouteTable AttachInternetGateway CreateDhcpOptions
			CreateInternetGateway CreateNatGateway CreateRoute CreateRouteTable CreateSubnet CreateTags CreateVpc CreateVpcEndpoint
			ModifyVpcAttribute ModifyVpcEndpoint ReplaceRoute`),
		actions("route53", "CreateHostedZone AssociateVPCWithHostedZone"))},
	{sid: "DeleteNetworkAndLeftovers", resources: words{"*"}, actions: slices.Concat(
		actions("ec2", `DeleteDhcpOptions DeleteInternetGateway DeleteNatGateway DeleteNetworkInterface DeleteRouteTable DeleteSecurityGroup
			DeleteSubnet DeleteVolume DeleteVpc DeleteVpcEndpoints DetachInternetGateway DisassociateRouteTable ReleaseAddress
			RevokeSecurityGroupEgress RevokeSecurityGroupIngress TerminateInstances`),
		actions(balancing, "DeleteLoadBalancer DeleteTargetGroup"))},
	{sid: "Zones", resources: words{"arn:*:route53:::hostedzone/*"}, phase: PhaseInfra, example: func(c *cloud) string { return c.zoneARN("ZNEW") },
		actions: actions("route53", "ChangeResourceRecordSets ChangeTagsForResource DeleteHostedZone")},
	{sid: "Roles", resources: roleResources(), phase: PhaseIAM, example: func(c *cloud) string { return c.roleARN(components[0].suffix) },
		actions: actions("iam", `CreateRole DeleteRole DeleteRolePolicy DetachRolePolicy GetRole GetRolePolicy
			ListAttachedRolePolicies ListRolePolicies PutRolePolicy TagRole UpdateAssumeRolePolicy`)},
	{sid: "PassWorkerRole", resources: words{"arn:*:iam::*:role/*-" + workerRoleSuffix}, actions: words{"iam:PassRole"},
		phase: PhaseIAM, example: func(c *cloud) string { return c.roleARN(workerRoleSuffix) }},
	{sid: "WorkerProfile", resources: words{"arn:*:iam::*:instance-profile/*-worker"},
		phase: PhaseIAM, example: func(c *cloud) string { return c.iamARN("instance-profile/" + c.profileName()) },
		actions: actions("iam", "AddRoleToInstanceProfile CreateInstanceProfile DeleteInstanceProfile GetInstanceProfile RemoveRoleFromInstanceProfile TagInstanceProfile")},
	{sid: "Provider", resources: words{"arn:*:iam::*:oidc-provider/*"}, phase: PhaseOIDC, example: (*cloud).providerARN,
		actions: actions("iam", `AddClientIDToOpenIDConnectProvider CreateOpenIDConnectProvider DeleteOpenIDConnectProvider
			GetOpenIDConnectProvider TagOpenIDConnectProvider`)},
	{sid: "IssuerBucket", resources: words{"arn:*:s3:::" + bucketPrefix + "*"},
		actions: actions("s3", `CreateBucket DeleteBucket GetBucketPolicy GetBucketPublicAccessBlock GetBucketTagging ListBucket
			PutBucketPolicy PutBucketPublicAccessBlock TagResource`)},
	{sid: "IssuerDocuments", resources: words{"arn:*:s3:::" + bucketPrefix + "*/*"}, phase: PhaseOIDC, example: exampleDocument,
		actions: actions("s3", "DeleteObject GetObject PutObject")},
	{sid: "ExternalDNSUser", resources: words{"arn:*:iam::*:user/" + dnsUserPrefix + "*"},
		actions: actions("iam", "CreateAccessKey CreateUser DeleteAccessKey DeleteUser DeleteUserPolicy GetUser GetUserPolicy ListAccessKeys PutUserPolicy TagUser")},
	{sid: "RegistryBuckets", resources: words{"arn:*:s3:::*" + registryInfix + "*"}, actions: actions("s3", "DeleteBucket DeleteObject GetBucketTagging ListBucket")},
}

func leastPrivilege() policy {
	p := policy{Version: policyVersion}
	for _, r := range rights {
		s := allow(r.resources, r.actions)
		s.Sid = r.sid
		p.Statement = append(p.Statement, s)
	}
	return p
}
