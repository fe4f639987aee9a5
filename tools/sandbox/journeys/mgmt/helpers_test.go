// Package mgmt_test follows the HyperShift operator through its whole life.
package mgmt_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/kube"
	"hcpkit/tools/sandbox/internal/harness"
)

func exists(t *testing.T, box *harness.Sandbox, ref kube.Ref) bool {
	t.Helper()
	err := box.Kube.Get(t.Context(), client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, ref.Object())
	if kube.Absent(err) {
		return false
	}
	require.NoError(t, err)
	return true
}

func crd(name string) kube.Ref {
	return kube.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: name}
}

func operator(t *testing.T, box *harness.Sandbox) *appsv1.Deployment {
	t.Helper()
	var deployment appsv1.Deployment
	require.NoError(t, box.Kube.Get(t.Context(), client.ObjectKey{Namespace: "hypershift", Name: "operator"}, &deployment))
	return &deployment
}

func container(t *testing.T, box *harness.Sandbox) corev1.Container {
	t.Helper()
	return operator(t, box).Spec.Template.Spec.Containers[0]
}

// installerTraces lists the Jobs, bindings, Secrets and Leases of installers.
func installerTraces(t *testing.T, box *harness.Sandbox) (traces []string) {
	t.Helper()
	lists := []client.ObjectList{
		&batchv1.JobList{},
		&rbacv1.ClusterRoleBindingList{},
		&corev1.SecretList{},
		&coordinationv1.LeaseList{},
	}
	for _, list := range lists {
		require.NoError(t, box.Kube.List(t.Context(), list))
		require.NoError(t, meta.EachListItem(list, func(item runtime.Object) error {
			title := kube.Title(item.(client.Object))
			if strings.Contains(title, "hcpkit-installer") || strings.Contains(title, "hcpkit-operator") {
				traces = append(traces, title)
			}
			return nil
		}))
	}
	return traces
}
