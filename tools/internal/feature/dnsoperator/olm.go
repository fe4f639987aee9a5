package dnsoperator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	olmv1 "github.com/operator-framework/api/pkg/operators/v1"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
)

// addOLMInstall adds no step if it fails.
func (t *target) addOLMInstall(ctx context.Context, b *graph.Builder) error {
	if !t.apis.Has(olm.GroupName) {
		return fault.New("%s has no Operator Lifecycle Manager", t.client.Config.Host).Fix("Install OLM, or use METHOD=direct.")
	}
	present, err := t.ownSubscription(ctx)
	if err != nil {
		return err
	}
	spec := t.wantedSubscription(present)
	catalog, catalogErr := t.wantedCatalog(ctx, spec)
	group, groupErr := t.wantedGroup(ctx)
	if err := errors.Join(catalogErr, groupErr); err != nil {
		return err
	}
	others := slices.Concat(t.pullSecret, catalog, group)
	subscription := manifestOf(&olm.Subscription{ObjectMeta: kube.Meta(namespace, operatorName), Spec: spec})

	recorded := t.addRecord(b, record{Method: methodOLM}, append(others, subscription))
	added := []graph.Node{t.addKeepRights(b)}
	for _, object := range others {
		added = append(added, graph.Add(b, t.applySpec(object, append(slices.Clip(added), recorded)...)))
	}
	subscribed := graph.Add(b, t.applySpec(subscription, append(added, recorded)...))
	linked := t.addLink(b, operatorName, t.checkOLM, subscribed)
	succeeded := func(ctx context.Context, waited time.Duration) error {
		err := t.checkOLM(ctx)
		// A Subscription's status does not say which spec it answers, so just after a change it may be that of the old one.
		if err == nil && subscribed.Get(ctx).Updated && waited < shortLimit {
			return obstacle{what: "giving OLM time to see the change", limit: longLimit}
		}
		return err
	}
	command := shell.Cmd("oc", "wait", "subscriptions.operators.coreos.com/"+operatorName, "--namespace", namespace,
		"--for=jsonpath={.status.state}=AtLatestKnown", "--timeout=10m")
	t.addWait(b, "dns/succeeded", "the ExternalDNS Operator's install by OLM", command, succeeded, subscribed, linked)
	return nil
}

// ownSubscription is subscription for a task that would change it.
func (t *target) ownSubscription(ctx context.Context) (*olm.Subscription, error) {
	present, err := t.subscription(ctx)
	if present != nil && !kube.Owned(present) {
		return nil, t.installedByOthers()
	}
	return present, err
}

// subscription finds the one for the operator's package, under any name. It is nil without one.
func (t *target) subscription(ctx context.Context) (*olm.Subscription, error) {
	var list olm.SubscriptionList
	err := t.client.ListAny(ctx, &list, client.InNamespace(namespace))
	for i := range list.Items {
		if spec := list.Items[i].Spec; spec != nil && spec.Package == operatorName {
			return &list.Items[i], nil
		}
	}
	return nil, err
}

// wantedSubscription changes only what this run names.
func (o options) wantedSubscription(present *olm.Subscription) *olm.SubscriptionSpec {
	spec := &olm.SubscriptionSpec{Package: operatorName, InstallPlanApproval: olm.ApprovalAutomatic}
	if present != nil {
		spec = present.Spec.DeepCopy()
	}
	o.channel.set(&spec.Channel, present == nil)
	if o.catalogImage != "" {
		spec.CatalogSourceNamespace, spec.CatalogSource = namespace, operatorName
	} else if present == nil || o.catalogSource.given {
		spec.CatalogSourceNamespace, spec.CatalogSource, _ = strings.Cut(o.catalogSource.value, "/")
	}
	if o.operandImage != "" {
		spec.Config = cmp.Or(spec.Config, &olm.SubscriptionConfig{})
		spec.Config.Env = withVariable(spec.Config.Env, operandImageVariable, o.operandImage)
	}
	return spec
}

func withVariable(env []corev1.EnvVar, name, value string) []corev1.EnvVar {
	variable := corev1.EnvVar{Name: name, Value: value}
	if i := slices.IndexFunc(env, func(e corev1.EnvVar) bool { return e.Name == name }); i >= 0 {
		env[i] = variable
		return env
	}
	return append(env, variable)
}

// wantedCatalog lies beside the Subscription, where it offers its packages to no other namespace.
func (t *target) wantedCatalog(ctx context.Context, spec *olm.SubscriptionSpec) ([]*manifest, error) {
	image := t.catalogImage
	if image == "" {
		present, err := t.catalog(ctx, spec)
		if err != nil || len(t.pullSecret) == 0 || !kube.Owned(present) {
			return nil, err
		}
		image = present.Spec.Image // The catalog of an earlier run gets the Secret too.
	}
	catalog := &olm.CatalogSource{
		ObjectMeta: kube.Meta(namespace, operatorName),
		Spec: olm.CatalogSourceSpec{
			SourceType:    olm.SourceTypeGrpc,
			Image:         image,
			DisplayName:   "ExternalDNS Operator",
			GrpcPodConfig: &olm.GrpcPodConfig{SecurityContextConfig: olm.Restricted},
		},
	}
	if t.hasPullSecret() { // OLM pulls the catalog and the bundle with these, but not the operator.
		catalog.Spec.Secrets = []string{pullSecretName}
	}
	if t.catalogImage == "" {
		return []*manifest{manifestOf(catalog)}, nil
	}
	return []*manifest{manifestOf(catalog)}, t.refuseUnused("beside CATALOG_IMAGE", settings.CatalogSource.Setting)
}

// wantedGroup is empty where someone else's OperatorGroup will do: a namespace may have only one.
func (t *target) wantedGroup(ctx context.Context) ([]*manifest, error) {
	var list olmv1.OperatorGroupList
	if err := t.client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	switch groups := list.Items; {
	case len(groups) > 1:
		return nil, fault.New("namespace %s has %d OperatorGroups, and OLM installs nothing there unless it has one",
			namespace, len(groups)).Fix("%s", csvFixes[olm.CSVReasonTooManyOperatorGroups])
	case len(groups) == 0 || kube.Owned(&groups[0]):
		return []*manifest{manifestOf(&olmv1.OperatorGroup{
			ObjectMeta: kube.Meta(namespace, operatorName),
			Spec:       olmv1.OperatorGroupSpec{TargetNamespaces: []string{namespace}},
		})}, nil
	case len(groups[0].Spec.TargetNamespaces) != 1:
		return nil, fault.New("OperatorGroup %s/%s does not target exactly one namespace, as this operator requires",
			namespace, groups[0].Name).Fix("%s", csvFixes[olm.CSVReasonUnsupportedOperatorGroup])
	}
	return nil, nil
}

// addKeepRights protects HyperShift's external-dns from the bundle, which overwrites its binding.
// HyperShift's install does the same for this operator.
func (t *target) addKeepRights(b *graph.Builder) graph.Node {
	const note = "If HyperShift runs external-dns here, first copy the ClusterRole and ClusterRoleBinding\n" +
		operator.SharedRights + " to " + operator.HyperShiftRights + ": OLM is about to overwrite them."
	return graph.AddPlain(b, graph.Plain{
		ID: "dns/hypershift-rights", Title: "rights of HyperShift's own external-dns, if any, under a second name",
		Look: func(ctx context.Context) (graph.State, error) {
			var shared rbacv1.ClusterRoleBinding
			_, err := t.client.Find(ctx, "", operator.SharedRights, &shared)
			if !operator.BindsHyperShift(&shared) {
				return graph.State{Exists: true}, err
			}
			copied, err := t.client.Find(ctx, "", operator.HyperShiftRights, &rbacv1.ClusterRoleBinding{})
			return graph.State{Exists: copied}, err
		},
		Apply:   func(ctx context.Context) error { return operator.KeepExternalDNSRights(ctx, t.client) },
		Explain: func(context.Context) []string { return []string{shell.Comment(note)} },
	})
}
