package karmadasim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/karmadatools"
	"hcpkit/tools/sandbox/internal/kubelet"
)

type component struct {
	ImageRepository, ImageTag string
	Replicas                  *int32
	Affinity                  *corev1.Affinity
}

func (c component) part(program string) karmadatools.Part {
	image := cmp.Or(c.ImageRepository, "docker.io/karmada/"+program) + ":" + cmp.Or(c.ImageTag, "latest")
	if c.Affinity == nil && program == karmadatools.KubeControllers {
		c.Affinity = karmadatools.ByOperator.OneToANode(program)
	}
	return karmadatools.Part{Program: program, Image: image, Replicas: ptr.Deref(c.Replicas, 1), Affinity: c.Affinity}
}

type karmadaSpec struct {
	Suspend    bool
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

// stages are the workloads in the order in which the operator makes them.
func (s karmadaSpec) stages(namespace string) (plans []karmadatools.Plan) {
	c := s.Components
	claim := c.Etcd.Local.VolumeData.VolumeClaim.Spec
	for _, parts := range [][]karmadatools.Part{
		{c.Etcd.Local.part(karmadatools.Etcd)},
		{c.KarmadaAPIServer.part(karmadatools.APIServer)},
		{
			c.KarmadaAggregatedAPIServer.part("karmada-aggregated-apiserver"),
			c.KubeControllerManager.part(karmadatools.KubeControllers),
			c.KarmadaControllerManager.part(karmadatools.ControllerManager),
			c.KarmadaScheduler.part(karmadatools.Scheduler),
			c.KarmadaWebhook.part("karmada-webhook"),
			c.KarmadaMetricsAdapter.part("karmada-metrics-adapter"),
		},
	} {
		plans = append(plans, karmadatools.Plan{
			Installer: karmadatools.ByOperator, Namespace: namespace, Parts: parts,
			StorageClass: ptr.Deref(claim.StorageClassName, ""), Size: claim.Resources.Requests.Storage().String(),
		})
	}
	return plans
}

type karmadaStatus struct {
	conditions
	SecretRef *corev1.SecretReference `json:"secretRef,omitempty"`
}

// karmada keeps its spec as it came, so that a status update sends it back whole.
type karmada = resource[json.RawMessage, karmadaStatus]

// job is the operator's work on one version of a Karmada's spec.
type job struct {
	generation int64
	// left are the stages that have not ended, and begun says that the first of them has been applied.
	left  []karmadatools.Plan
	begun bool
	done  bool
}

// operator plays Karmada's. The real one finishes a job, or gives it up after two minutes, before it reads a newer spec.
type operator struct {
	*host
	// leader is the Pod that ran the jobs. A new one runs them all again.
	leader types.UID
	jobs   map[types.UID]*job
}

func (o *operator) sync(ctx context.Context) error {
	pods, err := o.pods(ctx, karmadatools.Operator)
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !kubelet.Ready(&pod) })
	if len(pods) == 0 {
		return err
	}
	if !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.UID == o.leader }) {
		o.leader, o.jobs = pods[0].UID, map[types.UID]*job{}
	}
	c := o.stage.Management.Client
	all, err := list[karmada](ctx, c, karmadatools.KarmadaKind)
	for _, k := range all {
		err = errors.Join(err, o.operate(ctx, c, k))
	}
	return err
}

func (o *operator) operate(ctx context.Context, c client.Client, k *karmada) error {
	var spec karmadaSpec
	if err := json.Unmarshal(k.Spec, &spec); err != nil || spec.Suspend {
		return err
	}
	if k.DeletionTimestamp != nil {
		if err := karmadatools.ByOperator.Remove(ctx, c, k.Namespace); err != nil {
			return err
		}
		return k.setFinalizers(ctx, c)
	}
	if len(k.Finalizers) == 0 {
		if err := k.setFinalizers(ctx, c, "operator.karmada.io/finalizer"); err != nil {
			return err
		}
	}
	// Ready is made anew each time, and never says which generation it is about.
	report := func(ready metav1.ConditionStatus, reason, message string) error {
		return k.setStatus(ctx, c, karmadaStatus{conditions{}.with("Ready", ready, reason, message), k.Status.SecretRef})
	}
	j := o.jobs[k.UID]
	if j == nil || j.generation != k.Generation {
		if err := report("False", "Progressing", "karmada init job is in progressing"); err != nil {
			return err
		}
		j = &job{generation: k.Generation, left: spec.stages(k.Namespace)}
		o.jobs[k.UID] = j
	}
	if err := o.advance(ctx, c, j); err != nil {
		delete(o.jobs, k.UID)
		return errors.Join(err, report("False", "Failed", err.Error()))
	}
	if len(j.left) > 0 || j.done {
		return nil
	}
	name, _ := karmadatools.ByOperator.AdminSecret()
	k.Status = karmadaStatus{SecretRef: &corev1.SecretReference{Namespace: k.Namespace, Name: name}}
	err := report("True", "Completed", "karmada init job is completed")
	j.done = err == nil
	return err
}

// advance ends a stage once each workload has some ready Pod. That may be one of the version before.
func (o *operator) advance(ctx context.Context, c client.Client, j *job) error {
	for ; len(j.left) > 0; j.left, j.begun = j.left[1:], false {
		if !j.begun {
			if err := j.left[0].Replace(ctx, c); err != nil {
				return err
			}
			j.begun = true
		}
		if slices.ContainsFunc(j.left[0].Parts, func(part karmadatools.Part) bool { return !o.serves(ctx, part.Program) }) {
			break
		}
	}
	return nil
}
