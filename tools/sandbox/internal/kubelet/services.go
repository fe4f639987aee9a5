package kubelet

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// syncService gives a LoadBalancer Service an address. It is loopback, so that nothing which
// follows it leaves the machine.
func (k *Kubelet) syncService(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var service corev1.Service
	if err := k.client.Get(ctx, request.NamespacedName, &service); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var addresses []corev1.LoadBalancerIngress
	if _, held := service.Annotations[PendingAnnotation]; !held && service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		addresses = []corev1.LoadBalancerIngress{{IP: "127.0.0.1"}}
	}
	if len(addresses) == len(service.Status.LoadBalancer.Ingress) {
		return reconcile.Result{}, nil
	}
	service.Status.LoadBalancer.Ingress = addresses
	return reconcile.Result{}, client.IgnoreNotFound(k.client.Status().Update(ctx, &service))
}
