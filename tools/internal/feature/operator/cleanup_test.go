package operator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/kube"
)

func TestARemovalDeletesOnlyWhatTheInstallMade(t *testing.T) {
	since := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	made := func(namespace, name string, age time.Duration) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: metav1.NewTime(since.Add(-age))}
	}
	binding := func(age time.Duration, kind string) client.Object {
		subjects := []rbacv1.Subject{{Kind: kind, Name: ExternalDNSDeployment}}
		return &rbacv1.ClusterRoleBinding{ObjectMeta: made("", SharedRights, age), Subjects: subjects}
	}
	recorded := &record{Since: since, Objects: []kube.Ref{
		{APIVersion: "v1", Kind: "Namespace", Name: "hypershift"},
		{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "hypershift", Name: "operator"},
		{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRoleBinding", Name: SharedRights},
	}}
	ourNamespace := func() client.Object { return &corev1.Namespace{ObjectMeta: kube.Meta("", "hypershift")} }
	const deployment, namespace = "deployment/hypershift/operator", "namespace/hypershift"
	for name, c := range map[string]struct {
		objects        []client.Object
		deleted, notes []string
		returnRights   bool
	}{
		"the Deployment goes first, and the record last": {
			objects: []client.Object{ourNamespace(), binding(0, "ServiceAccount")},
			deleted: []string{deployment, "clusterrolebinding/external-dns", namespace},
		},
		"another's namespace": {
			objects: []client.Object{&corev1.Namespace{ObjectMeta: made("", "hypershift", 0)}},
			deleted: []string{deployment, "configmap/hypershift/hcpkit-install"},
			notes:   []string{"keeps Namespace hypershift: hcpkit did not create it"},
		},
		"rights that the ExternalDNS Operator has taken": {
			objects: []client.Object{ourNamespace(), binding(0, "Group")},
			deleted: []string{deployment, namespace},
			notes:   []string{"keeps ClusterRoleBinding external-dns: the ExternalDNS Operator uses it"},
		},
		"rights that the installer has overwritten": {
			objects:      []client.Object{ourNamespace(), binding(time.Hour, "ServiceAccount")},
			deleted:      []string{deployment, namespace},
			notes:        []string{"keeps ClusterRoleBinding external-dns: it was there before hcpkit's install"},
			returnRights: true,
		},
	} {
		o, _ := operatorWith(t, "", append(c.objects, running("operator", "image:1"))...)
		plan, err := o.planRemoval(t.Context(), recorded)
		require.NoError(t, err, name)
		var deleted []string
		for _, ref := range plan.deleted {
			deleted = append(deleted, ref.Key())
		}
		require.Equal(t, c.deleted, deleted, name)
		require.Equal(t, c.notes, plan.notes, name)
		require.Equal(t, c.returnRights, plan.returnRights, name)
	}
}

func TestACRDStaysWhileItsFamilyServesOtherSoftware(t *testing.T) {
	byOLM := map[string]string{"olm.managed": "true"}
	crds := []metav1.PartialObjectMetadata{
		{ObjectMeta: kube.Meta("", "machines.cluster.x-k8s.io")},
		{ObjectMeta: metav1.ObjectMeta{Name: "awsclusters.infrastructure.cluster.x-k8s.io", Labels: byOLM}},
		{ObjectMeta: kube.Meta("", "ipaddresses.ipam.cluster.x-k8s.io")},
		{ObjectMeta: kube.Meta("", hostedClusterCRD)},
	}
	o, _ := operatorWith(t, "")
	var plan removal
	require.NoError(t, o.planUnusedCRDs(t.Context(), crds, nil, &plan))
	require.Equal(t, removal{
		deleted:  []kube.Ref{crdRef(crds[2].Name), crdRef(crds[3].Name)},
		keptCRDs: []kube.Ref{crdRef(crds[0].Name)},
		notes: []string{
			"keeps CRD " + crds[1].Name + ": it was there before hcpkit's install",
			"keeps CRD " + crds[0].Name + ": other software manages " + crds[1].Name,
		},
	}, plan)
}
