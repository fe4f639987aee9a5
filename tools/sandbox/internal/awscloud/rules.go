package awscloud

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
)

// amendments serve the actions in which moto falls short of AWS's documentation.
var amendments = map[string]func(serving, context.Context) (reply, error){
	"ec2:CreateDhcpOptions":                     serving.createDHCPOptions,
	"ec2:CreateNatGateway":                      serving.createNATGateway,
	"ec2:DeleteNatGateway":                      serving.deleteNATGateway,
	"ec2:DescribeRouteTables":                   serving.describeRouteTables,
	"ec2:ReleaseAddress":                        serving.releaseAddress,
	"route53:ChangeResourceRecordSets":          serving.changeRecords,
	"ec2:TerminateInstances":                    serving.terminateInstances,
	"route53:CreateHostedZone":                  serving.createZone,
	"s3:CreateBucket":                           serving.createBucket,
	"s3:PutBucketPolicy":                        serving.putBucketPolicy,
	"iam:SimulatePrincipalPolicy":               serving.simulate,
	"iam:RemoveRoleFromInstanceProfile":         serving.removeRoleFromProfile,
	"iam:CreateAccessKey":                       serving.issueKeys,
	"iam:DeleteAccessKey":                       serving.revokeKeys,
	"sts:AssumeRole":                            serving.issueKeys,
	"sts:AssumeRoleWithWebIdentity":             serving.issueKeys,
	"sts:GetSessionToken":                       serving.issueKeys,
	"servicequotas:GetServiceQuota":             serving.quota,
	"servicequotas:RequestServiceQuotaIncrease": serving.quota,
}

// then forwards the request and, if moto accepts it, does more.
func (s serving) then(ctx context.Context, more func(Node) error) (reply, error) {
	answer, err := s.forward(ctx)
	if err != nil || answer.status >= http.StatusBadRequest {
		return answer, err
	}
	return answer, more(parse(answer.body))
}

// dependencies are the kinds of resource that make EC2 refuse an action, with the filter that finds them and the parameter that it takes.
var dependencies = map[string][]struct{ kind, filter, parameter string }{
	"ec2:DeleteSubnet":          {{"interface", "subnet-id", "SubnetId"}},
	"ec2:DetachInternetGateway": {{"nat-gateway", "vpc-id", "VpcId"}},
	"ec2:DeleteSecurityGroup":   {{"instance", "instance.group-id", "GroupId"}},
	"ec2:DeleteVpc":             {{"internet-gateway", "attachment.vpc-id", "VpcId"}, {"endpoint", "vpc-id", "VpcId"}, {"security-group", "vpc-id", "VpcId"}},
}

func (s serving) checkDependencies(ctx context.Context) error {
	for _, rule := range dependencies[s.r.action()] {
		id := s.r.form.Get(rule.parameter)
		users, err := s.List(ctx, rule.kind, rule.filter, id)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(users, func(user Node) bool { return rule.kind != "security-group" || user.Text("groupName") != "default" }) {
			return &Error{http.StatusBadRequest, "DependencyViolation", fmt.Sprintf("%s has a dependent %s", id, rule.kind)}
		}
	}
	return nil
}

// createDHCPOptions keeps the request's tags.
func (s serving) createDHCPOptions(ctx context.Context) (reply, error) {
	return s.then(ctx, func(made Node) error {
		var tags []string
		for name := range s.r.form {
			if tag, ok := strings.CutPrefix(name, "TagSpecification.1.Tag."); ok {
				tags = append(tags, "Tag."+tag, s.r.form.Get(name))
			}
		}
		if tags == nil {
			return nil
		}
		return s.Do(ctx, "ec2:CreateTags", append(tags, "ResourceId.1", made.Text("dhcpOptionsId"))...)
	})
}

// createNATGateway describes the gateway's interface as EC2 does.
func (s serving) createNATGateway(ctx context.Context) (reply, error) {
	return s.then(ctx, func(made Node) error {
		return s.Do(ctx, "ec2:ModifyNetworkInterfaceAttribute", "NetworkInterfaceId", made.Text("networkInterfaceId"),
			"Description.Value", "Interface for NAT Gateway "+made.Text("natGatewayId"))
	})
}

// deleteNATGateway frees the gateway's address and interface.
func (s serving) deleteNATGateway(ctx context.Context) (reply, error) {
	gateways, err := s.List(ctx, "nat-gateway", "nat-gateway-id", s.r.form.Get("NatGatewayId"))
	if err != nil {
		return reply{}, err
	}
	return s.then(ctx, func(Node) (err error) {
		for _, gateway := range gateways {
			err = errors.Join(err, s.Do(ctx, "ec2:DisassociateAddress", "PublicIp", gateway.Text("publicIp")),
				s.Do(ctx, "ec2:DeleteNetworkInterface", "NetworkInterfaceId", gateway.Text("networkInterfaceId")))
		}
		return err
	})
}

func (s serving) releaseAddress(ctx context.Context) (reply, error) {
	addresses, err := s.List(ctx, "address", "allocation-id", s.r.form.Get("AllocationId"))
	if err != nil {
		return reply{}, err
	}
	if len(addresses) > 0 && addresses[0].Text("associationId") != "" {
		return reply{}, &Error{http.StatusBadRequest, "InvalidIPAddress.InUse", "The address is in use."}
	}
	return s.forward(ctx)
}

// changeRecords stores a wildcard as Route 53 does, in octal.
func (s serving) changeRecords(ctx context.Context) (reply, error) {
	s.r.body = bytes.ReplaceAll(s.r.body, []byte("<Name>*."), []byte(`<Name>\052.`))
	return s.forward(ctx)
}

var natGatewayID = regexp.MustCompile(`<natGatewayId>(nat-\w+)<`)

// describeRouteTables shows a route to a deleted NAT gateway as a blackhole.
func (s serving) describeRouteTables(ctx context.Context) (reply, error) {
	live, err := s.IDs(ctx, "nat-gateway")
	if err != nil {
		return reply{}, err
	}
	answer, err := s.forward(ctx)
	items := strings.Split(string(answer.body), "<item>")
	for i, item := range items {
		if match := natGatewayID.FindStringSubmatch(item); match != nil && !slices.Contains(live, match[1]) {
			items[i] = strings.Replace(item, "<state>active<", "<state>blackhole<", 1)
		}
	}
	answer.body = []byte(strings.Join(items, "<item>"))
	return answer, err
}

// terminateInstances deletes the machine's interface with it.
func (s serving) terminateInstances(ctx context.Context) (reply, error) {
	machines, err := s.List(ctx, "instance", "instance-id", s.r.form.Get("InstanceId.1"))
	if err != nil {
		return reply{}, err
	}
	return s.then(ctx, func(Node) (err error) {
		for _, machine := range machines {
			for _, id := range machine.Texts("networkInterfaceId") {
				err = errors.Join(err, Unless(s.Do(ctx, "ec2:DeleteNetworkInterface", "NetworkInterfaceId", id), "NotFound"))
			}
		}
		return err
	})
}

// createZone accepts each caller reference once.
func (s serving) createZone(ctx context.Context) (reply, error) {
	reference := parse(s.r.body).Text("CallerReference")
	if s.references[reference] {
		return reply{}, &Error{http.StatusConflict, "HostedZoneAlreadyExists", "A hosted zone has already been created with the specified caller reference."}
	}
	// Some versions of moto fail on a configuration without a comment.
	if !bytes.Contains(s.r.body, []byte("<Comment")) {
		s.r.body = bytes.Replace(s.r.body, []byte("<HostedZoneConfig>"), []byte("<HostedZoneConfig><Comment/>"), 1)
	}
	return s.then(ctx, func(Node) error {
		s.references[reference] = true
		return nil
	})
}

var bucketTags = regexp.MustCompile(`(?s)<Tags>.*</Tags>`)

// createBucket keeps the request's tags, and blocks public access as S3 does for a new bucket.
func (s serving) createBucket(ctx context.Context) (reply, error) {
	name, request := strings.Trim(s.r.URL.Path, "/"), parse(s.r.body)
	if _, err := s.Send(ctx, "s3", http.MethodHead, "/"+name, ""); err == nil {
		return reply{}, &Error{http.StatusConflict, "BucketAlreadyOwnedByYou", "Your previous request to create the named bucket succeeded and you already own it."}
	}
	if s.r.body = bucketTags.ReplaceAll(s.r.body, nil); request.Text("LocationConstraint") == "" {
		s.r.body = nil
	}
	return s.then(ctx, func(Node) error {
		var tags []string
		for _, tag := range request.Items("Tags") {
			tags = append(tags, tag.Text("Key"), tag.Text("Value"))
		}
		_, err := s.Send(ctx, "s3", http.MethodPut, "/"+name+"?publicAccessBlock", "<PublicAccessBlockConfiguration>"+
			"<BlockPublicAcls>true</BlockPublicAcls><IgnorePublicAcls>true</IgnorePublicAcls><BlockPublicPolicy>true</BlockPublicPolicy>"+
			"<RestrictPublicBuckets>true</RestrictPublicBuckets></PublicAccessBlockConfiguration>")
		if err != nil || tags == nil {
			return err
		}
		return s.TagBucket(ctx, name, tags...)
	})
}

var publicPrincipal = regexp.MustCompile(`"Principal"\s*:\s*(\{\s*"AWS"\s*:\s*\[?\s*)?"\*"`)

func (s serving) putBucketPolicy(ctx context.Context) (reply, error) {
	block, err := s.Send(ctx, "s3", http.MethodGet, s.r.URL.Path+"?publicAccessBlock", "")
	if err == nil && strings.EqualFold(block.Text("BlockPublicPolicy"), "true") && publicPrincipal.Match(s.r.body) {
		return reply{}, &Error{http.StatusForbidden, "AccessDenied", "Public policies are blocked by the BlockPublicPolicy block public access setting."}
	}
	return s.forward(ctx)
}

// removeRoleFromProfile refuses a role that is not in the profile, on which moto crashes.
func (s serving) removeRoleFromProfile(ctx context.Context) (reply, error) {
	profile, err := s.Call(ctx, "iam:GetInstanceProfile", "InstanceProfileName", s.r.form.Get("InstanceProfileName"))
	if err != nil {
		return reply{}, err
	}
	if !slices.Contains(profile.Texts("RoleName"), s.r.form.Get("RoleName")) {
		return reply{}, &Error{http.StatusNotFound, "NoSuchEntity", "The role is not in the instance profile."}
	}
	return s.forward(ctx)
}

// issueKeys remembers whose the new keys are.
func (s serving) issueKeys(ctx context.Context) (reply, error) {
	return s.then(ctx, func(issued Node) error {
		owner, _ := s.callers.Load(s.r.key)
		if name := cmp.Or(s.r.form.Get("UserName"), s.r.form.Get("RoleArn")); name != "" {
			owner = path.Base(name)
		}
		s.callers.Store(issued.Text("AccessKeyId"), owner)
		return nil
	})
}

func (s serving) revokeKeys(ctx context.Context) (reply, error) {
	return s.then(ctx, func(Node) error {
		s.callers.Delete(s.r.form.Get("AccessKeyId"))
		return nil
	})
}

// The limits that the account has. They are reported, but not enforced.
const (
	VPCQuota     = "L-F678F1CE"
	AddressQuota = "L-0263D0A3"
	CPUQuota     = "L-1216C47A"
)

func defaultQuotas() map[string]float64 {
	return map[string]float64{VPCQuota: 100, AddressQuota: 100, CPUQuota: 1000}
}

func (s serving) quota(context.Context) (reply, error) {
	var request struct {
		QuotaCode    string
		DesiredValue *float64
	}
	if err := json.Unmarshal(s.r.body, &request); err != nil {
		return reply{}, &Error{http.StatusBadRequest, "IllegalArgumentException", err.Error()}
	}
	if _, known := s.quotas[request.QuotaCode]; !known {
		return reply{}, &Error{http.StatusBadRequest, "NoSuchResourceException", "There is no such quota."}
	}
	if request.DesiredValue != nil {
		s.quotas[request.QuotaCode] = *request.DesiredValue
	}
	return reply{status: http.StatusOK, body: fmt.Appendf(nil, `{"Quota":{"QuotaCode":%q,"Value":%v}}`, request.QuotaCode, s.quotas[request.QuotaCode])}, nil
}
