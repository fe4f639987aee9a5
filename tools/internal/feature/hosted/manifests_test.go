package hosted

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/pending"
	"hcpkit/tools/internal/kube"
)

func TestTheUsersPatchFollowsTheClouds(t *testing.T) {
	w := newWorld(t)
	w.cloud.clusterPatch = []byte(`{"spec": {"channel": "cloud", "newer": {"kept": "cloud", "replaced": "cloud"}}}`)
	for patch, want := range map[string]struct{ channel, replaced string }{
		"": {"cloud", "cloud"},
		"{spec: {channel: user, newer: {replaced: user}}}": {"user", "user"},
		"{spec: {channel: null}}":                          {"", "cloud"},
	} {
		m, err := BuildComplete(t.Context(), w.open("CLUSTER_PATCH="+patch), w.cloud)
		require.NoError(t, err)
		require.Equal(t, want.channel, m.Cluster.Typed.Spec.Channel)
		sent, err := m.Cluster.Sent.MarshalJSON()
		require.NoError(t, err)
		require.Contains(t, string(sent), `"newer":{"kept":"cloud","replaced":"`+want.replaced+`"}`)
	}
}

func TestFaultyPatches(t *testing.T) {
	w := newWorld(t)
	for patch, want := range map[string]string{
		"{fips: true}":                   "fips is not a top-level field",
		"{spec: ":                        "not valid YAML",
		"- a: b":                         "not a YAML mapping",
		"{spec: {release: 1}}":           "cannot unmarshal",
		"{metadata: {name: other}}":      "changes the name",
		"{metadata: {namespace: other}}": "changes the name",
		"{metadata: {labels: null}}":     "ownership label",
	} {
		_, err := Build(t.Context(), w.open("CLUSTER_PATCH="+patch, "NODEPOOL_PATCH="+patch), w.cloud, pending.Text.OrEmpty)
		require.ErrorContains(t, err, want)
		require.Regexp(t, "^CLUSTER_PATCH.*\nNODEPOOL_PATCH", err.Error(), "both faults come in one run")
	}
}

func TestBuildFillsInWhatIsUnknown(t *testing.T) {
	w := newWorld(t)
	w.cloud.issuerURL = ""
	m, err := Build(t.Context(), w.open(), w.cloud, pending.Text.OrStandIn)
	require.NoError(t, err)
	require.False(t, m.Complete)
	text, err := kube.YAML(m.Objects()...)
	require.NoError(t, err)
	require.Contains(t, text, "issuerURL: https://issuer.invalid/pending")

	require.Contains(t, w.plan(clusterID).Step.Explain(t.Context(), false)[0], `issuerURL: '"$ISSUER"'`)
}

func TestOverlaps(t *testing.T) {
	w := newWorld(t)
	nodes := []netip.Prefix{netip.MustParsePrefix("10.132.0.0/16")}
	require.ErrorContains(t, overlaps(w.open(), "the VNet", nodes), "overlaps the range 10.132.0.0/14")
	const moved = "CLUSTER_PATCH={spec: {networking: {clusterNetwork: [{cidr: 10.200.0.0/14}]}}}"
	require.NoError(t, overlaps(w.open(moved), "the VNet", nodes))
}
