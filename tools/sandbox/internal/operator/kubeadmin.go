package operator

import (
	"context"
	"crypto/rand"
	"strings"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ensureKubeadmin makes a password when the Secret is gone or empty, and keeps one that is set.
// A cluster with its own OAuth configuration has none.
func (p *pass) ensureKubeadmin(ctx context.Context) (*corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: p.meta(kubeadminSecret)}
	err := p.client.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	exists := err == nil
	if c := p.hc.Spec.Configuration; c != nil && c.OAuth != nil {
		if exists {
			return nil, client.IgnoreNotFound(p.client.Delete(ctx, secret))
		}
		return nil, nil
	}
	if len(secret.Data["password"]) > 0 {
		return secret, p.hashKubeadmin(ctx, secret)
	}
	text := rand.Text()
	fill := func() {
		secret.Data = map[string][]byte{"password": []byte(strings.Join([]string{text[:5], text[5:10], text[10:15], text[15:20]}, "-"))}
	}
	if exists {
		err = p.patch(ctx, secret, fill)
	} else {
		fill()
		err = p.client.Create(ctx, secret)
	}
	if err != nil {
		return nil, err
	}
	return secret, p.hashKubeadmin(ctx, secret)
}

// hashKubeadmin notes the password's hash on its Secret, as the config operator does. That restarts the OAuth server.
func (p *pass) hashKubeadmin(ctx context.Context, secret *corev1.Secret) error {
	password := secret.Data["password"]
	if bcrypt.CompareHashAndPassword([]byte(secret.Annotations[kubeadminHash]), password) == nil {
		return nil
	}
	hashed, err := bcrypt.GenerateFromPassword(password, bcrypt.MinCost)
	if err != nil {
		return err
	}
	return p.patch(ctx, secret, func() { metav1.SetMetaDataAnnotation(&secret.ObjectMeta, kubeadminHash, string(hashed)) })
}
