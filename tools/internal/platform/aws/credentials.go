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

// credentialsFor sends nothing. It also says where the credentials come from.
func credentialsFor(v *settings.Values, base sdk.Config) (sdk.CredentialsProvider, string, error) {
	provider, source, err := firstCredentials(v, base)
	role := settings.AWSRoleARN.Of(v)
	// With a web identity token, as CI systems provide, the SDK has assumed this very role.
	assumed := source == defaultChain && os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "" && os.Getenv(settings.AWSRoleARN.Name) == role
	if err != nil || role == "" || assumed {
		return provider, source, err
	}
	base.Credentials = sdk.NewCredentialsCache(hiding(provider))
	return stscreds.NewAssumeRoleProvider(sts.NewFromConfig(base), role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration = "hcpkit", time.Hour
	}), source + " and AWS_ROLE_ARN", nil
}

func firstCredentials(v *settings.Values, base sdk.Config) (sdk.CredentialsProvider, string, error) {
	path, profile := settings.AWSCreds.Of(v), settings.AWSProfile.Of(v)
	id, secret := settings.AWSAccessKeyID.Of(v), settings.AWSSecretAccessKey.Of(v)
	switch {
	case path == "" && v.IsSet(settings.AWSCreds), profile == "" && v.IsSet(settings.AWSProfile):
		// Falling back could act on another account than the one meant.
		return nil, "", errors.New("AWS_CREDS or AWS_PROFILE is faulty")
	case path != "":
		source := "AWS_CREDS (" + files.Display(path) + ")"
		text, err := files.ReadText(settings.AWSCreds.Name, path)
		if err != nil {
			return nil, source, err
		}
		keys, err := parseCredentials(text, cmp.Or(profile, "default"))
		if errors.Is(err, errIndirect) {
			provider, err := chain(v, base, config.WithSharedConfigProfile(cmp.Or(profile, "default")),
				config.WithSharedCredentialsFiles([]string{path}), config.WithSharedConfigFiles([]string{path}))
			return provider, source, err
		}
		if err != nil {
			return nil, source, fault.New("%s %w", source, err).
				Fix("Give a file like ~/.aws/credentials, with AWS_PROFILE naming one of its profiles, or fresh output of `aws sts get-session-token`.")
		}
		return credentials.StaticCredentialsProvider{Value: keys}, source, nil
	case profile != "":
		provider, err := chain(v, base, config.WithSharedConfigProfile(profile))
		return provider, "AWS_PROFILE " + profile, err
	case (id == "") != (secret == ""):
		return nil, "", fault.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set").Fix("Set both, or neither.")
	case id != "":
		return credentials.NewStaticCredentialsProvider(id, secret, settings.AWSSessionToken.Of(v)), settings.AWSAccessKeyID.Name, nil
	}
	provider, err := chain(v, base)
	return provider, defaultChain, err
}

// chain leaves single sign-on, credential programs and chained roles to the SDK.
func chain(v *settings.Values, base sdk.Config, options ...func(*config.LoadOptions) error) (sdk.CredentialsProvider, error) {
	metadata := imds.ClientDisabled
	if settings.AWSInstanceRole.Of(v) {
		metadata = imds.ClientEnabled
	}
	loaded, err := config.LoadDefaultConfig(context.Background(), append(options, config.WithEC2IMDSClientEnableState(metadata),
		config.WithAPIOptions([]func(*middleware.Stack) error{logRequests}),
		config.WithRegion(base.Region), config.WithBaseEndpoint(sdk.ToString(base.BaseEndpoint)), config.WithHTTPClient(base.HTTPClient))...)
	if err != nil {
		return nil, fault.New("reading the AWS profile: %w", err).Fix("Check AWS_PROFILE against `aws configure list-profiles`.")
	}
	return loaded.Credentials, nil
}

func noCredentials(source string, err error) error {
	if strings.Contains(err.Error(), "access disabled to EC2 IMDS") { // The SDK has no type for it.
		return fault.New("found no AWS credentials").
			Fix("Set AWS_CREDS or AWS_PROFILE, or export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. On EC2, AWS_USE_INSTANCE_ROLE=1 uses the machine's role.")
	}
	return fault.New("getting AWS credentials from %s: %w", source, err).
		Fix("Renew them (`aws sso login` for single sign-on). A role must trust them, and they must be allowed sts:AssumeRole on it.")
}

// hiding registers whatever secrets the provider hands out, since AWS echoes a token in some errors.
func hiding(provider sdk.CredentialsProvider) sdk.CredentialsProvider {
	return sdk.CredentialsProviderFunc(func(ctx context.Context) (sdk.Credentials, error) {
		keys, err := provider.Retrieve(ctx)
		fault.Hide(keys.SecretAccessKey)
		fault.Hide(keys.SessionToken)
		return keys, err
	})
}
