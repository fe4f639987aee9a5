package hosted

import (
	"cmp"
	"context"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/kube"
)

// Warnings reads the Warning Events of a cluster's pools and control plane.
func Warnings(ctx context.Context, mgmt *kube.Client, hc *hyperv1.HostedCluster) readiness.Warnings {
	var pools, controlPlane corev1.EventList
	poolsErr := mgmt.List(ctx, &pools, client.InNamespace(hc.Namespace),
		client.MatchingFields{"type": corev1.EventTypeWarning, "involvedObject.kind": "NodePool"})
	controlPlaneErr := mgmt.List(ctx, &controlPlane, client.InNamespace(ControlPlaneNamespace(hc.Namespace, hc.Name)),
		client.MatchingFields{"type": corev1.EventTypeWarning})
	return readiness.Warnings{Pools: pools.Items, ControlPlane: controlPlane.Items, Err: cmp.Or(poolsErr, controlPlaneErr)}
}

// A wait that ends soon needs no Events, and a fleet's waits must not crowd the API server.
const (
	firstWarningsAfter = 2 * time.Second
	warningsEvery      = 10 * time.Second
)

// PollWarnings is Warnings for one wait, which may ask as often as it likes.
func PollWarnings(mgmt *kube.Client) func(context.Context, *hyperv1.HostedCluster) readiness.Warnings {
	var last readiness.Warnings
	var due time.Time
	return func(ctx context.Context, hc *hyperv1.HostedCluster) readiness.Warnings {
		switch now := time.Now(); {
		case due.IsZero():
			due = now.Add(firstWarningsAfter)
		case now.After(due):
			// A read that the wait's own end cuts short must not replace what explains that end.
			if read := Warnings(ctx, mgmt, hc); ctx.Err() == nil {
				last, due = read, now.Add(warningsEvery)
			}
		}
		return last
	}
}
