package member

import (
	"context"
	"slices"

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
			var stranger string
			stranger, err = strangerIn(ctx, c, want.GetName(), n.owns)
			own = err == nil && stranger == ""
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
