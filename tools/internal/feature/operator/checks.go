package operator

import (
	"context"
	"errors"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
)

const rightsCheck = "mgmt/rights"

// Checks asks whether the management cluster can take the operator, and that many new
// control planes. List the client's Access check before them.
func (o *Operator) Checks(newSingle, newHA int) []check.Check {
	checks := []check.Check{
		o.check(rightsCheck, func(ctx context.Context) (string, error) { return o.checkRights(ctx, false) }),
		o.check("mgmt/storage-class", o.checkStorageClass),
		o.check("mgmt/apis", o.checkAPIs),
		o.check("mgmt/installer", func(ctx context.Context) (string, error) {
			in, err := o.find(ctx)
			if err != nil || !in.due() {
				return "", err
			}
			return o.checkInstaller(o.wanted(in, installing))
		}),
	}
	if newSingle+newHA > 0 {
		checks = append(checks, o.check("mgmt/capacity", func(ctx context.Context) (string, error) { return o.checkCapacity(ctx, newSingle, newHA) }))
	}
	return checks
}

func (o *Operator) check(name string, run func(context.Context) (string, error)) check.Check {
	needs := []string{kube.AccessCheck, settings.HypershiftNamespace.CheckName()}
	if name != rightsCheck {
		needs = append(needs, rightsCheck)
	}
	return check.Check{Name: name, Needs: needs, Run: run}
}

// checkRights asks for less than everything only of one who needs no install.
func (o *Operator) checkRights(ctx context.Context, changing bool) (string, error) {
	admin, err := o.client.May(ctx, authorizationv1.ResourceAttributes{Verb: "*", Group: "*", Resource: "*"})
	if admin || err != nil {
		return "you are an administrator of the management cluster", err
	}
	const fix = "Use the kubeconfig of a user with the cluster-admin role."
	in, err := o.find(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return "", err
	}
	if changing || err != nil || in.due() {
		return "", fault.New("installing, upgrading or removing the operator takes every right on the management cluster, and this user lacks some").Fix(fix)
	}
	var missing []string
	namespace := settings.ClusterNamespace.Of(o.settings)
	for _, needed := range []authorizationv1.ResourceAttributes{
		{Group: "hypershift.openshift.io", Resource: "hostedclusters"}, {Group: "hypershift.openshift.io", Resource: "nodepools"}, {Resource: "secrets"},
	} {
		for _, verb := range []string{"get", "list", "create", "patch", "delete"} {
			needed.Namespace, needed.Verb = namespace, verb
			if allowed, err := o.client.May(ctx, needed); err != nil {
				return "", err
			} else if !allowed {
				missing = append(missing, verb+" "+needed.Resource)
			}
		}
	}
	if len(missing) > 0 {
		return "", fault.New("in namespace %s this user may not %s", namespace, strings.Join(missing, ", ")).Fix(fix)
	}
	return "you may manage hosted clusters in namespace " + namespace, nil
}

func (o *Operator) checkStorageClass(ctx context.Context) (string, error) {
	const isDefault = "storageclass.kubernetes.io/is-default-class"
	var classes storagev1.StorageClassList
	if err := o.client.List(ctx, &classes); err != nil {
		return "", fmt.Errorf("list storage classes: %w", err)
	}
	var names []string
	for _, class := range classes.Items {
		if class.Annotations[isDefault] == "true" || class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true" {
			return "etcd's volumes get the default storage class " + class.Name, nil
		}
		names = append(names, class.Name)
	}
	patch, err := o.settings.TextOrFile(settings.ClusterPatch)
	if err != nil {
		return "", err
	}
	problem := fault.New("the management cluster has no default storage class, so etcd's volumes would stay pending")
	if strings.Contains(patch, "storageClassName") {
		problem = fault.Warn("the management cluster has no default storage class")
	}
	if len(names) == 0 {
		return "", problem.Fix("Install a storage driver, and annotate its class with %s=true.", isDefault)
	}
	return "", problem.Fix("Choose one of %s: oc annotate --overwrite storageclass %s %s=true", strings.Join(names, ", "), names[0], isDefault)
}

func (o *Operator) checkAPIs(ctx context.Context) (string, error) {
	apis, err := o.servedAPIs(ctx)
	if err != nil {
		return "", err
	}
	var problems []error
	if !apis.Has("monitoring.coreos.com") {
		problems = append(problems, fault.New("the management cluster lacks the API monitoring.coreos.com, which the operator and its installer write to").
			Fix("Install the Prometheus Operator's CRDs: ServiceMonitor, PodMonitor and PrometheusRule."))
	}
	if !apis.Has("route.openshift.io") {
		problems = append(problems, fault.New("the management cluster lacks the API route.openshift.io, through which control planes are published").
			Fix("Use an OpenShift cluster, or install OpenShift's Route CRD and router."))
	}
	if !apis.OpenShift() {
		problems = append(problems, fault.Warn("the management cluster is not OpenShift").
			Fix("Red Hat supports only OpenShift for this. Elsewhere you provide the router that admits Routes."))
	}
	return "the management cluster is OpenShift, with the APIs that the operator needs", errors.Join(problems...)
}

func (o *Operator) checkInstaller(opts options) (string, error) {
	if opts.Image == "" {
		return "", nil // The setting's own check reports it.
	}
	var problems []error
	if o.localProgram() != "" {
		_, err := o.findLocalProgram()
		problems = append(problems, err)
	}
	if name := opts.Image[strings.LastIndex(opts.Image, "/")+1:]; !strings.Contains(name, ":") || strings.HasSuffix(name, ":latest") {
		problems = append(problems, fault.Warn("the operator image %s is not pinned, so a restarted Pod may run a version that does not match its CRDs", opts.Image).
			Fix("Set %s to a digest or a fixed tag.", settings.HypershiftImage.Name))
	}
	return "the operator comes from " + opts.Image, errors.Join(problems...)
}
