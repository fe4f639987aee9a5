package member

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/kube"
)

func ensureAll(ctx context.Context, c *kube.Client, objects []client.Object) error {
	for _, obj := range objects {
		if err := c.Ensure(ctx, obj); err != nil {
			return err
		}
	}
	return nil
}

// eachOwn visits the objects that exist and are the member's, last first.
// It passes over a namespace if anything of anyone else's would go with it.
func (n memberName) eachOwn(ctx context.Context, c *kube.Client, objects []client.Object, visit func(client.Object) error) error {
	for _, want := range slices.Backward(objects) {
		have, found, err := kube.Lookup(ctx, c, want)
		own := found && n.owns(have)
		if _, isNamespace := want.(*corev1.Namespace); own && isNamespace {
			own, err = n.ownsAllIn(ctx, c, want.GetName())
		}
		if own {
			err = visit(have)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// listOwn lists what discardOwn would delete.
func (n memberName) listOwn(ctx context.Context, c *kube.Client, objects ...client.Object) (own []client.Object, err error) {
	err = n.eachOwn(ctx, c, objects, func(obj client.Object) error {
		own = append(own, obj)
		return nil
	})
	return own, err
}

// discardOwn looks at each object anew, since members that leave at the same time may have emptied a namespace meanwhile.
func (n memberName) discardOwn(ctx context.Context, c *kube.Client, objects ...client.Object) error {
	return n.eachOwn(ctx, c, objects, func(obj client.Object) error { return c.DiscardAndWait(ctx, obj) })
}

// ownsAllIn overlooks the Secrets that OpenShift puts in every namespace.
func (n memberName) ownsAllIn(ctx context.Context, c *kube.Client, namespace string) (bool, error) {
	var secrets corev1.SecretList
	if err := c.List(ctx, &secrets, client.InNamespace(namespace)); err != nil {
		return false, err
	}
	var deployments appsv1.DeploymentList
	if err := c.List(ctx, &deployments, client.InNamespace(namespace)); err != nil {
		return false, err
	}
	for _, s := range secrets.Items {
		automatic := s.Type == corev1.SecretTypeDockercfg || s.Type == corev1.SecretTypeServiceAccountToken && !madeForKarmada(&s)
		if !automatic && !n.owns(&s) {
			return false, nil
		}
	}
	return !slices.ContainsFunc(deployments.Items, func(d appsv1.Deployment) bool { return !n.owns(&d) }), nil
}
