package aws

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/shell"
)

const zoneTagsAtOnce = 10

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
	return a.publicZones.Get(name, func() (string, error) {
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

// records leaves out the NS and SOA records of the zone itself, which bears name.
func (c *clients) records(ctx context.Context, zone, name string) ([]types.ResourceRecordSet, error) {
	records, err := all(ctx, route53.NewListResourceRecordSetsPaginator(c.route53, &route53.ListResourceRecordSetsInput{HostedZoneId: &zone}),
		func(p *route53.ListResourceRecordSetsOutput) []types.ResourceRecordSet { return p.ResourceRecordSets })
	return slices.DeleteFunc(records, func(r types.ResourceRecordSet) bool {
		return plainName(r.Name) == name && (r.Type == types.RRTypeSoa || r.Type == types.RRTypeNs)
	}), err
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

// changeRecords changes all the records or none.
func (c *clients) changeRecords(ctx context.Context, zone string, action types.ChangeAction, records ...types.ResourceRecordSet) error {
	batch := &types.ChangeBatch{}
	for _, record := range records {
		batch.Changes = append(batch.Changes, types.Change{Action: action, ResourceRecordSet: &record})
	}
	return only(c.route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{HostedZoneId: &zone, ChangeBatch: batch}))
}

// deleteRecords deletes what list returns. A batch fails whole
// if one of its records is gone, as after a lost reply, so a refused batch is listed again.
func (c *clients) deleteRecords(ctx context.Context, zone string, list func(context.Context) ([]types.ResourceRecordSet, error)) error {
	const batchSize, refusals = 100, 3
	for refused := 0; ; {
		records, err := list(ctx)
		if err != nil || len(records) == 0 {
			return err
		}
		for batch := range slices.Chunk(records, batchSize) {
			if err = c.changeRecords(ctx, zone, types.ChangeActionDelete, batch...); err != nil {
				break
			}
		}
		if refused++; !is(err, "InvalidChangeBatch") || refused == refusals {
			return err
		}
	}
}

func zoneTags(tags map[string]string) []types.Tag {
	return tagList(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

// explainDeleteRecords deletes the records that a JMESPath condition selects.
func (c *clients) explainDeleteRecords(zone, condition string) []string {
	return []string{
		shell.Capture("CHANGES", c.command("route53", "list-resource-record-sets", "--hosted-zone-id", zone, "--output", "json",
			"--query", "ResourceRecordSets[?"+condition+"].{Action: 'DELETE', ResourceRecordSet: @}")),
		`test "$CHANGES" = '[]' || ` + c.command("route53", "change-resource-record-sets", "--hosted-zone-id", zone, "--change-batch", `{"Changes":`+shell.Var("CHANGES")+"}"),
	}
}

func (c *clients) tagsOfZone(ctx context.Context, id string) (map[string]string, error) {
	out, err := c.route53.ListTagsForResource(ctx, &route53.ListTagsForResourceInput{ResourceType: types.TagResourceTypeHostedzone, ResourceId: &id})
	if err != nil || out.ResourceTagSet == nil {
		return nil, err
	}
	return tagMap(out.ResourceTagSet.Tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value }), nil
}

func (c *clients) tagZone(ctx context.Context, id string, tags map[string]string) error {
	for batch := range slices.Chunk(zoneTags(tags), zoneTagsAtOnce) {
		if err := only(c.route53.ChangeTagsForResource(ctx, &route53.ChangeTagsForResourceInput{
			ResourceType: types.TagResourceTypeHostedzone, ResourceId: &id, AddTags: batch,
		})); err != nil {
			return err
		}
	}
	return nil
}

func (c *clients) explainTagZone(id string, tags map[string]string) (commands []string) {
	for batch := range slices.Chunk(zoneTags(tags), zoneTagsAtOnce) {
		commands = append(commands, c.command("route53", "change-tags-for-resource", "--resource-type", "hostedzone", "--resource-id", id, "--add-tags", compact(batch)))
	}
	return commands
}

// explainCreateZone prints the new zone's ID.
func (c *clients) explainCreateZone(name, mark string, options ...string) string {
	return c.command(append([]string{"route53", "create-hosted-zone", "--name", name, "--query", "HostedZone.Id", "--output", "text"}, options...)...) +
		" --caller-reference " + shell.Quote(mark) + `"$(date +%s)" | cut -d/ -f3`
}

func valuesOf(r types.ResourceRecordSet) (values []string) {
	for _, record := range r.ResourceRecords {
		values = append(values, sdk.ToString(record.Value))
	}
	if r.AliasTarget != nil {
		values = append(values, targetOf(r))
	}
	return values
}

func targetOf(r types.ResourceRecordSet) string {
	if r.AliasTarget != nil {
		return strings.TrimPrefix(plainName(r.AliasTarget.DNSName), "dualstack.")
	}
	if len(r.ResourceRecords) > 0 {
		return plainName(r.ResourceRecords[0].Value)
	}
	return ""
}
