package operator

import (
	"context"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// serveIgnition plays the ignition server for the real operator. On the token of a pool's present
// configuration it notes whether the payload could be built, and whether a machine has asked for it.
func (p *pass) serveIgnition(ctx context.Context, pool *hyperv1.NodePool, group *machineGroup) error {
	if !p.ignitionUp {
		return nil
	}
	userData := group.Spec.Template.Spec.Bootstrap.DataSecretName
	token := &corev1.Secret{}
	key := client.ObjectKey{Namespace: p.namespace, Name: "token-" + strings.TrimPrefix(userData, "user-data-")}
	if err := p.client.Get(ctx, key, token); err != nil {
		return client.IgnoreNotFound(err)
	}
	reason, message := hyperv1.AsExpectedReason, "Payload generated successfully"
	if fault := payloadFault(pool); fault != "" {
		reason, message = "InvalidConfig", fault
	}
	reached := count(p.machines[pool.Name], func(m *machine) bool { return m.ignited && m.config == userData }) > 0
	return p.patch(ctx, token, func() {
		token.Data["reason"] = []byte(reason)
		token.Data["message"] = []byte(message)
		if reached {
			metav1.SetMetaDataAnnotation(&token.ObjectMeta, prefix+"ignition-reached", "True")
		}
	})
}
