package karmadasim

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/karmadatools"
)

type component struct {
	ImageRepository, ImageTag string
	Replicas                  int32
}

func (c component) part(name string) karmadatools.Part {
	image := cmp.Or(c.ImageRepository, "docker.io/karmada/"+name) + ":" + cmp.Or(c.ImageTag, "latest")
	return karmadatools.Part{Name: name, Image: image, Replicas: c.Replicas}
}

type karmadaSpec struct {
	Components struct {
		KarmadaAPIServer, KarmadaAggregatedAPIServer, KubeControllerManager               component
		KarmadaControllerManager, KarmadaScheduler, KarmadaWebhook, KarmadaMetricsAdapter component

		Etcd struct {
			Local struct {
				component
				VolumeData struct {
					VolumeClaim struct {
						Spec corev1.PersistentVolumeClaimSpec
					}
				}
			}
		}
	}
}

// karmada keeps its spec as it came, so that a status update sends it back whole.
type karmada = resource[map[string]any, conditions]

// operate plays Karmada's operator.
func operate(ctx context.Context, c client.Client) error {
	all, err := list[karmada](ctx, c, karmadatools.KarmadaKind)
	for i := range all {
		err = errors.Join(err, operateOne(ctx, c, &all[i]))
	}
	return err
}

func operateOne(ctx context.Context, c client.Client, k *karmada) error {
	if k.DeletionTimestamp != nil {
		if err := karmadatools.ByOperator.Remove(ctx, c, k.Namespace); err != nil {
			return err
		}
		return k.setFinalizers(ctx, c)
	}
	if len(k.Finalizers) == 0 {
		return k.setFinalizers(ctx, c, "operator.karmada.io/finalizer")
	}
	was := meta.FindStatusCondition(k.Status.Conditions, "Ready")
	if was != nil && was.Status == metav1.ConditionTrue && was.ObservedGeneration == k.Generation {
		return nil
	}
	var spec karmadaSpec
	if err := convert(k.Spec, &spec); err != nil {
		return err
	}
	parts, claim := spec.Components, spec.Components.Etcd.Local.VolumeData.VolumeClaim.Spec
	plan := karmadatools.Plan{
		Installer: karmadatools.ByOperator, Namespace: k.Namespace,
		StorageClass: ptr.Deref(claim.StorageClassName, ""), Size: claim.Resources.Requests.Storage().String(),
		Parts: []karmadatools.Part{
			parts.Etcd.Local.part("karmada-etcd"),
			parts.KarmadaAPIServer.part(karmadatools.APIServer),
			parts.KarmadaAggregatedAPIServer.part("karmada-aggregated-apiserver"),
			parts.KubeControllerManager.part("karmada-kube-controller-manager"),
			parts.KarmadaControllerManager.part("karmada-controller-manager"),
			parts.KarmadaScheduler.part("karmada-scheduler"),
			parts.KarmadaWebhook.part("karmada-webhook"),
			parts.KarmadaMetricsAdapter.part("karmada-metrics-adapter"),
		},
	}
	ready := metav1.Condition{
		Type:               "Ready",
		Status:             metav1.ConditionFalse,
		Reason:             "Progressing",
		Message:            "karmada init job is in progressing (simulated)",
		ObservedGeneration: k.Generation,
	}
	if err := plan.Apply(ctx, c); err != nil {
		ready.Message = err.Error()
	} else if running, err := plan.Running(ctx, c); err != nil {
		return err
	} else if running {
		ready.Status = metav1.ConditionTrue
		ready.Reason = "Completed"
		ready.Message = "karmada init job is completed (simulated)"
	}
	return k.setStatus(ctx, c, k.Status.with(ready))
}

func (c conditions) with(condition metav1.Condition) conditions {
	changed := conditions{slices.Clone(c.Conditions)}
	meta.SetStatusCondition(&changed.Conditions, condition)
	return changed
}
