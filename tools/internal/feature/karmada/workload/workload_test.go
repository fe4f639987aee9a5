package workload

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

func parse(t *testing.T, documents ...string) []*unstructured.Unstructured {
	objects, err := kube.ParseManifests([]byte(strings.Join(documents, "\n---\n")))
	require.NoError(t, err)
	return objects
}

func manifest(apiVersion, kind, namespace, name string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s}}", apiVersion, kind, namespace, name)
}

// load reads manifests for a control plane that knows a few kinds.
func load(t *testing.T, documents ...string) (*workload, error) {
	kinds := meta.NewDefaultRESTMapper(nil)
	kinds.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	kinds.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	kinds.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	kinds.Add(policyKind, meta.RESTScopeNamespace)
	kinds.Add(policyKind.GroupVersion().WithKind("OverridePolicy"), meta.RESTScopeNamespace)
	plane := &kube.Client{Client: fake.NewClientBuilder().WithRESTMapper(kinds).Build()}
	w := &workload{plane: &karmada.Client{Client: plane}, path: "web.yaml"}
	return w, w.load(parse(t, documents...))
}

func TestFilesThatCannotBeSent(t *testing.T) {
	secret := manifest("v1", "Secret", "web", "a")
	for want, documents := range map[string][]string{
		"does not know this kind":        {manifest("v1", "Secrte", "web", "a")},
		"from namespace kube-system":     {manifest("v1", "Secret", "kube-system", "a")},
		"from namespace karmada-es-east": {manifest("v1", "Namespace", "", "karmada-es-east")},
		"what has no namespace":          {manifest("v1", "Node", "", "a")},
		"writes the policies itself":     {manifest("policy.karmada.io/v1alpha1", "PropagationPolicy", "web", "a")},
		"the file has it twice":          {secret, secret},
		"holds nothing to send":          {manifest("policy.karmada.io/v1alpha1", "OverridePolicy", "web", "a")},
	} {
		_, err := load(t, documents...)
		require.ErrorContains(t, err, want)
	}
}

func TestPoliciesComeBeforeTheirObjectAndNoScriptQuotesTheFile(t *testing.T) {
	w, err := load(t, manifest("v1", "Secret", "", "a"), manifest("policy.karmada.io/v1alpha1", "OverridePolicy", "default", "b"))
	require.NoError(t, err)
	b := graph.NewBuilder()
	w.addSteps(b)
	var titles, script []string
	for _, step := range b.Steps() {
		titles = append(titles, step.Title)
		script = append(script, step.Explain(t.Context(), false)...)
	}
	want := []string{"Namespace default", "OverridePolicy default/b", "PropagationPolicy default/a-secret", "Secret default/a"}
	require.Equal(t, want, titles)
	require.Len(t, script, 3)
	require.Contains(t, script[2], "--filename web.yaml")
}

func TestASavedObjectIsSentWithoutWhatItsClusterAdded(t *testing.T) {
	w, err := load(t, `{apiVersion: v1, kind: Secret, data: {a: Yg==}, status: {}, metadata: {
  name: a, namespace: web, uid: u, resourceVersion: "7", creationTimestamp: "2026-01-02T03:04:05Z",
  managedFields: [{manager: kubectl}], ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: v}]}}`)
	require.NoError(t, err)
	var sent []byte
	record := func(_ context.Context, _ client.WithWatch, obj client.Object, p client.Patch, _ ...client.PatchOption) (err error) {
		sent, err = p.Data(obj)
		return err
	}
	w.plane.Client.Client = interceptor.NewClient(w.plane.Client.Client.(client.WithWatch), interceptor.Funcs{Patch: record})
	step := kube.Apply(w.plane.Client, "id", w.objects[0], kube.ApplyOptions{TryMissing: true})
	_, state, err := step.Look(t.Context())
	require.NoError(t, err)
	require.NoError(t, state.Conflict)
	require.JSONEq(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "data": {"a": "Yg=="},
		"metadata": {"name": "a", "namespace": "web", "labels": {%q: %q}}}`, kube.OwnerLabel, kube.Owner), string(sent))
}

func TestEachObjectHasAPolicyOfItsOwn(t *testing.T) {
	policy := func(name string) string {
		role := &unstructured.Unstructured{}
		role.SetKind("Role")
		role.SetName(name)
		return policyFor(role, placement{}).GetName()
	}
	require.Equal(t, "a-b-role", policy("a-b"))
	require.Regexp(t, `^a-b-role-[0-9a-f]{8}$`, policy("a:b"))
	require.NotEqual(t, policy("a:b"), policy("A:b"))
}
