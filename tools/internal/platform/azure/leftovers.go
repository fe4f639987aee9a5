package azure

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// Leftovers implements platform.Cloud.
func (c *Cloud) Leftovers() []*graph.Step {
	return described(c.appsRecordStep(), c.danglingRolesStep())
}

// appsRecordStep removes the cluster's public wildcard record. Left pointing at
// a released address, it would send the cluster's users to that address's next owner.
func (c *Cloud) appsRecordStep() *graph.Step {
	client, zone, name := c.dns.NewRecordSetsClient(), settings.ParentDNSZone.Of(c.Settings), "*.apps."+c.Name
	// The addresses are remembered from before the cluster releases them.
	var addresses []string
	find := func(ctx context.Context) (record armdns.RecordSet, ours bool, err error) {
		reply, err := client.Get(ctx, c.dnsGroup(), zone, name, armdns.RecordTypeA, nil)
		if err != nil {
			return record, false, access.IgnoreNotFound(err)
		}
		present, err := c.publicAddresses(ctx)
		addresses = append(addresses, present...)
		return reply.RecordSet, c.pointsHere(value(reply.Properties), addresses), err
	}
	return &graph.Step{
		Name: "azure" + platform.AppsRecord, Title: "DNS record " + name + "." + zone, Needs: []string{publicZoneStep, c.managed.step.Name},
		Look: func(ctx context.Context) (graph.State, error) {
			if c.publicZone.Load() == nil {
				return graph.State{}, nil
			}
			record, ours, err := find(ctx)
			// A cluster that is still booting may make the record before it is deleted.
			return graph.State{Exists: record.ID != nil || c.Existing != nil, Unfinished: record.ID == nil, Foreign: record.ID != nil && !ours}, err
		},
		Remove: func(ctx context.Context) error {
			record, ours, err := find(ctx)
			if err != nil || record.ID == nil {
				return err
			}
			if !ours {
				return graph.Kept("it does not point at this cluster")
			}
			return c.deleteRecordSet(ctx, c.dnsGroup(), zone, name, armdns.RecordTypeA, record.Etag)
		},
		ExplainRemove: func() []string {
			return []string{shell.Cmd("az", "network", "dns", "record-set", "a", "delete", "--resource-group", c.dnsGroup(), "--zone-name", zone, "--name", name, "--yes")}
		},
	}
}

// pointsHere also accepts the mark that OpenShift's ingress operator leaves, for when the address is gone already.
func (c *Cloud) pointsHere(record armdns.RecordSetProperties, addresses []string) bool {
	if len(record.ARecords) > 0 && !slices.ContainsFunc(record.ARecords, func(a *armdns.ARecord) bool { return !slices.Contains(addresses, value(a.IPv4Address)) }) {
		return true
	}
	plain := strings.NewReplacer("-", "_", ".", "_")
	for key := range record.Metadata {
		if strings.HasSuffix(plain.Replace(key), "cluster_"+plain.Replace(c.infraID)) {
			return true
		}
	}
	return false
}

func (c *Cloud) publicAddresses(ctx context.Context) ([]string, error) {
	ips, err := access.All(ctx, newClient(c.Account, armnetwork.NewPublicIPAddressesClient).NewListPager(c.managed.name, nil),
		func(page armnetwork.PublicIPAddressesClientListResponse) []*armnetwork.PublicIPAddress {
			return page.Value
		})
	var addresses []string
	for _, ip := range ips {
		addresses = append(addresses, value(value(ip.Properties).IPAddress))
	}
	return addresses, c.unlessGroupGone(ctx, err, c.managed.name)
}

// danglingRolesStep removes the assignments of identities that someone else has deleted, which Azure keeps.
func (c *Cloud) danglingRolesStep() *graph.Step {
	needs := []string{publicZoneStep}
	for _, i := range c.members {
		needs = append(needs, i.stepName)
	}
	var dangling []string
	return &graph.Step{
		Name: "azure/dangling-roles", Title: "role assignments of deleted identities", Needs: needs,
		Look: func(ctx context.Context) (graph.State, error) {
			var principals []string
			for _, i := range c.members {
				principals = append(principals, i.principalID())
			}
			for _, s := range []scope{managedScope, vnetScope, nsgScope, dnsScope} {
				if group, _ := c.groupOf(s); group != "" {
					ids, err := c.marked(ctx, c.groupID(group), principals...)
					if dangling = append(dangling, ids...); err != nil {
						return graph.State{}, err
					}
				}
			}
			slices.Sort(dangling)
			dangling = slices.Compact(dangling) // One group may serve several purposes.
			return graph.State{Exists: len(dangling) > 0}, nil
		},
		Remove:        func(ctx context.Context) error { return c.unassign(ctx, dangling...) },
		ExplainRemove: func() []string { return explainUnassign(dangling...) },
	}
}

// appsRecordFree refuses a new cluster whose ingress would overwrite someone's record, which its teardown would then delete.
func (c *Cloud) appsRecordFree(ctx context.Context) (string, error) {
	zone, name := settings.ParentDNSZone.Of(c.Settings), "*.apps."+c.Name
	zones, err := c.PublicZones(ctx, settings.DNSZoneGroup.Of(c.Settings))
	at := slices.IndexFunc(zones, func(z *armdns.Zone) bool { return strings.EqualFold(value(z.Name), zone) })
	if at < 0 {
		return "", err // The zone's step reports one that is missing.
	}
	for _, kind := range []armdns.RecordType{armdns.RecordTypeA, armdns.RecordTypeCNAME} {
		reply, err := c.dns.NewRecordSetsClient().Get(ctx, groupIn(value(zones[at].ID)), zone, name, kind, nil)
		if access.NotFound(err) {
			continue
		}
		var addresses []string
		if err == nil {
			addresses, err = c.publicAddresses(ctx)
		}
		if err != nil {
			return "", err
		}
		if !c.pointsHere(value(reply.Properties), addresses) {
			return "", fault.New("the %s record %s.%s exists and is not this cluster's, whose ingress needs that name", kind, name, zone).
				Fix("Delete the record if nothing uses it, or choose another PREFIX or CLUSTER_NAME.")
		}
	}
	return "", nil
}
