package supported

import (
	"testing"

	"github.com/Masterminds/semver/v3"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform"
)

func TestWhatAReleaseNeedsOnAzure(t *testing.T) {
	newerOperator := settings.Given{Name: "CPO_IMAGE", Text: "quay.io/example/cpo:latest"}
	nodeImage := settings.Given{Name: "NODEPOOL_PATCH", Text: "{spec: {platform: {azure: {image: {imageID: mine}}}}}"}
	for name, c := range map[string]struct {
		version                string
		operatorChoosesNoImage bool
		given                  []settings.Given
		want                   []string
	}{
		"a recent release":         {version: "4.21.0"},
		"the next major release":   {version: "5.0.0"},
		"no workload identities":   {version: "4.20.3", want: []string{"does not know workload identities"}},
		"no node image either":     {version: "4.19.0", want: []string{"workload identities", "names no node image"}},
		"both are given":           {version: "4.19.0", given: []settings.Given{newerOperator, nodeImage}},
		"an old operator":          {"4.21.0", true, nil, []string{"operator cannot choose a node image"}},
		"an old operator, patched": {"4.21.0", true, []settings.Given{nodeImage}, nil},
		"AWS":                      {"4.19.0", true, []settings.Given{{Name: "PLATFORM", Text: "aws"}}, nil},
	} {
		var cluster platform.Cluster
		cluster.Resolve(settings.New(t.TempDir(), append(c.given, settings.Given{Name: "PREFIX", Text: "demo"})...))
		errs := fault.Split(onAzure(&cluster, semver.MustParse(c.version), c.operatorChoosesNoImage))
		require.Len(t, errs, len(c.want), name)
		for i, want := range c.want {
			require.ErrorContains(t, errs[i], want, name)
		}
	}
}
