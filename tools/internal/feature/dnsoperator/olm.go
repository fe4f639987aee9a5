package dnsoperator

import (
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

var olmArguments = []*settings.Setting{settings.Channel.Setting, settings.CatalogSource.Setting, settings.CatalogImage.Setting}

func (t *target) olmSteps(ctx context.Context) ([]*graph.Step, error) {
	if !t.apis.Has(olm.GroupName) {
		return nil, fault.New("%s has no Operator Lifecycle Manager", t.client.Config.Host).Fix("Install OLM, or use METHOD=direct.")
	}
	present, err := t.subscription(ctx)
	if err != nil {
		return nil, err
	}
	if present != nil && !kube.Owned(present) {
		return nil, t.installedByOthers()
	}
	subscription := t.wantedSubscription(present)
	catalog, catalogErr := t.wantedCatalog(ctx, subscription.Spec)
	group, groupErr := t.wantedGroup(ctx)
	if err := errors.Join(catalogErr, groupErr); err != nil {
		return nil, err
	}
	objects, err := manifests(slices.Concat(catalog, group, []client.Object{subscription})...)
	if err != nil {
		return nil, err
	}

	next := record{Method: methodOLM}
	steps := []*graph.Step{t.keepRightsStep()}
	for _, object := range objects {
		next.add(kube.RefTo(object))
		steps = append(steps, t.appliedStep(object, append(graph.Names(steps), recordStep)...))
	}
	// A Subscription's status does not say which spec it answers, so after a change its old good news must not count at once.
	var doubtUntil time.Time
	subscribe := steps[len(steps)-1]
	apply := subscribe.Apply
	subscribe.Apply = func(ctx context.Context, state graph.State) error {
		if state.Exists {
			doubtUntil = time.Now().Add(briefly)
		}
		return apply(ctx, state)
	}
	succeeded := waitStep("dns/succeeded", "the ExternalDNS Operator's install by OLM", func(ctx context.Context) (*obstacle, error) {
		found, err := t.olmObstacle(ctx)
		if found == nil && time.Now().Before(doubtUntil) {
			found = &obstacle{what: "giving OLM time to see the change", patience: patiently}
		}
		return found, err
	}, shell.Cmd("oc", "wait", "subscriptions.operators.coreos.com/"+operatorName, "--namespace", namespace, "--for=jsonpath={.status.state}=AtLatestKnown", "--timeout=10m"), subscribe.Name)
	return slices.Concat(t.foundation(next), steps, []*graph.Step{succeeded}), nil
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
func (t *target) wantedSubscription(present *olm.Subscription) *olm.Subscription {
	v := t.Settings
	spec := &olm.SubscriptionSpec{Package: operatorName, InstallPlanApproval: olm.ApprovalAutomatic}
	if present != nil {
		spec = present.Spec.DeepCopy()
	}
	if present == nil || v.IsSet(settings.Channel) {
		spec.Channel = settings.Channel.Of(v)
	}
	if v.IsSet(settings.CatalogImage) {
		spec.CatalogSourceNamespace, spec.CatalogSource = namespace, operatorName
	} else if present == nil || v.IsSet(settings.CatalogSource) {
		spec.CatalogSourceNamespace, spec.CatalogSource, _ = strings.Cut(settings.CatalogSource.Of(v), "/")
	}
	if image := settings.OperandImage.Of(v); image != "" {
		if spec.Config == nil {
			spec.Config = &olm.SubscriptionConfig{}
		}
		spec.Config.Env = withVariable(spec.Config.Env, operandImageVariable, image)
	}
	return &olm.Subscription{ObjectMeta: kube.Meta(namespace, operatorName), Spec: spec}
}

func withVariable(env []corev1.EnvVar, name, value string) []corev1.EnvVar {
	if i := slices.IndexFunc(env, func(e corev1.EnvVar) bool { return e.Name == name }); i >= 0 {
		env[i] = corev1.EnvVar{Name: name, Value: value}
		return env
	}
	return append(env, corev1.EnvVar{Name: name, Value: value})
}

// wantedCatalog lies beside the Subscription, where it offers its packages to no other namespace.
func (t *target) wantedCatalog(ctx context.Context, spec *olm.SubscriptionSpec) ([]client.Object, error) {
	image := settings.CatalogImage.Of(t.Settings)
	if image == "" {
		found, err := t.client.Find(ctx, spec.CatalogSourceNamespace, spec.CatalogSource, &olm.CatalogSource{})
		if !found && err == nil {
			err = missingCatalog(spec).fault()
		}
		return nil, err
	}
	return []client.Object{&olm.CatalogSource{
		ObjectMeta: kube.Meta(namespace, operatorName),
		Spec: olm.CatalogSourceSpec{
			SourceType: olm.SourceTypeGrpc, Image: image, DisplayName: "ExternalDNS Operator",
			GrpcPodConfig: &olm.GrpcPodConfig{SecurityContextConfig: olm.Restricted},
		},
	}}, t.unused([]*settings.Setting{settings.CatalogSource.Setting}, "beside "+settings.CatalogImage.Name)
}

// wantedGroup is empty where someone else's OperatorGroup will do: a namespace may have only one.
func (t *target) wantedGroup(ctx context.Context) ([]client.Object, error) {
	var groups olmv1.OperatorGroupList
	if err := t.client.List(ctx, &groups, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	switch {
	case len(groups.Items) > 1:
		return nil, fault.New("namespace %s has %d OperatorGroups, and OLM installs nothing there unless it has one", namespace, len(groups.Items)).Fix("%s", csvFixes[olm.CSVReasonTooManyOperatorGroups])
	case len(groups.Items) == 0 || kube.Owned(&groups.Items[0]):
		return []client.Object{&olmv1.OperatorGroup{ObjectMeta: kube.Meta(namespace, operatorName), Spec: olmv1.OperatorGroupSpec{TargetNamespaces: []string{namespace}}}}, nil
	case len(groups.Items[0].Spec.TargetNamespaces) != 1:
		return nil, fault.New("OperatorGroup %s/%s does not target exactly one namespace, as this operator requires", namespace, groups.Items[0].Name).Fix("%s", csvFixes[olm.CSVReasonUnsupportedOperatorGroup])
	}
	return nil, nil
}

// keepRightsStep protects HyperShift's external-dns from the bundle, which overwrites its binding.
// HyperShift's install does the same for this operator.
func (t *target) keepRightsStep() *graph.Step {
	return &graph.Step{
		Name: "dns/hypershift-rights", Title: "rights of HyperShift's own external-dns, if any, under a second name",
		Look: func(ctx context.Context) (graph.State, error) {
			var shared rbacv1.ClusterRoleBinding
			if _, err := t.client.Find(ctx, "", operator.SharedRights, &shared); !operator.BindsHyperShift(&shared) {
				return graph.State{Exists: true}, err
			}
			found, err := t.client.Find(ctx, "", operator.HyperShiftRights, &rbacv1.ClusterRoleBinding{})
			return graph.State{Exists: found}, err
		},
		Apply: func(ctx context.Context, _ graph.State) error { return operator.KeepExternalDNSRights(ctx, t.client) },
		Explain: func() []string {
			return []string{shell.Comment("If HyperShift runs external-dns here, first copy the ClusterRole and ClusterRoleBinding\n" +
				operator.SharedRights + " to " + operator.HyperShiftRights + ": OLM is about to overwrite them.")}
		},
	}
}
