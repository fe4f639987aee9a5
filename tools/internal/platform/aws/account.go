// Package aws makes and removes what a hosted cluster needs in an AWS account.
package aws

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/engine/web"
	"hcpkit/tools/internal/platform"
)

// The phases that the aws:* tasks select.
const (
	PhaseOIDC  = "oidc"
	PhaseInfra = "infra"
	PhaseIAM   = "iam"
)

const signInCheck = "aws/sign-in"

// Platform is AWS, for the shared commands.
var Platform = platform.Platform{Name: settings.AWS, Connect: connect, ExternalDNS: externalDNS}

type account struct {
	settings *settings.Values
	// anonymous reads issuers as AWS does, without credentials.
	anonymous *http.Client
	config    sdk.Config
	// source says where the credentials come from, and broken why there are none.
	source string
	broken error

	caller      memo.Value[arn.ARN]
	publicZones memo.Map[string, string]
	regions     memo.Map[string, *clients]
	buckets     memo.Map[string, *bucket]
	roles       memo.Value[[]iamtypes.Role]
	made        memo.Recent[[]platform.Made]

	// id is the account's, once signed in.
	id atomic.Pointer[string]

	mu     sync.Mutex
	clouds []*cloud
}

// clients talk to one region. IAM and Route 53 are global, and take only their partition from it.
type clients struct {
	region  string
	ec2     *ec2.Client
	elb     *elb.Client
	elbv2   *elbv2.Client
	iam     *iam.Client
	route53 *route53.Client
	s3      *s3.Client
	quotas  *servicequotas.Client
	sts     *sts.Client

	zoneNames memo.Value[[]string]
	offerings memo.Map[string, []string]
	sizes     memo.Map[string, ec2types.InstanceTypeInfo]
}

func connect(v *settings.Values, transport *http.Transport) platform.Account {
	a := &account{settings: v, anonymous: &http.Client{Transport: web.Retrying(transport)}}
	a.config = baseConfig(v, transport)
	var provider sdk.CredentialsProvider
	if provider, a.source, a.broken = credentialsFor(v, a.config); a.broken != nil {
		provider = sdk.CredentialsProviderFunc(func(context.Context) (sdk.Credentials, error) { return sdk.Credentials{}, a.broken })
	}
	a.config.Credentials = sdk.NewCredentialsCache(hiding(provider))
	return a
}

func (a *account) in(region string) *clients {
	c, _ := a.regions.Get(region, func() (*clients, error) { // Making clients cannot fail.
		config := a.config.Copy()
		config.Region = region
		return &clients{
			region: region, ec2: ec2.NewFromConfig(config), elb: elb.NewFromConfig(config), elbv2: elbv2.NewFromConfig(config),
			iam: iam.NewFromConfig(config), route53: route53.NewFromConfig(config), quotas: servicequotas.NewFromConfig(config),
			s3:  s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = config.BaseEndpoint != nil }),
			sts: sts.NewFromConfig(config),
		}, nil
	})
	return c
}

func (a *account) home() *clients { return a.in(a.config.Region) }

// identity is who the credentials belong to.
func (a *account) identity(ctx context.Context) (arn.ARN, error) {
	return a.caller.Get(func() (arn.ARN, error) {
		if a.broken != nil {
			return arn.ARN{}, a.broken
		}
		if _, err := a.config.Credentials.Retrieve(ctx); err != nil {
			return arn.ARN{}, noCredentials(a.source, err)
		}
		out, err := a.home().sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
		if err != nil {
			return arn.ARN{}, fault.New("signing in to AWS with %s: %w", a.source, err)
		}
		a.id.Store(out.Account)
		return arn.Parse(sdk.ToString(out.Arn))
	})
}

func (a *account) SignIn() check.Check {
	needs := []string{settings.AWSCreds.CheckName(), settings.AWSProfile.CheckName(), settings.AWSRoleARN.CheckName(),
		settings.AWSRegion.CheckName(), settings.AWSEndpoint.CheckName()}
	return check.Check{Name: signInCheck, Needs: needs, Run: func(ctx context.Context) (string, error) {
		who, err := a.identity(ctx)
		return fmt.Sprintf("signed in to AWS as %s, in %s", who, a.config.Region), err
	}}
}

func (a *account) ID() string { return sdk.ToString(a.id.Load()) }

func (a *account) Where() string {
	parts := []string{"account " + cmp.Or(a.ID(), "unknown")}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.clouds {
		if !slices.Contains(parts, c.region) {
			parts = append(parts, c.region)
		}
	}
	return strings.Join(parts, ", ")
}
