package keyrotation

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rsa"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/signing"
)

// The entries of the cluster's signing Secret.
const (
	signerEntry = hyperv1.ServiceAccountSigningKeySecretKey
	oldKeyEntry = hosted.OldKeyEntry
	nextEntry   = hosted.NextKeyEntry
)

// These annotations of the Secret are all that a rotation records.
const (
	// incomingAnnotation holds the new key's ID while old-key.pub introduces it, before the switch.
	incomingAnnotation = "hcpkit/incoming-key"
	// podsBeforeAnnotation, with a Deployment's name, identifies its pods from before the keys last changed.
	podsBeforeAnnotation = "hcpkit/before-"
	// rotatedAnnotation is when the rollout of the present key was seen to be complete.
	rotatedAnnotation = "hcpkit/rotated-at"
)

// keys are what the signing Secret held at one moment.
type keys struct {
	secret *corev1.Secret
	signer *rsa.PrivateKey
	// other is the key in old-key.pub, which the cluster trusts too, or nil.
	other *rsa.PublicKey
	// next is the key that a rotation is about to switch to, or nil.
	next *rsa.PrivateKey
}

// switched reports that a rotation has got past the switch, and that its old key is not retired.
func (k keys) switched() bool {
	return k.other != nil && k.secret.Annotations[incomingAnnotation] != signing.ID(k.other)
}

// rotated reports that the switch has reached every pod.
func (k keys) rotated() bool { return k.switched() && k.secret.Annotations[rotatedAnnotation] != "" }

func readKeys(ctx context.Context, c *platform.Cluster) (keys, error) {
	var secret corev1.Secret
	name := client.ObjectKey{Namespace: c.Existing.Namespace, Name: signingSecretName(c.Existing)}
	if err := c.Mgmt.Get(ctx, name, &secret); err != nil {
		return keys{}, fault.New("reading the cluster's signing key: %w", err).Fix("`%s` looks for the cause.", tasks.Doctor)
	}
	signer, err := signing.Parse(secret.Data[signerEntry])
	if err != nil {
		return keys{}, fault.New("the key in %s %w", kube.Title(&secret), err).Fix("`%s` looks for the cause.", tasks.Doctor)
	}
	found := keys{secret: &secret, signer: signer}
	if len(secret.Data[nextEntry]) > 0 {
		found.next, err = signing.Parse(secret.Data[nextEntry])
		if err != nil {
			return keys{}, fault.New("%s in %s %w", nextEntry, kube.Title(&secret), err).Fix("Remove it with `oc set data`.")
		}
	}
	if len(secret.Data[oldKeyEntry]) == 0 {
		return found, nil
	}
	others := signing.PublicKeys(secret.Data[oldKeyEntry])
	if len(others) != 1 {
		return keys{}, fault.New("%s in %s is not one RSA public key", oldKeyEntry, kube.Title(&secret)).
			Fix("Correct or remove it with `oc set data`.")
	}
	found.other = others[0]
	return found, nil
}

// patchSecret refuses to write over keys that another run has changed since they were seen.
func (r *run) patchSecret(ctx context.Context, seen keys, edit func(*corev1.Secret)) (keys, error) {
	now, err := readKeys(ctx, r.Cluster)
	if err != nil {
		return keys{}, err
	}
	for _, entry := range []string{signerEntry, oldKeyEntry, nextEntry} {
		if !bytes.Equal(seen.secret.Data[entry], now.secret.Data[entry]) {
			return keys{}, fault.New("someone else has changed %s meanwhile", kube.Title(now.secret)).Fix("Run the task again.")
		}
	}
	edited := now.secret.DeepCopy()
	edit(edited)
	if err := r.Mgmt.Patch(ctx, edited, client.MergeFromWithOptions(now.secret, client.MergeFromWithOptimisticLock{})); err != nil {
		return keys{}, err
	}
	return readKeys(ctx, r.Cluster)
}

// trust is what a cluster is to sign with and to trust.
type trust struct {
	signer *rsa.PrivateKey
	other  *rsa.PublicKey
	// incoming says that other is the key to come, and not the one replaced.
	incoming bool
}

// setKeys changes the keys, and in the same write notes which pods must go.
func (r *run) setKeys(ctx context.Context, seen keys, want trust) (keys, error) {
	annotations := map[string]string{}
	for _, name := range keyUsers {
		var d appsv1.Deployment
		if err := r.FindInControlPlane(ctx, name, &d); err != nil {
			return keys{}, err
		}
		annotations[podsBeforeAnnotation+name] = podsOf(&d)
	}
	if want.incoming {
		annotations[incomingAnnotation] = signing.ID(want.other)
	}
	return r.patchSecret(ctx, seen, func(secret *corev1.Secret) {
		if !want.signer.Equal(seen.signer) {
			secret.Data[signerEntry] = signing.PrivatePEM(want.signer)
			delete(secret.Data, nextEntry)
		}
		delete(secret.Data, oldKeyEntry)
		if want.other != nil {
			secret.Data[oldKeyEntry] = signing.PublicPEM(want.other)
		}
		delete(secret.Annotations, incomingAnnotation)
		delete(secret.Annotations, rotatedAnnotation)
		for name, value := range annotations {
			metav1.SetMetaDataAnnotation(&secret.ObjectMeta, name, value)
		}
	})
}

// stage is a point in a task's chain of steps.
type stage struct {
	// last is the step that the next one needs, or nil at the start.
	last graph.Node
	// change is the latest step that writes the Secret. It is zero before the first.
	change graph.Out[keys]
}

// then is the stage after a step that leaves the Secret alone.
func (s stage) then(step graph.Node) stage { return stage{step, s.change} }

// keysAt gives the keys as the steps up to a stage have left them.
func (r *run) keysAt(ctx context.Context, at stage) keys {
	return cmp.Or(at.change.Get(ctx).Value, r.initial)
}

// secretChange is one write to the signing Secret.
type secretChange struct {
	id string
	// what names the part of the Secret that changes.
	what    string
	done    func(keys) bool
	apply   func(ctx context.Context, seen keys) (keys, error)
	explain []string
}

func (r *run) addSecretChange(at stage, change secretChange) stage {
	if change.done(r.initial) {
		change.explain = nil // The commands would wait for a change that does not come.
	}
	step := day2.Add(r.Run, graph.Spec[keys]{
		ID:    change.id,
		Title: change.what + " in " + kube.Title(r.initial.secret),
		Needs: []graph.Node{at.last},
		Look: func(ctx context.Context) (keys, graph.State, error) {
			seen := r.keysAt(ctx, at)
			return seen, graph.State{Exists: true, Unfinished: !change.done(seen)}, nil
		},
		Apply:   func(ctx context.Context, seen graph.Seen[keys]) (keys, error) { return change.apply(ctx, seen.Value) },
		Explain: func(context.Context, graph.Seen[keys]) []string { return change.explain },
	})
	return stage{step, step}
}
