package supported

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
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
		var schema *apiextensionsv1.JSONSchemaProps
		if c.operatorChoosesNoImage {
			schema = &apiextensionsv1.JSONSchemaProps{}
		}
		errs := fault.Split(checkOnCloud(&cluster, semver.MustParse(c.version), schema))
		require.Len(t, errs, len(c.want), name)
		for i, want := range c.want {
			require.ErrorContains(t, errs[i], want, name)
		}
	}
}

func TestImageDefaultingIsReadFromTheCRD(t *testing.T) {
	if os.Getenv("HCPKIT_UPSTREAM") == "" {
		t.Skip("HCPKIT_UPSTREAM is not set, so there is no NodePool CRD to read")
	}
	content, err := os.ReadFile(filepath.Join(os.Getenv("HCPKIT_UPSTREAM"), "crds", "nodepools.yaml"))
	require.NoError(t, err)
	v := settings.New(t.TempDir(), settings.Given{Name: "PREFIX", Text: "demo"})
	var cluster platform.Cluster
	cluster.Resolve(v)
	for field, choosesImage := range map[string]bool{"imageGeneration:": true, "somethingElse:": false} {
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(string(content), "imageGeneration:", field)), &crd))
		mgmt := &kube.Client{Client: fake.NewClientBuilder().WithScheme(kube.Scheme).WithObjects(&crd).Build()}
		schema, err := operator.New(v, mgmt).NodePoolSchema(t.Context())
		require.NoError(t, err)
		require.NotNil(t, schema)
		require.Equal(t, choosesImage, checkOnCloud(&cluster, semver.MustParse("4.21.0"), schema) == nil)
	}
}
