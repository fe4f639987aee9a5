package member

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"hcpkit/tools/internal/kube"
)

var workKind = schema.GroupVersionKind{Group: "work.karmada.io", Version: "v1alpha1", Kind: "Work"}

// work is what Karmada has sent to a member. Its finalizer stays until the member has deleted that.
type work struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		PreserveResourcesOnDeletion bool `json:"preserveResourcesOnDeletion"`
		Workload                    struct {
			Manifests []metav1.PartialObjectMetadata `json:"manifests"`
		} `json:"workload"`
	} `json:"spec"`
}

func (m member) works(ctx context.Context, s sides) ([]work, error) {
	return kube.ListAs[work](ctx, s.plane.Client, workKind, m.name.workNamespace())
}

const managedLabel = "karmada.io/managed"

// sentByKarmada is Karmada's own test of what it may delete in a member. What was there before it lacks the label.
func sentByKarmada(obj metav1.Object) bool { return obj.GetLabels()[managedLabel] == "true" }

// losses are what leaving does to the objects that Karmada has sent to a member.
type losses struct {
	// deleted names the objects that go.
	deleted []string
	spared  []sparedNamespace
}

// sparedNamespace is one that Karmada made, and that must stay since it holds a stranger: something that Karmada did not send.
type sparedNamespace struct{ name, work, stranger string }

// findLosses compares the Works with the member. If that has not been reached, all count as deleted.
func (m member) findLosses(ctx context.Context, s sides) (l losses, err error) {
	works, err := m.works(ctx, s)
	if err != nil {
		return l, err
	}
	for _, w := range works {
		for _, manifest := range w.Spec.Workload.Manifests {
			if w.Spec.PreserveResourcesOnDeletion || manifest.Name == impersonator {
				continue
			}
			if err := l.add(ctx, s.member, w.Name, &manifest); err != nil {
				return l, err
			}
		}
	}
	slices.Sort(l.deleted)
	return l, nil
}

func (l *losses) add(ctx context.Context, member *kube.Client, workName string, manifest *metav1.PartialObjectMetadata) error {
	title := kube.Title(manifest)
	if member == nil {
		l.deleted = append(l.deleted, title)
		return nil
	}
	live, found, err := kube.Lookup(ctx, member, kube.Named(manifest.GroupVersionKind(), manifest.Namespace, manifest.Name))
	if !found || !sentByKarmada(live) {
		return err
	}
	if manifest.Kind != "Namespace" {
		l.deleted = append(l.deleted, title)
		return nil
	}
	stranger, err := strangerIn(ctx, member, manifest.Name, sentByKarmada)
	if stranger == "" || live.GetDeletionTimestamp() != nil {
		l.deleted = append(l.deleted, title+" with all that is in it")
		return err
	}
	l.spared = append(l.spared, sparedNamespace{manifest.Name, workName, stranger})
	return nil
}

// namespaceContent are the kinds, apart from Secrets, that show a namespace to be in use.
var namespaceContent = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("Deployment"),
	appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
	appsv1.SchemeGroupVersion.WithKind("DaemonSet"),
	batchv1.SchemeGroupVersion.WithKind("CronJob"),
	batchv1.SchemeGroupVersion.WithKind("Job"),
	corev1.SchemeGroupVersion.WithKind("Pod"),
	corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"),
	corev1.SchemeGroupVersion.WithKind("Service"),
	corev1.SchemeGroupVersion.WithKind("ConfigMap"),
	corev1.SchemeGroupVersion.WithKind("ServiceAccount"),
}

// inEveryNamespace is what Kubernetes and OpenShift put there.
var inEveryNamespace = []string{
	"ConfigMap kube-root-ca.crt", "ConfigMap openshift-service-ca.crt",
	"ServiceAccount default", "ServiceAccount builder", "ServiceAccount deployer",
}

// strangerIn names an object in the namespace that is neither known nor made automatically, or is empty.
func strangerIn(ctx context.Context, c *kube.Client, namespace string, known func(metav1.Object) bool) (string, error) {
	for _, kind := range namespaceContent {
		objects, err := kube.ListAs[metav1.PartialObjectMetadata](ctx, c, kind, namespace)
		if err != nil {
			return "", err
		}
		for _, obj := range objects {
			title := kind.Kind + " " + obj.Name
			// The Pods of a Deployment are judged by that.
			derived := kind.Kind == "Pod" || kind.Kind == "Job"
			automatic := derived && len(obj.OwnerReferences) > 0 || slices.Contains(inEveryNamespace, title)
			if !automatic && !known(&obj) {
				return title, nil
			}
		}
	}
	secrets, err := kube.ListAs[corev1.Secret](ctx, c, corev1.SchemeGroupVersion.WithKind("Secret"), namespace)
	for _, s := range secrets {
		automatic := s.Type == corev1.SecretTypeDockercfg || s.Type == corev1.SecretTypeServiceAccountToken && !madeForKarmada(&s)
		if !automatic && !known(&s) {
			return "Secret " + s.Name, nil
		}
	}
	return "", err
}

// notes tell the user what happens in a member that is Ready, or may happen in one that is not.
func (l losses) notes(ready bool) (notes []string) {
	for _, namespace := range l.spared {
		notes = append(notes, "Namespace "+namespace.name+" stays: it holds "+namespace.stranger+", which Karmada did not send")
	}
	deleted := strings.Join(l.deleted, ", ")
	switch {
	case deleted == "":
		return notes
	case !ready:
		return append(notes, "it is not Ready, so these may stay in the cluster: "+deleted)
	}
	return append(notes, "Karmada deletes in the cluster: "+deleted)
}
