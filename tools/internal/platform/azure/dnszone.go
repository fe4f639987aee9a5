package azure

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/azure/entra"
)

const (
	// tagExternalDNS holds the UID of the management cluster that a zone, record, role or application
	// was made for. A record's metadata takes no hyphens.
	tagExternalDNS = "hcpkit_external_dns"

	dnsZoneStep       = "dns/zone"
	dnsDelegationStep = "dns/delegation"
)

// externalDNS implements platform.DNS.
type externalDNS struct {
	account *Account
	platform.DNSDomain
	entra *entra.Client

	// What the steps have seen. zone is nil while it does not exist.
	place       zonePlace
	zone        *armdns.Zone
	app         entra.Application
	principalID string
}

func newExternalDNS(account platform.Account, domain platform.DNSDomain) platform.DNS {
	a := account.(*Account)
	return &externalDNS{account: a, DNSDomain: domain, entra: entra.New(domain.Settings, a.Session)}
}

func (*externalDNS) Provider() string { return "azure" }

func (d *externalDNS) mark() string { return tagExternalDNS + "=" + d.Management }

func (d *externalDNS) marked(have tags) bool {
	return d.Management != "" && have.get(tagExternalDNS) == d.Management
}

// zonePlace is the group in which the zone is or would be, and the nearest zone above it. Any part may be empty.
type zonePlace struct{ group, parent, parentGroup string }

func (d *externalDNS) zoneID(p zonePlace) string {
	return d.account.groupID(p.group) + "/providers/Microsoft.Network/dnszones/" + d.Name
}

func (d *externalDNS) locate(ctx context.Context) (p zonePlace, _ error) {
	zones, err := d.account.PublicZones(ctx, settings.DNSZoneGroup.Of(d.Settings))
	if err != nil {
		return p, access.Describe(err)
	}
	groups := map[string][]string{}
	for _, zone := range zones {
		name := strings.ToLower(value(zone.Name))
		groups[name] = append(groups[name], groupIn(value(zone.ID)))
		if strings.HasSuffix(d.Name, "."+name) && len(name) > len(p.parent) {
			p.parent = name
		}
	}
	for _, name := range []string{p.parent, d.Name} {
		if len(groups[name]) > 1 {
			return p, fault.New("there is a zone %s in each of the groups %s", name, strings.Join(groups[name], ", ")).
				Fix("Set DNS_ZONE_RG_NAME to the group of the one that is delegated.")
		}
		if len(groups[name]) == 1 {
			p.group = groups[name][0]
		}
	}
	if p.parent != "" {
		p.parentGroup = groups[p.parent][0]
	}
	return p, nil
}

// readZone returns nil for a zone that does not exist.
func (d *externalDNS) readZone(ctx context.Context, p zonePlace) (*armdns.Zone, error) {
	if p.group == "" {
		return nil, nil
	}
	reply, err := d.account.dns.NewZonesClient().Get(ctx, p.group, d.Name, nil)
	if err != nil {
		return nil, access.IgnoreNotFound(err)
	}
	return &reply.Zone, nil
}

func (d *externalDNS) ZoneSteps() []*graph.Step {
	return described(d.zoneStep(), (&delegation{externalDNS: d}).step())
}

func (d *externalDNS) zoneStep() *graph.Step {
	client, all := d.account.dns.NewZonesClient(), tags{}
	for name, text := range settings.Tags.Of(d.Settings) {
		all[name] = &text
	}
	all[tagExternalDNS] = &d.Management
	args := func(verb, flag string) []string {
		return []string{"network", "dns", "zone", verb, "--subscription", d.account.SubscriptionID, "--resource-group", d.place.group, "--name", d.Name, flag}
	}
	return &graph.Step{
		Name: dnsZoneStep, Title: "public DNS zone " + d.Name,
		Look: func(ctx context.Context) (_ graph.State, err error) {
			if d.place, err = d.locate(ctx); err != nil {
				return graph.State{}, err
			}
			if d.place.group == "" {
				return graph.State{Conflict: fault.New("the domain filter %s selects no zone: neither it nor a domain above it is a public zone in subscription %s", d.Name, d.account.SubscriptionID).
					Fix("Set EXTERNAL_DNS_DOMAIN to a name beneath PARENT_DNS_ZONE, or create and delegate that zone yourself. DNS_ZONE_RG_NAME, if set, limits the search.")}, nil
			}
			d.zone, err = d.readZone(ctx, d.place)
			return graph.State{Exists: d.zone != nil, Foreign: d.zone != nil && !d.marked(d.zone.Tags)}, err
		},
		Apply: func(ctx context.Context, _ graph.State) error {
			reply, err := client.CreateOrUpdate(ctx, d.place.group, d.Name, armdns.Zone{Location: new("global"), Tags: all},
				&armdns.ZonesClientCreateOrUpdateOptions{IfNoneMatch: new("*")})
			if d.zone = &reply.Zone; access.HasStatus(err, http.StatusPreconditionFailed) { // A lost reply, or another run.
				d.zone, err = d.readZone(ctx, d.place)
			}
			return err
		},
		Remove: func(ctx context.Context) error {
			err := finish(ctx, func() (*runtime.Poller[armdns.ZonesClientDeleteResponse], error) {
				return client.BeginDelete(ctx, d.place.group, d.Name, nil)
			})
			return d.account.nameLocks(ctx, access.IgnoreNotFound(err), d.zoneID(d.place))
		},
		Explain:       func() []string { return azWithTags(d.zoneID(d.place), all, args("create", "--if-none-match")...) },
		ExplainRemove: func() []string { return []string{shell.Cmd(append([]string{"az"}, args("delete", "--yes")...)...)} },
	}
}

// Checks asks only about what is missing, so that a rerun needs no right to write.
func (d *externalDNS) Checks(steps []*graph.Step) []check.Check {
	has := func(name string) bool {
		return slices.ContainsFunc(steps, func(s *graph.Step) bool { return s.Name == name })
	}
	return []check.Check{{Name: "dns/rights", Needs: []string{signInCheck}, Run: func(ctx context.Context) (string, error) {
		p, err := d.locate(ctx)
		if err != nil || p.group == "" || !has(dnsZoneStep) {
			return "", nil //nolint:nilerr // The zone's step reports it.
		}
		zone, err := d.readZone(ctx, p)
		if err != nil || zone != nil {
			return "", access.Describe(err)
		}
		actions := []string{"Microsoft.Network/dnszones/write", "Microsoft.Network/dnszones/NS/write"}
		if has(dnsApplicationStep) {
			actions = append(actions, "Microsoft.Authorization/roleAssignments/write")
		}
		permissions, err := d.account.permissionsAt(ctx, d.account.groupID(p.group))
		if missing := slices.DeleteFunc(actions, func(action string) bool { return allows(permissions, action) }); err == nil && len(missing) > 0 {
			err = fault.New("the signed-in principal lacks %s at %s", strings.Join(missing, ", "), d.account.groupID(p.group)).
				Fix("Give it the role in config/azure-role-external-dns.json there, beside that in config/azure-role.json.")
		}
		return "the signed-in principal may create and delegate the zone", access.Describe(err)
	}}}
}
