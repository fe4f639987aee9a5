package day2

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-jose/go-jose/v4"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
)

// The operator writes the public half of "key", then old-key.pub, into one file of the control
// plane's own Secret. The pods that mount that Secret are replaced when their configHash changes.
const (
	oldKeyField       = hosted.OldKeyEntry
	controlPlaneKeys  = "sa-signing-key"
	privateKeyFile    = "service-account.key"
	publicKeysFile    = "service-account.pub"
	controllerManager = "kube-controller-manager"
)

var keyUsers = []string{apiServer, controllerManager}

// These annotations of the cluster's signing Secret are all that a rotation records.
const (
	// incomingNote holds the new key's ID while old-key.pub introduces it, before the switch.
	incomingNote = "hcpkit/incoming-key"
	// podsBeforeNote, with a Deployment's name, identifies its pods from before the Secret last changed.
	podsBeforeNote = "hcpkit/before-"
	// rotatedNote is when the rollout of the present key was seen to be complete.
	rotatedNote = "hcpkit/rotated-at"
)

// keyring is the cluster's signing Secret, and what it says.
type keyring struct {
	*run
	secret  *corev1.Secret
	current *rsa.PrivateKey
	// other is the key in old-key.pub, or nil.
	other  *rsa.PublicKey
	issuer *issuer.Issuer
}

func signingSecretName(hc *hyperv1.HostedCluster) string {
	if hc.Spec.ServiceAccountSigningKey == nil {
		return ""
	}
	return hc.Spec.ServiceAccountSigningKey.Name
}

// openKeyring reads the Secret, and looks at the cloud so that the issuer can be used.
func (r *run) openKeyring(ctx context.Context) (*keyring, error) {
	k := &keyring{run: r}
	if signingSecretName(r.hc) == "" {
		return nil, fault.New("cluster %s has no spec.serviceAccountSigningKey, so the operator keeps its key", r.Name)
	}
	if err := k.read(ctx); err != nil {
		return nil, err
	}
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	err := r.session.Look(ctx, gate.Job{
		Checks: []check.Check{r.account.SignIn(), hosted.FolderCheck(r.Cluster)}, Steps: append(r.Keys.Steps(), r.cloud.Steps()...),
		Select: func(s *graph.Step) bool { return slices.Contains(r.cloud.Ready(), s.Name) },
	})
	if err != nil {
		return nil, err
	}
	if k.issuer = r.cloud.Issuer(); k.issuer.URL() != r.hc.Spec.IssuerURL {
		return nil, fault.New("the settings lead to the issuer %q, but cluster %s uses %s", k.issuer.URL(), r.Name, r.hc.Spec.IssuerURL).
			Fix("Use the settings that the cluster was created with; `%s` shows what differs.", tasks.Doctor)
	}
	return k, nil
}

func (k *keyring) read(ctx context.Context) (err error) {
	k.secret, k.other = &corev1.Secret{}, nil
	if err := k.Mgmt.Get(ctx, client.ObjectKey{Namespace: k.hc.Namespace, Name: signingSecretName(k.hc)}, k.secret); err != nil {
		return fault.New("reading the cluster's signing key: %w", err).Fix("`%s` looks for the cause.", tasks.Doctor)
	}
	if k.current, err = signing.Parse(k.secret.Data[hyperv1.ServiceAccountSigningKeySecretKey]); err != nil {
		return fault.New("the key in %s %w", kube.Title(k.secret), err).Fix("`%s` looks for the cause.", tasks.Doctor)
	}
	if text := k.secret.Data[oldKeyField]; len(text) > 0 {
		keys := signing.PublicKeys(text)
		if len(keys) != 1 {
			return fault.New("%s in %s is not one RSA public key", oldKeyField, kube.Title(k.secret)).Fix("Correct or remove it with `oc set data`.")
		}
		k.other = keys[0]
	}
	return nil
}

// switched reports that a rotation has got past the switch, and that its old key is not retired.
func (k *keyring) switched() bool {
	return k.other != nil && k.secret.Annotations[incomingNote] != signing.ID(k.other)
}

func podsOf(d *appsv1.Deployment) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(d.Spec.Template.Annotations[configHash])))
}

// patchSecret refuses to write over a change that another run has made since the Secret was read.
func (k *keyring) patchSecret(ctx context.Context, edit func(*corev1.Secret)) error {
	seen := k.secret
	if err := k.read(ctx); err != nil {
		return err
	}
	for _, field := range []string{hyperv1.ServiceAccountSigningKeySecretKey, oldKeyField} {
		if !bytes.Equal(seen.Data[field], k.secret.Data[field]) {
			return fault.New("someone else has changed %s meanwhile", kube.Title(seen)).Fix("Run the task again.")
		}
	}
	after := k.secret.DeepCopy()
	edit(after)
	if err := k.Mgmt.Patch(ctx, after, client.MergeFromWithOptions(k.secret, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	return k.read(ctx)
}

// setKeys changes what the cluster signs with and trusts, and in the same write notes which pods must go.
func (k *keyring) setKeys(ctx context.Context, signer *rsa.PrivateKey, other *rsa.PublicKey, incoming bool) error {
	notes := map[string]string{}
	for _, name := range keyUsers {
		var d appsv1.Deployment
		if err := k.inControlPlane(ctx, name, &d); err != nil {
			return err
		}
		notes[podsBeforeNote+name] = podsOf(&d)
	}
	if incoming {
		notes[incomingNote] = signing.ID(other)
	}
	return k.patchSecret(ctx, func(secret *corev1.Secret) {
		if !signer.Equal(k.current) {
			secret.Data[hyperv1.ServiceAccountSigningKeySecretKey] = signing.PrivatePEM(signer)
		}
		if delete(secret.Data, oldKeyField); other != nil {
			secret.Data[oldKeyField] = signing.PublicPEM(other)
		}
		delete(secret.Annotations, incomingNote)
		delete(secret.Annotations, rotatedNote)
		for name, value := range notes {
			metav1.SetMetaDataAnnotation(&secret.ObjectMeta, name, value)
		}
	})
}

// keysLack says why the control plane's pods do not all hold the Secret's keys yet.
func (k *keyring) keysLack(ctx context.Context) (string, error) {
	var copied corev1.Secret
	if err := k.inControlPlane(ctx, controlPlaneKeys, &copied); err != nil {
		return "", err
	}
	want := []*rsa.PublicKey{&k.current.PublicKey}
	if k.other != nil {
		want = append(want, k.other)
	}
	if !slices.EqualFunc(want, signing.PublicKeys(copied.Data[publicKeysFile]), func(a, b *rsa.PublicKey) bool { return a.Equal(b) }) {
		return "the operator has not handed the keys to the control plane yet", nil
	}
	for _, name := range keyUsers {
		var d appsv1.Deployment
		if err := k.inControlPlane(ctx, name, &d); err != nil {
			return "", err
		}
		if d.Name == "" || podsOf(&d) == k.secret.Annotations[podsBeforeNote+name] {
			return name + " has not been given the keys yet", nil
		}
		if lacking := rolloutLacks(&d); lacking != "" {
			return lacking, nil
		}
	}
	return "", nil
}

func (k *keyring) rolloutWait(name, title string) *graph.Step {
	return waitStep(name, title, k.keysLack, k.explainRollout(apiServer), k.explainRollout(controllerManager))
}

// keySetStep has the issuer publish a key, or not. For an issuer that the user hosts, it hands over the key set.
// jq are the arguments with which that program makes the same edit.
func (k *keyring) keySetStep(name string, key func() *rsa.PublicKey, publish bool, jq ...string) *graph.Step {
	edit := func(keys []jose.JSONWebKey) []jose.JSONWebKey {
		i := slices.IndexFunc(keys, func(jwk jose.JSONWebKey) bool { return jwk.KeyID == signing.ID(key()) })
		switch {
		case publish && i < 0:
			return append(keys, signing.JWK(key()))
		case !publish && i >= 0:
			return slices.Delete(keys, i, i+1)
		}
		return keys
	}
	return k.editKeySet(name, edit, func(seen issuer.Published) []graph.Diff {
		switch {
		case key() != nil && seen.Has(key()) == publish:
			return nil
		case publish:
			return []graph.Diff{{Field: "the new key", Want: "published", Have: "absent"}}
		}
		return issuer.Unwanted([]string{signing.ID(key())})
	}, jq...)
}

// editKeySet makes an edit of the issuer's key set for as long as differences finds any.
func (k *keyring) editKeySet(name string, edit func([]jose.JSONWebKey) []jose.JSONWebKey, differences func(issuer.Published) []graph.Diff, jq ...string) *graph.Step {
	var seen issuer.Published
	return &graph.Step{
		Name: name, Title: "issuer's key set",
		Look: func(ctx context.Context) (state graph.State, err error) {
			// A key set that cannot be read does not show that a key is gone.
			if seen, err = k.issuer.Read(ctx); err == nil && seen.Keys == nil {
				err = fault.New("the issuer %s serves none", k.issuer.URL()).Fix("`%s` looks for the cause.", tasks.Doctor)
			}
			if err != nil {
				return graph.State{Exists: true}, err
			}
			return graph.State{Exists: true, Diffs: differences(seen)}, nil
		},
		Apply: func(ctx context.Context, _ graph.State) error {
			if k.issuer.Put != nil {
				return k.issuer.ChangeKeys(ctx, edit)
			}
			content, err := json.MarshalIndent(jose.JSONWebKeySet{Keys: edit(seen.Keys.Keys)}, "", "  ")
			if err == nil {
				err = files.Write(k.keySetFile(), content)
			}
			return cmp.Or(err, fault.New("you host the issuer %s yourself, so its key set is yours to change", k.issuer.URL()).
				Fix("Publish %s as its key set, and run the task again.", files.Display(k.keySetFile())))
		},
		Explain: func() []string { return k.explainKeySet(seen, jq...) },
	}
}

func (k *keyring) keySetFile() string { return k.Settings.ClusterFile("jwks.json") }

func (k *keyring) secretKeysStep(name, field string, done func() bool, apply func(context.Context) error, explain ...string) *graph.Step {
	return &graph.Step{
		Name: name, Title: field + " in " + kube.Title(k.secret),
		Look:  func(context.Context) (graph.State, error) { return graph.State{Exists: true, Unfinished: !done()}, nil },
		Apply: func(ctx context.Context, _ graph.State) error { return apply(ctx) },
		Explain: func() []string {
			if done() { // Its commands would wait for a change that does not come.
				return nil
			}
			return explain
		},
	}
}
