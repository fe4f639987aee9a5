// Package karmada runs the karmada tasks in the sandbox, as a user would.
package karmada

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/sandbox/internal/harness"
)

const (
	clusterKind = "cluster.karmada.io/v1alpha1 Cluster"
	unchanged   = "Nothing to change."
	// timeout turns a task that would wait for an hour into a failure.
	timeout = "TIMEOUT=5m"
)

// simulated is false when the journeys run under Karmada's real programs.
func simulated() bool { return os.Getenv("SANDBOX_KARMADA") == "" }

// alongside lets the journeys overlap, since they mostly wait for Kubernetes. The real programs need the processors.
func alongside(t *testing.T) {
	if simulated() {
		t.Parallel()
	}
}

// object takes its kind as "apiVersion Kind".
func object(kind, namespace, name string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	version, kind, _ := strings.Cut(kind, " ")
	o.SetAPIVersion(version)
	o.SetKind(kind)
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

func get(t *testing.T, c client.Client, kind, namespace, name string) *unstructured.Unstructured {
	t.Helper()
	o := object(kind, namespace, name)
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(o), o))
	return o
}

// snapshot maps the objects of every kind that joining or installing makes to their UIDs.
func snapshot(t *testing.T, c client.Client) map[string]string {
	t.Helper()
	const rbac = "rbac.authorization.k8s.io/v1 "
	all := map[string]string{}
	for _, kind := range []string{
		"v1 Namespace", "v1 Secret", "v1 ConfigMap", "v1 ServiceAccount", "v1 Service", "v1 PersistentVolumeClaim",
		"apps/v1 Deployment", "apps/v1 StatefulSet",
		rbac + "Role", rbac + "RoleBinding", rbac + "ClusterRole", rbac + "ClusterRoleBinding", "coordination.k8s.io/v1 Lease",
		"certificates.k8s.io/v1 CertificateSigningRequest", clusterKind, "work.karmada.io/v1alpha1 Work",
	} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(object(kind+"List", "", "").GroupVersionKind())
		if err := c.List(t.Context(), &list); !meta.IsNoMatchError(err) {
			require.NoError(t, err)
		}
		for _, item := range list.Items {
			all[item.GetKind()+" "+item.GetNamespace()+"/"+item.GetName()] = string(item.GetUID())
		}
	}
	return all
}

// useRealCRDs puts Karmada's own definitions in place of the sandbox's open ones, where they are at hand.
func useRealCRDs(t *testing.T, c client.Client, names ...string) {
	t.Helper()
	if !simulated() { // The real installers bring their own.
		return
	}
	if os.Getenv("HCPKIT_UPSTREAM") == "" {
		t.Log("HCPKIT_UPSTREAM is not set, so the check against Karmada's own CRDs is skipped")
		return
	}
	for _, name := range names {
		var crd, open extv1.CustomResourceDefinition
		require.NoError(t, yaml.Unmarshal(harness.ReadFile(t, harness.Upstream(t, "other-crds", name)), &crd))
		require.NoError(t, client.IgnoreAlreadyExists(c.Create(t.Context(), crd.DeepCopy())))
		harness.Eventually(t, func() error {
			if err := c.Get(t.Context(), client.ObjectKeyFromObject(&crd), &open); err != nil {
				return err
			}
			open.Spec = crd.Spec
			return c.Update(t.Context(), &open)
		})
	}
}

// records decodes the JSON lines that have the key.
func records[T any](t *testing.T, result harness.Result, key string) (all []T) {
	t.Helper()
	for line := range strings.Lines(result.Stdout) {
		var keys map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(line), &keys), "stdout holds JSON alone")
		if keys[key] != nil {
			var record T
			require.NoError(t, json.Unmarshal([]byte(line), &record))
			all = append(all, record)
		}
	}
	return all
}

func sample(t *testing.T, name string) string {
	return filepath.Join(harness.Root(t), "config", "karmada", name)
}

func write(t *testing.T, name, content string) string {
	return harness.WriteFile(t, filepath.Join(t.TempDir(), name), []byte(content))
}
