package azure

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// config is what a cluster's settings say of Azure. A faulty setting is empty here, and its own check reports it.
type config struct {
	// cloudName is AZURE_CLOUD.
	cloudName, location string
	userTags            map[string]string
	// zoneGroup, if set, limits the search for the public zone.
	zoneGroup           string
	persistent, managed address
	// ownGroups are the managed group and those of the network, each once. The persistent group is never among them.
	ownGroups []address
	net       network
	// issuerURL is OIDC_ISSUER_URL, or an existing cluster's.
	issuerURL string
}

func (a *Account) readConfig(v *settings.Values) config {
	c := config{
		cloudName:  settings.AzureCloud.Of(v),
		location:   settings.Location.Of(v),
		userTags:   settings.Tags.Of(v),
		zoneGroup:  settings.DNSZoneGroup.Of(v),
		persistent: a.groupAddress(settings.PersistentGroup.Of(v)),
		managed:    a.groupAddress(settings.ManagedGroup.Of(v)),
		net:        a.readNetwork(v),
		issuerURL:  v.Text(settings.IssuerURL),
	}
	if strings.EqualFold(c.managed.name, c.persistent.name) {
		c.managed = c.persistent // The public zone's step refuses this.
	}
	all := []address{c.persistent}
	use := func(name string, how sharing) {
		known := slices.ContainsFunc(all, func(g address) bool { return strings.EqualFold(g.name, name) })
		if !known && how != brought {
			all = append(all, a.groupAddress(name))
		}
	}
	use(c.managed.name, exclusive)
	use(c.net.vnet.group, c.net.vnetSharing)
	use(c.net.nsg.group, c.net.nsgSharing)
	c.ownGroups = all[1:]
	return c
}

// network is where the nodes live. Its IDs are spelt as HyperShift's CRD demands, whatever the user or Azure wrote.
type network struct {
	vnet, subnet, nsg       address
	vnetSharing, nsgSharing sharing
	vnetRange, subnetRange  netip.Prefix
	// conflict is what is wrong with the settings taken together.
	conflict error
}

// broughtIn reports whether the user's own network or security group lies in the group.
func (n network) broughtIn(group string) bool {
	return n.vnetSharing == brought && strings.EqualFold(n.vnet.group, group) ||
		n.nsgSharing == brought && strings.EqualFold(n.nsg.group, group)
}

func (a *Account) readNetwork(v *settings.Values) network {
	const vnetKind, nsgKind = "Microsoft.Network/virtualNetworks", "Microsoft.Network/networkSecurityGroups"
	n := network{
		vnet:        a.groupAddress(settings.VNetGroup.Of(v)).resource(vnetKind, settings.VNetName.Of(v)),
		nsg:         a.groupAddress(settings.NSGGroup.Of(v)).resource(nsgKind, settings.NSGName.Of(v)),
		vnetSharing: borrowable,
		nsgSharing:  borrowable,
		vnetRange:   settings.VNetCIDR.Of(v),
		subnetRange: settings.SubnetCIDR.Of(v),
	}
	n.subnet = n.vnet.child("subnets", settings.SubnetName.Of(v))

	parse := func(s settings.Key[string]) *arm.ResourceID {
		id, _ := arm.ParseResourceID(s.Of(v)) // Nil if it is unset, or faulty and so reported.
		if id != nil && a.Fault == nil && !strings.EqualFold(id.SubscriptionID, a.SubscriptionID) {
			n.conflict = fault.New("%s is in subscription %s, but the cluster is in %s", s.Name, id.SubscriptionID, a.SubscriptionID).
				Fix("HyperShift needs them in one subscription.")
		}
		return id
	}
	vnet, subnet, nsg := parse(settings.VNetID), parse(settings.SubnetID), parse(settings.NSGID)
	switch {
	case subnet == nil && vnet != nil:
		n.conflict = fault.New("VNET_ID is set without SUBNET_ID").Fix("Set SUBNET_ID to the nodes' subnet in that network.")
	case subnet != nil && nsg == nil:
		n.conflict = fault.New("SUBNET_ID is set without NSG_ID").
			Fix("Set NSG_ID to the security group that is attached to that subnet.")
	case subnet != nil && vnet != nil && !strings.EqualFold(subnet.Parent.String(), vnet.String()):
		n.conflict = fault.New("SUBNET_ID is not a subnet of VNET_ID").Fix("Correct one of them.")
	}
	if subnet != nil {
		n.vnetSharing = brought
		n.vnet = a.groupAddress(subnet.ResourceGroupName).resource(vnetKind, subnet.Parent.Name)
		n.subnet = n.vnet.child("subnets", subnet.Name)
	}
	if nsg != nil {
		n.nsgSharing = brought
		n.nsg = a.groupAddress(nsg.ResourceGroupName).resource(nsgKind, nsg.Name)
	}
	return n
}

// chooseStore returns nil for an issuer that the user hosts.
func (c *Cloud) chooseStore(ctx context.Context) *store {
	v := c.Settings
	account := defaultStorageAccount(c.SubscriptionID, c.persistent.name)
	if v.IsSet(settings.StorageAccount) {
		account = settings.StorageAccount.Of(v)
	}
	container, inside := containerIn(c.issuerURL, account)
	inherited := v.Origin(settings.IssuerURL) == platform.FromCluster
	// Settings that contradict an existing cluster's issuer are followed here, and so get refused as a change.
	contradicted := inherited && (v.IsSet(settings.Container) || !inside && v.IsSet(settings.StorageAccount))
	if c.issuerURL != "" && !contradicted {
		if !inside {
			return nil
		}
		return c.newStore(account, container, c.issuerURL)
	}
	if c.Keys.FromPreview && !v.IsSet(settings.Container) {
		// The preview names its container after the account. Any error here comes up again in the step's Look.
		_, err := c.storage.NewBlobContainersClient().Get(ctx, c.persistent.name, account, account, nil)
		if !access.NotFound(err) {
			return c.newStore(account, account, "")
		}
	}
	return c.newStore(account, settings.Container.Of(v), "")
}

// defaultStorageAccount must be unique across Azure, and the same on every machine and in every release.
func defaultStorageAccount(subscription, group string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(subscription + "/" + group)))
	return "hcpoidc" + hex.EncodeToString(sum[:8])
}

// containerIn reads the container from a URL inside the account, which Azure names in the host and Azurite in the path.
func containerIn(issuerURL, account string) (container string, inside bool) {
	u, err := url.Parse(issuerURL)
	if err != nil {
		return "", false
	}
	parts := strings.Split(strings.Trim(u.Path, "/"), "/")
	switch {
	case len(parts) == 1 && parts[0] != "" && strings.HasPrefix(u.Host, account+".") && strings.Contains(u.Host, ".blob."):
		return parts[0], true
	case len(parts) == 2 && parts[0] == account:
		return parts[1], true
	}
	return "", false
}
