package clouds

import (
	"reflect"
	"strings"
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/platform"
)

func TestEveryCloudHasEveryFunction(t *testing.T) {
	for _, rules := range append([]*platform.Rules{Other}, All...) {
		for field, value := range reflect.ValueOf(*rules).Fields() {
			require.False(t, value.Kind() == reflect.Func && value.IsNil(), "%s of %q", field.Name, rules.Type)
		}
	}
}

func TestRulesAreFoundByTypeAndBySetting(t *testing.T) {
	for _, rules := range All {
		v := settings.New("/", settings.Given{Name: "PLATFORM", Text: strings.ToLower(string(rules.Type))})
		require.Same(t, rules, Of(settings.Platform.Of(v)))
		require.Same(t, rules, Of(rules.Type))
		require.Zero(t, rules.Describe(hyperv1.PlatformSpec{Type: rules.Type}))
	}
	require.Same(t, Other, Of(hyperv1.KubevirtPlatform))
}

func TestAnotherPlatformsMachinesAreCopiedAsTheyAre(t *testing.T) {
	var hc hyperv1.HostedCluster
	hc.Spec.Platform.Type = hyperv1.AgentPlatform
	model := hyperv1.NodePoolPlatform{Type: hyperv1.AgentPlatform, Agent: &hyperv1.AgentNodePoolPlatform{}}
	require.Equal(t, hyperv1.NodePoolPlatform{Type: hyperv1.AgentPlatform}, Other.NewMachine(&hc, "arm64", nil))
	require.Equal(t, model, Other.NewMachine(&hc, "arm64", &hyperv1.NodePoolSpec{Platform: model}))
}

func TestRefusalsOfEveryCloudMatch(t *testing.T) {
	for text, kind := range map[string]platform.Refusal{
		"AADSTS700213":                    platform.TokenRefused,
		"WebIdentityErr":                  platform.TokenRefused,
		"UnauthorizedOperation":           platform.ActionRefused,
		"Exceeding approved cores quota":  platform.OutOfQuota,
		"vcpulimitexceeded":               platform.OutOfQuota,
		"Unsupported: this instance type": platform.NoSuchSize,
		"AccessDenied":                    platform.Unauthorized,
		"SkuNotAvailable":                 platform.Unobtainable,
	} {
		require.Regexp(t, Pattern(kind), text)
		require.NotRegexp(t, Pattern(kind), "all is well")
	}
}
