// Package access signs in to Azure, and gives every client the same retries and errors.
package access

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/google/uuid"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
)

// Credentials say who signs in, and to which subscription. With no ClientID that is az's user.
type Credentials struct {
	// Source names where they came from, for messages.
	Source                               string
	SubscriptionID, TenantID, ClientID   string
	Secret                               string
	CertificatePath, CertificatePassword string
	TokenFile                            string
	// Warning, if set, says that they may not be the ones that the user meant.
	Warning error

	resourceManagerURL string
	// otherTenant marks an az login with a TENANT_ID that is not the one az has for the subscription.
	otherTenant bool
	// gitHubAudience is set for a sign-in with the OIDC token of a GitHub job.
	gitHubAudience string
}

// credentialsFile covers HyperShift's shape, the OpenShift installer's, and
// `az ad sp create-for-rbac` with and without --json-auth.
type credentialsFile struct {
	SubscriptionID      string `json:"subscriptionId"`
	TenantID            string `json:"tenantId"`
	ClientID            string `json:"clientId"`
	ClientSecret        string `json:"clientSecret"`
	Tenant              string `json:"tenant"`
	AppID               string `json:"appId"`
	Password            string `json:"password"`
	Certificate         string `json:"clientCertificate"`
	CertificatePassword string `json:"clientCertificatePassword"`
	CertificateAndKey   string `json:"fileWithCertAndPrivateKey"`
	ResourceManagerURL  string `json:"resourceManagerEndpointUrl"`
}

const makeCredentials = "Save what `az ad sp create-for-rbac --output json` prints, without the warnings that 2>&1 adds, " +
	"or write subscriptionId, tenantId, clientId and clientSecret as JSON."

const restOfPrincipal = "AZURE_TENANT_ID, and AZURE_CLIENT_SECRET, AZURE_CLIENT_CERTIFICATE_PATH or AZURE_FEDERATED_TOKEN_FILE"

// readCredentials takes AZURE_CREDS, else the AZURE_* variables, else `az login`, else GitHub's OIDC token.
// It never falls back to a managed identity, which could be the wrong principal.
func readCredentials(v *settings.Values) (Credentials, error) {
	c, err := findCredentials(v)
	subscription := cmp.Or(settings.SubscriptionID.Of(v), c.SubscriptionID, settings.AzureSubscriptionID.Of(v))
	c.SubscriptionID = strings.ToLower(subscription)
	c.TenantID = strings.ToLower(cmp.Or(settings.TenantID.Of(v), c.TenantID))
	if err != nil {
		return c, err
	}
	if c.SubscriptionID == "" {
		return c, fault.New("%s names no subscription", c.Source).
			Fix("Set SUBSCRIPTION_ID; `az account list --output table` shows yours.")
	}
	if !isGUID(c.SubscriptionID) {
		return c, fault.New("%s has a subscriptionId that is not a GUID", c.Source).Fix("Correct it, or set SUBSCRIPTION_ID.")
	}
	return c, nil
}

func findCredentials(v *settings.Values) (Credentials, error) {
	path := settings.AzureCreds.Of(v)
	text, err := files.ReadText(settings.AzureCreds.Name, path)
	if err == nil {
		return parseCredentials(v, "AZURE_CREDS: "+files.Display(path), text)
	}
	if v.IsSet(settings.AzureCreds) || !errors.Is(err, fs.ErrNotExist) {
		return Credentials{}, err
	}
	// A client ID alone is no principal. A CI job exports one for the step that runs `az login`.
	hasSecret := v.IsSet(settings.AzureClientSecret) || v.IsSet(settings.AzureClientCertificate) ||
		v.IsSet(settings.AzureFederatedTokenFile)
	if !v.IsSet(settings.AzureClientID) || !hasSecret {
		return fromAzLogin(v, path)
	}
	c := Credentials{
		Source:              "the AZURE_* variables",
		TenantID:            cmp.Or(settings.TenantID.Of(v), settings.AzureTenantID.Of(v)),
		ClientID:            settings.AzureClientID.Of(v),
		Secret:              settings.AzureClientSecret.Of(v),
		TokenFile:           settings.AzureFederatedTokenFile.Of(v),
		CertificatePath:     settings.AzureClientCertificate.Of(v),
		CertificatePassword: settings.AzureCertificatePassword.Of(v),
	}
	if c.ClientID == "" || c.TenantID == "" || c.Secret+c.CertificatePath+c.TokenFile == "" {
		return c, fault.New("AZURE_CLIENT_ID is set without the rest of a service principal").Fix("Set %s.", restOfPrincipal)
	}
	return c, nil
}

// parseCredentials reads a credentials file in JSON or YAML. Its errors quote none of it.
func parseCredentials(v *settings.Values, source, text string) (Credentials, error) {
	var file credentialsFile
	if strings.HasPrefix(strings.TrimSpace(text), "{") || strings.TrimSpace(text) == "" {
		if err := files.DecodeJSON([]byte(text), &file); err != nil {
			return Credentials{}, fault.New("%s %w", source, err).Fix(makeCredentials)
		}
	} else if yaml.Unmarshal([]byte(text), &file) != nil {
		if slip := files.PasteSlip(text); slip != nil {
			return Credentials{}, fmt.Errorf("%s %w", source, slip)
		}
		return Credentials{}, fault.New("%s is neither JSON nor YAML with the credentials at its top level", source).
			Fix(makeCredentials)
	}
	first := func(values ...string) string { return strings.TrimSpace(cmp.Or(values...)) }
	c := Credentials{
		Source:              source,
		SubscriptionID:      first(file.SubscriptionID),
		TenantID:            first(file.TenantID, file.Tenant),
		ClientID:            first(file.ClientID, file.AppID),
		Secret:              first(file.ClientSecret, file.Password),
		CertificatePath:     certificatePath(v, first(file.Certificate, file.CertificateAndKey)),
		CertificatePassword: cmp.Or(file.CertificatePassword, settings.AzureCertificatePassword.Of(v)),
		resourceManagerURL:  file.ResourceManagerURL,
	}
	fault.Hide(c.Secret)
	fault.Hide(c.CertificatePassword)
	var lacks []string
	if c.TenantID == "" {
		lacks = append(lacks, "a tenantId")
	}
	if !isGUID(c.ClientID) {
		lacks = append(lacks, "a clientId that is a GUID")
	}
	fix := makeCredentials
	if c.Secret == "" && c.CertificatePath == "" {
		if lacks == nil {
			fix = "If az was given --cert or --keyvault, set AZURE_CLIENT_CERTIFICATE_PATH to that certificate with its key. " + fix
		}
		lacks = append(lacks, "a clientSecret or clientCertificate")
	}
	if len(lacks) > 0 {
		return c, fault.New("%s lacks %s", source, strings.Join(lacks, ", ")).Fix("%s", fix)
	}
	return c, nil
}

// certificatePath is the one that the file names, with ~ expanded as by az. For a principal
// made with --cert or --keyvault az writes neither a password nor a path, so the setting gives it.
func certificatePath(v *settings.Values, named string) string {
	if named != "" {
		v = v.With(settings.Given{Name: settings.AzureClientCertificate.Name, Text: named, Dir: "."})
	}
	return settings.AzureClientCertificate.Of(v)
}

func isGUID(text string) bool { return len(text) == 36 && uuid.Validate(text) == nil }
