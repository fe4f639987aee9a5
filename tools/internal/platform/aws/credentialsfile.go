package aws

import (
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"hcpkit/tools/internal/engine/files"
)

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
	values, present := profileIn(text, profile)
	if !present {
		return sdk.Credentials{}, fmt.Errorf("has no profile [%s]", profile)
	}
	for _, key := range []string{"role_arn", "credential_process", "sso_session", "sso_start_url", "login_session"} {
		if values[key] != "" {
			return sdk.Credentials{}, errIndirect
		}
	}
	keys := sdk.Credentials{
		AccessKeyID:     values["aws_access_key_id"],
		SecretAccessKey: values["aws_secret_access_key"],
		SessionToken:    values["aws_session_token"],
	}
	if !keys.HasKeys() {
		return keys, fmt.Errorf("lacks aws_access_key_id or aws_secret_access_key in profile [%s]", profile)
	}
	return keys, nil
}

func profileIn(text, profile string) (values map[string]string, present bool) {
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
			present = present || inside
		} else if key, value, ok := strings.Cut(line, "="); ok && inside {
			values[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	return values, present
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
