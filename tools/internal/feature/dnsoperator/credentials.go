package dnsoperator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/platform/clouds"
)

// credentialShapes complete "Set DNS_CREDS to ...".
var credentialShapes = map[string]string{
	azure:    "a JSON file with tenantId, subscriptionId, resourceGroup (the zone's), aadClientId and aadClientSecret",
	aws:      "an AWS credentials file with a [default] profile",
	gcp:      "a service account's JSON key",
	blueCat:  "a JSON file with gatewayHost, gatewayUsername, gatewayPassword, dnsConfiguration, dnsView and rootZone",
	infoblox: "a JSON file with username and password",
}

const azureConfigKey = "azure.json"

// credentials are a Secret's content, under the keys that the operator reads.
type credentials struct {
	data       map[string][]byte
	gcpProject string
}

const infobloxUserKey = "EXTERNAL_DNS_INFOBLOX_WAPI_USERNAME"

// heldBy reports whether other, which may be nil, has the same content.
func (c *credentials) heldBy(other *credentials) bool {
	for key, value := range c.data {
		if other == nil || !bytes.Equal(value, other.data[key]) {
			return false
		}
	}
	return true
}

// storedCredentials reads a Secret, and masks its content from now on. It is nil if there is none.
func (t *target) storedCredentials(ctx context.Context, providerType, name string) (*credentials, error) {
	var secret corev1.Secret
	found, err := t.client.Find(ctx, namespace, name, &secret)
	if !found {
		return nil, err
	}
	stored := &credentials{data: secret.Data}
	for key, value := range secret.Data {
		if key != infobloxUserKey { // A user may be named external-dns, a word that the output needs.
			fault.Hide(string(value))
		}
		// Parsing masks the secrets within. Whether the content will do is for the operator to say.
		if parsed, err := parseCredentials(providerType, value); err == nil {
			stored.gcpProject = parsed.gcpProject
		}
	}
	return stored, nil
}

func readCredentials(providerType, path string) (*credentials, error) {
	text, err := files.ReadText(settings.DNSCreds.Name, path)
	if err != nil {
		return nil, err
	}
	found, err := parseCredentials(providerType, []byte(text))
	if err != nil {
		return nil, fault.New("%s: the file %s %w", settings.DNSCreds.Name, files.Display(path), err).
			Fix("For %s, set %s to %s.", providerType, settings.DNSCreds.Name, credentialShapes[providerType])
	}
	return found, nil
}

// parseCredentials has errors that complete "the file ...", and quote none of it.
func parseCredentials(providerType string, content []byte) (*credentials, error) {
	if providerType == aws {
		return parseAWS(content)
	}
	var fields map[string]any
	if err := files.DecodeJSON(content, &fields); err != nil {
		return nil, err
	}
	var missing []string
	text := func(name string) string {
		value, _ := fields[name].(string)
		return value
	}
	need := func(names ...string) {
		for _, name := range names {
			if text(name) == "" {
				missing = append(missing, name)
			}
		}
	}
	for _, name := range []string{"aadClientSecret", "private_key", "gatewayPassword", "password"} {
		fault.Hide(text(name))
	}
	found := &credentials{}
	switch providerType {
	case azure:
		need("tenantId", "subscriptionId", "resourceGroup")
		if fields["useManagedIdentityExtension"] != true {
			need("aadClientId", "aadClientSecret")
		}
		if _, _, err := (clouds.AzureDNSConfig{Cloud: text("cloud")}).Endpoints(); err != nil {
			return nil, err
		}
		found.data = map[string][]byte{azureConfigKey: content}
	case gcp:
		need("type")
		if text("type") == "service_account" {
			need("project_id", "client_email", "private_key")
		}
		found.data = map[string][]byte{"gcp-credentials.json": content}
		found.gcpProject = text("project_id")
	case blueCat:
		need("gatewayHost", "gatewayUsername", "gatewayPassword", "dnsConfiguration", "dnsView", "rootZone")
		found.data = map[string][]byte{"bluecat.json": content}
	case infoblox:
		need("username", "password")
		found.data = map[string][]byte{
			infobloxUserKey:                       []byte(text("username")),
			"EXTERNAL_DNS_INFOBLOX_WAPI_PASSWORD": []byte(text("password")),
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("lacks %s", strings.Join(missing, ", "))
	}
	return found, nil
}

var defaultProfile = regexp.MustCompile(`(?m)^[ \t]*\[default\].*\n((?:[ \t]*(?:[^\[\s].*)?(?:\n|\z))*)`)

// parseAWS keeps only the profile that external-dns reads, so that the file's other keys stay off the cluster.
func parseAWS(content []byte) (*credentials, error) {
	profile := defaultProfile.FindSubmatch(content)
	if profile == nil {
		return nil, errors.New("has no [default] profile")
	}
	values := map[string]string{}
	for line := range strings.Lines(string(profile[1])) {
		key, value, _ := strings.Cut(line, "=")
		values[strings.ToLower(strings.TrimSpace(key))] = strings.TrimSpace(value)
	}
	fault.Hide(values["aws_secret_access_key"])
	fault.Hide(values["aws_session_token"])
	hasKey := values["aws_access_key_id"] != "" && values["aws_secret_access_key"] != ""
	hasRole := values["role_arn"] != "" && values["web_identity_token_file"] != ""
	if !hasKey && !hasRole {
		return nil, errors.New("has neither aws_access_key_id and aws_secret_access_key, " +
			"nor role_arn and web_identity_token_file, in its [default] profile")
	}
	return &credentials{data: map[string][]byte{"credentials": profile[0]}}, nil
}
