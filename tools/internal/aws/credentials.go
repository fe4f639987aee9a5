package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/files"
	"hcpkit/tools/internal/settings"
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
	case path == "" && v.IsSet(settings.AWSCreds.Setting), profile == "" && v.IsSet(settings.AWSProfile.Setting):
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

var errIndirect = errors.New("the profile says how to get keys, rather than holding them")

// parseCredentials reads keys from text that the SDK, which takes only a path to UTF-8, might not.
// Its errors complete "the file ...", and hold none of the text.
func parseCredentials(text, profile string) (sdk.Credentials, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		return parseSession(text)
	}
	return parseProfile(text, profile)
}

func parseProfile(text, profile string) (sdk.Credentials, error) {
	values, found := profileIn(text, profile)
	if !found {
		return sdk.Credentials{}, fmt.Errorf("has no profile [%s]", profile)
	}
	for _, key := range []string{"role_arn", "credential_process", "sso_session", "sso_start_url", "login_session"} {
		if values[key] != "" {
			return sdk.Credentials{}, errIndirect
		}
	}
	keys := sdk.Credentials{AccessKeyID: values["aws_access_key_id"], SecretAccessKey: values["aws_secret_access_key"], SessionToken: values["aws_session_token"]}
	if !keys.HasKeys() {
		return keys, fmt.Errorf("lacks aws_access_key_id or aws_secret_access_key in profile [%s]", profile)
	}
	return keys, nil
}

func profileIn(text, profile string) (values map[string]string, found bool) {
	values = map[string]string{}
	inside := false
	for line := range strings.Lines(text) {
		for _, comment := range []string{" #", "\t#", " ;", "\t;"} {
			line, _, _ = strings.Cut(line, comment)
		}
		line = strings.TrimSpace(line)
		if header, ok := strings.CutPrefix(line, "["); ok {
			name := strings.TrimSpace(strings.TrimSuffix(header, "]"))
			inside = name == profile || name == "profile "+profile
			found = found || inside
		} else if key, value, ok := strings.Cut(line, "="); ok && inside {
			values[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	return values, found
}

func parseSession(text string) (sdk.Credentials, error) {
	var file struct {
		Credentials struct{ AccessKeyID, SecretAccessKey, SessionToken, Expiration string }
	}
	if err := files.DecodeJSON([]byte(text), &file); err != nil {
		return sdk.Credentials{}, err
	}
	given := file.Credentials
	keys := sdk.Credentials{AccessKeyID: given.AccessKeyID, SecretAccessKey: given.SecretAccessKey, SessionToken: given.SessionToken}
	if !keys.HasKeys() {
		return keys, errors.New("lacks Credentials.AccessKeyId or Credentials.SecretAccessKey")
	}
	if end, err := time.Parse(time.RFC3339, given.Expiration); err == nil && time.Now().After(end) {
		return keys, fmt.Errorf("holds a session that expired at %s", end.UTC().Format(time.RFC3339))
	}
	return keys, nil
}
