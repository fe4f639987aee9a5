package dnsoperator

import (
	"cmp"
	"context"
	"fmt"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/kube"
)

const seeOLMLog = "Read OLM's log: oc logs --namespace openshift-operator-lifecycle-manager deployment/catalog-operator"

var csvFixes = map[olm.ConditionReason]string{
	olm.CSVReasonNoOperatorGroup:       "Run the install again, which creates one.",
	olm.CSVReasonTooManyOperatorGroups: "Delete all but one: oc get operatorgroups --namespace " + namespace,
	olm.CSVReasonUnsupportedOperatorGroup: "Set the OperatorGroup's spec.targetNamespaces to [" + namespace + "], " +
		"or delete it and run the install again.",
	olm.CSVReasonRequirementsNotMet: "status.requirementStatus names what is missing: " +
		"oc describe csv --namespace " + namespace,
	olm.CSVReasonOwnerConflict: "Another installed operator provides the same API. " +
		"Remove that one: oc get csv --all-namespaces",
}

// subscriptionFailures are the conditions that end an install, each with its remedy.
var subscriptionFailures = []struct {
	condition olm.SubscriptionConditionType
	what, fix string
}{
	{olm.SubscriptionResolutionFailed, "OLM finds nothing to install", "Check that the catalog has package " + operatorName +
		" in this CHANNEL: oc get packagemanifest " + operatorName + " --namespace " + namespace + " --output yaml"},
	{olm.SubscriptionBundleUnpackFailed, "OLM cannot unpack the operator's bundle",
		"Check that the cluster can pull the bundle image that the catalog names. Then uninstall and install again."},
	{olm.SubscriptionInstallPlanFailed, "the InstallPlan failed",
		"Correct that, then uninstall and install again: OLM does not retry a failed plan."},
	{olm.SubscriptionInstallPlanMissing, "the InstallPlan was deleted", "Uninstall and install again."},
}

// catalog reads the one that a Subscription names. A missing one is an obstacle.
func (t *target) catalog(ctx context.Context, spec *olm.SubscriptionSpec) (*olm.CatalogSource, error) {
	catalog := &olm.CatalogSource{}
	if found, err := t.client.Find(ctx, spec.CatalogSourceNamespace, spec.CatalogSource, catalog); found || err != nil {
		return catalog, err
	}
	return nil, obstacle{
		fmt.Sprintf("there is no CatalogSource %s/%s", spec.CatalogSourceNamespace, spec.CatalogSource),
		"Set CATALOG_SOURCE to one of `oc get catalogsources --all-namespaces`, or CATALOG_IMAGE to a catalog image.", shortLimit,
	}
}

// checkOLM follows an install from the catalog to the ClusterServiceVersion, and is nil once that has succeeded.
func (t *target) checkOLM(ctx context.Context) error {
	subscription, err := t.subscription(ctx)
	if err != nil {
		return err
	}
	if subscription == nil {
		return obstacle{"there is no Subscription", "Run `" + t.suggest(tasks.DNSOperatorInstall) + "`.", shortLimit}
	}
	if err := cmp.Or(t.checkCatalog(ctx, subscription.Spec), checkSubscription(subscription)); err != nil {
		return err
	}
	var csv olm.ClusterServiceVersion
	name := subscription.Status.CurrentCSV
	if found, err := t.client.Find(ctx, namespace, name, &csv); !found {
		return cmp.Or[error](err, obstacle{"waiting for ClusterServiceVersion " + name, seeOLMLog, longLimit})
	}
	if csv.Status.Phase == olm.CSVPhaseInstalling {
		return cmp.Or(t.checkRollout(ctx, operatorName), checkCSV(&csv))
	}
	return checkCSV(&csv)
}

func (t *target) checkCatalog(ctx context.Context, spec *olm.SubscriptionSpec) error {
	catalog, err := t.catalog(ctx, spec)
	if err != nil {
		return err
	}
	state := "not connected yet"
	if connection := catalog.Status.GRPCConnectionState; connection != nil {
		state = connection.LastObservedState
	}
	if state == "READY" {
		return nil
	}
	ofCatalog := client.MatchingLabels{"olm.catalogSource": catalog.Name}
	problem, err := t.client.PodsProblem(ctx, client.InNamespace(catalog.Namespace), ofCatalog)
	if err != nil {
		return err
	}
	return podObstacle(kube.Title(catalog)+" is not ready", cmp.Or(problem, catalog.Status.Message, state),
		fmt.Sprintf("Check that the cluster can pull %s, and that it serves a catalog.", catalog.Spec.Image))
}

// checkSubscription is nil once OLM has chosen a version and is free to install it.
func checkSubscription(subscription *olm.Subscription) error {
	status := &subscription.Status
	for _, failure := range subscriptionFailures {
		if c := status.GetCondition(failure.condition); c.Status == corev1.ConditionTrue {
			found := obstacle{failure.what + ": " + cmp.Or(c.Message, c.Reason), failure.fix, shortLimit}
			// Any catalog that does not answer stops resolution, as one does while it starts.
			if c.Reason == "ErrorPreventedResolution" {
				found.fix = "Repair or disable the catalog that the message names: oc get catalogsources --all-namespaces"
				found.limit = longLimit
			}
			return found
		}
	}
	pending := status.GetCondition(olm.SubscriptionInstallPlanPending)
	needsApproval := pending.Status == corev1.ConditionTrue && pending.Reason == string(olm.InstallPlanPhaseRequiresApproval)
	if plan := status.InstallPlanRef; needsApproval && plan != nil {
		return obstacle{
			"InstallPlan " + plan.Name + " waits for approval, since a Subscription in this namespace is set to Manual",
			fmt.Sprintf(`Approve it: oc patch installplan %s --namespace %s --type merge --patch '{"spec":{"approved":true}}'`,
				plan.Name, namespace),
			shortLimit,
		}
	}
	if status.CurrentCSV != "" {
		return nil
	}
	if c := status.GetCondition(olm.SubscriptionCatalogSourcesUnhealthy); c.Status == corev1.ConditionTrue {
		return obstacle{"a catalog is unhealthy: " + c.Message, "See: oc get catalogsources --all-namespaces", longLimit}
	}
	return obstacle{"waiting for OLM to choose a version", seeOLMLog, longLimit}
}

func checkCSV(csv *olm.ClusterServiceVersion) error {
	status := &csv.Status
	if status.Phase == olm.CSVPhaseSucceeded {
		return nil
	}
	found := obstacle{
		fmt.Sprintf("ClusterServiceVersion %s is %s", csv.Name, cmp.Or(string(status.Phase), "new")),
		cmp.Or(csvFixes[status.Reason], "See: oc describe csv "+csv.Name+" --namespace "+namespace), longLimit,
	}
	if status.Message != "" {
		found.what += fmt.Sprintf(" (%s): %s", status.Reason, status.Message)
	}
	if status.Phase == olm.CSVPhaseFailed {
		found.limit = shortLimit
	}
	return found
}
