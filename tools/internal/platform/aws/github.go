package aws

import (
	"context"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform/github"
)

// exchangeAttempts is low because the SDK also repeats a token that STS calls invalid, as it does one with the wrong audience.
const exchangeAttempts = 5

// gitHubAudience is the one that AWS's own action asks for, and for China the one that it tells its users to set.
func gitHubAudience(roleARN string) string {
	if strings.HasPrefix(roleARN, "arn:aws-cn:") {
		return "sts.amazonaws.com.cn"
	}
	return "sts.amazonaws.com"
}

// fetchedToken is for the SDK's provider, which has no context to fetch one with.
type fetchedToken github.Token

func (t fetchedToken) GetIdentityToken() ([]byte, error) { return []byte(t.Text), nil }

// fromGitHub exchanges a new ID token for each session of the role.
func fromGitHub(base sdk.Config, job *github.Job, roleARN string) (sdk.CredentialsProvider, error) {
	if roleARN == "" {
		return nil, fault.New("this job has no AWS credentials, and lacks AWS_ROLE_ARN for %s", github.Source).
			Fix("Set it to a role that trusts this job; docs/pipelines.md shows how to make one.")
	}
	client := sts.NewFromConfig(base, func(o *sts.Options) { o.RetryMaxAttempts = exchangeAttempts })
	named := func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = "hcpkit" }
	return sdk.CredentialsProviderFunc(func(ctx context.Context) (sdk.Credentials, error) {
		id, err := job.Token(ctx, gitHubAudience(roleARN))
		if err != nil {
			return sdk.Credentials{}, err
		}
		keys, err := stscreds.NewWebIdentityRoleProvider(client, roleARN, fetchedToken(id), named).Retrieve(ctx)
		if denied(err) || hasCode(err, "InvalidIdentityToken") {
			return keys, fault.New("STS refuses %s for %s: %w", github.Source, roleARN, err).
				Fix("The account needs an OIDC provider for %s with the audience %s, and the role must trust it for the subject %s.",
					id.Issuer, id.Audience, id.Subject)
		}
		return keys, err
	}), nil
}
