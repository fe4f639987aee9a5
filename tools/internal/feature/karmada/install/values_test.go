package install

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/feature/karmada/karmadatest"
)

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestFurtherValuesMayNotBreakTheInstall(t *testing.T) {
	for _, c := range []struct{ method, values, refusal string }{
		{"helm", "scheduler: {replicaCount: 2, image: {pullPolicy: Always}}", ""},
		{"helm", "\ufeffinstallMode: host\r\netcd: {internal: {pvc: {size: 20Gi}}}\r\n", ""},
		{"helm", "# nothing yet", ""},
		{"helm", "global: {imagePullSecrets: [mine]}", ""},
		{"helm", "installMode: s3cret", "changes installMode"},
		{"helm", "etcd: {mode: external}", "changes etcd.mode"},
		{"helm", "etcd: {internal: {replicaCount: 3}}", "use KARMADA_ETCD_REPLICAS"},
		{"helm", "etcd: {internal: {pvc: {size: null}}}", "changes etcd.internal.pvc.size"},
		{"helm", "etcd:", "changes etcd"},
		{"helm", "certs: {mode: custom, custom: {key: s3cret}}", "changes certs.mode"},
		{"helm", "certs: {auto: {hosts: [s3cret]}}", "use KARMADA_ADDRESS"},
		{"helm", "apiServer: {labels: {app: s3cret}}", "changes apiServer.labels.app"},
		{"helm", "global: {imageRegistry: s3cret}", "KARMADA_REGISTRY"},
		{"helm", "staticResourceJob: {ttlSecondsAfterFinished: 0}", "changes staticResourceJob"},
		{"helm", "operator: {}", "does not read"},
		{"helm", "- s3cret", "not a YAML mapping"},
		{"helm", "key: [s3cret", "one YAML mapping"},
		{"operator", "operator: {replicaCount: 2}", ""},
		{"operator", "fullnameOverride: other", "changes fullnameOverride"},
		{"operator", "apiServer: {}", "the chart karmada-operator does not read"},
		{"karmadactl", "a: b", "installs no chart"},
	} {
		v := karmadatest.Given("KARMADA_VALUES=" + saved(t, c.values))
		_, err := installerFor(t, "METHOD="+c.method).readFurtherValues(t.Context(), v)
		if c.refusal == "" {
			require.NoError(t, err, c)
			continue
		}
		said := fmt.Sprint(err, fault.FixOf(err))
		require.Contains(t, said, c.refusal, c)
		require.NotContains(t, said, "s3cret", c)
	}
}

func TestFurtherValuesOnALaterRun(t *testing.T) {
	const stored = `{"agent":{"key":"s3cret"}}`
	for _, c := range []struct{ given, content, change string }{
		{"", stored, ""},
		{saved(t, "agent: # laid out anew\n  key: s3cret"), stored, ""},
		{saved(t, "agent: {key: s3cret2}"), `{"agent":{"key":"s3cret2"}}`, "as at the last run"},
		{"none", "", `should be "none"`},
	} {
		i := installerFor(t, "METHOD=helm")
		i.Values = true
		secret := i.valuesSecret()
		secret.Data = map[string][]byte{valuesKey: []byte(stored)}
		i.host = karmadatest.Cluster(secret)
		v := karmadatest.Given()
		if c.given != "" {
			v = karmadatest.Given("KARMADA_VALUES=" + c.given)
		}
		further, err := i.readFurtherValues(t.Context(), v)
		require.NoError(t, err)
		require.Equal(t, c.content, string(further.content))
		diffs := further.compare(true)
		require.Equal(t, c.change == "", len(diffs) == 0, c)
		require.Contains(t, fmt.Sprint(diffs), c.change)
		require.NotContains(t, fmt.Sprint(diffs), "s3cret")
	}
}

func TestAnEmptyFileDropsNoValues(t *testing.T) {
	i := installerFor(t, "METHOD=helm")
	i.Values = true
	secret := i.valuesSecret()
	secret.Data = map[string][]byte{valuesKey: []byte(`{"a":1}`)}
	i.host = karmadatest.Cluster(secret)
	_, err := i.readFurtherValues(t.Context(), karmadatest.Given("KARMADA_VALUES="+saved(t, "")))
	require.ErrorContains(t, err, "would drop those of the last run")
}

func TestAStoredFileThatIsGoneIsAskedFor(t *testing.T) {
	i := installerFor(t, "METHOD=helm")
	i.Values, i.PullSecret = true, true
	_, err := i.readFurtherValues(t.Context(), karmadatest.Given())
	require.ErrorContains(t, err, "hcpkit-karmada-values is gone")
	_, _, err = i.readPullSecret(t.Context(), karmadatest.Given())
	require.ErrorContains(t, err, "hcpkit-karmada-pull-secret is gone")
	_, used, err := i.readPullSecret(t.Context(), karmadatest.Given("KARMADA_PULL_SECRET=none"))
	require.NoError(t, err)
	require.False(t, used)
}

func TestAFaultyPullSecretIsRefused(t *testing.T) {
	for _, content := range []string{"", "s3cret", `{"s3cret":1}`, `{"auths":{"a.example.com":{"auth":"s3cret!"}}}`} {
		v := karmadatest.Given("KARMADA_PULL_SECRET=" + saved(t, content))
		_, _, err := installerFor(t).readPullSecret(t.Context(), v)
		require.ErrorContains(t, err, "KARMADA_PULL_SECRET", content)
		require.NotContains(t, err.Error(), "s3cret")
	}
}

func TestTheVolumeSizeCannotChangeInPlace(t *testing.T) {
	i := installerFor(t, "METHOD=helm")
	i.Finished = true
	i.earlier = new(i.Installation)
	i.further.content = []byte(`{"etcd":{"internal":{"pvc":{"size":"20Gi"}}}}`)
	require.ErrorContains(t, i.compare(nil).Conflict, "cannot be changed in place: etcd.internal.pvc.size")
	i.earlier.Values = true
	require.NoError(t, i.compare(nil).Conflict, "the stored values are lost, and this file may be the same")
}

func TestAddedComponentsAreAwaited(t *testing.T) {
	i := installerFor(t, "METHOD=helm")
	require.Empty(t, i.addedComponents())
	i.further.content = []byte(`{"components":["metricsAdapter","descheduler"]}`)
	components, err := i.components(t.Context())
	require.NoError(t, err)
	added := components[len(karmada.ComponentNames):]
	require.Equal(t, []karmada.Component{{Name: "descheduler"}, {Name: "metrics-adapter"}}, added)
	require.Equal(t, []string{"metrics-adapter"}, installerFor(t, "METHOD=operator").addedComponents())
}

func TestHelmsOutputShowsNoValue(t *testing.T) {
	further := furtherValues{content: []byte(`{"kubeconfig":{"keys":["first-line\nsecond-line"]}}`)}
	encoded := base64.StdEncoding.EncodeToString([]byte("first-line\nsecond-line"))
	want := fmt.Sprintf("cannot patch kubeconfig: %s %s", fault.Masked, fault.Masked)
	require.Equal(t, want, further.mask("cannot patch kubeconfig: second-line "+encoded))
	require.Equal(t, "as it is", furtherValues{}.mask("as it is"))
}
