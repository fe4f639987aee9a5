package dnssim

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/privatedns/armprivatedns"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/stage"
)

const azurePrivate = "azure-private-dns"

type azureConfig struct {
	Cloud          string `json:"cloud"`
	TenantID       string `json:"tenantId"`
	SubscriptionID string `json:"subscriptionId"`
	ResourceGroup  string `json:"resourceGroup"`
	ClientID       string `json:"aadClientId"`
	ClientSecret   string `json:"aadClientSecret"`
}

type azureZones struct {
	azureConfig
	stage   *stage.Stage
	clients *armdns.ClientFactory
}

// Azure is the Provider for Azure DNS, public or private.
func Azure(s *stage.Stage, container corev1.Container, files map[string][]byte) (Zones, error) {
	z := &azureZones{stage: s}
	file := arguments(container.Args).one("azure-config-file")
	if content, found := files[file]; !found || yaml.Unmarshal(content, &z.azureConfig) != nil {
		return nil, fmt.Errorf("failed to read Azure config file '%s'", file)
	}
	if !slices.Contains([]string{"", "AZURECLOUD", "AZUREPUBLICCLOUD"}, strings.ToUpper(z.Cloud)) {
		return nil, fmt.Errorf("the sandbox stands in for the public cloud, not for %s", z.Cloud)
	}
	if z.ClientID == "" || z.ClientSecret == "" {
		return nil, errors.New("no credentials provided for Azure API")
	}
	if arguments(container.Args).one("provider") == azurePrivate {
		return privateZones{z}, nil
	}
	return z, nil
}

// signIn is done afresh for each pass, so that a revoked secret fails at once and not when its token runs out.
func (z *azureZones) signIn() (azcore.TokenCredential, *arm.ClientOptions, error) {
	options := z.stage.Azure.ClientOptions()
	credential, err := azurecloud.SecretCredential(options, z.TenantID, z.ClientID, z.ClientSecret)
	return credential, &arm.ClientOptions{ClientOptions: options}, err
}

func (z *azureZones) List(ctx context.Context) (zones []Zone, _ error) {
	credential, options, err := z.signIn()
	if err == nil {
		z.clients, err = armdns.NewClientFactory(z.SubscriptionID, credential, options)
	}
	if err != nil {
		return nil, err
	}
	for pager := z.clients.NewZonesClient().NewListByResourceGroupPager(z.ResourceGroup, nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, zone := range page.Value {
			zones = append(zones, Zone{*zone.ID, *zone.Name})
		}
	}
	return zones, nil
}

func (z *azureZones) Records(ctx context.Context, zone string) (records []Record, _ error) {
	for pager := z.clients.NewRecordSetsClient().NewListAllByDNSZonePager(z.ResourceGroup, zone, nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, set := range page.Value {
			record := Record{Zone: zone, Name: *set.Name + "." + zone, Type: path.Base(*set.Type)}
			switch p := set.Properties; {
			case p.CnameRecord != nil:
				record.Value = *p.CnameRecord.Cname
			case len(p.ARecords) > 0:
				record.Value = *p.ARecords[0].IPv4Address
			case len(p.TxtRecords) > 0 && len(p.TxtRecords[0].Value) > 0:
				record.Value = *p.TxtRecords[0].Value[0]
			}
			records = append(records, record)
		}
	}
	return records, nil
}

func (r Record) relativeName() string { return strings.TrimSuffix(r.Name, "."+r.Zone) }

func (z *azureZones) Put(ctx context.Context, r Record) error {
	p := &armdns.RecordSetProperties{TTL: new(int64(300))}
	switch r.Type {
	case "TXT":
		p.TxtRecords = []*armdns.TxtRecord{{Value: []*string{&r.Value}}}
	case "A":
		p.ARecords = []*armdns.ARecord{{IPv4Address: &r.Value}}
	default:
		p.CnameRecord = &armdns.CnameRecord{Cname: &r.Value}
	}
	_, err := z.clients.NewRecordSetsClient().CreateOrUpdate(ctx, z.ResourceGroup, r.Zone, r.relativeName(),
		armdns.RecordType(r.Type), armdns.RecordSet{Properties: p}, nil)
	return err
}

func (z *azureZones) Delete(ctx context.Context, r Record) error {
	_, err := z.clients.NewRecordSetsClient().Delete(ctx, z.ResourceGroup, r.Zone, r.relativeName(), armdns.RecordType(r.Type), nil)
	return err
}

// privateZones lists Azure's private zones. Their records are not simulated, so a write fails.
type privateZones struct{ account *azureZones }

var errPrivate = errors.New("the sandbox's external-dns does not write to private zones")

func (z privateZones) List(ctx context.Context) (zones []Zone, _ error) {
	credential, options, err := z.account.signIn()
	if err != nil {
		return nil, err
	}
	client, err := armprivatedns.NewPrivateZonesClient(z.account.SubscriptionID, credential, options)
	if err != nil {
		return nil, err
	}
	for pager := client.NewListByResourceGroupPager(z.account.ResourceGroup, nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, zone := range page.Value {
			zones = append(zones, Zone{*zone.ID, *zone.Name})
		}
	}
	return zones, nil
}

func (privateZones) Records(context.Context, string) ([]Record, error) { return nil, nil }

func (privateZones) Put(context.Context, Record) error { return errPrivate }

func (privateZones) Delete(context.Context, Record) error { return errPrivate }
