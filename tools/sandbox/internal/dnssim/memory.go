package dnssim

import (
	"context"
	"slices"

	"hcpkit/tools/sandbox/internal/azurecloud"
)

// memoryZones stands in for a provider that the sandbox lacks. It takes any credentials, has the one zone
// that the sandbox's clouds have, and forgets its records with the container.
type memoryZones struct{ records []Record }

func (z *memoryZones) List(context.Context) ([]Zone, error) {
	return []Zone{{ID: "sandbox", Name: azurecloud.PublicZone}}, nil
}

func (z *memoryZones) Records(context.Context, string) ([]Record, error) {
	return slices.Clone(z.records), nil
}

func (z *memoryZones) Put(ctx context.Context, r Record) error {
	err := z.Delete(ctx, r)
	z.records = append(z.records, r)
	return err
}

func (z *memoryZones) Delete(_ context.Context, r Record) error {
	z.records = slices.DeleteFunc(z.records, func(old Record) bool { return old.Name == r.Name && old.Type == r.Type })
	return nil
}
