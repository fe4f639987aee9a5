package install

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

var karmadaKind = schema.GroupVersionKind{Group: "operator.karmada.io", Version: "v1alpha1", Kind: "Karmada"}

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

// liveKarmada is the operator's answer to a karmadaSpec.
type liveKarmada struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (i installer) karmadaObject() *unstructured.Unstructured {
	component := func(name string, replicas int32) operatorComponent {
		repository, tag := i.ImageOf(name).Split()
		return operatorComponent{ImageRepository: repository, ImageTag: tag, Replicas: replicas}
	}
	var spec karmadaSpec
	spec.CRDTarball.HTTPSource.URL = i.crdsURL()
	c := &spec.Components
	c.APIServer = component("kube-apiserver", i.APIServerReplicas)
	c.APIServer.CertSANs = []string{parseAddress(i.Address).host}
	c.AggregatedAPIServer = component("karmada-aggregated-apiserver", i.APIServerReplicas)
	c.KubeControllerManager = component("kube-controller-manager", 0)
	c.ControllerManager = component("karmada-controller-manager", 0)
	c.Scheduler = component("karmada-scheduler", 0)
	c.Webhook = component("karmada-webhook", i.APIServerReplicas)
	c.MetricsAdapter = component("karmada-metrics-adapter", 0)
	etcd := &c.Etcd.Local
	etcd.ImageRepository, etcd.ImageTag = i.ImageOf("etcd").Split()
	etcd.Replicas = i.EtcdReplicas
	claim := &etcd.VolumeData.VolumeClaim.Spec
	claim.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim.StorageClassName = &i.StorageClass
	claim.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(etcdSize)}
	return karmada.NewObject(karmadaKind, i.Namespace, planeName, &spec)
}

// runOperator installs the operator's chart, and waits until the operator has made the control plane.
func (i installer) runOperator(ctx context.Context, dir string) error {
	if err := i.runHelm(ctx, dir); err != nil {
		return err
	}
	err := wait.Until(ctx, func() error {
		err := i.host.ApplyObject(ctx, i.karmadaObject(), kube.Strict)
		if meta.IsNoMatchError(err) {
			return wait.NotYet("waiting for the operator's CRD to be served")
		}
		return err
	})
	if err != nil {
		return err
	}
	return wait.Until(ctx, func() error { return i.operatorDone(ctx) })
}

func (i installer) operatorDone(ctx context.Context) error {
	live, err := kube.FindAs[liveKarmada](ctx, i.host, karmadaKind, i.Namespace, planeName)
	if live == nil {
		return cmp.Or[error](err, wait.ErrNotYet)
	}
	ready := meta.FindStatusCondition(live.Status.Conditions, "Ready")
	if holdsFor(ready, live.Generation) {
		return nil
	}
	problem, err := i.host.PodsProblem(ctx, client.InNamespace(i.Namespace))
	if err != nil {
		return err
	}
	if ready != nil {
		problem = cmp.Or(problem, ready.Message)
	}
	return wait.NotYet("waiting for Karmada's operator: %s", cmp.Or(problem, "it has not answered yet"))
}

// holdsFor passes over a True that predates the latest change, where the operator says which it has seen.
func holdsFor(c *metav1.Condition, generation int64) bool {
	return c != nil && c.Status == metav1.ConditionTrue && (c.ObservedGeneration == 0 || c.ObservedGeneration >= generation)
}
