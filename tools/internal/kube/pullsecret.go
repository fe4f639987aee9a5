package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PullSecret is a Secret of ours that holds a registry's auth file.
func PullSecret(namespace, name string, content []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: Meta(namespace, name),
		Type:       corev1.SecretTypeDockerConfigJson,
		Data:       map[string][]byte{corev1.DockerConfigJsonKey: content},
	}
}

// LinkPullSecret adds a Secret to an account's pull secrets, or takes it off.
// It gives a conflict if the account has changed since it was read, since OpenShift adds to the same list.
func (c *Client) LinkPullSecret(ctx context.Context, account *corev1.ServiceAccount, name string, linked bool) error {
	reference := corev1.LocalObjectReference{Name: name}
	at := slices.Index(account.ImagePullSecrets, reference)
	if linked == (at >= 0) {
		return nil
	}
	before := client.MergeFromWithOptions(account.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if linked {
		account.ImagePullSecrets = append(account.ImagePullSecrets, reference)
	} else {
		account.ImagePullSecrets = slices.Delete(account.ImagePullSecrets, at, at+1)
	}
	return c.Patch(ctx, account, before)
}
