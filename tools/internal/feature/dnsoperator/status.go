package dnsoperator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
)

// status fails if the operator or one of its ExternalDNS objects does not work.
func (t *target) status(ctx context.Context) error {
	all, err := t.instances(ctx)
	if err != nil {
		return err
	}
	checks := []check.Check{{Name: "dns/operator", Run: t.operatorStatus}}
	if t.record != nil && t.record.Webhook != nil {
		checks = append(checks, check.Check{Name: certificateName, Run: t.certificateStatus})
	}
	for _, e := range all {
		checks = append(checks, check.Check{Name: "dns/externaldns/" + e.Name, Run: func(ctx context.Context) (string, error) {
			err := t.checkInstance(ctx, &e)
			if isObstacle(err) || fault.IsWarning(err) {
				err = fmt.Errorf("ExternalDNS %s: %w", e.Name, err)
			}
			return fmt.Sprintf("ExternalDNS %s runs, for %ss on %s", e.Name, e.Spec.Source.Type, e.Spec.Provider.Type), err
		}})
	}
	results := check.Run(ctx, checks)
	t.Report.Checks(results, true)
	if check.Failed(results) {
		return gate.ErrReported
	}
	return nil
}

func (t *target) operatorStatus(ctx context.Context) (string, error) {
	subscription, err := t.subscription(ctx)
	if err != nil {
		return "", err
	}
	var how string
	switch {
	case subscription != nil:
		if err := t.checkOLM(ctx); err != nil {
			return "", err
		}
		how = fmt.Sprintf("%s from channel %s", subscription.Status.InstalledCSV, cmp.Or(subscription.Spec.Channel, "(default)"))
	case t.deployment == nil:
		return "", t.notInstalled()
	default:
		for _, container := range t.deployment.Spec.Template.Spec.Containers {
			if container.Name != metricsProxy {
				how = container.Image
			}
		}
	}
	return "the ExternalDNS Operator runs: " + how, t.checkRollout(ctx, operatorName)
}

func (t *target) certificateStatus(ctx context.Context) (string, error) {
	hook, renew := *t.record.Webhook, t.suggest(tasks.DNSOperatorRenewCert)
	err := errors.Join(warnIfDue(ctx, t.certificateSpec(hook), renew), warnIfDue(ctx, t.caBundleSpec(hook), renew))
	return "the webhook certificate is trusted, and not due for renewal", err
}

// warnIfDue warns if a step has work to do, which command would do.
func warnIfDue[T any](ctx context.Context, spec graph.Spec[T], command string) error {
	_, state, err := spec.Look(ctx)
	if err != nil || state.Settled() {
		return err
	}
	why := "missing or out of date"
	if len(state.Diffs) > 0 {
		why = state.Diffs[0].Have
	}
	return fault.Warn("the %s is %s", spec.Title, why).Fix("Run `%s`.", command)
}

const seeOperatorLog = "Read its log: oc logs --namespace " + namespace + " deployment/" + operatorName +
	" --container " + operatorName

// checkInstance is nil, or a warning, once the Pod runs and its log shows that it has signed in and has a zone.
func (t *target) checkInstance(ctx context.Context, e *externalDNS) error {
	conditions := e.Status.Conditions
	if meta.IsStatusConditionFalse(conditions, "CredentialsSecretExists") {
		return credentialsObstacle(e.Spec.Provider)
	}
	if e.Spec.Provider.Type == azure && len(e.Spec.Zones) == 0 && !meta.IsStatusConditionTrue(conditions, "DeploymentAvailable") {
		fix := "Run `" + t.suggest(tasks.DNSOperatorCreate, "DNS_INSTANCE="+e.Name) + "`, which fills them in."
		return obstacle{azureNeedsZones, fix, shortLimit}
	}
	if e.Status.ObservedGeneration < e.Generation {
		return obstacle{"the operator has not seen it yet", seeOperatorLog, longLimit}
	}
	// The rollout is read first: once that is complete, the Pod whose log is read is the newest.
	rollout := t.checkRollout(ctx, e.operandName())
	passes, err := t.readPasses(ctx, e)
	switch {
	case slices.ContainsFunc(passes, func(p pass) bool { return p.failure != "" }):
		// The log says why the Pod does not stay up.
	case rollout != nil:
		return rollout
	case err != nil:
		return obstacle{"the log of external-dns, which alone shows whether it works, cannot be read: " + err.Error(),
			"Use a kubeconfig that may read Pods, their logs and Secrets in namespace " + namespace + ".", time.Minute}
	case !meta.IsStatusConditionTrue(conditions, "DeploymentAvailable"):
		return obstacle{"the operator does not report it available yet", seeOperatorLog, longLimit}
	}
	return e.judgePasses(passes)
}

func credentialsObstacle(p provider) error {
	if p.secret() == "" {
		return obstacle{
			what:  "OpenShift's Cloud Credential Operator has minted no credentials",
			fix:   "It cannot in manual mode, or for another cloud. Set DNS_CREDS.",
			limit: 3 * time.Minute,
		}
	}
	return obstacle{
		what:  fmt.Sprintf("Secret %s/%s is missing, or lacks the keys for %s", namespace, p.secret(), p.Type),
		fix:   "Run the task with DNS_CREDS set to " + credentialShapes[p.Type] + ".",
		limit: time.Minute,
	}
}
