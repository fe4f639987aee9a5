package aws

import (
	"context"
	"iter"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/shell"
)

const (
	// referencePrefix starts the caller reference of a zone that hcpkit made. The infra ID follows.
	referencePrefix   = "hcpkit:"
	deleteZoneCommand = "route53 delete-hosted-zone --id"
)

// plainName undoes Route 53's spelling: a final dot, and an octal escape for the wildcard.
func plainName(name *string) string {
	return strings.ToLower(strings.TrimSuffix(strings.ReplaceAll(sdk.ToString(name), `\052`, "*"), "."))
}

func zoneID(z types.HostedZone) string { return strings.TrimPrefix(sdk.ToString(z.Id), "/hostedzone/") }

func zoneARN(partition, id string) string { return "arn:" + partition + ":route53:::hostedzone/" + id }

func isPrivate(z types.HostedZone) bool { return z.Config != nil && z.Config.PrivateZone }

func bearsMark(z types.HostedZone, mark string) bool {
	return strings.HasPrefix(sdk.ToString(z.CallerReference), mark)
}

// zonesNamed lists from the name onwards, and stops at the first other name.
func (c *clients) zonesNamed(ctx context.Context, name string, private bool) (zones []types.HostedZone, _ error) {
	in := &route53.ListHostedZonesByNameInput{DNSName: &name}
	for {
		out, err := c.route53.ListHostedZonesByName(ctx, in)
		if err != nil {
			return nil, err
		}
		for _, z := range out.HostedZones {
			if plainName(z.Name) == name && isPrivate(z) == private {
				zones = append(zones, z)
			}
		}
		if !out.IsTruncated || plainName(out.NextDNSName) != name {
			return zones, nil
		}
		in.DNSName, in.HostedZoneId = out.NextDNSName, out.NextHostedZoneId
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

func (c *clients) deleteZone(ctx context.Context, id string) error {
	return errOf(c.route53.DeleteHostedZone(ctx, &route53.DeleteHostedZoneInput{Id: &id}))
}

func (c *clients) tagsOfZone(ctx context.Context, id string) (tagSet, error) {
	in := &route53.ListTagsForResourceInput{ResourceType: types.TagResourceTypeHostedzone, ResourceId: &id}
	out, err := c.route53.ListTagsForResource(ctx, in)
	if err != nil || out.ResourceTagSet == nil {
		return nil, err
	}
	return tagMap(out.ResourceTagSet.Tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value }), nil
}

// zoneTagBatches splits the tags, since Route 53 takes ten in a request.
func zoneTagBatches(tags tagSet) iter.Seq[[]types.Tag] {
	return slices.Chunk(tagList(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} }), 10)
}

func (c *clients) tagZone(ctx context.Context, id string, tags tagSet) error {
	for batch := range zoneTagBatches(tags) {
		in := &route53.ChangeTagsForResourceInput{ResourceType: types.TagResourceTypeHostedzone, ResourceId: &id, AddTags: batch}
		if _, err := c.route53.ChangeTagsForResource(ctx, in); err != nil {
			return err
		}
	}
	return nil
}

// explainCreateZone gives the command that prints the new zone's ID, then those that tag it.
func (c *clients) explainCreateZone(name, mark, id string, tags tagSet, options ...string) []string {
	const (
		createLine = "route53 create-hosted-zone --name ? --query HostedZone.Id --output text"
		tagLine    = "route53 change-tags-for-resource --resource-type hostedzone --resource-id ? --add-tags ?"
	)
	create := c.command(createLine, append([]string{name}, options...)...)
	commands := []string{create + " --caller-reference " + shell.Quote(mark) + `"$(date +%s)" | cut -d/ -f3`}
	for batch := range zoneTagBatches(tags) {
		commands = append(commands, c.command(tagLine, id, compact(batch)))
	}
	return commands
}
