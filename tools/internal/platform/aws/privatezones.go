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

	"hcpkit/tools/internal/engine/shell"
)

// referencePrefix starts the caller reference of a zone that hcpkit made. The infra ID follows.
const referencePrefix = "hcpkit:"

// newPrivateZone is owned through its caller reference, since a zone cannot be created with tags.
func (c *cloud) newPrivateZone(step, variable, name string) *resource {
	mark := referencePrefix + c.id + ":" + c.region + ":"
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
	r.tag = c.tagZone
	r.remove = func(ctx context.Context, id string) error { return c.removeZone(ctx, id, name) }
	r.explain = func(map[string]string) string {
		return c.explainCreateZone(name, mark+variable, "--vpc", "VPCRegion="+c.region+",VPCId="+c.vpc.id(), "--hosted-zone-config", "PrivateZone=true")
	}
	r.explainRest = func(id string) []string {
		return append(c.explainTagZone(id, c.tagsFor(r)),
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

// negativeTTL is the SOA's last field. Nodes ask for names before they exist, and by default would remember their absence for long.
const negativeTTL = "60"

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
	if f.tags, err = c.tagsOfZone(ctx, f.id); err != nil {
		return nil, err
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
			return c.changeRecords(ctx, f.id, types.ChangeActionUpsert, soa)
		})
	}
	return f, err
}

func (c *cloud) removeZone(ctx context.Context, id, name string) error {
	if err := c.deleteRecords(ctx, id, func(ctx context.Context) ([]types.ResourceRecordSet, error) {
		return c.records(ctx, id, name)
	}); err != nil {
		return err
	}
	return only(c.route53.DeleteHostedZone(ctx, &route53.DeleteHostedZoneInput{Id: &id}))
}
