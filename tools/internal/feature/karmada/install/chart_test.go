package install

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/kube"
)

// rendered are the objects, hooks included, that the real Helm makes of the real chart and our values.
func rendered(t *testing.T, i installer) map[string]*unstructured.Unstructured {
	folder := os.Getenv("SANDBOX_KARMADA")
	if folder == "" {
		t.Skip("SANDBOX_KARMADA is not set, so there is no real Helm or chart")
	}
	charts, err := filepath.Glob(filepath.Join(folder, i.release()+"-chart-*.tgz"))
	require.NoError(t, err)
	require.NotEmpty(t, charts)
	values, err := i.values()
	require.NoError(t, err)
	args := []string{"template", i.release(), charts[0], "--namespace", i.Namespace, "--values", "-"}
	helm := exec.Command(filepath.Join(folder, "helm"), args...)
	helm.Stdin, helm.Stderr = bytes.NewReader(values), t.Output()
	text, err := helm.Output()
	require.NoError(t, err)
	objects, err := kube.ParseManifests(text)
	require.NoError(t, err)
	byTitle := map[string]*unstructured.Unstructured{}
	for _, obj := range objects {
		byTitle[kube.Title(obj)] = obj
	}
	return byTitle
}

func renderedAs[T any](t *testing.T, objects map[string]*unstructured.Unstructured, name client.Object) *T {
	require.Contains(t, objects, kube.Title(name))
	obj, err := kube.Decode[T](objects[kube.Title(name)])
	require.NoError(t, err)
	return obj
}

func TestTheRealChartIsAsHighAvailabilityNeedsIt(t *testing.T) {
	i := installerFor(t, "METHOD=helm", "KARMADA_HA=1")
	i.Address = "k.example.com:443"
	objects := rendered(t, i)

	// Helm would undo our changes to fields that the chart sets.
	etcd := renderedAs[appsv1.StatefulSet](t, objects, i.etcdSet())
	require.Empty(t, etcd.Spec.PodManagementPolicy)
	require.Equal(t, i.etcdPeers().Name, etcd.Spec.ServiceName)
	require.NotContains(t, objects[kube.Title(i.etcdPeers())].Object["spec"], "publishNotReadyAddresses")
	for title, obj := range objects {
		require.NotContains(t, obj.GetAnnotations()["helm.sh/hook"], "post-install", "%s would wait for etcd", title)
	}

	server := renderedAs[appsv1.Deployment](t, objects, &appsv1.Deployment{ObjectMeta: kube.Meta(i.Namespace, "karmada-apiserver")})
	require.NotEmpty(t, etcd.Spec.Template.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	require.NotEmpty(t, server.Spec.Template.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	require.Equal(t, 1, server.Spec.Strategy.RollingUpdate.MaxUnavailable.IntValue(), "an upgrade must free a node")

	job := renderedAs[batchv1.Job](t, objects, i.staticResourceJob())
	require.EqualValues(t, 86400, *job.Spec.TTLSecondsAfterFinished)
}

func TestEveryPodOfTheRealChartsGetsThePullSecret(t *testing.T) {
	for method, least := range map[string]int{"helm": 10, "operator": 1} {
		i := installerFor(t, "METHOD="+method)
		i.PullSecret = true
		var pods int
		for title, obj := range rendered(t, i) {
			if kind := obj.GetKind(); kind != "Deployment" && kind != "StatefulSet" && kind != "Job" {
				continue
			}
			pods++
			workload, err := kube.Decode[appsv1.Deployment](obj)
			require.NoError(t, err)
			pod := workload.Spec.Template
			if method == "helm" {
				require.Contains(t, pod.Spec.ImagePullSecrets, pullSecretReference, title)
				continue
			}
			require.Contains(t, operatorAccounts, pod.Spec.ServiceAccountName, title)
			require.Equal(t, operatorRelease, pod.Labels[instanceLabel], title)
		}
		require.GreaterOrEqual(t, pods, least, method)
	}
}
