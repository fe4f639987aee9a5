package hosted

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

// tiedKey returns the signing Secret if it would go with the HostedCluster, and a copy that would not.
// Older releases of hcpkit, and the hypershift CLI, label it so.
func (s *submission) tiedKey(ctx context.Context) (tied, freed *corev1.Secret, _ error) {
	secret, err := readSecret(ctx, s.c.Mgmt, s.c.Namespace, secretNamesOf(s.c).signing)
	if secret.Labels[goesWithCluster] == "" {
		return nil, nil, err
	}
	freed = secret.DeepCopy()
	delete(freed.Labels, goesWithCluster)
	freed.OwnerReferences = slices.DeleteFunc(freed.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "HostedCluster" })
	return &secret, freed, nil
}

// keepKey lets the signing key outlive the cluster, since the issuer goes on publishing it.
func (s *submission) keepKey(ctx context.Context) error {
	tied, freed, err := s.tiedKey(ctx)
	if tied == nil {
		return err
	}
	return client.IgnoreNotFound(s.c.Mgmt.Patch(ctx, freed, client.MergeFrom(tied)))
}

func (s *submission) explainKeepKey() []string {
	tied, freed, err := s.tiedKey(context.Background()) // The client bounds each request.
	if err != nil {
		return []string{shell.Unshowable(err)}
	}
	if tied == nil {
		return nil
	}
	patch, _ := client.MergeFrom(tied).Data(freed) // Both have just been decoded.
	return []string{kube.OC(tied, "patch", "--type", "merge", "--patch", string(patch))}
}
