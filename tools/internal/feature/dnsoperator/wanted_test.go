package dnsoperator

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const sample = `apiVersion: externaldns.olm.openshift.io/v1alpha1
kind: ExternalDNS
metadata: {name: one}
spec: {provider: {type: AWS}, source: {type: OpenShiftRoute}}
`

func folderOf(t *testing.T, contents map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range contents {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func TestACheckoutsSamplesAreTakenAsTheyAre(t *testing.T) {
	const checkout = repository + "/tools/sandbox/journeys/dnsoperator/testdata"
	all, err := readInstances(checkout, aws)
	require.NoError(t, err)
	intervals := map[string]int32{}
	for _, e := range all {
		require.Equal(t, apiVersion, e.APIVersion)
		intervals[e.Name] = e.Spec.IntervalSeconds
	}
	require.Equal(t, map[string]int32{"routes": 120, "shops": 0, "banks": 0}, intervals, "of two versions, v1beta1 counts")

	_, err = readInstances(checkout, infoblox)
	require.ErrorContains(t, err, "PROVIDER is Infoblox")
}

func TestFaultyFilesAreRefused(t *testing.T) {
	for content, want := range map[string]string{
		sample + "---\n" + sample: "ExternalDNS one twice",
		sample + "zones: [a]":     `unknown field "zones"`,
		sample + "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}}": "has Secret s",
	} {
		_, err := readInstances(filepath.Join(folderOf(t, map[string]string{"a.yaml": content}), "a.yaml"), "")
		require.ErrorContains(t, err, want)
	}
}

func TestAFolderSavedOnWindowsIsRead(t *testing.T) {
	saved := func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	dir := folderOf(t, map[string]string{"kustomization.yaml": saved("resources:\r\n- a.yaml\r\n"), "a.yaml": saved(sample)})
	all, err := readInstances(dir, "")
	require.NoError(t, err)
	require.Equal(t, "one", all[0].Name)
}

func TestARemoteBaseIsNotFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was fetched") }))
	defer server.Close()
	remote := server.URL + "/a/b.yaml"
	plugin := "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: '" + remote + "'}"
	for _, contents := range []map[string]string{
		{"kustomization.yaml": "resources: ['" + remote + "']"},
		{"kustomization.yaml": "resources: [base]", "base/Kustomization": "bases: ['" + remote + "']"},
		{"kustomization.yaml": "patches: [{path: '" + remote + "'}]"},
		{"kustomization.yaml": "configMapGenerator: [{name: c, files: ['key=" + remote + "']}]"},
		{"kustomization.yaml": "transformers: [plugin.yaml]", "plugin.yaml": plugin},
		{"kustomization.yaml": `transformers: ["` + plugin + `"]`},
	} {
		_, err := readInstances(folderOf(t, contents), "")
		require.ErrorContains(t, err, "which hcpkit does not fetch", contents)
	}
	for _, base := range []string{"github.com/a/b//c", "git@git.example.com:a/b", "ssh://git.example.com/a/b"} {
		require.Equal(t, base, remoteIn("resources: ['"+base+"']", true))
	}
	require.Empty(t, remoteIn("commonAnnotations: {docs: 'https://example.com'}\nresources: [../base]", true))
}

func TestMissingCredentialsAreAdded(t *testing.T) {
	e := &externalDNS{}
	e.Name = "one"
	e.Spec.Provider = provider{Type: infoblox, Infoblox: &infobloxOptions{GridHost: "grid"}}
	e.addCredentials(nil, true)
	require.Equal(t, &infobloxOptions{Credentials: secretRef{"one-dns-credentials"}, GridHost: "grid"}, e.Spec.Provider.Infoblox)

	e.Spec.Provider = provider{Type: aws}
	e.addCredentials(nil, false)
	require.Empty(t, e.Spec.Provider.secret(), "OpenShift may mint them")
}
