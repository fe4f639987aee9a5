package aws

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"hcpkit/tools/internal/engine/shell"
)

const changeRecordsCommand = "route53 change-resource-record-sets --hosted-zone-id ? --change-batch ?"

type recordSet = types.ResourceRecordSet

// records leaves out the NS and SOA records of the zone itself, which bears name.
func (c *clients) records(ctx context.Context, zone, name string) (records []recordSet, _ error) {
	in := &route53.ListResourceRecordSetsInput{HostedZoneId: &zone}
	pages, err := allPages(ctx, route53.NewListResourceRecordSetsPaginator(c.route53, in))
	for _, page := range pages {
		records = append(records, page.ResourceRecordSets...)
	}
	return slices.DeleteFunc(records, func(r recordSet) bool {
		return plainName(r.Name) == name && (r.Type == types.RRTypeSoa || r.Type == types.RRTypeNs)
	}), err
}

// recordsNamed reads the one page that starts at the name.
func (c *clients) recordsNamed(ctx context.Context, zone, name string) ([]recordSet, error) {
	start := strings.ReplaceAll(name, "*", `\052`) + "."
	in := &route53.ListResourceRecordSetsInput{HostedZoneId: &zone, StartRecordName: &start}
	out, err := c.route53.ListResourceRecordSets(ctx, in)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(out.ResourceRecordSets, func(r recordSet) bool { return plainName(r.Name) != name }), nil
}

// changeRecords changes all the records or none.
func (c *clients) changeRecords(ctx context.Context, zone string, action types.ChangeAction, sets ...recordSet) error {
	batch := &types.ChangeBatch{}
	for _, set := range sets {
		batch.Changes = append(batch.Changes, types.Change{Action: action, ResourceRecordSet: &set})
	}
	in := &route53.ChangeResourceRecordSetsInput{HostedZoneId: &zone, ChangeBatch: batch}
	return errOf(c.route53.ChangeResourceRecordSets(ctx, in))
}

// deleteRecords deletes what list returns.
// A batch fails whole if one of its records is gone, as after a lost reply, so a refused batch is listed again.
func (c *clients) deleteRecords(ctx context.Context, zone string, list func() ([]recordSet, error)) error {
	const batchSize, tries = 100, 3
	for try := 1; ; try++ {
		records, err := list()
		if err != nil {
			return err
		}
		for batch := range slices.Chunk(records, batchSize) {
			err = c.changeRecords(ctx, zone, types.ChangeActionDelete, batch...)
			if err != nil {
				break
			}
		}
		if !hasCode(err, "InvalidChangeBatch") || try == tries {
			return err
		}
	}
}

// explainDeleteRecords deletes the records that a JMESPath condition selects.
func (c *clients) explainDeleteRecords(zone, condition string) []string {
	query := "ResourceRecordSets[?" + condition + "].{Action: 'DELETE', ResourceRecordSet: @}"
	list := c.command("route53 list-resource-record-sets --hosted-zone-id ? --output json --query ?", zone, query)
	return []string{
		shell.Capture("CHANGES", list),
		`test "$CHANGES" = '[]' || ` + c.command(changeRecordsCommand, zone, `{"Changes":`+shell.Var("CHANGES")+"}"),
	}
}

func valuesOf(r recordSet) (values []string) {
	for _, record := range r.ResourceRecords {
		values = append(values, sdk.ToString(record.Value))
	}
	if r.AliasTarget != nil {
		values = append(values, targetOf(r))
	}
	return values
}

func targetOf(r recordSet) string {
	if r.AliasTarget != nil {
		return strings.TrimPrefix(plainName(r.AliasTarget.DNSName), "dualstack.")
	}
	if len(r.ResourceRecords) > 0 {
		return plainName(r.ResourceRecords[0].Value)
	}
	return ""
}
