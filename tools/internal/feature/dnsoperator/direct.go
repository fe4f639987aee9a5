package dnsoperator

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

const nameTheManifests = "Set FILE to a checkout of openshift/external-dns-operator, " +
	"to its config/default folder, or to what kustomize builds from that."

// addDirectInstall adds no step if it fails.
func (t *target) addDirectInstall(ctx context.Context, b *graph.Builder) error {
	if t.file == "" {
		return fault.New("METHOD=direct needs the operator's manifests").Fix(nameTheManifests)
	}
	source, err := readManifests(t.file, nameTheManifests)
	if err != nil {
		return err
	}
	serviceCA, err := t.client.Find(ctx, "openshift-service-ca", "service-ca", &appsv1.Deployment{})
	if err != nil {
		return err
	}
	a := adaptation{apis: t.apis, serviceCA: serviceCA, image: t.operatorImage, operandImage: t.operandImage}
	a.keepImagesOf(t.deployment)
	objects, hook, err := a.adapt(source)
	if err != nil {
		return fileError(t.file, err, nameTheManifests)
	}
	want := record{Method: methodDirect}
	if !serviceCA {
		want.Webhook = &hook
	}
	t.addManifests(b, want, objects)
	return nil
}

func (t *target) addManifests(b *graph.Builder, want record, objects []*manifest) {
	recorded := t.addRecord(b, want, objects, secretNamed(certificateSecret))
	var added []graph.Node
	if want.Webhook != nil {
		added = append(added, graph.Add(b, t.certificateSpec(*want.Webhook, recorded)))
	}
	// The Deployment needs its rights and certificate. The webhook, which refuses every write until it answers, comes last.
	lateKinds := []string{"Deployment", webhookKind}
	for _, object := range objects {
		if !slices.Contains(lateKinds, object.GetKind()) {
			added = append(added, graph.Add(b, t.applySpec(object, recorded)))
		}
	}
	for _, kind := range lateKinds {
		for _, object := range objects {
			if object.GetKind() == kind {
				added = append(added, graph.Add(b, t.applySpec(object, added...)))
			}
		}
	}
	if want.Webhook != nil {
		added = append(added, graph.Add(b, t.caBundleSpec(*want.Webhook, added...)))
	}
	command := shell.Cmd("oc", "rollout", "status", "deployment/"+operatorName, "--namespace", namespace)
	rolledOut := func(ctx context.Context, _ time.Duration) error { return t.checkRollout(ctx, operatorName) }
	t.addWait(b, "dns/available", "the ExternalDNS Operator's rollout", command, rolledOut, added...)
}

func secretNamed(name string) kube.Ref {
	return kube.Ref{APIVersion: "v1", Kind: "Secret", Namespace: namespace, Name: name}
}

// readManifests reads a rendered file, or builds a kustomize folder without changing it.
func readManifests(path, fix string) ([]*manifest, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return kube.ReadManifests(settings.File.Name, path, fix)
	}
	if inCheckout := filepath.Join(path, "config", "default"); files.Exists(inCheckout) {
		path = inCheckout
	}
	content, err := kustomize(path)
	if err != nil {
		return nil, fault.New("FILE: kustomize cannot build %s: %w", files.Display(path), err).Fix("%s", fix)
	}
	objects, err := kube.ParseManifests(content)
	if err != nil {
		return nil, fileError(path, err, fix)
	}
	return objects, nil
}

func kustomize(dir string) ([]byte, error) {
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, err
	}
	return built.AsYaml()
}

func fileError(path string, err error, fix string) error {
	return fault.New("FILE: %s: %w", files.Display(path), err).Fix("%s", fix)
}
