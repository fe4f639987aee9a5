package access

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/web"
	"hcpkit/tools/internal/platform/github"
)

// Session is a principal in a cloud.
type Session struct {
	Credentials
	// Token gives that principal's tokens, or always Fault.
	Token azcore.TokenCredential
	// Fault says why nobody can sign in.
	Fault error
	// Options aim a client at the cloud, with our retries in place of the SDK's.
	Options azcore.ClientOptions

	customAuthority bool
	// job is nil outside GitHub Actions.
	job *github.Job
}

// Open prepares to sign in. It sends nothing.
func Open(v *settings.Values, transport http.RoundTripper) *Session {
	own, known := clouds[settings.AzureCloud.Of(v)]
	if !known {
		own = cloud.AzurePublic // The clients need one, though nobody signs in.
	}
	manager := own.Services[cloud.ResourceManager]
	endpoint := settings.AzureARMEndpoint.Of(v)
	otherManager := endpoint != "" && !sameAddress(endpoint, manager.Endpoint)
	if otherManager {
		manager = cloud.ServiceConfiguration{Endpoint: endpoint, Audience: endpoint}
	}
	s := &Session{customAuthority: OtherAuthority(v), job: github.JobOf(v, transport), Options: azcore.ClientOptions{
		Cloud: cloud.Configuration{
			ActiveDirectoryAuthorityHost: cmp.Or(settings.AzureAuthorityHost.Of(v), own.ActiveDirectoryAuthorityHost),
			Services:                     map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: manager},
		},
		Transport:       &http.Client{Transport: logged{web.Bounded(transport)}},
		Retry:           policy.RetryOptions{MaxRetries: -1},
		PerCallPolicies: []policy.Policy{&retrying{}},
		Telemetry:       policy.TelemetryOptions{ApplicationID: "hcpkit"},
	}}
	source, err := s.readSource(v, otherManager)
	s.Fault = err
	s.Token = &sharedToken{source: source, refused: err, held: map[string]azcore.AccessToken{}}
	return s
}

// decisive settings stop the sign-in while they are faulty, since a default would sign in somewhere that the user did not mean.
var decisive = []settings.Key[string]{
	settings.AzureCloud, settings.AzureCreds, settings.TenantID, settings.SubscriptionID,
	settings.AzureAuthorityHost, settings.AzureARMEndpoint,
}

// readSource reads the session's credentials, and returns the source of their tokens.
func (s *Session) readSource(v *settings.Values, otherManager bool) (_ azcore.TokenCredential, err error) {
	for _, setting := range decisive {
		if v.IsSet(setting) && setting.Of(v) == "" {
			return nil, fault.New("cannot sign in to Azure while %s is faulty", setting.Name)
		}
	}
	s.Credentials, err = readCredentials(v)
	if err != nil {
		return nil, err
	}
	url := strings.TrimRight(s.resourceManagerURL, "/")
	if url != "" && !otherManager && !sameAddress(url, s.Options.Cloud.Services[cloud.ResourceManager].Endpoint) {
		return nil, fault.New("%s is for %s, but AZURE_CLOUD is %s", s.Source, url, settings.AzureCloud.Of(v)).
			Fix("Set AZURE_CLOUD to the cloud of these credentials.")
	}
	return s.As(s.Credentials)
}

// As signs in to the same cloud with other credentials.
func (s *Session) As(c Credentials) (azcore.TokenCredential, error) {
	switch {
	case c.ClientID == "":
		return azCredential(c)
	case c.gitHubAudience != "":
		return gitHubCredential{s, c.ClientID, c.gitHubAudience}, nil
	case c.Secret != "":
		credential, err := azidentity.NewClientSecretCredential(c.TenantID, c.ClientID, c.Secret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: s.Options, DisableInstanceDiscovery: s.customAuthority})
		if err != nil {
			return nil, fault.New("%s: %w", c.Source, err).Fix("Check its tenantId.")
		}
		return credential, nil
	case c.TokenFile != "":
		return s.Federated(c.ClientID, func(context.Context) (string, error) {
			token, err := os.ReadFile(c.TokenFile)
			return strings.TrimSpace(string(token)), err
		})
	}
	certificates, key, err := readCertificate(c)
	if err != nil {
		return nil, err
	}
	credential, err := azidentity.NewClientCertificateCredential(c.TenantID, c.ClientID, certificates, key,
		&azidentity.ClientCertificateCredentialOptions{ClientOptions: s.Options, DisableInstanceDiscovery: s.customAuthority})
	if err != nil {
		return nil, c.badCertificate(err)
	}
	return credential, nil
}

// Federated signs in as an identity with another issuer's token.
func (s *Session) Federated(clientID string, assertion func(context.Context) (string, error)) (azcore.TokenCredential, error) {
	return azidentity.NewClientAssertionCredential(s.TenantID, clientID, assertion,
		&azidentity.ClientAssertionCredentialOptions{ClientOptions: s.Options, DisableInstanceDiscovery: s.customAuthority})
}

// ARM are the options of a Resource Manager client.
// Registering a provider changes the subscription, so that is left to the user.
func (s *Session) ARM() *arm.ClientOptions {
	return &arm.ClientOptions{ClientOptions: s.Options, DisableRPRegistration: true}
}

// ARMScope asks for a Resource Manager token.
func (s *Session) ARMScope() policy.TokenRequestOptions {
	audience := s.Options.Cloud.Services[cloud.ResourceManager].Audience
	return policy.TokenRequestOptions{Scopes: []string{audience + "/.default"}}
}

// ObjectID is the signed-in principal's, read from its own token so that Graph is not needed.
func (s *Session) ObjectID(ctx context.Context) (string, error) {
	token, err := s.Token.GetToken(ctx, s.ARMScope())
	if err != nil {
		return "", err
	}
	var claims struct {
		ObjectID string `json:"oid"`
	}
	parsed, err := jwt.ParseSigned(token.Token, []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.PS256, jose.HS256})
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil || claims.ObjectID == "" {
		return "", errors.New("the Azure token does not name its principal")
	}
	return claims.ObjectID, nil
}

// sharedToken gives all clients one token for each scope. Without it each would
// start its own az process, and each would repeat a sign-in that has been refused.
type sharedToken struct {
	mu      sync.Mutex
	source  azcore.TokenCredential
	refused error
	held    map[string]azcore.AccessToken
}

func (t *sharedToken) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refused != nil {
		return azcore.AccessToken{}, signInError{t.refused}
	}
	scope := strings.Join(options.Scopes, " ")
	if token := t.held[scope]; options.Claims == "" && time.Until(token.ExpiresOn) > 5*time.Minute {
		return token, nil
	}
	token, err := t.source.GetToken(ctx, options)
	if err != nil {
		err = DescribeSignIn(err)
		if len(t.held) == 0 && ctx.Err() == nil {
			t.refused = err
		}
		return token, signInError{err}
	}
	fault.Hide(token.Token)
	t.held[scope] = token
	return token, nil
}

// signInError has been through the credential's own retries already.
type signInError struct{ error }

func (e signInError) Unwrap() error { return e.error }
func (signInError) NonRetriable()   {}
