package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

// workload is the content of FILE.
type workload struct {
	finder    *karmada.Plane
	plane     *karmada.Client
	path      string
	placement placement
	// namespaces are the file's own and those that its objects are in. Karmada sends every namespace to every member.
	namespaces []client.Object
	// objects all go to the control plane. The overrides are first.
	objects []*unstructured.Unstructured
}

// forMembers is false of Karmada's own kinds, which stay on the control plane.
func forMembers(obj *unstructured.Unstructured) bool {
	return !strings.HasSuffix(obj.GroupVersionKind().Group, ".karmada.io")
}

// forMembers are the objects that get a policy.
func (w *workload) forMembers() []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(w.objects), func(obj *unstructured.Unstructured) bool { return !forMembers(obj) })
}

func isOverride(obj *unstructured.Unstructured) bool {
	return obj.GroupVersionKind().Group == policyKind.Group && obj.GetKind() == "OverridePolicy"
}

func isNamespace(obj *unstructured.Unstructured) bool {
	return obj.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Namespace")
}

// load sorts the manifests into namespaces and objects, and returns the faults of all.
func (w *workload) load(manifests []*unstructured.Unstructured) error {
	var errs []error
	titles := map[string]bool{}
	for _, obj := range manifests {
		if !isNamespace(obj) {
			obj.SetNamespace(cmp.Or(obj.GetNamespace(), "default"))
		}
		// A saved object's owners are in the cluster that it came from. Karmada would delete it as their orphan.
		obj.SetOwnerReferences(nil)
		kube.AddLabels(obj, map[string]string{kube.OwnerLabel: kube.Owner})
		title := kube.Title(obj)
		err := w.checkObject(obj)
		if err == nil && titles[title] {
			err = fault.New("the file has it twice").Fix("Take one out.")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("FILE: %s: %w", title, err))
			continue
		}
		titles[title] = true
		switch {
		case isNamespace(obj):
			w.namespaces = append(w.namespaces, obj)
		case isOverride(obj):
			w.objects = slices.Insert(w.objects, 0, obj)
		default:
			w.objects = append(w.objects, obj)
		}
	}
	if len(errs) == 0 && !slices.ContainsFunc(w.objects, forMembers) {
		return fault.New("FILE: %s holds nothing to send to the members", files.Display(w.path)).Fix(seeSamples)
	}
	for _, obj := range w.objects {
		if !slices.ContainsFunc(w.namespaces, func(ns client.Object) bool { return ns.GetName() == obj.GetNamespace() }) {
			w.namespaces = append(w.namespaces, &corev1.Namespace{ObjectMeta: kube.Meta("", obj.GetNamespace())})
		}
	}
	return errors.Join(errs...)
}

// checkObject refuses what a PropagationPolicy cannot send.
func (w *workload) checkObject(obj *unstructured.Unstructured) error {
	byHand := fault.Advise("Apply it with `oc apply` and the kubeconfig from `%s`.", tasks.KarmadaKubeconfig)
	namespace := obj.GetNamespace()
	if isNamespace(obj) {
		namespace = obj.GetName()
	}
	namespaced, err := w.plane.IsObjectNamespaced(obj)
	switch {
	case kube.Absent(err):
		return fault.New("Karmada does not know this kind in %s", obj.GetAPIVersion()).
			Fix("Check its spelling. A custom kind needs its CRD on the control plane and on the members.")
	case err != nil:
		return err
	case reserved(namespace):
		return fault.New("Karmada never propagates from namespace %s", namespace).Fix("Use another namespace.")
	case !namespaced && !isNamespace(obj):
		return fault.New("a PropagationPolicy cannot select what has no namespace").
			Fix("It needs a ClusterPropagationPolicy. %s", byHand)
	case obj.GroupVersionKind().GroupKind() == policyKind.GroupKind():
		return fault.New("this task writes the policies itself").Fix("Take it out, and use MEMBERS and SCHEDULING. Or: %s", byHand)
	}
	return nil
}

func reserved(namespace string) bool {
	return strings.HasPrefix(namespace, "kube-") || strings.HasPrefix(namespace, karmada.WorkNamespacePrefix) ||
		namespace == karmada.AgentNamespace || namespace == karmada.CredentialsNamespace
}
