package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/azure/entra"
)

// keyName tells our secrets from any that someone has added.
const keyName = "hcpkit external-dns"

// dnsCredentials is the file that external-dns calls azure.json.
type dnsCredentials struct {
	Cloud          string `json:"cloud"`
	TenantID       string `json:"tenantId"`
	SubscriptionID string `json:"subscriptionId"`
	ResourceGroup  string `json:"resourceGroup"`
	ClientID       string `json:"aadClientId"`
	Secret         string `json:"aadClientSecret"`
}

func (d *externalDNS) Keys(ctx context.Context) (keys []platform.DNSKey, _ error) {
	if d.app.ID == "" {
		return nil, nil
	}
	app, err := d.entra.Application(ctx, d.app.ID)
	if access.NotFound(err) { // This server has not heard of it yet.
		app, err = d.app, nil
	}
	for _, password := range app.Passwords {
		if password.DisplayName == keyName {
			keys = append(keys, platform.DNSKey{ID: password.KeyID, Expires: password.End})
		}
	}
	return keys, access.Describe(err)
}

func (d *externalDNS) Mint(ctx context.Context) (platform.DNSKey, []byte, error) {
	password, err := d.entra.AddPassword(ctx, d.app.ID, entra.Password{DisplayName: keyName, End: time.Now().UTC().Truncate(time.Second).AddDate(1, 0, 0)})
	if err != nil {
		return platform.DNSKey{}, nil, access.Describe(err)
	}
	file, err := json.MarshalIndent(dnsCredentials{
		Cloud: settings.AzureCloud.Of(d.Settings), TenantID: d.account.TenantID, SubscriptionID: d.account.SubscriptionID,
		ResourceGroup: d.place.group, ClientID: d.app.AppID, Secret: password.Text,
	}, "", "  ")
	return platform.DNSKey{ID: password.KeyID, Expires: password.End}, file, err
}

func (d *externalDNS) Revoke(ctx context.Context, id string) error {
	return access.Describe(d.entra.RemovePassword(ctx, d.app.ID, id))
}

func (d *externalDNS) ExplainMint(path string) []string {
	shape := fmt.Sprintf("{cloud: '%s', tenantId: tenant, subscriptionId: '%s', resourceGroup: '%s', aadClientId: appId, aadClientSecret: password}",
		settings.AzureCloud.Of(d.Settings), d.account.SubscriptionID, d.place.group)
	return []string{"(umask 077; " + shell.Cmd("az", "ad", "app", "credential", "reset", "--id", shell.Var("DNS_APP_ID"), "--append",
		"--display-name", keyName, "--years", "1", "--query", shape, "--output", "json") + " > " + shell.Quote(path) + ")"}
}

// parseDNSCredentials takes YAML too, as external-dns does. Its errors never quote the file.
func parseDNSCredentials(file []byte, cloud string) (c dnsCredentials, _ error) {
	const fix = "Write tenantId, subscriptionId, resourceGroup, aadClientId and aadClientSecret as JSON."
	if yaml.Unmarshal(file, &c) != nil {
		return c, fault.New("it is not an azure.json for external-dns").Fix(fix)
	}
	fault.Hide(c.Secret)
	var missing []string
	for _, field := range [][2]string{
		{"tenantId", c.TenantID}, {"subscriptionId", c.SubscriptionID}, {"resourceGroup", c.ResourceGroup}, {"aadClientId", c.ClientID}, {"aadClientSecret", c.Secret},
	} {
		if field[1] == "" {
			missing = append(missing, field[0])
		}
	}
	if len(missing) > 0 {
		return c, fault.New("it lacks %s", strings.Join(missing, ", ")).Fix(fix)
	}
	spelt := strings.NewReplacer("AZURECLOUD", "AZUREPUBLICCLOUD", "AZUREUSGOVERNMENTCLOUD", "AZUREUSGOVERNMENT")
	if named := cmp.Or(c.Cloud, "AzurePublicCloud"); spelt.Replace(strings.ToUpper(named)) != spelt.Replace(strings.ToUpper(cloud)) {
		return c, fault.New("external-dns would sign in to %s, but AZURE_CLOUD is %s", named, cloud).Fix("Set cloud to %s in the file.", cloud)
	}
	return c, nil
}

func (d *externalDNS) Prove(ctx context.Context, file []byte) error {
	c, err := parseDNSCredentials(file, settings.AzureCloud.Of(d.Settings))
	if err != nil || d.account.Fault != nil {
		return err // The sign-in's check reports the latter.
	}
	p, err := d.locate(ctx)
	if err != nil || p.group == "" {
		return err
	}
	if !strings.EqualFold(c.SubscriptionID, d.account.SubscriptionID) || !strings.EqualFold(c.ResourceGroup, p.group) {
		return fault.New("external-dns would look in group %s of subscription %s, where its filter %s selects no zone that hcpkit knows", c.ResourceGroup, c.SubscriptionID, d.Name).
			Fix("Set resourceGroup to %s and subscriptionId to %s.", p.group, d.account.SubscriptionID)
	}
	token, err := d.account.As(access.Credentials{Source: "the file", TenantID: c.TenantID, ClientID: c.ClientID, Secret: c.Secret})
	if err != nil {
		return err
	}
	if _, err := token.GetToken(ctx, d.account.ARMScope()); err != nil {
		return fault.New("%w", access.DescribeSignIn(err)).Fix("Check tenantId, aadClientId and aadClientSecret, and that the secret has not expired.")
	}
	zones, err := access.All(ctx, must(armdns.NewZonesClient(c.SubscriptionID, token, d.account.ARM())).NewListByResourceGroupPager(p.group, nil),
		func(page armdns.ZonesClientListByResourceGroupResponse) []*armdns.Zone { return page.Value })
	if access.HasCode(err, "AuthorizationFailed") {
		return fault.New("principal %s may not list the zones of group %s", c.ClientID, p.group).Fix("Give it the Reader role on that group.")
	} else if err != nil {
		return access.Describe(err)
	}
	// Until the zone is there, only a role on its group can let the principal write it.
	scopeID := d.account.groupID(p.group)
	if slices.ContainsFunc(zones, func(z *armdns.Zone) bool { return strings.EqualFold(value(z.Name), d.Name) }) {
		scopeID = d.zoneID(p)
	} else if zone, err := d.readZone(ctx, p); zone != nil || err != nil {
		return cmp.Or(access.Describe(err), fault.New("principal %s does not see zone %s", c.ClientID, d.Name).Fix("Give it the Reader role on group %s.", p.group))
	}
	itself := &Account{raw: must(arm.NewClient("hcpkit", "v1.0.0", token, d.account.ARM()))}
	permissions, err := itself.permissionsAt(ctx, scopeID)
	if err == nil && (!allows(permissions, "Microsoft.Network/dnszones/CNAME/write") || !allows(permissions, "Microsoft.Network/dnszones/TXT/write")) {
		return fault.New("principal %s may not write records in zone %s", c.ClientID, d.Name).Fix("Give it the DNS Zone Contributor role on %s.", scopeID)
	}
	return access.Describe(err)
}
