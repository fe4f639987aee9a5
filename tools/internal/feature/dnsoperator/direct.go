package dnsoperator

import (
	"cmp"
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"hcpkit/tools/internal/engine/fault"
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
	source, err := operatorManifests.read(t.file)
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
	t.addManifests(b, want, append(objects, t.pullSecret...))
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
	runs := func(ctx context.Context) error { return t.checkRollout(ctx, operatorName) }
	added = append(added, t.addLink(b, operatorAccount(objects), runs, added...))
	command := shell.Cmd("oc", "rollout", "status", "deployment/"+operatorName, "--namespace", namespace)
	rolledOut := func(ctx context.Context, _ time.Duration) error { return runs(ctx) }
	t.addWait(b, "dns/available", "the ExternalDNS Operator's rollout", command, rolledOut, added...)
}

// operatorAccount names the ServiceAccount of the operator's Pod.
func operatorAccount(objects []*manifest) string {
	var name string
	if deployment, err := findManifest(objects, "Deployment", operatorName); err == nil {
		name, _, _ = unstructured.NestedString(deployment.Object, "spec", "template", "spec", "serviceAccountName")
	}
	return cmp.Or(name, "default")
}

func secretNamed(name string) kube.Ref {
	return kube.Ref{APIVersion: "v1", Kind: "Secret", Namespace: namespace, Name: name}
}
