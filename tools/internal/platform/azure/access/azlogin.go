package access

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
)

// azAccount is what `az account show` prints.
type azAccount struct {
	ID       string `json:"id"`
	TenantID string `json:"tenantId"`
	User     struct {
		// Name is a person's, or a service principal's client ID.
		Name string `json:"name"`
		// Identity ends in a managed identity's client ID, if that is what az was given.
		Identity string `json:"assignedIdentityInfo"`
	} `json:"user"`
}

func (a azAccount) is(clientID string) bool {
	return strings.EqualFold(a.User.Name, clientID) || strings.HasSuffix(strings.ToLower(a.User.Identity), clientID)
}

// fromAzLogin turns to GitHub only if nobody is signed in, since a job may run `az login` in an earlier step.
func fromAzLogin(v *settings.Values, defaultFile string) (Credentials, error) {
	nobody := noCredentials(v, defaultFile)
	account, err := showAzAccount(v, nobody)
	if errors.Is(err, nobody) && v.InGitHubJob() {
		return fromGitHub(v)
	}
	if err != nil {
		return Credentials{}, err
	}
	tenant := settings.TenantID.Of(v)
	c := Credentials{
		Source: "az login", SubscriptionID: account.ID, TenantID: account.TenantID,
		otherTenant: tenant != "" && !strings.EqualFold(tenant, account.TenantID),
	}
	if clientID := settings.AzureClientID.Of(v); clientID != "" && !account.is(clientID) {
		const cause = "AZURE_CLIENT_ID comes with no secret, so hcpkit acts as az's login (%s) and not as %s"
		c.Warning = fault.Warn(cause, account.User.Name, clientID).
			Fix("If that is what you want, unset AZURE_CLIENT_ID. Otherwise set %s.", restOfPrincipal)
	}
	return c, nil
}

func noCredentials(v *settings.Values, defaultFile string) error {
	if v.IsSet(settings.AzureClientID) {
		return fault.New("AZURE_CLIENT_ID is set without the rest of a service principal, and nobody is signed in to az").
			Fix("Run `az login`, or set %s.", restOfPrincipal)
	}
	const cause = "there are no Azure credentials: %s does not exist, AZURE_CLIENT_ID is not set, and nobody is signed in to az"
	return fault.New(cause, files.Display(defaultFile)).
		Fix("Run `az login`, or set AZURE_CREDS to a service principal's file. %s", makeCredentials)
}

// showAzAccount returns none where az is absent or has no such account.
func showAzAccount(v *settings.Values, none error) (account azAccount, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	args := []string{"account", "show", "--output", "json"}
	if id := cmp.Or(settings.SubscriptionID.Of(v), settings.AzureSubscriptionID.Of(v)); id != "" {
		args = append(args, "--subscription", id)
	}
	az := exec.CommandContext(ctx, "az", args...)
	az.Env = append(os.Environ(), "AZURE_CORE_COLLECT_TELEMETRY=0")
	out, err := az.Output()
	var refused *exec.ExitError
	switch {
	case err != nil && ctx.Err() != nil:
		return account, fault.New("`az account show` did not answer in time").
			Fix("Try again, or set AZURE_CREDS to a service principal's file.")
	case errors.As(err, &refused):
		return account, fault.New("%w (az: %s)", none, bytes.TrimSpace(refused.Stderr))
	case err != nil || files.DecodeJSON(out, &account) != nil:
		return account, none
	}
	return account, nil
}

// azCredential names the subscription, by which az chooses among its logins. Given a tenant
// instead, az uses its default login, and refuses in Cloud Shell. It does not take both.
func azCredential(c Credentials) (azcore.TokenCredential, error) {
	options := azidentity.AzureCLICredentialOptions{Subscription: c.SubscriptionID}
	if c.otherTenant {
		options = azidentity.AzureCLICredentialOptions{TenantID: c.TenantID}
	}
	return azidentity.NewAzureCLICredential(&options)
}
