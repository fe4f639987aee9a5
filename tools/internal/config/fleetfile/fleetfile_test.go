package fleetfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
)

func given(origin, assignment string) settings.Given {
	name, text, _ := strings.Cut(assignment, "=")
	return settings.Given{Name: name, Text: text, Origin: origin}
}

func typed(assignment string) settings.Given    { return given(settings.FromCommandLine, assignment) }
func exported(assignment string) settings.Given { return given(settings.FromEnvironment, assignment) }
func inEnv(assignment string) settings.Given    { return given(".env line 1", assignment) }

// read saves text as f.yaml in a new working folder, and reads it.
func read(t *testing.T, text string, outside ...settings.Given) (*Fleet, error) {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.WriteFile("f.yaml", []byte(text), 0o600))
	return Read(settings.New(dir, append(outside, typed("FLEET=f.yaml"))...))
}

func TestSample(t *testing.T) {
	f, err := Read(settings.New("../../../..", typed("FLEET=config/fleet.yaml"), exported("LABELS=stray=1"), exported("MIN=3")))
	require.NoError(t, err)
	assert.Equal(t, "fleet", f.Name)
	require.Len(t, f.Selected, 2)
	b := f.Selected[1]
	assert.Equal(t, "team-b-hc", b.Name)
	assert.EqualValues(t, 3, settings.NodePoolReplicas.Of(b.Settings))
	assert.Equal(t, map[string]string{"team": "payments"}, settings.Tags.Of(b.Settings))
	require.Len(t, b.Pools, 1)
	assert.Equal(t, "team-b-hc-infra", b.Pools[0].Name)
	assert.Equal(t, []settings.Mark{{Key: "tier", Value: "infra"}}, settings.NodeLabels.Of(b.Pools[0].Settings))
	taint := settings.Mark{Key: "dedicated", Value: "infra", Effect: "NoSchedule"}
	assert.Equal(t, []settings.Mark{taint}, settings.NodeTaints.Of(b.Pools[0].Settings))
	assert.False(t, b.Pools[0].Settings.IsSet(settings.MinNodes))
}

func TestPrecedence(t *testing.T) {
	f, err := read(t, `defaults: {LOCATION: westus, VM_SIZE: big, RELEASE_IMAGE: 4.21.0, CPO_IMAGE: "", CLUSTER_NAME: ""}
clusters:
  - {PREFIX: a, VM_SIZE: huge, RELEASE_IMAGE: 4.20.0, nodePools: [{NODEPOOL: arm, ARCH: arm64}]}
  - {PREFIX: b}`,
		typed("RELEASE_IMAGE=4.22.0"), exported("LOCATION=uksouth"), exported("PREFIX=mine"),
		inEnv("VM_SIZE=small"), inEnv("PARENT_DNS_ZONE=example.com"), inEnv("CPO_IMAGE=quay.io/x/y:z"), inEnv("CLUSTER_NAME=mine"))
	require.NoError(t, err)
	a, b := f.Clusters[0].Settings, f.Clusters[1].Settings
	assert.Equal(t, "4.22.0", settings.ReleaseImage.Of(a), "the command line beats the entry")
	assert.Equal(t, "huge", settings.VMSize.Of(a), "the entry beats the defaults")
	assert.Equal(t, "big", settings.VMSize.Of(b), "the defaults beat .env")
	assert.Equal(t, "westus", settings.Location.Of(b), "the defaults beat the environment")
	assert.Equal(t, "example.com", settings.ParentDNSZone.Of(b))
	assert.Empty(t, settings.CPOImage.Of(b))
	assert.Equal(t, "b-hc", f.Clusters[1].Name)
	size := settings.VMSize.Of(f.Clusters[0].Pools[0].Settings)
	assert.Equal(t, "Standard_D4ps_v5", size, "the cluster's size is for another architecture")
	require.EqualError(t, f.Warnings, "LOCATION from the environment is overridden by f.yaml line 1")
}

func TestSpellings(t *testing.T) {
	f, err := read(t, "\ufeff---\r\n"+strings.ReplaceAll(`name: prod
clusters:
  - &first
    PREFIX: no
    AVAILABILITY_ZONES: [1, 2]
    TAGS: {cost-centre: 010, version: 4.20}
    PULL_SECRET: secrets/pull.json
    CLUSTER_PATCH:
      spec: {fips: true}
  - <<: *first
    PREFIX: second
---
`, "\n", "\r\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{"prod", "no-hc", "second-hc"}, []string{f.Name, f.Clusters[0].Name, f.Clusters[1].Name})
	v := f.Clusters[1].Settings
	assert.Equal(t, []string{"1", "2"}, settings.AvailabilityZones.Of(v))
	assert.Equal(t, map[string]string{"cost-centre": "010", "version": "4.20"}, settings.Tags.Of(v))
	assert.JSONEq(t, `{"spec": {"fips": true}}`, settings.ClusterPatch.Of(v))
	assert.Equal(t, filepath.Join(filepath.Dir(settings.Fleet.Of(v)), "secrets", "pull.json"), settings.PullSecret.Of(v))
}

func TestMistakes(t *testing.T) {
	const two = "clusters:\n- {PREFIX: a}\n- {PREFIX: b}"
	second := func(fields string) string { return "clusters:\n- {PREFIX: a}\n- {PREFIX: b, " + fields + "}" }
	for _, c := range []struct {
		text, want string
		outside    []settings.Given
	}{
		{text: "", want: "f.yaml has no list of clusters"},
		{text: "PREFIX=a", want: "f.yaml line 1: the file must be NAME: value pairs"},
		{text: "cluster:\n- {PREFIX: a}", want: `f.yaml line 1: "cluster" is not one of`},
		{text: "clusters:\n  PREFIX: a", want: "f.yaml line 2: clusters must be a list"},
		{text: "clusters:\n\t- PREFIX: a", want: "f.yaml line 2 is indented with a tab"},
		{text: "defaults:\n  LOCATION:\u00a0eastus\n  ARCH: amd64\n" + two, want: "f.yaml line 2 has a no-break space"},
		{text: "```yaml\n" + two + "\n```", want: "f.yaml line 1 is a Markdown code fence"},
		{text: "clusters:\n- {PREFIX: a\n- b", want: "f.yaml is not valid YAML: line "},
		{text: two + "\n---\n" + two, want: "f.yaml line 4: a second YAML document"},
		{text: "clusters:\n- PREFIX: a\n  PREFIX: b", want: `f.yaml line 3: "PREFIX" is given twice, first on line 2`},
		{text: "clusters:\n- PREFIX: a\n- LOCATION: westus", want: "f.yaml line 3: this entry has no PREFIX"},
		{text: "clusters:\n- &a {<<: *a}", want: "f.yaml line 2: this entry has no PREFIX"},
		{
			text: "name: &a " + strings.Repeat("x", 5000) + "\nclusters: [" + strings.Repeat("*a,", 1000) + "]",
			want: "expand to more than 4 MB",
		},
		{text: "clusters:\n- {PREFIX:a}", want: "PREFIX (f.yaml line 2) is not followed by a colon and a space"},
		{text: second("location: westus"), want: "location (f.yaml line 3) is not a setting: did you mean LOCATION?"},
		{text: second("COLOUR: red"), want: `f.yaml line 3: "COLOUR" is not a setting`},
		{text: second("AVAILABILITY_ZONES: 1,2"), want: `f.yaml line 3: "2" is not a setting, and has no value`},
		{text: second("LOCATION: "), want: "LOCATION (f.yaml line 3) has no value"},
		{text: second("LOCATION: [a, b]"), want: "LOCATION (f.yaml line 3) must be a single value"},
		{text: second("TAGS: {a: 'b,c=d'}"), want: "TAGS (f.yaml line 3) has an item on line 3"},
		{text: second("SSH_KEY: '${HOME}/key.pub'"), want: "refers to a variable"},
		{text: second("RELEASE_IMAGE: 4.20"), want: `RELEASE_IMAGE is "4.20" (f.yaml line 3), but it must be a full version`},
		{text: second("REPLICAS: 3"), want: "REPLICAS (f.yaml line 3) sizes an extra node pool"},
		{text: second("nodepools: []"), want: "under nodePools"},
		{text: second("nodePools: [{REPLICAS: 1}]"), want: "this entry has no NODEPOOL"},
		{text: second("nodePools: [{NODEPOOL: x, LOCATION: westus}]"), want: "is not a setting of a node pool"},
		{text: second("AVAILABILITY_ZONES: 1, nodePools: [{NODEPOOL: 1}]"), want: "would both make a node pool named b-hc-1"},

		{text: second("AZURE_CREDS: other.json"), want: "AZURE_CREDS (f.yaml line 3) must be the same for every cluster"},
		{text: second("MGMT_KUBECONFIG: other"), want: "must be the same for every cluster"},
		{text: second("PLATFORM: aws"), want: "must be the same for every cluster"},
		{text: "defaults: {FORCE: 1}\n" + two, want: "FORCE (f.yaml line 1) steers one run"},
		{text: "defaults: {AZURE_CLIENT_SECRET: hunter2hunter2}\n" + two, want: "is a secret"},

		{text: "clusters:\n- {PREFIX: a}\n- {PREFIX: a}", want: "f.yaml line 2 and f.yaml line 3 would share the prefix a"},
		{text: second("CLUSTER_NAME: a-hc, CLUSTER_NAMESPACE: other"), want: "would share the name a-hc"},
		{text: second("VNET_RG_NAME: A-Managed-RG"), want: "would share the resource group A-Managed-RG"},
		{text: second("PERSISTENT_RG_NAME: a-nsg-rg"), want: "would share the resource group a-nsg-rg"},
		{
			text: second("SA_TOKEN_ISSUER_PRIVATE_KEY_PATH: x/../.hcpkit/a-hc/serviceaccount-signer.private"),
			want: "would share the signing key",
		},
		{
			text: "clusters:\n- {PREFIX: a, OIDC_CONTAINER_NAME: box}\n" +
				"- {PREFIX: b, OIDC_ISSUER_URL: 'https://s.blob.core.windows.net/box/'}",
			want: "would share the issuer container box",
		},
		{text: "defaults: {OIDC_CONTAINER_NAME: box}\n" + two, want: "OIDC_CONTAINER_NAME (f.yaml line 1) would be shared"},
		{text: two, outside: []settings.Given{inEnv("SA_TOKEN_ISSUER_PRIVATE_KEY_PATH=key")}, want: "(.env line 1) would be shared"},
		{
			text:    "clusters: [{PREFIX: a}]",
			outside: []settings.Given{exported("CLUSTER_NAME=production")},
			want:    "CLUSTER_NAME (the environment) would be shared",
		},
		{text: two, outside: []settings.Given{typed("PREFIX=a")}, want: "PREFIX (the command line) would be shared"},

		{text: two, outside: []settings.Given{typed("ONLY=a,c")}, want: "names c, which is no cluster of f.yaml"},
		{text: two, outside: []settings.Given{typed("ONLY=,")}, want: "it names no cluster"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := read(t, c.text, c.outside...)
			require.ErrorContains(t, err, c.want)
			require.Len(t, fault.Split(err), 1)
			assert.NotEmpty(t, fault.FixOf(err))
			assert.False(t, fault.IsWarning(err))
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestPreviewKeyIsNotShared(t *testing.T) {
	f, err := read(t, "clusters: [{PREFIX: a}, {PREFIX: b}]")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("serviceaccount-signer.private", nil, 0o600))
	_, err = Read(f.Shared)
	require.ErrorContains(t, err, "would sign with serviceaccount-signer.private, which lies in the working folder")
	_, err = Read(f.Shared.With(inEnv("OUTPUT_DIR=.hcpkit")))
	require.NoError(t, err)
}

func TestOnly(t *testing.T) {
	f, err := read(t, "clusters: [{PREFIX: dev-1}, {PREFIX: prod, CLUSTER_NAME: shop}, {PREFIX: dev-10}, {PREFIX: dev}]")
	require.NoError(t, err)
	for only, want := range map[string][]string{
		"dev":           {"dev"},
		"dev-1?,shop":   {"prod", "dev-10"},
		"dev-1-hc prod": {"dev-1", "prod"},
	} {
		all, err := Load(f.Shared.With(typed("ONLY=" + only)))
		require.NoError(t, err)
		var have []string
		for _, v := range all {
			have = append(have, settings.Prefix.Of(v))
		}
		assert.Equal(t, want, have, only)
	}
}
