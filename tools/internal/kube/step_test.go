package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/applyconfigurations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/graph"
)

// oneObject is an API server that holds at most one object, which any write replaces whole.
type oneObject struct {
	client.Client
	stored []byte
	// patchErrs answer the next patches.
	patchErrs []error
	// patched lists the namespace of each patch.
	patched []string
}

var errNotFound = apierrors.NewNotFound(schema.GroupResource{}, "a")

func (s *oneObject) Get(_ context.Context, _ client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	if s.stored == nil {
		return errNotFound
	}
	return json.Unmarshal(s.stored, obj)
}

func (s *oneObject) Create(_ context.Context, obj client.Object, _ ...client.CreateOption) (err error) {
	if s.stored != nil {
		return apierrors.NewAlreadyExists(schema.GroupResource{}, "a")
	}
	s.stored, err = json.Marshal(obj)
	return err
}

func (s *oneObject) Patch(_ context.Context, obj client.Object, patch client.Patch, options ...client.PatchOption) error {
	s.patched = append(s.patched, obj.GetNamespace())
	if len(s.patchErrs) > 0 {
		err := s.patchErrs[0]
		s.patchErrs = s.patchErrs[1:]
		return err
	}
	data, err := patch.Data(obj)
	if !slices.Contains(options, client.PatchOption(client.DryRunAll)) {
		s.stored = data
	}
	return errors.Join(err, json.Unmarshal(data, obj))
}

const ours = "labels: {" + OwnerLabel + ": " + Owner + "}"

func object(t *testing.T, kind, metadata, rest string) *unstructured.Unstructured {
	t.Helper()
	text := fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {namespace: ns, name: a, %s}, %s}", kind, metadata, rest)
	objects, err := ParseManifests([]byte(text))
	require.NoError(t, err)
	return objects[0]
}

// serving takes nil for an empty server.
func serving(t *testing.T, live *unstructured.Unstructured) (*oneObject, *Client) {
	t.Helper()
	server := &oneObject{}
	if live != nil {
		require.NoError(t, server.Create(t.Context(), live))
	}
	return server, &Client{Client: server}
}

func TestCreateOnce(t *testing.T) {
	want := &corev1.ConfigMap{ObjectMeta: Meta("ns", "a"), Data: map[string]string{"k": "ours"}}
	want.Labels, want.ResourceVersion = nil, "7"
	_, c := serving(t, nil)
	spec := CreateOnce(c, "id", want)
	live, state, err := spec.Look(t.Context())
	require.NoError(t, err)
	require.Nil(t, live)
	require.Zero(t, state)
	live, err = spec.Apply(t.Context(), graph.Seen[*corev1.ConfigMap]{})
	require.NoError(t, err)
	require.Equal(t, Meta("ns", "a"), live.ObjectMeta)
	require.Nil(t, want.Labels, "the caller's object stays as it is")

	_, c = serving(t, object(t, "ConfigMap", "deletionTimestamp: '2026-01-02T03:04:05Z'", "data: {other: theirs}"))
	spec = CreateOnce(c, "id", want)
	_, state, err = spec.Look(t.Context())
	require.NoError(t, err)
	require.True(t, state.Foreign)
	require.ErrorContains(t, state.Conflict, "ConfigMap ns/a is being deleted")
	live, err = spec.Apply(t.Context(), graph.Seen[*corev1.ConfigMap]{})
	require.NoError(t, err)
	require.Equal(t, map[string]string{"other": "theirs"}, live.Data, "the value is that of the run that was quicker")
}

func TestWhatApplySees(t *testing.T) {
	errServer, errTaken := errors.New("no"), errors.New("taken")
	outlast := ApplyOptions{Refused: func(error) error { return nil }}
	old := object(t, "ConfigMap", "uid: u, "+ours, "data: {k: old, gone: x}, list: [{a: 1}], status: {a: 1}")
	want := object(t, "ConfigMap", "resourceVersion: '7'", "data: {k: new}, list: [{a: 0}]")
	for name, c := range map[string]struct {
		live, want *unstructured.Unstructured
		options    ApplyOptions
		patchErrs  []error
		diffs      string
		conflict   error
		tried      []string
	}{
		"missing": {want: want},
		"missing, with its namespace": {
			want: want, options: ApplyOptions{TryMissing: true}, patchErrs: []error{errNotFound}, tried: []string{"ns", "kube-public"},
		},
		"someone else's":             {live: want, want: want, options: ApplyOptions{Taken: errTaken}, conflict: errTaken},
		"someone else's, and usable": {live: want, want: want},
		"unchanged":                  {live: old, want: old, tried: []string{"ns"}},
		"changed": {
			live: old, want: want, tried: []string{"ns"},
			diffs: `data.gone is "x", should be "";data.k is "old", should be "new";list[0].a is "1", should be "0";`,
		},
		"private": {
			live: old, want: object(t, "ConfigMap", "annotations: {a: b}", "data: {k: new}, list: [{a: 1}]"),
			options: ApplyOptions{Private: true}, tried: []string{"ns"},
			diffs: `annotations is "as given before", should be "as given now";data is "as given before", should be "as given now";`,
		},
		"a Secret": {
			live: object(t, "Secret", ours, "data: {k: b2xk}"), want: object(t, "Secret", "", "data: {k: bmV3}"), tried: []string{"ns"},
			diffs: `data.k is "another value", should be "the given value";`,
		},
		"refused": {live: old, want: want, patchErrs: []error{errServer}, conflict: errServer, tried: []string{"ns"}},
		"refused for now, and unchanged": {
			live: old, want: old, options: outlast, patchErrs: []error{errServer}, tried: []string{"ns"},
		},
		"refused for now, and changed": {
			live: old, want: object(t, "ConfigMap", "", "data: {k: new}"),
			options: outlast, patchErrs: []error{errServer}, tried: []string{"ns"},
			diffs: `data.k is "old", should be "new";`,
		},
		"refused for now, and a Secret": {
			live: object(t, "Secret", ours, "data: {k: b2xk}"), want: object(t, "Secret", "", "data: {k: bmV3}"),
			options: outlast, patchErrs: []error{errServer}, tried: []string{"ns"},
			diffs: `data.k is "another value", should be "the given value";`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			server, cluster := serving(t, c.live)
			server.patchErrs = c.patchErrs
			if c.options.Refused == nil {
				c.options.Refused = func(err error) error { return err }
			}
			before := server.stored
			_, state, err := Apply(cluster, "id", c.want, c.options).Look(t.Context())
			require.NoError(t, err)
			var diffs string
			for _, diff := range state.Diffs {
				diffs += diff.String() + ";"
			}
			require.Equal(t, c.diffs, diffs)
			require.ErrorIs(t, state.Conflict, c.conflict)
			require.Equal(t, c.tried, server.patched)
			require.Equal(t, before, server.stored, "a look writes nothing")
		})
	}
}

func TestApplySendsOnlyWhatOneWouldWrite(t *testing.T) {
	server, c := serving(t, nil)
	printed := object(t, "ConfigMap", "uid: u, resourceVersion: '7'", "data: {k: v}, status: {a: 1}")
	_, err := Apply(c, "id", printed, ApplyOptions{}).Apply(t.Context(), graph.Seen[graph.NoValue]{})
	require.NoError(t, err)
	want, err := object(t, "ConfigMap", ours, "data: {k: v}").MarshalJSON()
	require.NoError(t, err)
	require.JSONEq(t, string(want), string(server.stored))
}

func TestPatchNamesTheFieldsThatItChanges(t *testing.T) {
	live := object(t, "Pod", "", "spec: {same: {a: 1, b: 2}, gone: 1, list: [1, 2]}")
	patch := []byte(`{"spec": {"same": {"b": 2}, "gone": null, "list": [1], "new": "x"}}`)
	_, state, err := Patch(nil, "id", live, patch).Look(t.Context())
	require.NoError(t, err)
	require.Equal(t, []graph.Diff{
		{Field: "spec.gone", Want: "unset", Have: "1"},
		{Field: "spec.list", Want: "[1]", Have: "[1,2]"},
		{Field: "spec.new", Want: "x", Have: "unset"},
	}, state.Diffs)
}

func TestNoStepShowsASecret(t *testing.T) {
	secret := object(t, "Secret", "", "stringData: {k: hunter2}")
	patch := Patch(nil, "id", secret, []byte(`{"stringData": {"k": "hunter3"}}`))
	b := graph.NewBuilder()
	graph.Add(b, patch)
	graph.Add(b, CreateOnce(nil, "create", secret))
	graph.Add(b, Apply(nil, "apply", secret, ApplyOptions{}))
	for _, step := range b.Steps() {
		script := step.Explain(t.Context(), false)
		require.Equal(t, []string{"# Create Secret ns/a yourself. Its content is not shown."}, script)
	}
	_, state, err := patch.Look(t.Context())
	require.NoError(t, err)
	require.Equal(t, []graph.Diff{{Field: "stringData.k", Want: "the given value", Have: "another value"}}, state.Diffs)
}

func TestARefusalQuotesNoValueOfASecret(t *testing.T) {
	options := ApplyOptions{TryMissing: true, Refused: func(err error) error { return err }}
	for _, content := range []string{"stringData: {pin: 314159}", "stringData: '314159'", "stringData: {pin: ['314159']}"} {
		secret := object(t, "Secret", "", content)
		_, mistyped := applyconfigurations.NewTypeConverter(Scheme).ObjectToTyped(secret)
		require.ErrorContains(t, mistyped, "314159", "these are the API server's own words")
		refusal := func() error { return &apierrors.StatusError{ErrStatus: metav1.Status{Message: mistyped.Error()}} }
		server, c := serving(t, nil)
		server.patchErrs = []error{refusal(), refusal()}

		_, state, err := Apply(c, "id", secret, options).Look(t.Context())
		require.NoError(t, err)
		for _, err := range []error{state.Conflict, c.ApplyObject(t.Context(), secret)} {
			require.ErrorContains(t, err, ".stringData")
			require.NotContains(t, err.Error(), "314159")
		}
	}
}
