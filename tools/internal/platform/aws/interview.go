package aws

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/route53"

	"hcpkit/tools/internal/config/settings"
)

// PublicZones lists by name, which needs no right that setup does not need.
func (a *account) PublicZones(ctx context.Context, _ *settings.Values) (names []string, _ error) {
	input := &route53.ListHostedZonesByNameInput{}
	for {
		page, err := a.home().route53.ListHostedZonesByName(ctx, input)
		if err != nil {
			return nil, err
		}
		for _, z := range page.HostedZones {
			if !isPrivate(z) {
				names = append(names, plainName(z.Name))
			}
		}
		if !page.IsTruncated {
			return names, nil
		}
		input.DNSName, input.HostedZoneId = page.NextDNSName, page.NextHostedZoneId
	}
}

// Regions offers no choices, so the user types the region.
func (*account) Regions(context.Context) ([]string, error) { return nil, nil }

// ScopeValue is empty, since AWS credentials reach one account.
func (*account) ScopeValue() (value string, lacking bool) { return "", false }
