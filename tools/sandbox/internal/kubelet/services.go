package kubelet

import (
	"context"
	"crypto/sha256"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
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
		addresses = []corev1.LoadBalancerIngress{{IP: addressOf(&service)}}
	}
	if len(addresses) == len(service.Status.LoadBalancer.Ingress) {
		return reconcile.Result{}, nil
	}
	service.Status.LoadBalancer.Ingress = addresses
	return reconcile.Result{}, client.IgnoreNotFound(k.client.Status().Update(ctx, &service))
}

// AzureAPIService is the Service that publishes the API of a hosted cluster on Azure.
const AzureAPIService = "kube-apiserverlb"

// addressOf gives each hosted API an address of its own, since HyperShift fixes its port.
func addressOf(service *corev1.Service) string {
	if service.Name != AzureAPIService {
		return "127.0.0.1"
	}
	return LoopbackOf(service.UID)
}

// LoopbackOf gives an object a loopback address of its own.
func LoopbackOf(uid types.UID) string {
	sum := sha256.Sum256([]byte(uid))
	return netip.AddrFrom4([4]byte{127, 1 + sum[0]%254, sum[1], 1 + sum[2]%254}).String()
}
