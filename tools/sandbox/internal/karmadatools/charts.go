package karmadatools

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/sandbox/internal/kubeapi"
)

//go:embed values.yaml
var defaultValues []byte

type chartComponent struct {
	Image        struct{ Registry, Repository, Tag string }
	ReplicaCount int32
	Affinity     *corev1.Affinity
	Strategy     appsv1.DeploymentStrategy
}

type chartValues struct {
	APIServer, AggregatedAPIServer, KubeControllerManager, ControllerManager, Scheduler, Webhook, Operator, Kubectl chartComponent

	Components []string
	Global     struct {
		ImageRegistry    string
		ImagePullSecrets []string
	}
	StaticResourceJob struct{ TTLSecondsAfterFinished *int32 }
	Etcd              struct {
		Affinity *corev1.Affinity
		Internal struct {
			chartComponent
			StorageType string
			PVC         struct{ StorageClass, Size string }
		}
	}
}

// readValues lays each file over the ones before it. As in Helm, maps merge, lists are replaced and null deletes.
func readValues(files []string) (values chartValues, err error) {
	merged, err := yaml.YAMLToJSON(defaultValues)
	if err != nil {
		return values, err
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			text, err = yaml.YAMLToJSON(text)
		}
		if err == nil {
			merged, err = jsonpatch.MergePatch(merged, text)
		}
		if err != nil {
			return values, fmt.Errorf("failed to parse %s: %w", file, err)
		}
	}
	err = yaml.Unmarshal(merged, &values)
	return values, err
}

func (v chartValues) part(program string, c chartComponent) Part {
	image := cmp.Or(v.Global.ImageRegistry, c.Image.Registry) + "/" + c.Image.Repository + ":" + c.Image.Tag
	return Part{Program: program, Image: image, Replicas: c.ReplicaCount, Affinity: c.Affinity, Strategy: c.Strategy}
}

// render gives the objects of the chart that has that name. It never opens the chart.
func render(chart, namespace string, valuesFiles []string) (Installer, []client.Object, error) {
	if _, err := os.Stat(chart); err != nil && !strings.HasPrefix(chart, "https://") {
		return "", nil, fmt.Errorf("path %q not found", chart)
	}
	values, err := readValues(valuesFiles)
	if err != nil {
		return "", nil, err
	}
	if strings.Contains(filepath.Base(chart), "operator") {
		objects, err := values.operatorObjects(namespace)
		return operatorChart, objects, err
	}
	objects, err := values.planeObjects(namespace)
	return Chart, objects, err
}

func (v chartValues) operatorObjects(namespace string) ([]client.Object, error) {
	if len(v.Global.ImagePullSecrets) > 0 {
		return nil, errors.New("YAML parse error on karmada-operator/templates/karmada-operator-deployment.yaml")
	}
	deployment := Plan{Installer: operatorChart, Namespace: namespace}.deployment(v.part(Operator, v.Operator))
	deployment.Spec.Template.Spec.ServiceAccountName = Operator
	return []client.Object{&corev1.ServiceAccount{ObjectMeta: operatorChart.Meta(namespace, Operator)}, deployment}, nil
}

func (v chartValues) planeObjects(namespace string) ([]client.Object, error) {
	etcd := v.Etcd.Internal
	etcd.Affinity = v.Etcd.Affinity
	plan := Plan{Installer: Chart, Namespace: namespace, PullSecrets: v.Global.ImagePullSecrets, Parts: []Part{
		v.part(Etcd, etcd.chartComponent),
		v.part(APIServer, v.APIServer),
		v.part("karmada-aggregated-apiserver", v.AggregatedAPIServer),
		v.part(KubeControllers, v.KubeControllerManager),
		v.part(ControllerManager, v.ControllerManager),
		v.part(Scheduler, v.Scheduler),
		v.part("karmada-webhook", v.Webhook),
	}}
	for _, added := range [][2]string{{"descheduler", "descheduler"}, {"metricsAdapter", "metrics-adapter"}, {"search", "search"}} {
		if name := "karmada-" + added[1]; slices.Contains(v.Components, added[0]) {
			plan.Parts = append(plan.Parts, Part{Program: name, Image: "docker.io/karmada/" + name, Replicas: 1})
		}
	}
	if etcd.StorageType == "pvc" {
		plan.StorageClass, plan.Size = etcd.PVC.StorageClass, etcd.PVC.Size
	}
	workloads, err := plan.Objects()
	job := &batchv1.Job{ObjectMeta: Chart.Meta(namespace, StaticResources), Spec: batchv1.JobSpec{
		TTLSecondsAfterFinished: v.StaticResourceJob.TTLSecondsAfterFinished,
		Template:                plan.template(v.part(StaticResources, v.Kubectl)),
	}}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	job.Spec.Template.Spec.ServiceAccountName = hookAccount
	return append(append(hookRights(namespace), workloads...), job), err
}

const hookAccount = "karmada-hook-job"

// hookRights stay behind when the chart is uninstalled, as all that a hook made does.
func hookRights(namespace string) []client.Object {
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: hookAccount}},
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: hookAccount}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: hookAccount},
			RoleRef:    kubeapi.RoleRef("ClusterRole", hookAccount),
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: hookAccount}},
		},
	}
}
