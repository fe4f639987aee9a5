package aws

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
)

const defaultChain = "the AWS SDK's own search"

// credentials sends nothing. It also says where the credentials come from.
func (c accountConfig) credentials(base sdk.Config) (_ sdk.CredentialsProvider, source string, _ error) {
	provider, source, err := c.firstCredentials(base)
	// With a web identity token, as CI systems provide, the SDK has assumed this very role.
	webIdentity := source == defaultChain && os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != ""
	assumed := webIdentity && os.Getenv(settings.AWSRoleARN.Name) == c.roleARN
	if err != nil || c.roleARN == "" || assumed {
		return provider, source, err
	}
	base.Credentials = sdk.NewCredentialsCache(hidingSecrets(provider))
	asRole := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(base), c.roleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = "hcpkit"
		o.Duration = time.Hour
	})
	return asRole, source + " and AWS_ROLE_ARN", nil
}

// firstCredentials are those before any role is assumed.
func (c accountConfig) firstCredentials(base sdk.Config) (_ sdk.CredentialsProvider, source string, _ error) {
	switch {
	case c.faultyEndpoint:
		// Without credentials nothing is sent to AWS itself, which the user did not mean.
		return nil, "", errors.New("AWS_ENDPOINT_URL is faulty")
	case c.faultySource:
		// Falling back could act on another account than the one meant.
		return nil, "", errors.New("AWS_CREDS or AWS_PROFILE is faulty")
	case c.credentialsFile != "":
		source = "AWS_CREDS (" + files.Display(c.credentialsFile) + ")"
		provider, err := c.fromFile(base, source)
		return provider, source, err
	case c.profile != "":
		provider, err := c.fromSDK(base, config.WithSharedConfigProfile(c.profile))
		return provider, "AWS_PROFILE " + c.profile, err
	case c.keys.HasKeys():
		static := credentials.NewStaticCredentialsProvider(c.keys.AccessKeyID, c.keys.SecretAccessKey, c.keys.SessionToken)
		return static, settings.AWSAccessKeyID.Name, nil
	case c.keys.AccessKeyID != "" || c.keys.SecretAccessKey != "":
		return nil, "", fault.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set").Fix("Set both, or neither.")
	}
	provider, err := c.fromSDK(base)
	return provider, defaultChain, err
}

func (c accountConfig) fromFile(base sdk.Config, source string) (sdk.CredentialsProvider, error) {
	text, err := files.ReadText(settings.AWSCreds.Name, c.credentialsFile)
	if err != nil {
		return nil, err
	}
	profile := cmp.Or(c.profile, "default")
	keys, err := parseCredentials(text, profile)
	if errors.Is(err, errIndirect) {
		paths := []string{c.credentialsFile}
		return c.fromSDK(base,
			config.WithSharedConfigProfile(profile), config.WithSharedCredentialsFiles(paths), config.WithSharedConfigFiles(paths))
	}
	if err != nil {
		return nil, fault.New("%s %w", source, err).
			Fix("Give a file like ~/.aws/credentials, with AWS_PROFILE naming one of its profiles, " +
				"or fresh output of `aws sts get-session-token`.")
	}
	return credentials.StaticCredentialsProvider{Value: keys}, nil
}

// fromSDK leaves single sign-on, credential programs and chained roles to the SDK.
func (c accountConfig) fromSDK(base sdk.Config, options ...func(*config.LoadOptions) error) (sdk.CredentialsProvider, error) {
	metadata := imds.ClientDisabled
	if c.instanceRole {
		metadata = imds.ClientEnabled
	}
	options = append(options,
		config.WithEC2IMDSClientEnableState(metadata),
		config.WithAPIOptions([]func(*middleware.Stack) error{logRequests}),
		config.WithRegion(c.region),
		config.WithBaseEndpoint(c.endpoint),
		config.WithHTTPClient(base.HTTPClient),
	)
	loaded, err := config.LoadDefaultConfig(context.Background(), options...)
	if err != nil {
		return nil, fault.New("reading the AWS profile: %w", err).Fix("Check AWS_PROFILE against `aws configure list-profiles`.")
	}
	return loaded.Credentials, nil
}

func noCredentials(source string, err error) error {
	if strings.Contains(err.Error(), "access disabled to EC2 IMDS") { // The SDK has no type for it.
		return fault.New("found no AWS credentials").
			Fix("Set AWS_CREDS or AWS_PROFILE, or export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. " +
				"On EC2, AWS_USE_INSTANCE_ROLE=1 uses the machine's role.")
	}
	return fault.New("getting AWS credentials from %s: %w", source, err).
		Fix("Renew them (`aws sso login` for single sign-on). A role must trust them, and they must be allowed sts:AssumeRole on it.")
}

// hidingSecrets registers whatever secrets the provider hands out, since AWS echoes a token in some errors.
func hidingSecrets(provider sdk.CredentialsProvider) sdk.CredentialsProvider {
	return sdk.CredentialsProviderFunc(func(ctx context.Context) (sdk.Credentials, error) {
		keys, err := provider.Retrieve(ctx)
		fault.Hide(keys.SecretAccessKey)
		fault.Hide(keys.SessionToken)
		return keys, err
	})
}
