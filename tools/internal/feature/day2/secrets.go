package day2

import (
	"context"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

// RequireOwn refuses to change a Secret that is not this cluster's alone. nameIn gives the one that a cluster uses.
func (r *Run) RequireOwn(secret *corev1.Secret, nameIn func(*hyperv1.HostedCluster) string) {
	r.Check("owner", func(ctx context.Context) error {
		var clusters hyperv1.HostedClusterList
		if err := r.Mgmt.List(ctx, &clusters, client.InNamespace(secret.Namespace)); err != nil {
			return err
		}
		for _, other := range clusters.Items {
			if other.Name != r.Name && nameIn(&other) == secret.Name {
				return r.Forcible(fault.New("cluster %s uses %s too, and would change with it", other.Name, kube.Title(secret)))
			}
		}
		if !kube.Owned(secret) && !r.Imported {
			return r.Forcible(fault.New("hcpkit did not create %s", kube.Title(secret)))
		}
		return nil
	})
}

// ExplainSetData is the command that changes entries of a Secret.
func ExplainSetData(secret *corev1.Secret, args ...string) string {
	return shell.Cmd(append([]string{"oc", "set", "data", "secret/" + secret.Name, "--namespace", secret.Namespace}, args...)...)
}
