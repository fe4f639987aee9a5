package operator

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"golang.org/x/crypto/bcrypt"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubeapi"
)

const (
	signingSecret   = "sa-signing-key"
	kubeadminSecret = "kubeadmin-password"
	kubeadminHash   = prefix + "kubeadmin-secret-hash"
	// appliedAnnotation saves a write when nothing has changed. So an edit to a control plane
	// object lasts until the cluster itself changes, which lets a fault be staged.
	appliedAnnotation = "sandbox.hcpkit/applied"
)

// components are the few of a real control plane's Deployments that the sandbox runs.
var components = []struct {
	name, cpu, memory string
	replicated        bool
	secret            string
}{
	{"control-plane-operator", "10m", "80Mi", false, ""},
	{"kube-apiserver", "350m", "2Gi", true, signingSecret},
	{"kube-controller-manager", "100m", "400Mi", true, signingSecret},
	{"oauth-openshift", "25m", "40Mi", true, ""},
	{"ignition-server", "10m", "40Mi", true, ""},
	{"cluster-version-operator", "20m", "70Mi", false, ""},
}

// controlPlane is how the objects in the control plane namespace stand.
type controlPlane struct {
	// infrastructure says what the Services and Routes still lack.
	infrastructure string
	etcdQuorum     bool
	unavailable    []string
	degraded       []string
	rolledOut      bool
	kubeadmin      *corev1.Secret
}

func (p *pass) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.namespace, Name: name, Annotations: map[string]string{clusterAnnotation: p.hc.Namespace + "/" + p.hc.Name}}
}

// ensure applies wanted unless that was done before, and returns the object as it stands.
func ensure[T any, P interface {
	*T
	client.Object
}](ctx context.Context, p *pass, wanted P) (P, error) {
	sum, present := hash(wanted), P(new(T))
	if err := p.client.Get(ctx, client.ObjectKeyFromObject(wanted), present); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	same := present.GetAnnotations()[appliedAnnotation] == sum
	if secret, isSecret := any(present).(*corev1.Secret); isSecret && same {
		want, _ := any(wanted).(*corev1.Secret)
		same = equality.Semantic.DeepEqual(secret.Data, want.Data)
	}
	if same {
		return present, nil
	}
	wanted.GetAnnotations()[appliedAnnotation] = sum
	return wanted, kubeapi.Apply(ctx, p.client, fieldManager, wanted)
}

func (p *pass) runControlPlane(ctx context.Context, in inputs) (plane controlPlane, err error) {
	namespace := &corev1.Namespace{ObjectMeta: p.meta(p.namespace)}
	namespace.Namespace, namespace.Labels = "", map[string]string{prefix + "hosted-control-plane": "true"}
	if _, err := ensure(ctx, p, namespace); err != nil {
		return plane, err
	}
	for name, data := range map[string]map[string][]byte{
		"pull-secret": {corev1.DockerConfigJsonKey: in.pullSecret},
		signingSecret: {"service-account.key": []byte(in.signer.PrivateKey), "service-account.pub": []byte(in.signer.PublicKeys)},
	} {
		if _, err := ensure(ctx, p, &corev1.Secret{ObjectMeta: p.meta(name), Data: data}); err != nil {
			return plane, err
		}
	}
	if plane.kubeadmin, err = p.ensureKubeadmin(ctx); err != nil {
		return plane, err
	}
	if plane.infrastructure, err = p.publishServices(ctx); err != nil {
		return plane, err
	}
	etcd, err := ensure(ctx, p, p.etcd())
	if err != nil {
		return plane, err
	}
	plane.etcdQuorum = etcd.Status.ReadyReplicas > *p.replicas(true)/2
	plane.rolledOut = etcd.Status.ObservedGeneration >= etcd.Generation && etcd.Status.UpdatedReplicas == *etcd.Spec.Replicas &&
		etcd.Status.ReadyReplicas == *etcd.Spec.Replicas

	for _, c := range components {
		template := p.template(c.name, c.cpu, c.memory)
		if c.secret != "" {
			template.Annotations["component.hypershift.openshift.io/config-hash"] = hash(in.signer)
			template.Spec.Volumes = []corev1.Volume{{Name: "svcacct-key", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: c.secret}}}}
		}
		if c.name == "oauth-openshift" && plane.kubeadmin != nil {
			template.Annotations[kubeadminHash] = plane.kubeadmin.Annotations[kubeadminHash]
		}
		deployment, err := ensure(ctx, p, &appsv1.Deployment{ObjectMeta: p.meta(c.name), Spec: appsv1.DeploymentSpec{
			Replicas: p.replicas(c.replicated), Selector: selector(c.name), Template: template,
		}})
		if err != nil {
			return plane, err
		}
		if deployment.Status.AvailableReplicas == 0 {
			plane.unavailable = append(plane.unavailable, c.name)
		}
		if missing := deployment.Status.UnavailableReplicas; missing > 0 {
			plane.degraded = append(plane.degraded, fmt.Sprintf("%s deployment has %d unavailable replicas", c.name, missing))
		}
		plane.rolledOut = plane.rolledOut && kubeapi.RolledOut(deployment) && deployment.Status.AvailableReplicas > 0
	}
	return plane, nil
}

func (p *pass) replicas(replicated bool) *int32 {
	if replicated && p.hc.Spec.ControllerAvailabilityPolicy != hyperv1.SingleReplica {
		return new(int32(3))
	}
	return new(int32(1))
}

func selector(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

func (p *pass) template(name, cpu, memory string) corev1.PodTemplateSpec {
	annotations := map[string]string{prefix + "release-image": p.hc.Spec.Release.Image}
	if date, given := p.hc.Annotations[hyperv1.RestartDateAnnotation]; given {
		annotations[hyperv1.RestartDateAnnotation] = date
	}
	image := p.hc.Spec.Release.Image
	if name == "control-plane-operator" {
		image = cmp.Or(p.hc.Annotations[prefix+"control-plane-operator-image"], image)
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Annotations: annotations, Labels: map[string]string{
			"app": name, prefix + "control-plane-component": name, prefix + "hosted-control-plane": p.namespace,
		}},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(0)), NodeSelector: maps.Clone(p.hc.Spec.NodeSelector),
			Containers: []corev1.Container{{Name: name, Image: image, Resources: kubeapi.Requests(cpu, memory)}},
		},
	}
}

func (p *pass) etcd() *appsv1.StatefulSet {
	claim := corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}}
	size := resource.MustParse("8Gi")
	if managed := p.hc.Spec.Etcd.Managed; managed != nil && managed.Storage.PersistentVolume != nil {
		claim.StorageClassName = managed.Storage.PersistentVolume.StorageClassName
		size = *cmp.Or(managed.Storage.PersistentVolume.Size, &size)
	}
	claim.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: size}
	return &appsv1.StatefulSet{ObjectMeta: p.meta("etcd"), Spec: appsv1.StatefulSetSpec{
		Replicas: p.replicas(true), Selector: selector("etcd"), Template: p.template("etcd", "300m", "600Mi"),
		ServiceName: "etcd-discovery", PodManagementPolicy: appsv1.ParallelPodManagement,
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: claim}},
	}}
}

// ensureKubeadmin makes a password when the Secret is gone or empty, and keeps one that is set.
// A cluster with its own OAuth configuration has none.
func (p *pass) ensureKubeadmin(ctx context.Context) (*corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: p.meta(kubeadminSecret)}
	err := p.client.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	exists := err == nil
	if c := p.hc.Spec.Configuration; c != nil && c.OAuth != nil {
		if exists {
			return nil, client.IgnoreNotFound(p.client.Delete(ctx, secret))
		}
		return nil, nil
	}
	password := secret.Data["password"]
	if len(password) == 0 {
		text := rand.Text()
		password = []byte(strings.Join([]string{text[:5], text[5:10], text[10:15], text[15:20]}, "-"))
	}
	hashed := []byte(secret.Annotations[kubeadminHash])
	if bcrypt.CompareHashAndPassword(hashed, password) != nil {
		if hashed, err = bcrypt.GenerateFromPassword(password, bcrypt.MinCost); err != nil {
			return nil, err
		}
	}
	fill := func() {
		secret.Data = map[string][]byte{"password": password}
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, kubeadminHash, string(hashed))
	}
	if exists {
		return secret, p.patch(ctx, secret, fill)
	}
	fill()
	return secret, p.client.Create(ctx, secret)
}
