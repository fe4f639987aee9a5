package access

import (
	"cmp"
	"context"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform/github"
)

// exchangeAudiences are those that each cloud's Entra expects of another issuer's token.
var exchangeAudiences = map[string]string{
	"AzurePublicCloud":       "api://AzureADTokenExchange",
	"AzureUSGovernmentCloud": "api://AzureADTokenExchangeUSGov",
	"AzureChinaCloud":        "api://AzureADTokenExchangeChina",
}

// untrusted are Entra's numbers for a token that no federated credential matches:
// in general, for lack of any, and by issuer, audience and subject.
var untrusted = []int{70021, 70025, 700211, 700212, 700213}

func fromGitHub(v *settings.Values) (Credentials, error) {
	c := Credentials{
		Source:         github.Source,
		TenantID:       cmp.Or(settings.TenantID.Of(v), settings.AzureTenantID.Of(v)),
		ClientID:       settings.AzureClientID.Of(v),
		gitHubAudience: exchangeAudiences[settings.AzureCloud.Of(v)],
	}
	if c.ClientID == "" || c.TenantID == "" {
		return c, fault.New("this job has no Azure credentials, and lacks AZURE_CLIENT_ID or AZURE_TENANT_ID for %s", github.Source).
			Fix("Set both to those of an identity that trusts this job; docs/pipelines.md shows how to make one.")
	}
	return c, nil
}

// gitHubCredential exchanges a new ID token for each access token. It fetches that itself,
// since the SDK would flatten an error of its callback into text.
type gitHubCredential struct {
	session            *Session
	clientID, audience string
}

func (g gitHubCredential) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	id, err := g.session.job.Token(ctx, g.audience)
	if err != nil {
		return azcore.AccessToken{}, err
	}
	credential, err := g.session.Federated(g.clientID, func(context.Context) (string, error) { return id.Text, nil })
	if err != nil {
		return azcore.AccessToken{}, fault.New("signing in with %s: %w", github.Source, err).Fix("Check AZURE_TENANT_ID.")
	}
	token, err := credential.GetToken(ctx, options)
	codes, description := EntraRefusal(err)
	if len(codes) == 0 {
		return token, err
	}
	refused := fault.New("Entra refuses %s: %w", github.Source, inBrief(description, err))
	if slices.Contains(untrusted, codes[0]) {
		return token, refused.Fix("Give client %s a federated credential with the issuer %s, the subject %s and the audience %s. "+
			"A new one takes some minutes to apply.", g.clientID, id.Issuer, id.Subject, id.Audience)
	}
	return token, refused.Fix("Check AZURE_CLIENT_ID, AZURE_TENANT_ID and AZURE_CLOUD, and run the job again.")
}
