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

	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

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
	return kube.ListAs[work](ctx, s.plane.Client, karmada.WorkKind, m.name.workNamespace())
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

// sparedNamespace is one that Karmada would delete, and that must stay.
type sparedNamespace struct{ name, work, reason string }

// findLosses compares the Works with the member.
// If that has not been reached, its namespaces stay and all else counts as deleted.
func (m member) findLosses(ctx context.Context, s sides) (l losses, err error) {
	works, err := m.works(ctx, s)
	if err != nil {
		return l, err
	}
	preserved := preservedIn(works)
	for _, w := range works {
		for _, manifest := range w.Spec.Workload.Manifests {
			if w.Spec.PreserveResourcesOnDeletion || manifest.Name == impersonator {
				continue
			}
			if err := l.add(ctx, s.member, w.Name, &manifest, preserved); err != nil {
				return l, err
			}
		}
	}
	slices.Sort(l.deleted)
	return l, nil
}

// preservedIn names, by namespace, an object that its policy tells Karmada to leave in the member.
func preservedIn(works []work) map[string]string {
	preserved := map[string]string{}
	for _, w := range works {
		for _, manifest := range w.Spec.Workload.Manifests {
			if w.Spec.PreserveResourcesOnDeletion {
				preserved[manifest.Namespace] = manifest.Kind + " " + manifest.Name
			}
		}
	}
	return preserved
}

func (l *losses) add(
	ctx context.Context, member *kube.Client, workName string, manifest *metav1.PartialObjectMetadata, preserved map[string]string,
) error {
	going := false
	if member != nil {
		live, found, err := kube.Lookup(ctx, member, kube.Named(manifest.GroupVersionKind(), manifest.Namespace, manifest.Name))
		if !found || !sentByKarmada(live) {
			return err
		}
		going = live.GetDeletionTimestamp() != nil
	}
	title := kube.Title(manifest)
	if manifest.Kind != "Namespace" {
		l.deleted = append(l.deleted, title)
		return nil
	}
	reason, err := whyNamespaceStays(ctx, member, manifest.Name, preserved[manifest.Name])
	if reason == "" || going {
		l.deleted = append(l.deleted, title+" with all that is in it")
		return err
	}
	l.spared = append(l.spared, sparedNamespace{manifest.Name, workName, reason})
	return nil
}

// whyNamespaceStays is empty for a namespace that holds nothing but what Karmada deletes anyway.
func whyNamespaceStays(ctx context.Context, member *kube.Client, namespace, preserved string) (string, error) {
	switch {
	case preserved != "":
		return "it holds " + preserved + ", which its policy preserves", nil
	case member == nil:
		return "this machine cannot see what it holds", nil
	}
	stranger, err := strangerIn(ctx, member, namespace, sentByKarmada)
	if stranger == "" {
		return "", err
	}
	return "it holds " + stranger + ", which Karmada did not send", nil
}

// namespaceContent are the kinds, apart from Secrets, that show a namespace to be in use.
var namespaceContent = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("Deployment"),
	appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
	appsv1.SchemeGroupVersion.WithKind("DaemonSet"),
	appsv1.SchemeGroupVersion.WithKind("ReplicaSet"),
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
			automatic := slices.ContainsFunc(obj.OwnerReferences, isJudgedItself) || slices.Contains(inEveryNamespace, title)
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

// isJudgedItself reports an owner of a kind that strangerIn lists. What it owns, as a Deployment its Pods, shares its verdict.
func isJudgedItself(owner metav1.OwnerReference) bool {
	return slices.Contains(namespaceContent, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
}

// notes tell the user what happens in a member that is Ready, or may happen in one that is not.
func (l losses) notes(ready bool) (notes []string) {
	for _, namespace := range l.spared {
		notes = append(notes, "Namespace "+namespace.name+" stays: "+namespace.reason)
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
