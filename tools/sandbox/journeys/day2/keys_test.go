package day2

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/platform/signing"
	"hcpkit/tools/sandbox/internal/harness"
)

// workload is the cloud provider, with tokens from the hosted API server.
type workload struct {
	rig
	hc      *hyperv1.HostedCluster
	hosted  client.Client
	account *corev1.ServiceAccount
}

func (w workload) token(ctx context.Context) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{"openshift"}}}
	err := w.hosted.SubResource("token").Create(ctx, w.account.DeepCopy(), request)
	return request.Status.Token, err
}

func (w workload) mustToken(t *testing.T) (token string) {
	harness.Eventually(t, func() (err error) {
		token, err = w.token(t.Context())
		return err
	})
	return token
}

func (w workload) signIn(token string) error {
	azure := w.hc.Spec.Platform.Azure
	endpoint := strings.TrimSuffix(w.Settings["AZURE_AUTHORITY_HOST"], "/") + "/" + azure.TenantID + "/oauth2/v2.0/token"
	reply, err := w.Azure.Client.PostForm(endpoint, url.Values{
		"grant_type":            {"client_credentials"},
		"client_id":             {string(azure.AzureAuthenticationConfig.WorkloadIdentities.CloudProvider.ClientID)},
		"scope":                 {w.Settings["AZURE_ARM_ENDPOINT"] + "/.default"},
		"client_assertion":      {token},
		"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
	})
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("refused: %s", body)
	}
	return err
}

// keepSigningIn signs in with an early token and with fresh ones, until stop returns what went wrong.
func (w workload) keepSigningIn(t *testing.T, early string) (stop func() (signIns int, err error)) {
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	var count int
	var failure error
	wg.Go(func() {
		for ; ctx.Err() == nil && failure == nil; time.Sleep(200 * time.Millisecond) {
			// The sandbox's one API server is away while it restarts.
			if fresh, err := w.token(ctx); err == nil {
				count, failure = count+1, w.signIn(fresh)
			}
			failure = errors.Join(failure, w.signIn(early))
		}
	})
	t.Cleanup(wg.Wait)
	return func() (int, error) {
		cancel()
		wg.Wait()
		return count, failure
	}
}

func (w workload) published(t *testing.T) []jose.JSONWebKey {
	reply, err := w.Azure.Client.Get(w.hc.Spec.IssuerURL + "/openid/v1/jwks")
	require.NoError(t, err)
	defer reply.Body.Close()
	var set jose.JSONWebKeySet
	require.NoError(t, json.NewDecoder(reply.Body).Decode(&set))
	return set.Keys
}

func keyIDOf(t *testing.T, token string) string {
	parsed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.RS256})
	require.NoError(t, err)
	return parsed.Signatures[0].Header.KeyID
}

// killWhen runs a task until reached holds, and kills it there.
func (r rig) killWhen(t *testing.T, reached func() bool, args ...string) {
	t.Helper()
	running := r.Start(t, args...)
	for !reached() {
		select {
		case <-running.Done():
			require.True(t, reached(), "%s", running.Wait())
		case <-time.After(5 * time.Millisecond):
		}
	}
	running.Kill()
}

func (r rig) rotateAndRetire(t *testing.T) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "azure-cloud-provider"}}
	w := workload{rig: r, hc: r.cluster(t), account: account}
	w.hosted, _ = harness.Client(t, []byte(r.secret(t, namespace, name+"-admin-kubeconfig", "kubeconfig")))
	require.NoError(t, client.IgnoreAlreadyExists(w.hosted.Create(t.Context(), w.account)))
	early, oldKey := w.mustToken(t), string(harness.ReadFile(t, r.keyFile()))
	require.NoError(t, w.hosted.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   "kube-system",
			Name:        "ci-token",
			Annotations: map[string]string{corev1.ServiceAccountNameKey: w.account.Name},
		},
		Type: corev1.SecretTypeServiceAccountToken, Data: map[string][]byte{corev1.ServiceAccountTokenKey: []byte(early)},
	}))
	entry := func(name string) string { return r.secret(t, namespace, signingSecret, name) }
	next := filepath.Join(filepath.Dir(r.keyFile()), "serviceaccount-signer.demo-hc.next.private")

	r.previews(t, "day2:rotate-signing-key")
	require.Contains(t, r.Must(t, "day2:rotate-signing-key", "EXPLAIN=1").Stdout, "old-key.pub=/dev/stdin")
	require.NoFileExists(t, next)
	require.Len(t, w.published(t), 1)

	stop := w.keepSigningIn(t, early)
	for _, reached := range []func() bool{
		func() bool { return files.Exists(next) },
		func() bool { return len(w.published(t)) == 2 },
		func() bool { return entry("old-key.pub") != "" },
		func() bool { return entry("key") != oldKey },
		func() bool { return !files.Exists(next) },
	} {
		r.killWhen(t, reached, "day2:rotate-signing-key")
		require.NoError(t, w.signIn(w.mustToken(t)))
	}
	r.Must(t, "day2:rotate-signing-key")
	require.Contains(t, r.Must(t, "day2:rotate-signing-key").Stderr, "Nothing to change")
	signIns, err := stop()
	require.NoError(t, err)
	require.Positive(t, signIns)

	newKey, err := signing.Parse(harness.ReadFile(t, r.keyFile()))
	require.NoError(t, err)
	fresh := w.mustToken(t)
	require.Equal(t, signing.ID(&newKey.PublicKey), keyIDOf(t, fresh))
	require.NotEqual(t, keyIDOf(t, early), keyIDOf(t, fresh))
	require.Len(t, w.published(t), 2, "every run went on with the same new key")
	retired := filepath.Join(filepath.Dir(next), "serviceaccount-signer."+keyIDOf(t, early)[:8]+".private")
	require.Equal(t, oldKey, string(harness.ReadFile(t, retired)))
	require.True(t, w.reviews(t, early), "the API server still accepts the old key's tokens")
	r.setupAgain(t)

	refusal := r.MustFail(t, "--yes", "day2:retire-signing-key").Stderr
	require.Contains(t, refusal, "24 hours")
	require.Contains(t, refusal, "kube-system/ci-token")
	r.refusesWhileAnotherSigns(t, oldKey)
	require.NoError(t, w.signIn(early))

	retire := []string{"--yes", "day2:retire-signing-key", "FORCE=1"}
	r.killWhen(t, func() bool { return len(w.published(t)) == 1 }, retire...)
	r.Must(t, retire...)
	require.Empty(t, entry("old-key.pub"))
	require.NoError(t, w.signIn(w.mustToken(t)))
	require.ErrorContains(t, w.signIn(early), "AADSTS")
	require.False(t, w.reviews(t, early))
}

func (w workload) reviews(t *testing.T, token string) bool {
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{"openshift"}}}
	harness.Eventually(t, func() error { return w.hosted.Create(t.Context(), review) })
	return review.Status.Authenticated
}

func (r rig) refusesWhileAnotherSigns(t *testing.T, key string) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: signingSecret},
		Data:       map[string][]byte{"key": []byte(key)},
	}
	other := &hyperv1.HostedCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "other"}, Spec: r.cluster(t).Spec}
	other.Spec.InfraID, other.Spec.ClusterID, other.Spec.PausedUntil = "other", "", new("true")
	require.NoError(t, errors.Join(r.Kube.Create(t.Context(), secret), r.Kube.Create(t.Context(), other)))
	r.refuses(t, "default/other still signs with the old key", "--yes", "day2:retire-signing-key", "FORCE=1")
	require.NoError(t, errors.Join(r.Kube.Delete(t.Context(), other), r.Kube.Delete(t.Context(), secret)))
}
