package install

import (
	"strings"

	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/feature/karmada"
)

// This file holds the values that hcpkit gives to the two charts. It repeats those of their defaults
// that it relies on, since KARMADA_VALUES may change nothing that is set here.

type chartImage struct {
	Registry   string `json:"registry"`
	Repository string `json:"repository"`
	Tag        string `json:"tag"`
}

type chartComponent struct {
	Image        chartImage        `json:"image"`
	ReplicaCount int32             `json:"replicaCount,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
}

type chartHook struct {
	HookDeletePolicy string `json:"hookDeletePolicy"`
}

type chartGlobal struct {
	ImageRegistry    string   `json:"imageRegistry"`
	ImagePullSecrets []string `json:"imagePullSecrets,omitempty"`
}

// operatorValues are for the chart karmada-operator.
type operatorValues struct {
	Global           chartGlobal    `json:"global"`
	NameOverride     string         `json:"nameOverride"`
	FullnameOverride string         `json:"fullnameOverride"`
	Operator         chartComponent `json:"operator"`
}

// chartValues are for the chart karmada.
type chartValues struct {
	Global                chartGlobal    `json:"global"`
	InstallMode           string         `json:"installMode"`
	SystemNamespace       string         `json:"systemNamespace"`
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
	StaticResourceJob     struct {
		TTLSecondsAfterFinished int `json:"ttlSecondsAfterFinished"`
	} `json:"staticResourceJob"`
	Certs struct {
		Mode string `json:"mode"`
		Auto struct {
			Hosts []string `json:"hosts"`
		} `json:"auto"`
	} `json:"certs"`
	Etcd struct {
		Mode     string            `json:"mode"`
		Labels   map[string]string `json:"labels"`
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
	return chartComponent{Image: chartImage{registry, repository, tag}, ReplicaCount: replicas}
}

// values are for the chart that the method installs.
func (i installer) values() ([]byte, error) {
	if i.Method == karmada.Operator {
		// This chart renders invalid YAML if it is given a pull secret, so its service account gets that.
		return yaml.Marshal(operatorValues{Operator: i.chartComponent(operatorRelease, 0)})
	}
	var global chartGlobal
	if i.PullSecret {
		global.ImagePullSecrets = []string{karmada.PullSecretName}
	}
	// By default a hook's failed Job stays, and stops every later attempt.
	replaced := chartHook{"before-hook-creation,hook-succeeded"}
	values := chartValues{
		Global:                global,
		InstallMode:           "host",
		SystemNamespace:       "karmada-system",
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
	values.APIServer.Labels = map[string]string{"app": "karmada-apiserver"}
	// By default the Job vanishes ten seconds after its end, and with it the news of a failure.
	values.StaticResourceJob.TTLSecondsAfterFinished = 24 * 60 * 60
	values.Certs.Mode = "auto"
	// A list replaces the chart's, so the chart's own names are repeated.
	const domain = ".{{ .Values.clusterDomain }}"
	services := "." + i.Namespace + ".svc"
	values.Certs.Auto.Hosts = []string{
		"kubernetes.default.svc",
		"*.etcd" + services + domain,
		"*" + services + domain,
		"*" + services,
		"localhost",
		"127.0.0.1",
		parseAddress(i.Address).host,
	}
	values.Etcd.Mode = "internal"
	values.Etcd.Labels = map[string]string{"app": "etcd"}
	etcd := &values.Etcd.Internal
	etcd.chartComponent = i.chartComponent("etcd", i.EtcdReplicas)
	etcd.StorageType = "pvc"
	etcd.PVC.StorageClass = i.StorageClass
	etcd.PVC.Size = etcdSize
	return yaml.Marshal(values)
}
