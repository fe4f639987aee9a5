package hosted

import (
	"bytes"
	"context"
	"crypto/rand"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/feature/hosted/release"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/signing"
)

// Where the signing secret holds the private key, and the public half of a second key that is trusted too.
const (
	SigningKeyEntry = "key"
	OldKeyEntry     = "old-key.pub"
)

const (
	signingSecretStep = "cluster/signing-secret"
	// goesWithCluster has the operator make the HostedCluster a secret's owner.
	goesWithCluster = "hypershift.openshift.io/safe-to-delete-with-cluster"
)

// secretNames has "" for a secret that an existing cluster does without.
type secretNames struct{ pull, ssh, signing, etcd string }

func secretNamesOf(c *platform.Cluster) secretNames {
	if c.Existing == nil {
		// The missing hyphen is HyperShift's own.
		return secretNames{c.Name + "-pull-secret", c.Name + "-ssh-key", c.Name + "sa-token-issuer-key", c.Name + "-etcd-encryption-key"}
	}
	spec := c.Existing.Spec
	names := secretNames{pull: spec.PullSecret.Name, ssh: spec.SSHKey.Name}
	if spec.ServiceAccountSigningKey != nil {
		names.signing = spec.ServiceAccountSigningKey.Name
	}
	if spec.SecretEncryption != nil && spec.SecretEncryption.AESCBC != nil {
		names.etcd = spec.SecretEncryption.AESCBC.ActiveKey.Name
	}
	return names
}

// secret is one of the cluster's secrets, each of which holds one entry of ours.
type secret struct {
	step, name, entry string
	needs             []string
	// lasting marks a secret that outlives the HostedCluster.
	lasting bool
	content func() ([]byte, error)
	// judge completes the state, given the entry's present content.
	judge func(state *graph.State, have []byte)
	// explain makes the secret, given the command that creates it from a file, or with "" from its input.
	explain func(fromFile func(path string) string) []string
}

func (s secret) asStep(c *platform.Cluster) *graph.Step {
	fresh := func() *corev1.Secret {
		want := &corev1.Secret{ObjectMeta: objectMeta(c, s.name)}
		if !s.lasting {
			want.Labels[goesWithCluster] = "true"
		}
		return want
	}
	step := c.Mgmt.ObjectStep(s.step, fresh(), append(s.needs, namespaceStep(c))...)
	step.Look = func(ctx context.Context) (graph.State, error) {
		var live corev1.Secret
		found, err := c.Mgmt.Find(ctx, c.Namespace, s.name, &live)
		var state graph.State
		if found {
			state = kube.Standing(&live, c.Settings)
		}
		s.judge(&state, live.Data[s.entry])
		if state.AllowedBy == fault.Adopt && c.Existing != nil {
			state.Left, state.Diffs = append(state.Left, state.Diffs...), nil // Adopting only marks.
		}
		if state.Foreign && len(state.Diffs) > 0 {
			state.Conflict = fault.New("%s was not made by hcpkit, and its %s", step.Title, state.Diffs[0]).
				Unless(fault.Adopt, "lets hcpkit take it over").Fix("Delete it if no cluster uses it.")
		}
		if found && !state.Foreign && !kube.Owned(&live) {
			state.Diffs = append(state.Diffs, adoption)
		}
		return state, err
	}
	step.Apply = func(ctx context.Context, seen graph.State) (err error) {
		want := fresh()
		if !seen.Exists || seen.Diffs[0] != adoption {
			want.Data = map[string][]byte{}
			if want.Data[s.entry], err = s.content(); err != nil {
				return err
			}
		}
		if !seen.Exists {
			return s.create(ctx, c, want)
		}
		live := &corev1.Secret{}
		live.Namespace, live.Name = c.Namespace, s.name
		return c.Mgmt.Change(ctx, live, func() { live.Data, live.Labels = want.Data, want.Labels })
	}
	step.Explain = func() []string {
		commands := s.explain(func(path string) string {
			// oc would split a path at its commas and equals signs.
			create := shell.Cmd("oc", "create", "secret", "generic", s.name, "--namespace", c.Namespace, "--from-file="+s.entry+"=/dev/stdin")
			if path == "" {
				return create
			}
			return create + " < " + shell.Quote(path)
		})
		return append(commands, kube.OC(fresh(), "label", strings.Split(labels.FormatLabels(fresh().Labels), ",")...))
	}
	return step
}

// create accepts a secret that is there already, unless another run has put another lasting key in it.
func (s secret) create(ctx context.Context, c *platform.Cluster, want *corev1.Secret) error {
	err := c.Mgmt.Create(ctx, want.DeepCopy())
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	live, err := readSecret(ctx, c.Mgmt, want.Namespace, want.Name)
	if err == nil && s.lasting && !bytes.Equal(live.Data[s.entry], want.Data[s.entry]) {
		return fault.New("another run has just stored another key in it").Fix("Run `%s` to use that key.", tasks.PrereqKeys)
	}
	return err
}

var adoption = graph.Diff{Field: "label " + kube.OwnerLabel, Want: kube.Owner}

// secretSteps are those that come and go with the cluster. The signing secret is part of its Foundation.
func secretSteps(c *platform.Cluster) []*graph.Step {
	names := secretNamesOf(c)
	var steps []*graph.Step
	for _, s := range []secret{pullSecret(c, names.pull), sshSecret(c, names.ssh), etcdSecret(c, names.etcd)} {
		if s.name != "" {
			steps = append(steps, s.asStep(c))
		}
	}
	return steps
}

func pullSecret(c *platform.Cluster, name string) secret {
	return secret{
		step: "cluster/pull-secret", name: name, entry: corev1.DockerConfigJsonKey,
		content: func() ([]byte, error) {
			file, err := release.ReadPullSecret(c.Settings)
			if err != nil {
				return nil, err
			}
			return file.JSON, nil
		},
		judge: func(state *graph.State, have []byte) {
			// A file that cannot be read is for the checks to report: a teardown needs none.
			if file, err := release.ReadPullSecret(c.Settings); err != nil || !state.Exists || file.Matches(have) {
				return
			}
			diffs := graph.Compare("content", "as in PULL_SECRET", "different")
			if c.Existing != nil && (state.Foreign || readiness.HasBeenAvailable(c.Existing)) {
				state.Left, state.Advice = diffs, fault.Advise("The cluster keeps the one that it has. `%s` replaces it.", tasks.Day2RotatePullSecret)
			} else {
				state.Diffs = diffs
			}
		},
		explain: func(fromFile func(string) string) []string {
			return []string{fromFile(settings.PullSecret.Of(c.Settings))}
		},
	}
}

func signingSecret(c *platform.Cluster, name string) secret {
	return secret{
		step: signingSecretStep, name: name, entry: SigningKeyEntry, needs: []string{signing.KeyStep}, lasting: true,
		content: func() ([]byte, error) { return signing.PrivatePEM(c.Keys.Key()), nil },
		judge: func(state *graph.State, content []byte) {
			want, have := "a new key", "unreadable"
			if key := c.Keys.Key(); key != nil {
				want = signing.ID(&key.PublicKey)
			}
			if key, err := signing.Parse(content); err == nil {
				have = signing.ID(&key.PublicKey)
			}
			if state.Exists {
				state.Diffs = graph.Compare("key", want, have)
			}
		},
		explain: func(fromFile func(string) string) []string {
			// The operator reads only PKCS#1, whatever form the file has.
			return []string{shell.Line("openssl", "rsa", "-traditional", "-in", c.Keys.PrivatePath) + " |\n  " + fromFile("")}
		},
	}
}

func etcdSecret(c *platform.Cluster, name string) secret {
	return secret{
		step: "cluster/etcd-encryption-key", name: name, entry: "key",
		content: func() ([]byte, error) {
			key := make([]byte, 32)
			_, err := rand.Read(key)
			return key, err
		},
		judge: func(state *graph.State, _ []byte) {
			if !state.Exists && c.Existing != nil && c.Existing.DeletionTimestamp == nil {
				state.Conflict = etcdKeyGone(c, name)
			}
		},
		explain: func(fromFile func(string) string) []string {
			return []string{"openssl rand 32 | " + fromFile("")}
		},
	}
}

func etcdKeyGone(c *platform.Cluster, name string) error {
	return fault.New("the etcd encryption key %s/%s is gone, and a new one would make the cluster's data unreadable", c.Namespace, name).
		Fix("Restore it from a backup, or from its copy in namespace %s.", ControlPlaneNamespace(c.Namespace, c.Name))
}

// MissingKeys has a fault for each key's Secret that an existing cluster names and that is gone.
func MissingKeys(ctx context.Context, c *platform.Cluster) (missing []error, err error) {
	names := secretNamesOf(c)
	restorable := func(what, name string) error {
		return fault.New("the cluster's %s %s/%s is gone", what, c.Namespace, name).Fix("Run `%s`, which makes it again from the key's file.", tasks.Setup)
	}
	for _, key := range []struct {
		name string
		gone error
	}{
		{names.etcd, etcdKeyGone(c, names.etcd)},
		{names.signing, restorable("signing key", names.signing)},
		{names.ssh, restorable("SSH key", names.ssh)},
	} {
		if key.name == "" {
			continue
		}
		if found, err := c.Mgmt.Find(ctx, c.Namespace, key.name, &corev1.Secret{}); err != nil {
			return missing, err
		} else if !found {
			missing = append(missing, key.gone)
		}
	}
	return missing, nil
}
