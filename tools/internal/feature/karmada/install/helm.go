package install

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/karmada"
)

const (
	// planeName is that of the control plane's Helm release, or of the operator's Karmada object.
	planeName       = "karmada"
	operatorRelease = "karmada-operator"
)

type chartImage struct {
	Registry   string `json:"registry"`
	Repository string `json:"repository"`
	Tag        string `json:"tag"`
}

type chartComponent struct {
	Image        chartImage `json:"image"`
	ReplicaCount int32      `json:"replicaCount,omitempty"`
}

type chartHook struct {
	HookDeletePolicy string `json:"hookDeletePolicy"`
}

// chartValues are for the chart karmada.
type chartValues struct {
	InstallMode           string         `json:"installMode"`
	APIServer             chartComponent `json:"apiServer"`
	AggregatedAPIServer   chartComponent `json:"aggregatedApiServer"`
	KubeControllerManager chartComponent `json:"kubeControllerManager"`
	ControllerManager     chartComponent `json:"controllerManager"`
	Scheduler             chartComponent `json:"scheduler"`
	Webhook               chartComponent `json:"webhook"`
	CFSSL                 chartComponent `json:"cfssl"`
	Kubectl               chartComponent `json:"kubectl"`
	PreInstallJob         chartHook      `json:"preInstallJob"`
	PreUpdateJob          chartHook      `json:"preUpdateJob"`
	PostInstallJob        chartHook      `json:"postInstallJob"`
	Certs                 struct {
		Auto struct {
			Hosts []string `json:"hosts"`
		} `json:"auto"`
	} `json:"certs"`
	Etcd struct {
		Internal struct {
			chartComponent
			StorageType string `json:"storageType"`
			PVC         struct {
				StorageClass string `json:"storageClass"`
				Size         string `json:"size"`
			} `json:"pvc"`
		} `json:"internal"`
	} `json:"etcd"`
}

func (i installer) chartComponent(component string, replicas int32) chartComponent {
	name, tag := i.ImageOf(component).Split()
	registry, repository, _ := strings.Cut(name, "/")
	return chartComponent{chartImage{registry, repository, tag}, replicas}
}

// values are for the chart that the method installs.
func (i installer) values() ([]byte, error) {
	if i.Method == karmada.Operator {
		return yaml.Marshal(map[string]chartComponent{"operator": i.chartComponent(operatorRelease, 0)})
	}
	// By default a hook's failed Job stays, and stops every later attempt.
	replaced := chartHook{"before-hook-creation,hook-succeeded"}
	values := chartValues{
		InstallMode:           "host",
		APIServer:             i.chartComponent("kube-apiserver", i.APIServerReplicas),
		AggregatedAPIServer:   i.chartComponent("karmada-aggregated-apiserver", i.APIServerReplicas),
		KubeControllerManager: i.chartComponent("kube-controller-manager", 0),
		ControllerManager:     i.chartComponent("karmada-controller-manager", 0),
		Scheduler:             i.chartComponent("karmada-scheduler", 0),
		Webhook:               i.chartComponent("karmada-webhook", i.APIServerReplicas),
		CFSSL:                 i.chartComponent("cfssl", 0),
		Kubectl:               i.chartComponent("kubectl", 0),
		PreInstallJob:         replaced,
		PreUpdateJob:          replaced,
		PostInstallJob:        replaced,
	}
	// A list replaces the chart's, so the chart's own names are repeated.
	services := "." + i.Namespace + ".svc"
	values.Certs.Auto.Hosts = []string{
		"kubernetes.default.svc",
		"*.etcd" + services + ".cluster.local",
		"*" + services + ".cluster.local",
		"*" + services,
		"localhost",
		"127.0.0.1",
		parseAddress(i.Address).host,
	}
	etcd := &values.Etcd.Internal
	etcd.chartComponent = i.chartComponent("etcd", i.EtcdReplicas)
	etcd.StorageType = "pvc"
	etcd.PVC.StorageClass = i.StorageClass
	etcd.PVC.Size = etcdSize
	return yaml.Marshal(values)
}

func (i installer) release() string {
	if i.Method == karmada.Operator {
		return operatorRelease
	}
	return planeName
}

func (i installer) helmInstallArgs(valuesFile string) []string {
	chart := cmp.Or(i.chartPath, releaseURL(i.Version, i.release()+"-chart-"+i.Version+".tgz"))
	return []string{
		"upgrade", i.release(), chart, "--install",
		"--namespace", i.Namespace,
		"--values", valuesFile,
		"--timeout", i.timeout.String(),
	}
}

// helmUninstallArgs skip the chart's post-delete hook. It deletes from the host cluster the objects that it had
// put in the control plane: namespaces karmada-system and karmada-cluster and kube-public/cluster-info among them.
func (i installer) helmUninstallArgs() []string {
	return []string{"uninstall", i.release(), "--namespace", i.Namespace, "--no-hooks"}
}

// releaseStatus reads the labels of Helm's newest record. It is empty if there is no release.
func (i installer) releaseStatus(ctx context.Context) (status string, err error) {
	var records metav1.PartialObjectMetadataList
	records.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err = i.host.List(ctx, &records, client.InNamespace(i.Namespace), client.MatchingLabels{"owner": "helm", "name": i.release()})
	newest := -1
	for _, record := range records.Items {
		revision, _ := strconv.Atoi(record.Labels["version"]) // Helm writes a number.
		if revision > newest {
			newest = revision
			status = record.Labels["status"]
		}
	}
	return status, err
}

func (i installer) runHelm(ctx context.Context, dir string) error {
	if err := i.clearInterruptedHelm(ctx, dir); err != nil {
		return err
	}
	values, err := i.values()
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "values.yaml")
	if err := files.Write(path, values); err != nil {
		return err
	}
	return i.run(ctx, dir, i.helmInstallArgs(path)...)
}

// clearInterruptedHelm removes what an interrupted Helm leaves, which Helm itself will not.
func (i installer) clearInterruptedHelm(ctx context.Context, dir string) error {
	// Only an install makes the chart's certificates: an upgrade would go on without them.
	startAfresh := i.Method == karmada.Helm && !i.Finished
	status, err := i.releaseStatus(ctx)
	switch {
	case err != nil || status == "":
	case startAfresh, status == "pending-install", status == "uninstalling":
		err = i.run(ctx, dir, i.helmUninstallArgs()...)
	case strings.HasPrefix(status, "pending-"):
		err = i.run(ctx, dir, "rollback", i.release(), "--namespace", i.Namespace, "--no-hooks")
	}
	if err != nil || !startAfresh {
		return err
	}
	return i.discardVolumes(ctx)
}

func (i installer) explainHelm() string {
	values, err := i.values()
	if err != nil {
		return shell.Unshowable(err)
	}
	return shell.Pipe(string(values), commandLine("helm", i.helmInstallArgs("-")))
}
