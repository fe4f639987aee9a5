package karmada

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

// oursOrKarmadas also accepts what an earlier `karmadactl join` left behind, as that command does.
func (j *joiner) oursOrKarmadas(obj metav1.Object) bool {
	return j.name.owns(obj) || madeForKarmada(obj)
}

func (j *joiner) accessStep() *graph.Step {
	return &graph.Step{
		Name: "karmada/access", Title: "Karmada's service accounts in " + j.cluster.Name,
		Look: func(ctx context.Context) (graph.State, error) {
			return survey(ctx, j.hosted, j.name.access(), func(obj metav1.Object) bool {
				// Karmada does not label its token Secrets.
				return j.oursOrKarmadas(obj) || obj.GetAnnotations()[corev1.ServiceAccountNameKey] == obj.GetName()
			})
		},
		Apply:   func(ctx context.Context, _ graph.State) error { return ensureAll(ctx, j.hosted, j.name.access()) },
		Explain: func() []string { return []string{explainCreate(onMember, j.name.access()...)} },
	}
}

// filledCredentials returns nil until the member has issued both tokens.
func (j *joiner) filledCredentials(ctx context.Context) ([]*corev1.Secret, error) {
	admin, impersonating := j.name.credentials()
	for account, stored := range map[string]*corev1.Secret{j.name.account(): admin, impersonator: impersonating} {
		var issued corev1.Secret
		if _, err := j.hosted.Find(ctx, credentialsNamespace, account, &issued); err != nil || len(issued.Data["token"]) == 0 {
			return nil, err
		}
		fault.Hide(string(issued.Data["token"]))
		stored.Data = map[string][]byte{"token": issued.Data["token"]}
		if stored == admin {
			stored.Data["caBundle"] = bundle(issued.Data["ca.crt"], j.hosted.Config.CAData)
		}
	}
	return []*corev1.Secret{admin, impersonating}, nil
}

// bundle adds the admin kubeconfig's authority, since a token's may vouch only for the API server's inner names.
func bundle(inner, outer []byte) []byte {
	if bytes.Contains(inner, bytes.TrimSpace(outer)) {
		return inner
	}
	return slices.Concat(bytes.TrimSpace(inner), []byte("\n"), outer)
}

func (j *joiner) credentialsStep() *graph.Step {
	return &graph.Step{
		Name: "karmada/credentials", Title: fmt.Sprintf("credentials of %s in the control plane", j.name),
		Look: func(ctx context.Context) (graph.State, error) {
			state, err := survey(ctx, j.plane.Client, j.name.credentialObjects(), j.oursOrKarmadas)
			if err != nil || !state.Settled() {
				return state, err
			}
			secrets, err := j.filledCredentials(ctx)
			state.Unfinished = secrets == nil
			for _, want := range secrets {
				var have corev1.Secret
				if _, err := j.plane.Find(ctx, want.Namespace, want.Name, &have); err != nil {
					return state, err
				}
				if !maps.EqualFunc(want.Data, have.Data, bytes.Equal) {
					state.Diffs = append(state.Diffs, graph.Diff{Field: kube.Title(want), Want: "current", Have: "stale"})
				}
			}
			return state, err
		},
		Apply:   j.storeCredentials,
		Explain: j.explainCredentials,
	}
}

func (j *joiner) storeCredentials(ctx context.Context, _ graph.State) error {
	var secrets []*corev1.Secret
	err := graph.Poll(ctx, func(ctx context.Context) (_ bool, err error) {
		if secrets, err = j.filledCredentials(ctx); secrets == nil {
			wait.Progress(ctx, "waiting for the cluster to fill in the token Secrets in %s", credentialsNamespace)
		}
		return secrets != nil, err
	})
	if err != nil {
		return err
	}
	if err := j.prove(ctx, secrets[0]); err != nil {
		return err
	}
	if err := j.plane.Ensure(ctx, sharedNamespace(credentialsNamespace)); err != nil {
		return err
	}
	for _, secret := range secrets {
		if err := j.plane.ApplyObject(ctx, secret); err != nil {
			return err
		}
	}
	return nil
}

// prove signs in as Karmada will, so that a bad token or authority is named here and not in Karmada's log.
func (j *joiner) prove(ctx context.Context, secret *corev1.Secret) error {
	asKarmada, err := kube.New(&rest.Config{
		Host: j.spec.APIEndpoint, BearerToken: string(secret.Data["token"]), TLSClientConfig: rest.TLSClientConfig{CAData: secret.Data["caBundle"]},
	})
	if err == nil {
		_, err = asKarmada.Clientset.Discovery().RESTClient().Get().AbsPath("/api").DoRaw(ctx)
	}
	if err != nil {
		return fault.New("the token that Karmada would use does not work at %s: %w", j.spec.APIEndpoint, err).
			Fix("Delete the Secrets in the hosted cluster's namespace %s, and join again.", credentialsNamespace)
	}
	return nil
}

func (j *joiner) orphanedCredentials(ctx context.Context, owner *registration) ([]*corev1.Secret, error) {
	admin, impersonating := j.name.credentials()
	var orphans []*corev1.Secret
	for _, secret := range []*corev1.Secret{admin, impersonating} {
		if _, err := j.plane.Find(ctx, secret.Namespace, secret.Name, secret); err != nil {
			return nil, err
		}
		if !metav1.IsControlledBy(secret, owner) {
			orphans = append(orphans, secret)
		}
	}
	return orphans, nil
}

// adoptCredentials makes the Secrets go with the Cluster, whoever deletes it.
func (j *joiner) adoptCredentials(ctx context.Context, owner *registration) error {
	orphans, err := j.orphanedCredentials(ctx, owner)
	for _, secret := range orphans {
		adopt := func() { secret.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, clusterKind)} }
		if err := j.plane.Change(ctx, secret, adopt); err != nil {
			return err
		}
	}
	return err
}

func (j *joiner) explainCredentials() []string {
	admin, impersonating := j.name.credentials()
	folder := shell.Var("TOKENS")
	commands := []string{explainCreate(onPlane, sharedNamespace(credentialsNamespace)), shell.Capture("TOKENS", "mktemp -d")}
	store := func(account, name string, more ...string) {
		commands = append(commands,
			onMember(shell.Cmd("oc", "wait", "secret/"+account, "--namespace", credentialsNamespace, "--for", "jsonpath={.data.token}")),
			onMember(shell.Cmd("oc", "extract", "secret/"+account, "--namespace", credentialsNamespace, "--to", folder, "--confirm")),
			onPlane(shell.Cmd(append([]string{"oc", "create", "secret", "generic", name, "--namespace", credentialsNamespace, "--from-file", folder + "/token"}, more...)...)))
	}
	store(j.name.account(), admin.Name, "--from-file", "caBundle="+folder+"/ca.crt")
	store(impersonator, impersonating.Name)
	return append(commands, shell.Line("rm", "-r", folder))
}
