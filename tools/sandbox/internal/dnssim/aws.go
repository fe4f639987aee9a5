package dnssim

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/sandbox/internal/awscloud"
	"hcpkit/tools/sandbox/internal/stage"
)

type awsZones struct {
	client awscloud.Client
	ids    map[string]string
}

// AWS is the Provider for Route 53's public zones.
func AWS(s *stage.Stage, container corev1.Container, files map[string][]byte) (Zones, error) {
	for _, variable := range container.Env {
		keys := awscloud.KeysIn(files[variable.Value])
		if variable.Name == "AWS_SHARED_CREDENTIALS_FILE" && keys.ID != "" && s.AWS != nil {
			return &awsZones{client: s.AWS.As(keys, awscloud.Region), ids: map[string]string{}}, nil
		}
	}
	return nil, errors.New("NoCredentialProviders: no valid providers in chain")
}

func (z *awsZones) List(ctx context.Context) (public []Zone, _ error) {
	zones, err := z.client.Zones(ctx)
	for _, zone := range zones {
		if !zone.Private {
			public = append(public, Zone{"/hostedzone/" + zone.ID, zone.Name})
			z.ids[zone.Name] = zone.ID
		}
	}
	return public, err
}

func (z *awsZones) Records(ctx context.Context, zone string) (records []Record, _ error) {
	list, err := z.client.Records(ctx, z.ids[zone])
	for _, r := range list {
		records = append(records, Record{zone, r.Name, r.Type, r.Value})
	}
	return records, err
}

func (z *awsZones) Put(ctx context.Context, r Record) error { return z.change(ctx, "UPSERT", r) }

func (z *awsZones) Delete(ctx context.Context, r Record) error { return z.change(ctx, "DELETE", r) }

func (z *awsZones) change(ctx context.Context, action string, r Record) error {
	return z.client.ChangeRecord(ctx, z.ids[r.Zone], action, awscloud.Record{Name: r.Name, Type: r.Type, Value: r.Value})
}
