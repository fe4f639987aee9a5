package dnsoperator

import (
	"context"
	"slices"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
)

// removalStep deletes objects in order. Its notes list them, and then the remarks.
func (t *target) removalStep(name, title string, doomed []kube.Ref, remarks ...string) *graph.Step {
	var notes, commands []string
	for _, ref := range doomed {
		notes, commands = append(notes, kube.Title(ref.Object())), append(commands, kube.OC(ref.Object(), "delete", "--ignore-not-found"))
	}
	return &graph.Step{
		Name: name, Title: title,
		Look:          func(context.Context) (graph.State, error) { return graph.State{Exists: len(doomed) > 0}, nil },
		BeforeRemove:  func(context.Context) ([]string, error) { return append(notes, remarks...), nil },
		Remove:        func(ctx context.Context) error { return t.client.DiscardAll(ctx, doomed) },
		ExplainRemove: func() []string { return commands },
	}
}

func (t *target) delete(ctx context.Context) error {
	name, err := t.instanceName()
	if err != nil {
		return err
	}
	all, err := t.instances(ctx)
	if err != nil {
		return err
	}
	var doomed []kube.Ref
	var inUse []string
	for i := range all {
		switch e := &all[i]; {
		case e.Name != name:
			inUse = append(inUse, e.Spec.Provider.secret())
		case kube.Owned(e):
			doomed = append(doomed, instanceRef(name))
		default:
			return fault.New("hcpkit did not create ExternalDNS %s, and so does not delete it", name).Fix("Delete it yourself: oc delete externaldns %s", name)
		}
	}
	var secrets corev1.SecretList
	if err := t.client.List(ctx, &secrets, client.InNamespace(namespace), client.MatchingLabels{instanceLabel: name, kube.OwnerLabel: kube.Owner}); err != nil {
		return err
	}
	for _, secret := range secrets.Items {
		if !slices.Contains(inUse, secret.Name) {
			doomed = append(doomed, kube.Ref{APIVersion: "v1", Kind: "Secret", Namespace: namespace, Name: secret.Name})
		}
	}
	return t.Remove(ctx, gate.Job{Steps: []*graph.Step{t.removalStep("dns/externaldns/"+name, "ExternalDNS "+name+" and its credentials", doomed,
		"keeps its DNS records, whose TXT records name the owner external-dns-"+name)}})
}

func (t *target) uninstall(ctx context.Context) error {
	if t.record == nil && t.deployment != nil {
		return t.installedByOthers()
	}
	all, err := t.instances(ctx)
	if err != nil {
		return err
	}
	if len(all) > 0 {
		names := make([]string, len(all))
		for i := range all {
			names[i] = all[i].Name
		}
		return fault.New("the operator still runs ExternalDNS %s", strings.Join(names, ", ")).
			Fix("Delete each first: %s", t.task("delete", settings.DNSInstance.Name+"="+names[0]))
	}
	doomed, kept, err := t.planUninstall(ctx)
	if err != nil {
		return err
	}
	step := t.removalStep("dns/operator", "ExternalDNS Operator", doomed, kept...)
	if remove := step.Remove; t.record != nil {
		step.Remove = func(ctx context.Context) error {
			// Once the Subscription is gone, only the record names its ClusterServiceVersion.
			if err := t.client.ApplyObject(ctx, t.record.configMap()); err != nil {
				return err
			}
			if t.record.Method == methodOLM {
				if err := operator.ReturnExternalDNSRights(ctx, t.client, operator.HyperShiftRights); err != nil {
					return err
				}
			}
			return remove(ctx)
		}
	}
	return t.Remove(ctx, gate.Job{Checks: []check.Check{t.adminCheck()}, Steps: []*graph.Step{step}})
}

// candidates may go with the operator, if they are hcpkit's. It adds to the record what OLM has made.
func (t *target) candidates(ctx context.Context) ([]kube.Ref, error) {
	if t.record == nil {
		return nil, nil
	}
	refs := slices.Clone(t.record.Objects)
	slices.Reverse(refs)
	if t.record.Method != methodOLM {
		return refs, nil
	}
	subscription, err := t.subscription(ctx)
	if err != nil {
		return nil, err
	}
	if subscription != nil && !kube.Owned(subscription) {
		return nil, t.installedByOthers()
	}
	if subscription != nil {
		for _, name := range []string{subscription.Status.InstalledCSV, subscription.Status.CurrentCSV} {
			if name != "" {
				t.record.add(kube.Ref{APIVersion: olm.SchemeGroupVersion.String(), Kind: olm.ClusterServiceVersionKind, Namespace: namespace, Name: name})
			}
		}
	}
	// While its Subscription is there, OLM would bring a ClusterServiceVersion back.
	refs = slices.Clone(t.record.Objects)
	rank := map[string]int{olm.SubscriptionKind: -2, olm.ClusterServiceVersionKind: -1}
	slices.SortStableFunc(refs, func(a, b kube.Ref) int { return rank[a.Kind] - rank[b.Kind] })

	names := []string{operator.OperandRights}
	var shared rbacv1.ClusterRoleBinding
	if _, err := t.client.Find(ctx, "", operator.SharedRights, &shared); err != nil {
		return nil, err
	}
	claimed, err := t.client.Find(ctx, "", operator.HyperShiftRights, &rbacv1.ClusterRoleBinding{})
	if err != nil {
		return nil, err
	}
	if !claimed && !operator.BindsHyperShift(&shared) {
		names = append(names, operator.SharedRights)
	}
	for _, name := range names {
		for _, kind := range []string{"ClusterRoleBinding", "ClusterRole"} {
			refs = append(refs, kube.Ref{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind, Name: name})
		}
	}
	return refs, nil
}

func (t *target) planUninstall(ctx context.Context) (doomed []kube.Ref, kept []string, err error) {
	refs, err := t.candidates(ctx)
	if err != nil {
		return nil, nil, err
	}
	crd := kube.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: crdName}
	refs = append(slices.DeleteFunc(refs, func(ref kube.Ref) bool { return ref == crd }), crd, kube.Ref{APIVersion: "v1", Kind: "Namespace", Name: namespace})
	for _, ref := range refs {
		live := ref.Object()
		found, err := t.client.Find(ctx, ref.Namespace, ref.Name, live)
		// OLM and the service CA make things for our install that bear no label of ours.
		// The shared rights may be older, if they come from a HyperShift that has been removed since.
		byProxy := t.record != nil && ref.Kind != "Namespace" && (t.record.Method == methodOLM || ref.Name == certificateSecret) &&
			(!live.CreationTimestamp.Time.Before(t.record.made) || ref.Name == operator.SharedRights && live.Labels["olm.managed"] != "")
		switch title := kube.Title(ref.Object()); {
		case err != nil:
			return nil, nil, err
		case !found:
		case ref == crd && !settings.DeleteCRDs.Of(t.Settings):
			kept = append(kept, "keeps "+title+": "+settings.DeleteCRDs.Name+"=1 deletes it too")
		case kube.Owned(live) || byProxy:
			doomed = append(doomed, ref)
		default:
			kept = append(kept, "keeps "+title+": hcpkit did not create it")
		}
	}
	if t.record != nil && !slices.Contains(doomed, refs[len(refs)-1]) {
		doomed = append(doomed, kube.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: recordName})
	}
	return doomed, kept, nil
}
