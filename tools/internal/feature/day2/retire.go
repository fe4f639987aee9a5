package day2

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/health"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
)

// tokenRenewal is how long the kubelet may keep a pod's token before it fetches another.
const tokenRenewal = 24 * time.Hour

func (r *run) retireSigningKey(ctx context.Context) error {
	k, err := r.openKeyring(ctx)
	if err != nil {
		return err
	}
	r.requireActive()
	rollout := k.rolloutWait("key-rollout", "control plane's use of the one key")
	doomed, needs, err := k.withdrawStrays(ctx)
	if err != nil {
		return err
	}
	r.job.Confirm = func([]graph.Outcome) string {
		return "Void every token signed with key " + strings.Join(doomed, " or ") + "?"
	}
	if k.other == nil {
		if len(doomed) == 0 {
			r.note("nothing", fault.Warn("cluster %s trusts no earlier signing key", r.Name))
		}
		r.add(needs, rollout)
		return r.apply(ctx)
	}
	if !k.switched() {
		return k.unfinished("the cluster still signs with the old key")
	}
	old := k.other
	r.requireOwn(k.secret, signingSecretName)
	r.check("signers", func(ctx context.Context) error { return k.checkUnused(ctx, old) })
	r.note("age", r.forcible(k.checkAge(time.Now())))
	r.check("tokens", func(ctx context.Context) error { return k.checkTokens(ctx, old) })
	k.withdraw(needs, old, rollout)
	doomed = append(doomed, signing.ID(old))
	return r.apply(ctx)
}

// withdrawStrays adds a step that unpublishes the keys that nothing accounts for, if there are any. It returns their IDs.
func (k *keyring) withdrawStrays(ctx context.Context) (ids, steps []string, err error) {
	seen, err := k.issuer.Read(ctx)
	if err == nil {
		ids, err = k.issuer.Unaccounted(ctx, k.Keys, seen)
	}
	if len(ids) == 0 {
		return nil, nil, err
	}
	list, _ := json.Marshal(ids) // It is only text.
	step := k.editKeySet("withdraw-unaccounted-keys",
		func(keys []jose.JSONWebKey) []jose.JSONWebKey {
			return slices.DeleteFunc(keys, func(jwk jose.JSONWebKey) bool { return slices.Contains(ids, jwk.KeyID) })
		},
		func(seen issuer.Published) []graph.Diff {
			return issuer.Unwanted(slices.DeleteFunc(seen.KeyIDs(), func(id string) bool { return !slices.Contains(ids, id) }))
		},
		"--argjson", "ids", string(list), ".keys |= map(select(.kid | IN($ids[]) | not))")
	return slices.Clone(ids), k.add(nil, step), nil
}

// withdraw changes the Secret last, since that is what tells a later run which key to retire.
func (k *keyring) withdraw(needs []string, old *rsa.PublicKey, rollout *graph.Step) {
	unpublish := k.keySetStep("withdraw-key", func() *rsa.PublicKey { return old }, false, "--arg", "id", signing.ID(old), ".keys |= map(select(.kid != $id))")
	distrust := k.secretKeysStep("distrust-key", oldKeyField, func() bool { return k.other == nil },
		func(ctx context.Context) error { return k.setKeys(ctx, k.current, nil, false) },
		k.explainHandOver(explainSetData(k.secret, oldKeyField+"-"), k.explainNotes(rotatedNote+"-"))...)
	k.add(needs, unpublish, distrust, afterChange(distrust, rollout))
}

func (k *keyring) unfinished(why string) error {
	return fault.New("the rotation is not finished: %s", why).Fix("Run `%s` to finish it.", tasks.Day2RotateSigningKey)
}

// checkUnused looks at both what each cluster is told to sign with and what its control plane holds. FORCE does not override it.
func (k *keyring) checkUnused(ctx context.Context, old *rsa.PublicKey) error {
	if lacking, err := k.keysLack(ctx); err != nil {
		return err
	} else if lacking != "" {
		return k.unfinished(lacking)
	}
	var clusters hyperv1.HostedClusterList
	if err := k.Mgmt.List(ctx, &clusters); err != nil {
		return err
	}
	var all []error
	for i := range clusters.Items {
		hc := &clusters.Items[i]
		for _, at := range [][3]string{
			{hc.Namespace, signingSecretName(hc), hyperv1.ServiceAccountSigningKeySecretKey},
			{hosted.ControlPlaneNamespace(hc.Namespace, hc.Name), controlPlaneKeys, privateKeyFile},
		} {
			if at[1] == "" {
				continue
			}
			var secret corev1.Secret
			if _, err := k.Mgmt.Find(ctx, at[0], at[1], &secret); err != nil {
				return err
			}
			if key, err := signing.Parse(secret.Data[at[2]]); err == nil && key.PublicKey.Equal(old) {
				all = append(all, fault.New("cluster %s/%s still signs with the old key %s", hc.Namespace, hc.Name, signing.ID(old)).
					Fix("Rotate its key first: `%s`.", tasks.Day2RotateSigningKey.With("CLUSTER_NAME="+hc.Name, "CLUSTER_NAMESPACE="+hc.Namespace)))
				break
			}
		}
	}
	return errors.Join(all...)
}

func (k *keyring) checkAge(now time.Time) error {
	at, err := time.Parse(time.RFC3339, k.secret.Annotations[rotatedNote])
	if err != nil {
		return k.unfinished("the end of its rollout is not recorded")
	}
	if safe := at.Add(tokenRenewal); now.Before(safe) {
		return fault.New("the new key was rolled out %s ago, and pods may hold tokens of the old one for 24 hours", now.Sub(at).Round(time.Second)).
			Fix("Run this after %s.", safe.Format(time.RFC3339))
	}
	return nil
}

// checkTokens lists the long-lived tokens that nothing renews.
func (k *keyring) checkTokens(ctx context.Context, old *rsa.PublicKey) error {
	ctx, cancel := context.WithTimeout(ctx, health.HostedPatience)
	defer cancel()
	var secrets corev1.SecretList
	hosted, err := hosted.Hosted(ctx, k.Mgmt, k.hc)
	if err == nil {
		err = hosted.List(ctx, &secrets, client.MatchingFields{"type": string(corev1.SecretTypeServiceAccountToken)})
	}
	if err != nil {
		return k.forcible(fault.New("the hosted cluster's token Secrets cannot be listed: %w", err).Fix("Run this where its API server can be reached."))
	}
	var stale []string
	for _, secret := range secrets.Items {
		if token, err := jose.ParseSignedCompact(string(secret.Data[corev1.ServiceAccountTokenKey]), []jose.SignatureAlgorithm{jose.RS256}); err == nil {
			if _, err := token.Verify(old); err == nil {
				stale = append(stale, secret.Namespace+"/"+secret.Name)
			}
		}
	}
	if len(stale) == 0 {
		return nil
	}
	slices.Sort(stale)
	return fault.Warn("these token Secrets are signed with the old key, and will stop working: %s", strings.Join(stale, ", ")).
		Fix("Delete each and create it again, then hand the new token to whatever uses it.")
}
