package aws

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/shell"
)

// plainName undoes Route 53's spelling: a final dot, and an octal escape for the wildcard.
func plainName(name *string) string {
	return strings.ToLower(strings.TrimSuffix(strings.ReplaceAll(sdk.ToString(name), `\052`, "*"), "."))
}

func zoneID(z types.HostedZone) string { return strings.TrimPrefix(sdk.ToString(z.Id), "/hostedzone/") }

// zonesNamed lists from the name onwards, and stops at the first other name.
func (c *clients) zonesNamed(ctx context.Context, name string, private bool) (zones []types.HostedZone, err error) {
	for in := (&route53.ListHostedZonesByNameInput{DNSName: &name}); ; {
		out, err := c.route53.ListHostedZonesByName(ctx, in)
		if err != nil {
			return nil, err
		}
		for _, z := range out.HostedZones {
			if plainName(z.Name) == name && private == (z.Config != nil && z.Config.PrivateZone) {
				zones = append(zones, z)
			}
		}
		if !out.IsTruncated || plainName(out.NextDNSName) != name {
			return zones, nil
		}
		in = &route53.ListHostedZonesByNameInput{DNSName: out.NextDNSName, HostedZoneId: out.NextHostedZoneId}
	}
}

// publicZone returns the ID of the public zone of that name, or "" if there is none.
func (a *account) publicZone(ctx context.Context, name string) (string, error) {
	return a.publicZones.get(name, func() (string, error) {
		zones, err := a.home().zonesNamed(ctx, name, false)
		if err != nil || len(zones) == 0 {
			return "", err
		}
		if len(zones) > 1 {
			return "", fault.New("several public zones are named %s, among them %s and %s", name, zoneID(zones[0]), zoneID(zones[1])).
				Fix("Delete the ones that the domain is not delegated to.")
		}
		return zoneID(zones[0]), nil
	})
}

func (c *clients) records(ctx context.Context, zone string) ([]types.ResourceRecordSet, error) {
	return all(ctx, route53.NewListResourceRecordSetsPaginator(c.route53, &route53.ListResourceRecordSetsInput{HostedZoneId: &zone}),
		func(p *route53.ListResourceRecordSetsOutput) []types.ResourceRecordSet { return p.ResourceRecordSets })
}

// recordsNamed reads the one page that starts at the name.
func (c *clients) recordsNamed(ctx context.Context, zone, name string) ([]types.ResourceRecordSet, error) {
	out, err := c.route53.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{
		HostedZoneId: &zone, StartRecordName: new(strings.ReplaceAll(name, "*", `\052`) + "."),
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(out.ResourceRecordSets, func(r types.ResourceRecordSet) bool { return plainName(r.Name) != name }), nil
}

func changes(action types.ChangeAction, records []types.ResourceRecordSet) *types.ChangeBatch {
	batch := &types.ChangeBatch{}
	for _, record := range records {
		batch.Changes = append(batch.Changes, types.Change{Action: action, ResourceRecordSet: &record})
	}
	return batch
}

// deleteRecords deletes what list returns until it returns nothing. A batch fails whole
// if one of its records is gone, as after a lost reply, so a refused batch is listed again.
func (c *clients) deleteRecords(ctx context.Context, zone string, list func(context.Context) ([]types.ResourceRecordSet, error)) error {
	const batchSize, refusals = 100, 3
	for refused := 0; ; {
		records, err := list(ctx)
		if err != nil || len(records) == 0 {
			return err
		}
		for batch := range slices.Chunk(records, batchSize) {
			if err = only(c.route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
				HostedZoneId: &zone, ChangeBatch: changes(types.ChangeActionDelete, batch),
			})); err != nil {
				break
			}
		}
		if refused++; !is(err, "InvalidChangeBatch") || refused == refusals {
			return err
		}
	}
}

// newPrivateZone is owned through its caller reference, since a zone cannot be created with tags.
func (c *cloud) newPrivateZone(step, variable, name string) *resource {
	mark := "hcpkit:" + c.id + ":" + c.region + ":"
	// Route 53 never accepts a reference twice, even after its zone is deleted.
	reference := mark + rand.Text()
	r := &resource{name: step, title: "private zone " + name, kind: "route53:hostedzone", variable: variable, needs: []string{c.vpc.name}, tags: map[string]string{c.clusterTag(): owned}}
	r.find = func(ctx context.Context) (list []found, err error) {
		zones, err := c.zonesNamed(ctx, name, true)
		for _, z := range zones {
			f, err := c.examineZone(ctx, z, strings.HasPrefix(sdk.ToString(z.CallerReference), mark))
			if unlessAbsent(err) != nil {
				return nil, err
			}
			if f != nil {
				list = append(list, *f)
			}
		}
		return list, err
	}
	r.create = func(ctx context.Context, _ map[string]string) error {
		return unless(only(c.route53.CreateHostedZone(ctx, &route53.CreateHostedZoneInput{
			Name: &name, CallerReference: &reference, VPC: c.zoneVPC(), HostedZoneConfig: &types.HostedZoneConfig{PrivateZone: true},
		})), "HostedZoneAlreadyExists")
	}
	r.tag = func(ctx context.Context, id string, tags map[string]string) error {
		for batch := range slices.Chunk(zoneTags(tags), zoneTagsAtOnce) {
			if err := only(c.route53.ChangeTagsForResource(ctx, &route53.ChangeTagsForResourceInput{
				ResourceType: types.TagResourceTypeHostedzone, ResourceId: &id, AddTags: batch,
			})); err != nil {
				return err
			}
		}
		return nil
	}
	r.remove = func(ctx context.Context, id string) error { return c.removeZone(ctx, id, name) }
	r.explain = func(map[string]string) string {
		return c.command("route53", "create-hosted-zone", "--name", name, "--vpc", "VPCRegion="+c.region+",VPCId="+c.vpc.id(),
			"--hosted-zone-config", "PrivateZone=true", "--query", "HostedZone.Id", "--output", "text") +
			" --caller-reference " + shell.Quote(mark+variable) + `"$(date +%s)" | cut -d/ -f3`
	}
	r.explainRest = func(id string) (commands []string) {
		for batch := range slices.Chunk(zoneTags(c.tagsFor(r)), zoneTagsAtOnce) {
			commands = append(commands, c.command("route53", "change-tags-for-resource", "--resource-type", "hostedzone", "--resource-id", id, "--add-tags", compact(batch)))
		}
		return append(commands,
			shell.Capture("SOA", c.command("route53", "list-resource-record-sets", "--hosted-zone-id", id,
				"--query", "ResourceRecordSets[?Type=='SOA'].ResourceRecords[0].Value", "--output", "text")+" | cut -d' ' -f1-6"),
			c.command("route53", "change-resource-record-sets", "--hosted-zone-id", id, "--change-batch", fmt.Sprintf(
				`{"Changes":[{"Action":"UPSERT","ResourceRecordSet":{"Name":%q,"Type":"SOA","TTL":900,"ResourceRecords":[{"Value":"%s %s"}]}}]}`, name, shell.Var("SOA"), negativeTTL)))
	}
	r.explainRemove = func(id string) []string {
		return append(c.explainDeleteRecords(id, "Type!='SOA' && Type!='NS'"), c.command("route53", "delete-hosted-zone", "--id", id))
	}
	return r
}

const (
	zoneTagsAtOnce = 10
	// negativeTTL is the SOA's last field. Nodes ask for names before they exist, and by default would remember their absence for long.
	negativeTTL = "60"
)

func zoneTags(tags map[string]string) []types.Tag {
	return tagList(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

func (c *cloud) zoneVPC() *types.VPC {
	return &types.VPC{VPCId: new(c.vpc.id()), VPCRegion: types.VPCRegion(c.region)}
}

// examineZone returns nil for another VPC's zone that merely has the same name.
func (c *cloud) examineZone(ctx context.Context, z types.HostedZone, ours bool) (*found, error) {
	f := &found{id: zoneID(z), ours: ours}
	details, err := c.route53.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &f.id})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(details.VPCs, func(v types.VPC) bool { return sdk.ToString(v.VPCId) == c.vpc.id() }) {
		if !ours {
			return nil, nil
		}
		f.expect("VPC", c.vpc.shown(), "another", func(ctx context.Context) error {
			return only(c.route53.AssociateVPCWithHostedZone(ctx, &route53.AssociateVPCWithHostedZoneInput{HostedZoneId: &f.id, VPC: c.zoneVPC()}))
		})
	}
	tags, err := c.route53.ListTagsForResource(ctx, &route53.ListTagsForResourceInput{ResourceType: types.TagResourceTypeHostedzone, ResourceId: &f.id})
	if err != nil {
		return nil, err
	}
	if tags.ResourceTagSet != nil {
		f.tags = tagMap(tags.ResourceTagSet.Tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value })
	}
	apex, err := c.recordsNamed(ctx, f.id, plainName(z.Name))
	for _, soa := range apex {
		if soa.Type != types.RRTypeSoa || len(soa.ResourceRecords) != 1 {
			continue
		}
		value := sdk.ToString(soa.ResourceRecords[0].Value)
		last := strings.LastIndex(value, " ") + 1
		soa.ResourceRecords = []types.ResourceRecord{{Value: new(value[:last] + negativeTTL)}}
		f.expect("negative TTL", negativeTTL, value[last:], func(ctx context.Context) error {
			return only(c.route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
				HostedZoneId: &f.id, ChangeBatch: changes(types.ChangeActionUpsert, []types.ResourceRecordSet{soa}),
			}))
		})
	}
	return f, err
}

func (c *cloud) removeZone(ctx context.Context, id, name string) error {
	if err := c.deleteRecords(ctx, id, func(ctx context.Context) ([]types.ResourceRecordSet, error) {
		records, err := c.records(ctx, id)
		return slices.DeleteFunc(records, func(r types.ResourceRecordSet) bool {
			return plainName(r.Name) == name && (r.Type == types.RRTypeSoa || r.Type == types.RRTypeNs)
		}), err
	}); err != nil {
		return err
	}
	return only(c.route53.DeleteHostedZone(ctx, &route53.DeleteHostedZoneInput{Id: &id}))
}

// explainDeleteRecords deletes the records that a JMESPath condition selects.
func (c *clients) explainDeleteRecords(zone, condition string) []string {
	return []string{
		shell.Capture("CHANGES", c.command("route53", "list-resource-record-sets", "--hosted-zone-id", zone, "--output", "json",
			"--query", "ResourceRecordSets[?"+condition+"].{Action: 'DELETE', ResourceRecordSet: @}")),
		`test "$CHANGES" = '[]' || ` + c.command("route53", "change-resource-record-sets", "--hosted-zone-id", zone, "--change-batch", `{"Changes":`+shell.Var("CHANGES")+"}"),
	}
}
