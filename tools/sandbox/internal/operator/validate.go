package operator

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/Masterminds/semver/v3"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/registry"
)

const oldKeyName = "old-key.pub"

// inputs are what a cluster's spec and secrets amount to.
type inputs struct {
	release    registry.Release
	version    *semver.Version
	pullSecret []byte
	signer     kubeapi.Signer
	paused     bool
	// secrets and poolGenerations change when the cloud should be asked again.
	secrets         []string
	poolGenerations int64
}

func secretNames(hc *hyperv1.HostedCluster) (pull, sshKey, signing, etcd string) {
	if key := hc.Spec.ServiceAccountSigningKey; key != nil {
		signing = key.Name
	}
	if encryption := hc.Spec.SecretEncryption; encryption != nil && encryption.AESCBC != nil {
		etcd = encryption.AESCBC.ActiveKey.Name
	}
	return hc.Spec.PullSecret.Name, hc.Spec.SSHKey.Name, signing, etcd
}

func usesSecret(hc *hyperv1.HostedCluster, secret *corev1.Secret) bool {
	pull, sshKey, signing, etcd := secretNames(hc)
	return slices.Contains([]string{pull, sshKey, signing, etcd}, secret.Name) || goesWithCluster(hc, secret)
}

func goesWithCluster(hc *hyperv1.HostedCluster, secret *corev1.Secret) bool {
	return secret.Labels[prefix+"safe-to-delete-with-cluster"] == "true" && hc.Spec.InfraID != "" &&
		secret.Labels[prefix+"auto-created-for-infra"] == hc.Spec.InfraID
}

// validate reports the first stage's conditions, and says whether the cluster may go on.
func (p *pass) validate(ctx context.Context) (in inputs, valid bool) {
	p.reportFirstSight()
	pools, _ := p.pools(ctx, client.ObjectKeyFromObject(p.hc)) // adopt has just read the same cache.
	for _, pool := range pools {
		in.poolGenerations += pool.Generation
	}

	pull, _, _, _ := secretNames(p.hc)
	var releaseErr error
	reason := hyperv1.SecretNotFoundReason
	if in.pullSecret, releaseErr = p.secretValue(ctx, &in, pull, corev1.DockerConfigJsonKey); releaseErr == nil {
		reason = hyperv1.InvalidImageReason
		if releaseErr = p.checkRelease(&in); in.version == nil {
			reason = hyperv1.PayloadArchNotFoundReason // Upstream's last look at an unreadable image is for its architecture.
		}
	}
	if releaseErr == nil {
		p.hc.Status.PayloadArch = in.release.Arch
	}
	pause := p.pause(p.hc.Spec.PausedUntil)
	in.paused = pause != nil
	outcomes := []struct {
		kind         hyperv1.ConditionType
		problem      error
		reason, good string
	}{
		{hyperv1.ValidHostedClusterConfiguration, p.checkSecrets(ctx, &in), hyperv1.InvalidConfigurationReason, "Configuration passes validation"},
		{
			hyperv1.SupportedHostedCluster, unless(p.cloud != nil, fmt.Sprintf("this sandbox does not simulate platform %s", p.hc.Spec.Platform.Type)),
			hyperv1.UnsupportedHostedClusterReason, "HostedCluster is supported by operator configuration",
		},
		{hyperv1.ValidReleaseImage, releaseErr, reason, "Release image is valid"},
		{hyperv1.ReconciliationActive, pause, hyperv1.ReconciliationPausedConditionReason, "Reconciliation active on resource"},
	}
	var blocked error
	for _, o := range outcomes {
		if !p.setOutcome(o.kind, o.problem, o.reason, o.good) && blocked == nil {
			blocked = fmt.Errorf("%s condition is false: %w", o.kind, o.problem)
		}
	}
	if releaseErr != nil {
		p.lookAgain(retryInterval) // The registry may come back.
	}
	if blocked == nil {
		p.setOutcome(hyperv1.PlatformCredentialsFound, nil, "", "Required platform credentials are found")
		blocked = p.checkUpgradeGate(in.version)
	}
	switch desired := p.hc.Status.Version.Desired.Image; {
	case blocked != nil:
		p.set(hyperv1.HostedClusterProgressing, metav1.ConditionFalse, hyperv1.BlockedReason, blocked.Error())
	case desired != p.hc.Spec.Release.Image && desired != in.release.Pinned:
		p.set(hyperv1.HostedClusterProgressing, metav1.ConditionTrue, "Progressing", "HostedCluster is deploying, upgrading, or reconfiguring")
	default:
		p.set(hyperv1.HostedClusterProgressing, metav1.ConditionFalse, hyperv1.AsExpectedReason, "HostedCluster is at expected version")
	}
	return in, blocked == nil
}

// pause says why an object is not to be reconciled, or returns nil.
func (p *pass) pause(until *string) error {
	if until == nil {
		return nil
	}
	if paused, err := strconv.ParseBool(*until); err == nil {
		return unless(!paused, "Reconciliation paused until field removed")
	}
	end, err := time.Parse(time.RFC3339, *until)
	if err != nil || time.Now().After(end) {
		return nil //nolint:nilerr // Upstream too goes on when it cannot read the value.
	}
	p.lookAgain(time.Until(end))
	return problem("Reconciliation paused until: " + *until)
}

func (p *pass) secretValue(ctx context.Context, in *inputs, name, key string) ([]byte, error) {
	var secret corev1.Secret
	if err := p.client.Get(ctx, client.ObjectKey{Namespace: p.hc.Namespace, Name: name}, &secret); err != nil {
		return nil, fmt.Errorf("failed to get secret %s: %w", name, err)
	}
	in.secrets = append(in.secrets, hash(secret.Data))
	value, found := secret.Data[key]
	if !found {
		return nil, fmt.Errorf("expected %s key in secret %s", key, name)
	}
	return value, nil
}

func (p *pass) checkSecrets(ctx context.Context, in *inputs) error {
	_, sshKey, signing, etcd := secretNames(p.hc)
	var problems []error
	if sshKey != "" {
		value, err := p.secretValue(ctx, in, sshKey, "id_rsa.pub")
		if err == nil {
			if _, _, _, _, err = ssh.ParseAuthorizedKey(value); err != nil {
				err = fmt.Errorf("secret %s: %w", sshKey, err)
			}
		}
		problems = append(problems, err)
	}
	if etcd != "" {
		value, err := p.secretValue(ctx, in, etcd, "key")
		if err == nil && !slices.Contains([]int{16, 24, 32}, len(value)) {
			err = fmt.Errorf("secret %s: an AES key has 16, 24 or 32 bytes, not %d", etcd, len(value))
		}
		problems = append(problems, err)
	}
	if err := p.checkSigningKey(ctx, in, signing); err != nil {
		problems = append(problems, fmt.Errorf("invalid service account signing key: %w", err))
	}
	return errors.Join(problems...)
}

func (p *pass) checkSigningKey(ctx context.Context, in *inputs, name string) error {
	if name == "" {
		return errors.New("serviceAccountSigningKey is not set, so no published issuer can vouch for this cluster's tokens")
	}
	value, err := p.secretValue(ctx, in, name, "key")
	if err != nil {
		return err
	}
	if err := p.useKey(value); err != nil {
		return fmt.Errorf("cannot decode private key in secret %s: %w", name, err)
	}
	der, err := x509.MarshalPKIXPublicKey(&p.signer.key.PublicKey)
	if err != nil {
		return err
	}
	public := pem.EncodeToMemory(&pem.Block{Type: "RSA PUBLIC KEY", Bytes: der}) // Upstream's label, though the bytes are PKIX.
	if old, err := p.secretValue(ctx, in, name, oldKeyName); err == nil && p.knowsOldKey {
		if _, err := keyutil.ParsePublicKeysPEM(old); err != nil {
			return fmt.Errorf("%s in secret %s: %w", oldKeyName, name, err)
		}
		public = append(public, old...)
	}
	in.signer = kubeapi.Signer{Issuer: p.hc.Spec.IssuerURL, PrivateKey: p.keyPEM, PublicKeys: string(public)}
	return nil
}

// useKey makes the cluster's components sign with a key in PEM form.
func (p *pass) useKey(value []byte) error {
	if p.signer != nil && string(value) == p.keyPEM {
		return nil
	}
	block, _ := pem.Decode(value)
	if block == nil {
		return errors.New("could not find a PEM block in the private key")
	}
	key, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	if err != nil {
		return err
	}
	p.keyPEM, p.signer = string(value), &Signer{issuer: p.hc.Spec.IssuerURL, key: key, tokens: map[[2]string]signed{}}
	return nil
}

func (p *pass) lookUp(image string, pullSecret []byte) (registry.Release, *semver.Version, error) {
	release, err := p.Registry.Release(image, pullSecret)
	if err != nil {
		return release, nil, fmt.Errorf("failed to lookup release image: failed to extract release metadata: %w", err)
	}
	version, err := semver.NewVersion(release.Version)
	return release, version, err
}

func (p *pass) checkRelease(in *inputs) (err error) {
	in.release, in.version, err = p.lookUp(p.hc.Spec.Release.Image, in.pullSecret)
	if _, skip := p.hc.Annotations[prefix+"skip-release-image-validation"]; err != nil || skip {
		return err
	}
	switch current, version := p.desiredVersion(), in.version; {
	case current != nil && current.Minor() > version.Minor():
		return fmt.Errorf("y-stream downgrade from %q to %q is not supported", current, version)
	case version.Minor() > p.newestMinor:
		return fmt.Errorf("the latest version supported is: \"4.%d.0\". Attempting to use: %q", p.newestMinor, version)
	case version.Minor() < p.oldestMinor:
		return fmt.Errorf("the minimum version supported for platform %s is: \"4.%d.0\". Attempting to use: %q", p.hc.Spec.Platform.Type, p.oldestMinor, version)
	}
	return nil
}

// desiredVersion is the release that the control plane last accepted, or nil.
func (p *pass) desiredVersion() *semver.Version {
	if p.hc.Status.Version == nil {
		return nil
	}
	version, _ := semver.NewVersion(p.hc.Status.Version.Desired.Version)
	return version
}

func (p *pass) checkUpgradeGate(version *semver.Version) error {
	current, gate := p.desiredVersion(), p.condition(hyperv1.ClusterVersionUpgradeable)
	if current == nil || p.hc.Status.Version.Desired.Image == p.hc.Spec.Release.Image || gate == nil || gate.Status == metav1.ConditionTrue {
		return nil
	}
	const blocked = "ClusterVersionUpgradeable condition is false: "
	if forced, given := p.hc.Annotations[prefix+"force-upgrade-to"]; given {
		return unless(forced == p.hc.Spec.Release.Image, blocked+"force upgrade annotation is present but does not match desired release image")
	}
	return unless(current.Minor() == version.Minor(), blocked+"cluster version is not upgradeable")
}
