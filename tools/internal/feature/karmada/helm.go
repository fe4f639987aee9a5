package karmada

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/shell"
)

const (
	releaseName  = "karmada"
	operatorName = "karmada-operator"
	etcdSize     = "5Gi"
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

func (in *installation) chartComponent(component string, replicas int32) chartComponent {
	name, tag := in.image(component).split()
	registry, repository, _ := strings.Cut(name, "/")
	return chartComponent{chartImage{registry, repository, tag}, replicas}
}

// values are for the chart that the method installs.
func (in *installation) values(d door) ([]byte, error) {
	if in.Method == operator {
		return yaml.Marshal(map[string]chartComponent{"operator": in.chartComponent(operatorName, 0)})
	}
	// By default a hook's failed Job stays, and stops every later attempt.
	again := chartHook{"before-hook-creation,hook-succeeded"}
	values := chartValues{
		InstallMode:           "host",
		APIServer:             in.chartComponent("kube-apiserver", in.APIServerReplicas),
		AggregatedAPIServer:   in.chartComponent("karmada-aggregated-apiserver", in.APIServerReplicas),
		KubeControllerManager: in.chartComponent("kube-controller-manager", 0),
		ControllerManager:     in.chartComponent("karmada-controller-manager", 0),
		Scheduler:             in.chartComponent("karmada-scheduler", 0),
		Webhook:               in.chartComponent("karmada-webhook", in.APIServerReplicas),
		CFSSL:                 in.chartComponent("cfssl", 0),
		Kubectl:               in.chartComponent("kubectl", 0),
		PreInstallJob:         again, PreUpdateJob: again, PostInstallJob: again,
	}
	// A list replaces the chart's, so its own names are repeated.
	services := "." + in.Namespace + ".svc"
	values.Certs.Auto.Hosts = []string{
		"kubernetes.default.svc", "*.etcd" + services + ".cluster.local", "*" + services + ".cluster.local", "*" + services, "localhost", "127.0.0.1", d.host,
	}
	etcd := &values.Etcd.Internal
	etcd.chartComponent, etcd.StorageType = in.chartComponent("etcd", in.EtcdReplicas), "pvc"
	etcd.PVC.StorageClass, etcd.PVC.Size = in.StorageClass, etcdSize
	return yaml.Marshal(values)
}

func (in *installation) release() string {
	if in.Method == operator {
		return operatorName
	}
	return releaseName
}

func (in *installation) helmInstallArgs(v *settings.Values, valuesFile string) []string {
	chart := cmp.Or(settings.KarmadaChart.Of(v), in.releaseAsset(in.release()+"-chart-"+in.Version+".tgz"))
	return []string{"upgrade", in.release(), chart, "--install", "--namespace", in.Namespace, "--values", valuesFile, "--timeout", settings.Timeout.Of(v).String()}
}

// helmUninstallArgs skip the chart's post-delete hook. It deletes from the host cluster the objects that it had
// put in the control plane: namespaces karmada-system and karmada-cluster and kube-public/cluster-info among them.
func (in *installation) helmUninstallArgs() []string {
	return []string{"uninstall", in.release(), "--namespace", in.Namespace, "--no-hooks"}
}

// releaseStatus reads the labels of Helm's newest record. It is empty if there is no release.
func (i *installer) releaseStatus(ctx context.Context) (string, error) {
	var records metav1.PartialObjectMetadataList
	records.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err := i.host.List(ctx, &records, client.InNamespace(i.want.Namespace), client.MatchingLabels{"owner": "helm", "name": i.want.release()})
	if err != nil || len(records.Items) == 0 {
		return "", err
	}
	revision := func(record metav1.PartialObjectMetadata) int {
		n, _ := strconv.Atoi(record.Labels["version"]) // Helm writes a number.
		return n
	}
	return slices.MaxFunc(records.Items, func(a, b metav1.PartialObjectMetadata) int { return revision(a) - revision(b) }).Labels["status"], nil
}

// runHelm first clears what an interrupted Helm leaves, which Helm itself will not.
func (i *installer) runHelm(ctx context.Context, w workshop) error {
	status, err := i.releaseStatus(ctx)
	switch {
	case err != nil || status == "":
	case !i.want.Finished && i.want.Method == helm, status == "pending-install", status == "uninstalling":
		// Only an install makes the chart's certificates: an upgrade would go on without them.
		err = w.run(ctx, i.want.helmUninstallArgs()...)
	case strings.HasPrefix(status, "pending-"):
		err = w.run(ctx, "rollback", i.want.release(), "--namespace", i.want.Namespace, "--no-hooks")
	}
	if err == nil && !i.want.Finished && i.want.Method == helm {
		err = i.discardVolumes(ctx)
	}
	if err != nil {
		return err
	}
	values, err := i.want.values(i.door)
	if err != nil {
		return err
	}
	if err := files.Write(w.path("values.yaml"), values); err != nil {
		return err
	}
	return w.run(ctx, i.want.helmInstallArgs(i.settings, w.path("values.yaml"))...)
}

func (i *installer) explainHelm(d door) string {
	values, err := i.want.values(d)
	if err != nil {
		return shell.Unshowable(err)
	}
	return shell.Pipe(string(values), shell.Cmd(append([]string{"helm"}, i.want.helmInstallArgs(i.settings, "-")...)...))
}
