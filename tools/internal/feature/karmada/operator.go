package karmada

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
)

type operatorComponent struct {
	ImageRepository string   `json:"imageRepository"`
	ImageTag        string   `json:"imageTag"`
	Replicas        int32    `json:"replicas,omitempty"`
	CertSANs        []string `json:"certSANs,omitempty"`
}

// karmadaSpec asks Karmada's operator for a control plane.
type karmadaSpec struct {
	CRDTarball struct {
		HTTPSource struct {
			URL string `json:"url"`
		} `json:"httpSource"`
	} `json:"crdTarball"`
	Components struct {
		APIServer             operatorComponent `json:"karmadaAPIServer"`
		AggregatedAPIServer   operatorComponent `json:"karmadaAggregatedAPIServer"`
		KubeControllerManager operatorComponent `json:"kubeControllerManager"`
		ControllerManager     operatorComponent `json:"karmadaControllerManager"`
		Scheduler             operatorComponent `json:"karmadaScheduler"`
		Webhook               operatorComponent `json:"karmadaWebhook"`
		MetricsAdapter        operatorComponent `json:"karmadaMetricsAdapter"`
		Etcd                  struct {
			Local struct {
				ImageRepository string `json:"imageRepository"`
				ImageTag        string `json:"imageTag"`
				Replicas        int32  `json:"replicas"`
				VolumeData      struct {
					VolumeClaim struct {
						Spec corev1.PersistentVolumeClaimSpec `json:"spec"`
					} `json:"volumeClaim"`
				} `json:"volumeData"`
			} `json:"local"`
		} `json:"etcd"`
	} `json:"components"`
}

type karmadaResource struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (in *installation) karmadaResource(d door) *unstructured.Unstructured {
	component := func(name string, replicas int32) operatorComponent {
		repository, tag := in.image(name).split()
		return operatorComponent{ImageRepository: repository, ImageTag: tag, Replicas: replicas}
	}
	var spec karmadaSpec
	spec.CRDTarball.HTTPSource.URL = in.crdsURL()
	c := &spec.Components
	c.APIServer = component("kube-apiserver", in.APIServerReplicas)
	c.APIServer.CertSANs = []string{d.host}
	c.AggregatedAPIServer = component("karmada-aggregated-apiserver", in.APIServerReplicas)
	c.KubeControllerManager = component("kube-controller-manager", 0)
	c.ControllerManager = component("karmada-controller-manager", 0)
	c.Scheduler = component("karmada-scheduler", 0)
	c.Webhook = component("karmada-webhook", in.APIServerReplicas)
	c.MetricsAdapter = component("karmada-metrics-adapter", 0)
	etcd := &c.Etcd.Local
	etcd.ImageRepository, etcd.ImageTag = in.image("etcd").split()
	etcd.Replicas = in.EtcdReplicas
	etcd.VolumeData.VolumeClaim.Spec = corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: &in.StorageClass,
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(etcdSize)}},
	}
	return manifest(karmadaKind, in.Namespace, releaseName, &spec)
}

// runOperator installs the operator's chart, and waits until the operator has made the control plane.
func (i *installer) runOperator(ctx context.Context, w workshop) error {
	if err := i.runHelm(ctx, w); err != nil {
		return err
	}
	err := graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		_, err := applyStrictly(ctx, i.host, i.want.karmadaResource(i.door))
		if meta.IsNoMatchError(err) {
			wait.Progress(ctx, "waiting for the operator's CRD to be served")
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return err
	}
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		k, err := find[karmadaResource](ctx, i.host, karmadaKind, i.want.Namespace, releaseName)
		if k == nil {
			return false, err
		}
		ready := meta.FindStatusCondition(k.Status.Conditions, "Ready")
		if holdsFor(ready, k.Generation) {
			return true, err
		}
		trouble, err := podTrouble(ctx, i.host, i.want.Namespace)
		if ready != nil && trouble == "" {
			trouble = ready.Message
		}
		wait.Progress(ctx, "waiting for Karmada's operator: %s", cmp.Or(trouble, "it has not answered yet"))
		return false, err
	})
}

// holdsFor passes over a True that predates the latest change, where the operator says which it has seen.
func holdsFor(c *metav1.Condition, generation int64) bool {
	return c != nil && c.Status == metav1.ConditionTrue && (c.ObservedGeneration == 0 || c.ObservedGeneration >= generation)
}
