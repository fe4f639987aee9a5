// Package operator checks the management cluster, and installs, upgrades and removes
// the HyperShift operator on it by running the operator's own installer.
package operator

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/kube"
)

// OperatorStep is done when the operator is installed and available. It belongs to Phase.
const (
	OperatorStep = "mgmt/operator"
	Phase        = "operator"
)

// Names that the installer gives to what it makes.
const (
	operatorDeployment = "operator"
	operatorBinding    = "hypershift-operator"
	pullSecretName     = "pull-secret"
	hostedClusterCRD   = "hostedclusters.hypershift.openshift.io"
	nodePoolCRD        = "nodepools.hypershift.openshift.io"
)

const availableWithin = 10 * time.Minute

// Operator is the HyperShift operator of one management cluster.
type Operator struct {
	// ExternalDNS asks for an operator with External DNS. Set it before Steps or UpgradeJob.
	ExternalDNS *ExternalDNS

	settings  *settings.Values
	client    *kube.Client
	namespace string

	versions     cached[minors]
	defaults     cached[bool]
	architecture cached[string]
	apis         memo.Value[kube.APIs]
}

// NewOperator sends nothing yet.
func NewOperator(v *settings.Values, c *kube.Client) *Operator {
	return &Operator{settings: v, client: c, namespace: settings.HypershiftNamespace.Of(v)}
}

func (o *Operator) servedAPIs(ctx context.Context) (kube.APIs, error) {
	return o.apis.Get(func() (kube.APIs, error) { return o.client.APIs(ctx) })
}

// installation is what there is of the operator. Either part may be nil.
type installation struct {
	deployment *appsv1.Deployment
	record     *record
}

// due reports that there is no operator, or only the beginnings of our own.
func (in installation) due() bool {
	if in.deployment == nil {
		return true
	}
	return in.record != nil && (in.record.Stage == removing || in.record.Stage == installing && in.record.Options.Image == in.image())
}

func (in installation) foreign() bool { return in.deployment != nil && in.record == nil }

func (in installation) image() string {
	if in.deployment == nil {
		return ""
	}
	return in.deployment.Spec.Template.Spec.Containers[0].Image
}

func (o *Operator) find(ctx context.Context) (in installation, err error) {
	if o.namespace == "" {
		return in, fmt.Errorf("%s is faulty", settings.HypershiftNamespace.Name)
	}
	if in.deployment, err = o.deployment(ctx, o.namespace, operatorDeployment); err != nil {
		return in, err
	}
	in.record, err = o.readRecord(ctx)
	return in, err
}

// Foreign reports that there is an operator, and that hcpkit did not install it.
func (o *Operator) Foreign(ctx context.Context) (bool, error) {
	in, err := o.find(ctx)
	return in.foreign(), err
}

func (o *Operator) deployment(ctx context.Context, namespace, name string) (*appsv1.Deployment, error) {
	var deployment appsv1.Deployment
	if found, err := o.client.Find(ctx, namespace, name, &deployment); !found {
		return nil, err
	}
	return &deployment, nil
}

// Steps install the operator where there is none. They never change or remove one that is there.
func (o *Operator) Steps() []*graph.Step {
	return graph.For("", Phase, &graph.Step{
		Name: OperatorStep, Title: o.title(), Needs: o.needs(),
		Look:    o.look,
		Apply:   func(ctx context.Context, _ graph.State) error { return o.ensure(ctx) },
		Explain: func() []string { return o.explain(o.wanted(installation{}, installing)) },
	})
}

func (o *Operator) title() string { return "HyperShift operator in namespace " + o.namespace }

func (o *Operator) needs() []string {
	if o.ExternalDNS == nil {
		return nil
	}
	return o.ExternalDNS.Needs
}

func (o *Operator) look(ctx context.Context) (state graph.State, err error) {
	in, err := o.find(ctx)
	if err != nil {
		return state, err
	}
	state.Exists = in.deployment != nil
	if in.due() {
		state.Unfinished, state.Conflict = state.Exists, o.refuseRivalDNS(ctx)
		return state, o.lookElsewhere(ctx, &state)
	}
	state.Foreign = in.record == nil
	state.Unfinished = in.deployment.Status.AvailableReplicas == 0
	if !state.Foreign && o.settings.IsSet(settings.HypershiftImage) {
		state.Left = graph.Compare("image (mgmt:upgrade changes it)", settings.HypershiftImage.Of(o.settings), in.image())
	}
	left, err := o.leftovers(ctx)
	if err != nil && !apierrors.IsForbidden(err) { // Whoever cannot list them has not left any.
		return state, err
	}
	state.Diffs = graph.Compare("installer namespaces", 0, len(left))
	return state, o.lookForGaps(ctx, &state)
}

// lookElsewhere refuses a second operator, whose install would take the first one's rights and webhooks.
func (o *Operator) lookElsewhere(ctx context.Context, state *graph.State) error {
	var binding rbacv1.ClusterRoleBinding
	if _, err := o.client.Find(ctx, "", operatorBinding, &binding); err != nil {
		return err
	}
	for _, subject := range binding.Subjects {
		if subject.Namespace == "" || subject.Namespace == o.namespace {
			continue
		}
		other, err := o.deployment(ctx, subject.Namespace, operatorDeployment)
		if err != nil {
			return err
		}
		if other != nil {
			state.Conflict = fault.New("a HyperShift operator already runs in namespace %s, and a second one in %s would break it", subject.Namespace, o.namespace).
				Fix("Set %s=%s.", settings.HypershiftNamespace.Name, subject.Namespace)
		}
	}
	return nil
}

// lookForGaps refuses an operator that lacks what this run relies on.
func (o *Operator) lookForGaps(ctx context.Context, state *graph.State) error {
	refuse := func(gap string, upgrade ...string) {
		if state.Foreign {
			state.Conflict = fault.New("the installed HyperShift operator %s", gap).
				Fix("hcpkit did not install this operator, so `%s` will not change it. Add that with the tool that installed it.", tasks.MgmtUpgrade.With(upgrade...))
			return
		}
		state.Conflict = fault.New("the installed HyperShift operator %s", gap).
			Fix("Run `%s`, which keeps its other options.", tasks.MgmtUpgrade.With(upgrade...))
	}
	if platform := settings.Platform.Of(o.settings); platform != "" {
		found, err := o.hasCRD(ctx, platformCRD(platform))
		if err != nil {
			return err
		}
		if !found {
			refuse("lacks the CRDs for "+platform, settings.Platform.Name+"="+platform)
			return nil
		}
	}
	if o.ExternalDNS == nil {
		return nil
	}
	have, err := o.InstalledExternalDNS(ctx)
	upgrade := settings.ExternalDNSDomain.Name + "=" + o.ExternalDNS.Domain
	switch {
	case err != nil:
	case have == nil:
		refuse("has no External DNS", upgrade)
	case have.Domain != o.ExternalDNS.Domain || have.Provider != o.ExternalDNS.Provider:
		refuse(fmt.Sprintf("has External DNS for %s on %s, not for %s on %s", have.Domain, have.Provider, o.ExternalDNS.Domain, o.ExternalDNS.Provider), upgrade)
	}
	return err
}

func (o *Operator) ensure(ctx context.Context) error {
	defer o.forget()
	err := o.Exclusively(ctx, func(ctx context.Context) error {
		// Another run may have installed it while this one waited.
		in, err := o.find(ctx)
		if err != nil {
			return err
		}
		if in.due() {
			return o.install(ctx, in, installing, nil)
		}
		state := graph.State{Foreign: in.record == nil}
		if err := o.lookForGaps(ctx, &state); err != nil {
			return err
		}
		return state.Conflict
	})
	if err != nil {
		return err
	}
	return o.client.AwaitDeployment(ctx, o.namespace, operatorDeployment, availableWithin,
		func(d *appsv1.Deployment) bool { return d.Status.AvailableReplicas > 0 })
}
