package day2

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
)

// rotation keeps the new key in a file of its own until the cluster signs with it.
// So a run that is interrupted before the switch goes on with the same key, and one after it learns both keys from the cluster.
type rotation struct {
	*keyring
	nextFile *signing.Pair
	next     *rsa.PrivateKey
}

func (r *run) rotateSigningKey(ctx context.Context) error {
	if err := r.requireRotation(ctx); err != nil {
		return err
	}
	k, err := r.openKeyring(ctx)
	if err != nil {
		return err
	}
	t := &rotation{keyring: k, nextFile: r.Keys.Next()}
	if t.next, err = t.nextFile.Read(); err != nil {
		return err
	}
	// A rotation must not stop half way for a pause, even under WAIT=0.
	if readiness.Paused(r.hc.Spec.PausedUntil) {
		r.note("paused", fault.New("reconciliation of cluster %s is paused", r.Name).Fix("Run `%s`.", tasks.Day2Resume))
	}
	var needs []string
	if k.switched() {
		t.next = k.current
	} else {
		needs = t.prepareAndSwitch()
	}
	needs = r.add(needs, t.keyFilesStep())

	retire := r.task("day2:retire-signing-key")
	if at := k.secret.Annotations[rotatedNote]; k.switched() && at != "" {
		r.note("rotated", fault.Warn("the key was rotated at %s, and the old one is still trusted", at).Fix("Before another rotation, run `%s`.", retire))
		return r.apply(ctx, retire)
	}
	if !r.waits() {
		return r.apply(ctx, r.task("day2:rotate-signing-key"))
	}
	r.add(needs, t.unlessSwitched(k.rolloutWait("key-rollout", "control plane's use of the new key")), t.recordStep())
	return r.apply(ctx, retire+"   # 24 hours from now")
}

// requireRotation refuses where the switch would void the tokens that are in use, or never take effect.
func (r *run) requireRotation(ctx context.Context) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := r.Mgmt.Get(ctx, client.ObjectKey{Name: "hostedclusters." + hyperv1.GroupVersion.Group}, &crd); err != nil {
		return fmt.Errorf("reading the HostedCluster CRD: %w", err)
	}
	if !knowsOldKey(&crd) {
		return fault.New("this HyperShift operator ignores %s, so a new signing key would void every token in use", oldKeyField).
			Fix("Upgrade the operator until `oc explain hostedcluster.spec.serviceAccountSigningKey` names %s.", oldKeyField)
	}
	var server appsv1.Deployment
	if err := r.inControlPlane(ctx, apiServer, &server); err != nil || server.Spec.Template.Annotations[configHash] == "" {
		return cmp.Or(err, fault.New("the API server of cluster %s is not there yet, or is of a release that does not restart for a new key", r.Name).
			Fix("Wait for the cluster, or upgrade it with `%s`.", tasks.Day2Upgrade))
	}
	return nil
}

func knowsOldKey(crd *apiextensionsv1.CustomResourceDefinition) bool {
	for _, version := range crd.Spec.Versions {
		if version.Name == hyperv1.GroupVersion.Version && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
			return strings.Contains(version.Schema.OpenAPIV3Schema.Properties["spec"].Properties["serviceAccountSigningKey"].Description, oldKeyField)
		}
	}
	return false
}

func (t *rotation) prepareAndSwitch() []string {
	old := t.current
	// A file left from an earlier rotation holds no new key.
	if t.next != nil && (t.next.Equal(old) || files.Exists(t.Keys.KeptPath(&t.next.PublicKey))) {
		t.next = nil
	}
	t.requireOwn(t.secret, signingSecretName)
	t.check("trust", func(ctx context.Context) error { return t.cloud.Prove(ctx, old) })
	t.check("key-file", func(context.Context) error {
		_, err := t.Keys.Read()
		return err
	})
	// Pods are told apart by what they held at the last change, so that one must have reached them.
	needs := t.addAlways(nil, t.rolloutWait("keys-settled", "control plane's use of the present key"))
	needs = t.addAlways(needs, t.newKeyStep(), t.publishStep(), t.proofStep())

	// API servers are replaced one by one. With several, the old ones must know the new key before any signs with it.
	if t.hc.Spec.ControllerAvailabilityPolicy != hyperv1.SingleReplica {
		introduce := t.secretKeysStep("introduce-key", oldKeyField, func() bool { return t.next != nil && t.other != nil && t.other.Equal(t.nextPublic()) },
			func(ctx context.Context) error { return t.setKeys(ctx, old, t.nextPublic(), true) }, t.explainIntroduce()...)
		needs = t.addAlways(needs, introduce, afterChange(introduce, t.rolloutWait("key-introduced", "control plane's trust in the new key")))
	}
	return t.addAlways(needs, t.secretKeysStep("switch-key", "key", t.switched, func(ctx context.Context) error {
		if err := t.keep(old); err != nil {
			return err
		}
		return t.setKeys(ctx, t.next, &old.PublicKey, false)
	}, t.explainSwitch(&old.PublicKey)...))
}

func (t *rotation) nextPublic() *rsa.PublicKey {
	if t.next == nil {
		return nil
	}
	return &t.next.PublicKey
}

func (t *rotation) publishStep() *graph.Step {
	derive, jwk := issuer.ExplainKey(t.nextFile.PrivatePath)
	step := t.keySetStep("publish-key", t.nextPublic, true, "--argjson", "key", jwk, ".keys |= map(select(.kid != $key.kid)) + [$key]")
	publish := step.Explain
	step.Explain = func() []string { return slices.Concat(derive, publish()) }
	return step
}

func (t *rotation) newKeyStep() *graph.Step {
	path := t.nextFile.PrivatePath
	return &graph.Step{
		Name: "new-key", Title: "new signing key " + files.Display(path), Kind: graph.File,
		Look: func(context.Context) (graph.State, error) { return graph.State{Exists: t.next != nil}, nil },
		Apply: func(ctx context.Context, _ graph.State) error {
			key, err := signing.Generate(ctx)
			if err == nil {
				t.next, err = key, files.Write(path, signing.PrivatePEM(key))
			}
			return err
		},
		Explain: func() []string {
			if t.next != nil { // The issuer and the cluster may know it already.
				return nil
			}
			return []string{explainWrite(path, shell.Line("openssl", "genrsa", "-traditional", "-out", path, "4096"))}
		},
	}
}

// proofStep keeps asking, since the cloud reads the issuer's keys again only after a while.
func (t *rotation) proofStep() *graph.Step {
	step := waitStep("prove-key", "cloud's acceptance of the new key", func(ctx context.Context) (string, error) {
		faults := fault.Split(t.cloud.Prove(ctx, t.next))
		for _, refusal := range faults {
			if !fault.IsWarning(refusal) {
				return "not accepted yet: " + refusal.Error(), wait.Sleep(ctx, 2*time.Second)
			}
		}
		return "", nil
	}, shell.Comment("The cloud caches the issuer's keys."), explainStop("the cloud accepts a token signed with the new key"))
	step.Look = func(context.Context) (graph.State, error) { return graph.State{}, nil }
	return step
}

// unlessSwitched keeps a wait in the plan while the switch is still to come.
func (t *rotation) unlessSwitched(wait *graph.Step) *graph.Step {
	return afterChange(t.secretKeysStep("", "", t.switched, nil), wait)
}

func (t *rotation) keep(key *rsa.PrivateKey) error {
	if path := t.Keys.KeptPath(&key.PublicKey); !files.Exists(path) {
		return files.Create(path, signing.PrivatePEM(key))
	}
	return nil
}

// keyFilesStep puts the key that the cluster signs with in the usual files. What they held is kept.
func (t *rotation) keyFilesStep() *graph.Step {
	pair := t.Keys
	// unused is this machine's next key. A run on another machine may have been first, and the cloud still trusts it.
	var onDisk, unused *rsa.PrivateKey
	return &graph.Step{
		Name: "key-files", Title: "signing key " + files.Display(pair.PrivatePath), Kind: graph.File,
		Look: func(context.Context) (state graph.State, err error) {
			if onDisk, err = pair.Read(); err == nil {
				unused, err = t.nextFile.Read()
			}
			done := t.switched() && onDisk != nil && onDisk.Equal(t.current) && unused == nil
			return graph.State{Exists: onDisk != nil, Unfinished: !done}, err
		},
		Apply: func(context.Context, graph.State) error {
			var err error
			for _, key := range []*rsa.PrivateKey{onDisk, unused} {
				if key != nil && !key.Equal(t.current) {
					err = errors.Join(err, t.keep(key))
				}
			}
			if err == nil {
				err = errors.Join(files.Write(pair.PublicPath, signing.PublicPEM(&t.current.PublicKey)), files.Write(pair.PrivatePath, signing.PrivatePEM(t.current)))
			}
			if err != nil {
				return err
			}
			return files.Remove(t.nextFile.PrivatePath)
		},
		Explain: func() []string { return t.explainKeyFiles(onDisk, unused) },
	}
}

func (t *rotation) recordStep() *graph.Step {
	return t.secretKeysStep("record-rotation", "time of the rollout", func() bool { return t.switched() && t.secret.Annotations[rotatedNote] != "" },
		func(ctx context.Context) error {
			return t.patchSecret(ctx, func(secret *corev1.Secret) {
				metav1.SetMetaDataAnnotation(&secret.ObjectMeta, rotatedNote, time.Now().UTC().Format(time.RFC3339))
			})
		},
		shell.Capture("NOW", "date -u +%Y-%m-%dT%H:%M:%SZ"), t.explainNotes(rotatedNote+"="+shell.Var("NOW")))
}
