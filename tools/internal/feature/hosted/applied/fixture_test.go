package applied

import (
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/config/settings"
)

type object = *unstructured.Unstructured

func asJSON(t *testing.T, text string) []byte {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return converted
}

func parse(t *testing.T, text string) object {
	t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(t, utiljson.Unmarshal(asJSON(t, text), &obj.Object))
	return obj
}

// patched does what the API server does with a merge patch.
func patched(t *testing.T, obj object, patch []byte) object {
	t.Helper()
	merged, err := jsonpatch.MergePatch([]byte(encode(obj.Object)), patch)
	require.NoError(t, err)
	return parse(t, string(merged))
}

func edited(t *testing.T, obj object, patch string) object {
	t.Helper()
	if patch == "" {
		return obj
	}
	return patched(t, obj, asJSON(t, patch))
}

// given reads settings from lines that are separated by semicolons.
func given(lines string) *settings.Values {
	v := settings.New(".")
	for line := range strings.SplitSeq("RELEASE_REPOSITORY=quay.io/ocp; RELEASE_IMAGE=4.21.0; "+lines, ";") {
		name, text, _ := strings.Cut(strings.TrimSpace(line), "=")
		v = v.With(settings.Given{Name: name, Text: text, Origin: ".env line 1"})
	}
	return v
}

// want lays the settings' patch over an object, as package hosted does.
func want(t *testing.T, v *settings.Values, patchSetting settings.Any, obj object) Wanted {
	t.Helper()
	obj = edited(t, obj, `{apiVersion: hypershift.openshift.io/v1beta1, spec: {release: {image: "`+v.Release()+`"}}}`)
	text, err := v.TextOrFile(patchSetting)
	require.NoError(t, err)
	var patch object
	if text != "" {
		patch, obj = parse(t, text), edited(t, obj, text)
		if autoScaling.in(patch.Object) != nil {
			obj = edited(t, obj, "{spec: {replicas: null}}")
		}
	}
	w, err := Want(v, obj, patch)
	require.NoError(t, err)
	w.Release = v.Release()
	return w
}

func wantPool(t *testing.T, name, lines string) Wanted {
	t.Helper()
	v := given(lines)
	return want(t, v, settings.NodePoolPatch, parse(t, `{kind: NodePool, metadata: {name: `+name+`}, spec: {
		arch: amd64, replicas: `+v.Text(settings.NodePoolReplicas)+`, nodeDrainTimeout: 0s, platform: {azure: {
			vmSize: `+v.Text(settings.VMSize)+`, image: {azureMarketplace: {}}, osDisk: {sizeGiB: 120}}}}}`))
}

func wantCluster(t *testing.T, lines string) Wanted {
	t.Helper()
	v := given(lines)
	hc := parse(t, `{kind: HostedCluster, metadata: {name: demo}, spec: {networking: {networkType: OVNKubernetes}}}`)
	var tags []any
	for _, key := range v.TagNames() {
		tags = append(tags, tree{"key": key, "value": settings.Tags.Of(v)[key]})
	}
	if tags != nil {
		clusterTags.put(hc.Object, tags)
	}
	return want(t, v, settings.ClusterPatch, hc)
}

// wantListed is a pool of a fleet file, whose spec has those fields too.
func wantListed(t *testing.T, lines, spec string) Wanted {
	t.Helper()
	model := wantPool(t, "demo", lines)
	pool := edited(t, model.Object, `{metadata: {name: demo-infra, labels: {hcpkit/fleet: f}}, spec: `+spec+`}`)
	w, err := WantListed(given(lines), pool, model)
	require.NoError(t, err)
	w.InFleet, w.Release = true, model.Release
	return w
}

func unrecorded(obj object) object {
	obj = obj.DeepCopy()
	Forget(obj)
	return obj
}

// byDay2 returns the object after a day 2 task's patch, and the lines that the task prints.
func byDay2(t *testing.T, s Source, live object, patch string) (object, Lines) {
	t.Helper()
	marked, lines, err := s.Mark(live, asJSON(t, patch))
	require.NoError(t, err)
	return patched(t, live, marked), lines
}

func compare(t *testing.T, w Wanted, live object) Object {
	t.Helper()
	o, err := Compare(w, live)
	require.NoError(t, err)
	return o
}

func verdicts(o Object) string {
	var found []string
	for _, f := range o.Fields {
		found = append(found, f.Path.String()+": "+string(f.Verdict))
	}
	return strings.Join(found, "; ")
}

// synced returns the live object after its settlement, and proves that a second one has nothing to write.
func synced(t *testing.T, o Object, leave ...Path) object {
	t.Helper()
	s, err := o.Settle(leave...)
	require.NoError(t, err)
	if s.Patch == nil {
		return o.Live
	}
	live := patched(t, o.Live, s.Patch)
	require.JSONEq(t, encode(s.After.Object), encode(live.Object))
	again, err := compare(t, o.Wanted, live).Settle(leave...)
	require.NoError(t, err)
	require.Empty(t, string(again.Patch))
	return live
}
