package install

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

const pullSecretStep = "karmada/pull-secret"

var pullSecretReference = corev1.LocalObjectReference{Name: karmada.PullSecretName}

// readPullSecret returns no content for a run that keeps the stored Secret.
func (i installer) readPullSecret(ctx context.Context, v *settings.Values) (content []byte, used bool, err error) {
	if v.IsSet(settings.KarmadaPullSecret) {
		content, err = karmada.ReadPullSecret(v)
		return content, i.pullSecretPath != "", err
	}
	if i.PullSecret {
		_, err = karmada.StoredPullSecret(ctx, i.host, i.Namespace)
	}
	return nil, i.PullSecret, err
}

// pullSecretSpec is a step of its own, so that new credentials need no installer.
func (i installer) pullSecretSpec(needs ...graph.Node) (graph.Spec[graph.NoValue], error) {
	secret, err := kube.Manifest(karmada.NewPullSecret(i.Namespace, i.pullSecret))
	if err != nil {
		return graph.Spec[graph.NoValue]{}, err
	}
	spec := kube.Apply(i.host, pullSecretStep, secret, kube.ApplyOptions{
		Taken:   fault.New("%s exists, and hcpkit did not create it", kube.Title(secret)).Fix("Delete it."),
		Refused: func(err error) error { return err },
		Private: true,
	}, needs...)
	create := karmada.OnHost.OC("create", "secret", "generic", karmada.PullSecretName, "--namespace", i.Namespace,
		"--type", string(corev1.SecretTypeDockerConfigJson), "--from-file", corev1.DockerConfigJsonKey+"="+i.pullSecretPath,
		"--dry-run=client", "--output", "yaml")
	spec.Explain = graph.Script[graph.NoValue](create + " |\n  " + kube.ApplyCommand + " --force-conflicts")
	return spec, nil
}

// operatorAccounts run the operator and the Pods that it makes. The Karmada object has no field for a pull secret.
var operatorAccounts = []string{operatorRelease, "default"}

// linkPullSecret adds the Secret to those accounts, or takes it off.
func (i installer) linkPullSecret(ctx context.Context, linked bool) error {
	for _, name := range operatorAccounts {
		if err := i.linkAccount(ctx, name, linked); err != nil {
			return err
		}
	}
	return nil
}

func (i installer) linkAccount(ctx context.Context, name string, linked bool) error {
	return wait.Until(ctx, func() error {
		var account corev1.ServiceAccount
		found, err := i.host.Find(ctx, i.Namespace, name, &account)
		switch {
		case err != nil:
			return err
		case linked && !found:
			return wait.NotYet("waiting for service account %s", name)
		}
		err = i.host.LinkPullSecret(ctx, &account, karmada.PullSecretName, linked)
		if apierrors.IsConflict(err) {
			return wait.ErrNotYet
		}
		return err
	})
}

func (i installer) explainLinkPullSecret(linked bool) (commands []string) {
	oc := func(args ...string) string { return karmada.OnHost.OC(append(args, "--namespace", i.Namespace)...) }
	for _, account := range operatorAccounts {
		switch {
		case linked:
			commands = append(commands, oc("secrets", "link", account, karmada.PullSecretName, "--for", "pull"))
		case i.earlier != nil && i.earlier.PullSecret:
			commands = append(commands, oc("secrets", "unlink", account, karmada.PullSecretName))
		}
	}
	if linked { // A Pod gets its account's pull secrets only when it is made.
		operators := instanceLabel + " in (" + planeName + "," + operatorRelease + ")"
		commands = append(commands, oc("delete", "pod", "--selector", operators, "--field-selector", "status.phase=Pending"))
	}
	return commands
}
