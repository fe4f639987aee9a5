package awsrules

import (
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/platform"
)

// importRules need no more than the region, since all else on AWS is found by the infra ID.
var importRules = platform.ImportRules{
	Settings: func(hc *hyperv1.HostedCluster) map[*settings.Setting]string {
		return map[*settings.Setting]string{settings.AWSRegion.Setting: describe(hc.Spec.Platform).Region}
	},
	Platform: func(v *settings.Values) hyperv1.PlatformSpec {
		return hyperv1.PlatformSpec{Type: hyperv1.AWSPlatform, AWS: &hyperv1.AWSPlatformSpec{Region: settings.AWSRegion.Of(v)}}
	},
}
