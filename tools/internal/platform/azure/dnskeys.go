package azure

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/azure/entra"
)

// keyName tells our secrets from any that someone has added.
const keyName = "hcpkit external-dns"

func (p *dnsPrincipal) app(ctx context.Context) entra.Application {
	return p.application.Get(ctx).Value.inUse()
}

func (p *dnsPrincipal) Keys(ctx context.Context) (keys []platform.DNSKey, _ error) {
	seen := p.app(ctx)
	if seen.ID == "" {
		return nil, nil
	}
	app, err := p.entra.Application(ctx, seen.ID)
	if access.NotFound(err) { // This server has not heard of it yet.
		app = seen
	}
	for _, password := range app.Passwords {
		if password.DisplayName == keyName {
			keys = append(keys, platform.DNSKey{ID: password.KeyID, Expires: password.End})
		}
	}
	return keys, access.Describe(access.IgnoreNotFound(err))
}

func (p *dnsPrincipal) Mint(ctx context.Context) (platform.DNSKey, []byte, error) {
	inAYear := time.Now().UTC().Truncate(time.Second).AddDate(1, 0, 0)
	password, err := p.entra.AddPassword(ctx, p.app(ctx).ID, entra.Password{DisplayName: keyName, End: inAYear})
	if err != nil {
		return platform.DNSKey{}, nil, access.Describe(err)
	}
	file, err := json.MarshalIndent(dnsCredentials{
		Cloud:          p.cloudName,
		TenantID:       p.TenantID,
		SubscriptionID: p.SubscriptionID,
		ResourceGroup:  p.zone.Get(ctx).Value.group,
		ClientID:       p.app(ctx).AppID,
		Secret:         password.Text,
	}, "", "  ")
	return platform.DNSKey{ID: password.KeyID, Expires: password.End}, file, err
}

func (p *dnsPrincipal) Revoke(ctx context.Context, id string) error {
	return access.Describe(p.entra.RemovePassword(ctx, p.app(ctx).ID, id))
}

func (p *dnsPrincipal) ExplainMint(ctx context.Context, path string) []string {
	const shape = "{cloud: '%s', tenantId: tenant, subscriptionId: '%s', resourceGroup: '%s', " +
		"aadClientId: appId, aadClientSecret: password}"
	query := fmt.Sprintf(shape, p.cloudName, p.SubscriptionID, p.zone.Get(ctx).Value.group)
	reset := az("ad app credential reset", "--id", shell.Var("DNS_APP_ID"), "--append",
		"--display-name", keyName, "--years", "1", "--query", query, "--output", "json")
	return []string{"(umask 077; " + reset.String() + " > " + shell.Quote(path) + ")"}
}
