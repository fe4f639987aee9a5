// Package karmadatools stands in for helm and karmadactl. Each puts on the management cluster
// the workloads that the real one would, by their names; package karmadasim brings those to life.
package karmadatools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/stage"
)

const (
	// InstallerLabel names the stand-in that made an object.
	InstallerLabel = "sandbox.hcpkit/karmada-installer"
	// APIServer is the Deployment that stands for a control plane.
	APIServer = "karmada-apiserver"
	// Operator is the Deployment that stands for Karmada's operator.
	Operator = "karmada-operator"
)

// Installer is one of Karmada's three.
type Installer string

// The installers. The operator's own chart counts as a fourth.
const (
	Chart         Installer = "chart"
	Karmadactl    Installer = "karmadactl"
	ByOperator    Installer = "operator"
	operatorChart Installer = "operator-chart"
)

// AdminSecret is where the installer leaves a kubeconfig with full rights.
func (i Installer) AdminSecret() (name, key string) {
	switch i {
	case Chart:
		return "karmada-kubeconfig", "kubeconfig"
	case Karmadactl:
		return "karmada-controller-manager-config", "karmada.config"
	default:
		return "karmada-admin-config", "karmada.config"
	}
}

// Meta marks an object as the installer's.
func (i Installer) Meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{InstallerLabel: string(i)}}
}

// Part is one workload. No replicas means one.
type Part struct {
	Name, Image string
	Replicas    int32
}

// Plan is what an installer has made of its input.
type Plan struct {
	Installer Installer
	Namespace string
	Parts     []Part
	// StorageClass and Size are those of etcd's volumes.
	StorageClass, Size string
}

func (p Plan) object(part Part) (client.Object, error) {
	labels := map[string]string{"app": part.Name}
	if p.Installer == ByOperator {
		labels = map[string]string{"app.kubernetes.io/name": part.Name, "app.kubernetes.io/instance": "karmada"}
	}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	replicas := new(max(part.Replicas, 1))
	template := kubeapi.PodTemplate(labels, corev1.Container{Name: part.Name, Image: part.Image})
	meta := p.Installer.Meta(p.Namespace, part.Name)
	if !strings.HasSuffix(part.Name, "etcd") {
		spec := appsv1.DeploymentSpec{Replicas: replicas, Selector: selector, Template: template}
		return &appsv1.Deployment{ObjectMeta: meta, Spec: spec}, nil
	}
	size, err := resource.ParseQuantity(p.Size)
	if err != nil || p.StorageClass == "" {
		return nil, errors.New("the sandbox, like OpenShift, runs etcd only on volumes with a class and a size")
	}
	template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "etcd-data", MountPath: "/var/lib/etcd"}}
	claim := corev1.PersistentVolumeClaimSpec{
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		StorageClassName: &p.StorageClass,
		Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
	}
	return &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Replicas:             replicas,
		Selector:             selector,
		Template:             template,
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "etcd-data"}, Spec: claim}},
	}}, nil
}

// Apply creates or changes the workloads.
func (p Plan) Apply(ctx context.Context, c client.Client) error {
	for _, part := range p.Parts {
		object, err := p.object(part)
		if err == nil {
			err = kubeapi.Apply(ctx, c, stage.FieldManager, object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Running says whether every workload has rolled out, and the control plane has its kubeconfig.
func (p Plan) Running(ctx context.Context, c client.Client) (bool, error) {
	var deployments appsv1.DeploymentList
	var sets appsv1.StatefulSetList
	ours := []client.ListOption{client.InNamespace(p.Namespace), client.MatchingLabels{InstallerLabel: string(p.Installer)}}
	if err := errors.Join(c.List(ctx, &deployments, ours...), c.List(ctx, &sets, ours...)); err != nil {
		return false, err
	}
	if slices.ContainsFunc(deployments.Items, func(d appsv1.Deployment) bool { return !kubeapi.RolledOut(&d) }) ||
		slices.ContainsFunc(sets.Items, func(s appsv1.StatefulSet) bool { return s.Status.AvailableReplicas < *s.Spec.Replicas }) {
		return false, nil
	}
	name, _ := p.Installer.AdminSecret()
	err := c.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: name}, &corev1.Secret{})
	return err == nil, client.IgnoreNotFound(err)
}

func (p Plan) await(ctx context.Context, c client.Client, limit time.Duration) error {
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, limit, true, func(ctx context.Context) (bool, error) {
		return p.Running(ctx, c)
	})
	if err != nil {
		return fmt.Errorf("waiting for the control plane: %w", err)
	}
	return nil
}

// Remove deletes what the installer made. As with the real ones, etcd's claims stay.
func (i Installer) Remove(ctx context.Context, c client.Client, namespace string) error {
	var errs []error
	ours := client.MatchingLabels{InstallerLabel: string(i)}
	for _, kind := range []client.Object{&appsv1.Deployment{}, &appsv1.StatefulSet{}, &corev1.Service{}, &corev1.Secret{}} {
		errs = append(errs, c.DeleteAllOf(ctx, kind, client.InNamespace(namespace), ours))
	}
	return errors.Join(errs...)
}

// connect refuses any cluster other than the sandbox's management cluster.
func connect(folder stage.Folder, kubeconfig string) (client.Client, error) {
	loaded, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("the stand-in needs --kubeconfig: %w", err)
	}
	config, err := folder.OwnCluster("--kubeconfig", loaded)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return client.New(config, client.Options{Scheme: kubeapi.NewScheme()})
}
