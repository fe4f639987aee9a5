package aws

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/feature/wizard"
	"hcpkit/tools/internal/platform"
)

// Wizard is AWS's part of `task init`. The SDK's own search covers the usual files.
var Wizard = wizard.Cloud{Platform: Platform, Credentials: settings.AWSCreds.Setting, Region: settings.AWSRegion, Zones: publicZoneNames}

// publicZoneNames lists by name, which needs no right that setup does not need.
func publicZoneNames(ctx context.Context, a platform.Account, _ *settings.Values) (names []string, err error) {
	for input := (&route53.ListHostedZonesByNameInput{}); ; {
		page, err := a.(*account).home().route53.ListHostedZonesByName(ctx, input)
		if err != nil {
			return nil, err
		}
		for _, zone := range slices.DeleteFunc(page.HostedZones, func(z types.HostedZone) bool { return z.Config != nil && z.Config.PrivateZone }) {
			names = append(names, plainName(zone.Name))
		}
		if !page.IsTruncated {
			return names, nil
		}
		input.DNSName, input.HostedZoneId = page.NextDNSName, page.NextHostedZoneId
	}
}
