package keyrotation

import (
	"context"
	"crypto/rsa"
	"crypto/sha256"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/platform/signing"
)

// The operator writes the public half of "key", then old-key.pub, into one file of the control
// plane's own Secret. The pods that mount that Secret are replaced when their day2.ConfigHash changes.
const (
	controlPlaneSecret = "sa-signing-key"
	privateKeyFile     = "service-account.key"
	publicKeysFile     = "service-account.pub"
	controllerManager  = "kube-controller-manager"
)

// keyUsers are the Deployments that mount the keys.
var keyUsers = []string{day2.APIServer, controllerManager}

// podsOf identifies the pods of a Deployment's present template.
func podsOf(d *appsv1.Deployment) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(d.Spec.Template.Annotations[day2.ConfigHash])))
}

// rolloutLacks says why the control plane's pods do not all hold the keys yet.
func (r *run) rolloutLacks(ctx context.Context, k keys) (string, error) {
	var copied corev1.Secret
	if err := r.FindInControlPlane(ctx, controlPlaneSecret, &copied); err != nil {
		return "", err
	}
	want := []*rsa.PublicKey{&k.signer.PublicKey}
	if k.other != nil {
		want = append(want, k.other)
	}
	have := signing.PublicKeys(copied.Data[publicKeysFile])
	if !slices.EqualFunc(want, have, func(a, b *rsa.PublicKey) bool { return a.Equal(b) }) {
		return "the operator has not handed the keys to the control plane yet", nil
	}
	for _, name := range keyUsers {
		var d appsv1.Deployment
		if err := r.FindInControlPlane(ctx, name, &d); err != nil {
			return "", err
		}
		if d.Name == "" || podsOf(&d) == k.secret.Annotations[podsBeforeAnnotation+name] {
			return name + " has not been given the keys yet", nil
		}
		if lacking := day2.RolloutLacks(&d); lacking != "" {
			return lacking, nil
		}
	}
	return "", nil
}

// addRollout completes w as a wait until every pod holds the keys.
func (r *run) addRollout(at stage, w day2.Wait) stage {
	w.Pending = func(ctx context.Context) bool { return at.change.Get(ctx).Unfinished }
	w.Lacks = func(ctx context.Context) (string, error) { return r.rolloutLacks(ctx, r.keysAt(ctx, at)) }
	w.Explain = []string{r.ExplainRollout(day2.APIServer), r.ExplainRollout(controllerManager)}
	return at.then(r.AddWait(w, at.last))
}
