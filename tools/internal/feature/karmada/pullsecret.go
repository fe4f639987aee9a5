package karmada

import (
	"context"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/feature/hosted/release"
	"hcpkit/tools/internal/kube"
)

// PullSecretName is that of the Secret made from KARMADA_PULL_SECRET, on the host and in a Pull member.
const PullSecretName = "hcpkit-karmada-pull-secret"

// FileOf returns the path that a setting gives. It is empty if the setting is missing, or is the word none.
func FileOf(v *settings.Values, setting settings.Key[string]) string {
	path := setting.Of(v)
	if filepath.Base(path) == "none" && !files.Exists(path) {
		return ""
	}
	return path
}

// ReadPullSecret returns the checked content of KARMADA_PULL_SECRET, or nil if that names no file.
func ReadPullSecret(v *settings.Values) ([]byte, error) {
	path := FileOf(v, settings.KarmadaPullSecret)
	if path == "" {
		return nil, nil
	}
	return release.ReadAuthFile(settings.KarmadaPullSecret.Name, path)
}

// NewPullSecret is the Secret that holds the content.
func NewPullSecret(namespace string, content []byte) *corev1.Secret {
	return kube.PullSecret(namespace, PullSecretName, content)
}

// PullSecret is ReadPullSecret, or without that setting the content that the control plane was installed with.
func (p *Plane) PullSecret(ctx context.Context, v *settings.Values) ([]byte, error) {
	if v.IsSet(settings.KarmadaPullSecret) || len(p.kubeconfig) > 0 {
		return ReadPullSecret(v)
	}
	host, installed, err := p.Host(ctx)
	if installed == nil || !installed.PullSecret {
		return nil, err
	}
	return StoredPullSecret(ctx, host, installed.Namespace)
}

// StoredPullSecret returns the content that an install has left on the host.
func StoredPullSecret(ctx context.Context, host *kube.Client, namespace string) ([]byte, error) {
	var secret corev1.Secret
	found, err := host.Find(ctx, namespace, PullSecretName, &secret)
	if err == nil && !found {
		err = fault.New("Karmada was installed with KARMADA_PULL_SECRET, and Secret %s/%s is gone", namespace, PullSecretName).
			Fix("Set KARMADA_PULL_SECRET to the file again, or to none.")
	}
	return secret.Data[corev1.DockerConfigJsonKey], err
}
