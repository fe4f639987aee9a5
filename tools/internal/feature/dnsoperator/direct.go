package dnsoperator

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

var directArguments = []*settings.Setting{settings.File.Setting, settings.OperatorImage.Setting}

const nameTheManifests = "Set FILE to a checkout of openshift/external-dns-operator, to its config/default folder, or to what kustomize builds from that."

func (t *target) directSteps(ctx context.Context) ([]*graph.Step, error) {
	path := settings.File.Of(t.Settings)
	if path == "" {
		return nil, fault.New("METHOD=direct needs the operator's manifests").Fix(nameTheManifests)
	}
	source, err := readManifests(path)
	if err != nil {
		return nil, err
	}
	a := adaptation{apis: t.apis, image: settings.OperatorImage.Of(t.Settings), operandImage: settings.OperandImage.Of(t.Settings)}
	if a.serviceCA, err = t.client.Find(ctx, "openshift-service-ca", "service-ca", &appsv1.Deployment{}); err != nil {
		return nil, err
	}
	a.keepImagesOf(t.deployment)
	objects, hook, err := a.adapt(source)
	if err != nil {
		return nil, fault.New("%s: %s: %w", settings.File.Name, files.Display(path), err).Fix(nameTheManifests)
	}

	next := record{Method: methodDirect}
	for _, object := range objects {
		next.add(kube.RefTo(object))
	}
	next.add(kube.Ref{APIVersion: "v1", Kind: "Secret", Namespace: namespace, Name: certificateSecret})
	var steps []*graph.Step
	if !a.serviceCA {
		next.Webhook = &hook
		steps = append(steps, t.certificateStep(hook, recordStep))
	}
	// The Deployment needs its rights and certificate. The webhook, which refuses every write until it answers, comes last.
	late := []string{"Deployment", webhookKind}
	for _, object := range objects {
		if !slices.Contains(late, object.GetKind()) {
			steps = append(steps, t.appliedStep(object, recordStep))
		}
	}
	for _, kind := range late {
		for _, object := range objects {
			if object.GetKind() == kind {
				steps = append(steps, t.appliedStep(object, graph.Names(steps)...))
			}
		}
	}
	if !a.serviceCA {
		steps = append(steps, t.trustStep(hook, graph.Names(steps)...))
	}
	available := waitStep("dns/available", "the ExternalDNS Operator's rollout",
		func(ctx context.Context) (*obstacle, error) { return t.deploymentObstacle(ctx, operatorName) },
		shell.Cmd("oc", "rollout", "status", "deployment/"+operatorName, "--namespace", namespace), graph.Names(steps)...)
	return slices.Concat(t.foundation(next), steps, []*graph.Step{available}), nil
}

// readManifests reads a rendered file, or builds a kustomize folder without changing it.
func readManifests(path string) ([]*unstructured.Unstructured, error) {
	var content []byte
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if inCheckout := filepath.Join(path, "config", "default"); files.Exists(inCheckout) {
			path = inCheckout
		}
		built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), path)
		if err == nil {
			content, err = built.AsYaml()
		}
		if err != nil {
			return nil, fault.New("%s: kustomize cannot build %s: %w", settings.File.Name, files.Display(path), err).Fix(nameTheManifests)
		}
	} else {
		text, err := files.ReadText(settings.File.Name, path)
		if err != nil {
			return nil, err
		}
		content = []byte(text)
	}
	objects, err := kube.ParseManifests(content)
	if err != nil {
		return nil, fault.New("%s: %s: %w", settings.File.Name, files.Display(path), err).Fix(nameTheManifests)
	}
	return objects, nil
}
