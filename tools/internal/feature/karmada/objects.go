package karmada

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
)

// applyStrictly is a server-side apply that refuses fields which the server does not know. It returns the result.
func applyStrictly(ctx context.Context, c *kube.Client, obj *unstructured.Unstructured, options ...client.PatchOption) (*unstructured.Unstructured, error) {
	data, err := obj.MarshalJSON()
	if err != nil {
		return nil, err
	}
	result := obj.DeepCopy()
	options = append(options, client.ForceOwnership, client.FieldValidation("Strict"))
	return result, c.Patch(ctx, result, client.RawPatch(types.ApplyPatchType, data), options...)
}

// podTrouble says why one of a namespace's pods does not run, or is empty. It passes over those that are being replaced.
func podTrouble(ctx context.Context, c *kube.Client, namespace string) (string, error) {
	var pods corev1.PodList
	err := c.List(ctx, &pods, client.InNamespace(namespace))
	for i := range pods.Items {
		if trouble := kube.PodTrouble(&pods.Items[i]); trouble != "" && pods.Items[i].DeletionTimestamp == nil {
			return trouble, nil
		}
	}
	return "", err
}

// survey looks at objects that are made together. Namespaces may be anyone's;
// any other object that exists must be one that usable accepts.
func survey(ctx context.Context, c *kube.Client, objects []client.Object, usable func(metav1.Object) bool) (graph.State, error) {
	var state graph.State
	for _, want := range objects {
		have, err := live(ctx, c, want)
		_, isNamespace := want.(*corev1.Namespace)
		switch {
		case err != nil:
			return state, err
		case have == nil:
			state.Diffs = append(state.Diffs, graph.Diff{Field: kube.Title(want), Want: "present", Have: "missing"})
		case have.GetDeletionTimestamp() != nil:
			state.Conflict = fault.New("%s at %s is being deleted", kube.Title(want), c.Config.Host).Fix("Wait until it is gone, and run the task again.")
		case isNamespace:
		case usable(have):
			state.Exists = true
		default:
			state.Conflict = fault.New("%s exists at %s, and hcpkit did not create it for this purpose", kube.Title(want), c.Config.Host).
				Fix("If it is left from an earlier membership, remove it with `karmadactl unjoin` or `karmadactl unregister`, or delete it.")
		}
	}
	if !state.Exists {
		state.Diffs = nil
	}
	return state, nil
}

func ensureAll(ctx context.Context, c *kube.Client, objects []client.Object) error {
	for _, obj := range objects {
		if err := c.Ensure(ctx, obj); err != nil {
			return err
		}
	}
	return nil
}

// removable lists the objects that exist and are ours, last first. A namespace
// counts only if nothing of anyone else's would go with it.
func removable(ctx context.Context, c *kube.Client, objects []client.Object, ours func(metav1.Object) bool) ([]client.Object, error) {
	var found []client.Object
	for _, want := range slices.Backward(objects) {
		have, err := live(ctx, c, want)
		if err != nil {
			return nil, err
		}
		if have == nil || !ours(have) {
			continue
		}
		if _, isNamespace := want.(*corev1.Namespace); isNamespace {
			if shared, err := occupied(ctx, c, want.GetName(), ours); err != nil {
				return nil, err
			} else if shared {
				continue
			}
		}
		found = append(found, have)
	}
	return found, nil
}

// occupied overlooks the Secrets that OpenShift puts in every namespace.
func occupied(ctx context.Context, c *kube.Client, namespace string, ours func(metav1.Object) bool) (bool, error) {
	var secrets corev1.SecretList
	if err := c.List(ctx, &secrets, client.InNamespace(namespace)); err != nil {
		return false, err
	}
	var deployments appsv1.DeploymentList
	if err := c.List(ctx, &deployments, client.InNamespace(namespace)); err != nil {
		return false, err
	}
	return slices.ContainsFunc(deployments.Items, func(d appsv1.Deployment) bool { return !ours(&d) }) ||
		slices.ContainsFunc(secrets.Items, func(s corev1.Secret) bool {
			automatic := s.Type == corev1.SecretTypeDockercfg || s.Type == corev1.SecretTypeServiceAccountToken && !madeForKarmada(&s)
			return !automatic && !ours(&s)
		}), nil
}

// discardOurs deletes what is removable. It looks again for the namespaces,
// which members that leave at the same time may have emptied meanwhile.
func discardOurs(ctx context.Context, c *kube.Client, objects []client.Object, ours func(metav1.Object) bool) error {
	for _, want := range slices.Backward(objects) {
		found, err := removable(ctx, c, []client.Object{want}, ours)
		if err == nil && len(found) > 0 {
			err = c.DiscardAndWait(ctx, found[0])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
