package day2

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"golang.org/x/crypto/bcrypt"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/web"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/feature/hosted/release"
	"hcpkit/tools/internal/kube"
)

const (
	oauthServer = "oauth-openshift"
	passwordKey = "password"
	// kubeadminHash is copied from the hosted cluster's own Secret to the password's, and from there to the OAuth pods.
	kubeadminHash = "hypershift.openshift.io/kubeadmin-secret-hash"
	// kubeadminSource is in the control plane's namespace. The Secret beside the HostedCluster is only a copy.
	kubeadminSource = "kubeadmin-password"
)

// secretStep gives one key of a Secret a new value, which it never shows.
func (r *run) secretStep(name string, secret *corev1.Secret, key string, value []byte, same bool, explain ...string) *graph.Step {
	return &graph.Step{
		Name: name, Title: kube.Title(secret),
		Look: func(context.Context) (graph.State, error) {
			if same {
				return graph.State{Exists: true}, nil
			}
			return graph.State{Exists: true, Diffs: graph.Compare(key, "the new one", "the old one")}, nil
		},
		Apply: func(ctx context.Context, _ graph.State) error {
			return r.Mgmt.Change(ctx, secret, func() { setData(secret, key, value) })
		},
		Explain: func() []string { return explain },
	}
}

func setData(secret *corev1.Secret, key string, value []byte) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[key] = value
}

func explainSetData(secret *corev1.Secret, args ...string) string {
	return shell.Cmd(append([]string{"oc", "set", "data", "secret/" + secret.Name, "--namespace", secret.Namespace}, args...)...)
}

// requireOwn refuses to change a Secret that is not this cluster's alone.
func (r *run) requireOwn(secret *corev1.Secret, nameIn func(*hyperv1.HostedCluster) string) {
	r.check("owner", func(ctx context.Context) error {
		var clusters hyperv1.HostedClusterList
		if err := r.Mgmt.List(ctx, &clusters, client.InNamespace(secret.Namespace)); err != nil {
			return err
		}
		for i := range clusters.Items {
			if other := &clusters.Items[i]; other.Name != r.Name && nameIn(other) == secret.Name {
				return r.forcible(fault.New("cluster %s uses %s too, and would change with it", other.Name, kube.Title(secret)))
			}
		}
		if !kube.Owned(secret) {
			return r.forcible(fault.New("hcpkit did not create %s", kube.Title(secret)))
		}
		return nil
	})
}

func (r *run) rotateKubeadmin(ctx context.Context) error {
	var source corev1.Secret
	if err := r.inControlPlane(ctx, kubeadminSource, &source); err != nil {
		return err
	}
	if config := r.hc.Spec.Configuration; config != nil && config.OAuth != nil {
		return fault.New("cluster %s has its own identity providers, so it has no kubeadmin", r.Name).Fix("Sign in with one of them, or use `%s`.", tasks.ClusterKubeconfig)
	}
	if source.Name == "" || r.hc.Status.KubeadminPassword == nil {
		return fault.New("cluster %s has no kubeadmin password yet", r.Name).Fix("Wait for the control plane with `%s`.", tasks.ClusterWait)
	}
	// The OAuth server refuses a kubeadmin password of fewer than 23 characters.
	text := rand.Text()
	password := []byte(strings.Join([]string{text[:5], text[5:10], text[10:15], text[15:20]}, "-"))
	fault.Hide(string(password))

	r.requireActive()
	r.add(nil,
		r.secretStep("kubeadmin", &source, passwordKey, password, false,
			`openssl rand -hex 16 | tr -d '\n' | `+explainSetData(&source, "--from-file", passwordKey+"=/dev/stdin")),
		waitStep("kubeadmin-in-use", "OAuth server's use of the new password", func(ctx context.Context) (string, error) {
			return r.passwordLacks(ctx, password)
		}, r.explainRollout(oauthServer)))
	return r.apply(ctx, r.task("cluster:credentials"))
}

func (r *run) passwordLacks(ctx context.Context, password []byte) (string, error) {
	var oauth appsv1.Deployment
	var handedOut corev1.Secret
	_, err := r.Mgmt.Find(ctx, r.hc.Namespace, r.hc.Status.KubeadminPassword.Name, &handedOut)
	if err := errors.Join(err, r.inControlPlane(ctx, oauthServer, &oauth)); err != nil {
		return "", err
	}
	switch accepted := bcrypt.CompareHashAndPassword([]byte(oauth.Spec.Template.Annotations[kubeadminHash]), password) == nil; {
	case !accepted:
		return "the hosted cluster does not have the new password's hash yet", nil
	case !bytes.Equal(handedOut.Data[passwordKey], password):
		return "the operator has not copied the new password yet", nil
	}
	return rolloutLacks(&oauth), nil
}

func (r *run) rotatePullSecret(ctx context.Context) error {
	want, err := release.ReadPullSecret(r.Settings)
	if err != nil {
		return err
	}
	transport, err := web.Transport(settings.CABundle.Of(r.Settings))
	if err != nil {
		return err
	}
	var secret corev1.Secret
	if found, err := r.Mgmt.Find(ctx, r.hc.Namespace, r.hc.Spec.PullSecret.Name, &secret); !found {
		return cmp.Or(err, fault.New("the cluster's pull secret %s does not exist", r.hc.Spec.PullSecret.Name).Fix("`%s` creates it from PULL_SECRET.", tasks.Setup))
	}
	images := []string{readiness.AcceptedRelease(r.hc)}
	for _, pool := range r.pools {
		images = append(images, pool.Spec.Release.Image)
	}
	slices.Sort(images)
	for _, image := range slices.Compact(images) {
		r.check("pull/"+image, func(ctx context.Context) error {
			_, err := release.Inspect(ctx, web.Retrying(transport), image, want)
			return err
		})
	}
	same, path := want.Matches(secret.Data[corev1.DockerConfigJsonKey]), settings.PullSecret.Of(r.Settings)
	if !same {
		r.requireOwn(&secret, func(hc *hyperv1.HostedCluster) string { return hc.Spec.PullSecret.Name })
		r.note("nodes", fault.Warn("no node is replaced, and those that exist may keep the old pull secret").
			Fix("Keep the old credentials valid until the next upgrade has replaced them."))
	}
	if r.typed(settings.PullSecret.Setting) {
		r.note("settings", fault.Warn("a check for drift compares the cluster with the PULL_SECRET of your settings").Fix("Set it to %s there too.", files.Display(path)))
	}
	r.requireActive()
	r.add(nil,
		r.secretStep("pull-secret", &secret, corev1.DockerConfigJsonKey, want.JSON, same,
			// oc would split a path at its commas and equals signs.
			explainSetData(&secret, "--from-file", corev1.DockerConfigJsonKey+"=/dev/stdin")+" < "+shell.Quote(path)),
		waitStep("pull-secret-in-use", "control plane's copy of the pull secret", func(ctx context.Context) (string, error) {
			var copied corev1.Secret
			if err := r.inControlPlane(ctx, "pull-secret", &copied); err != nil || !want.Matches(copied.Data[corev1.DockerConfigJsonKey]) {
				return "the operator has not copied it yet", err
			}
			return "", nil
		}, shell.Comment("The operator copies it to Secret pull-secret in namespace "+r.controlPlane()+".")))
	return r.apply(ctx)
}
