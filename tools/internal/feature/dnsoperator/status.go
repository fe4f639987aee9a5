package dnsoperator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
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
	for i := range all {
		e := &all[i]
		checks = append(checks, check.Check{Name: "dns/externaldns/" + e.Name, Run: func(ctx context.Context) (string, error) {
			found, err := t.instanceObstacle(ctx, e)
			if found != nil && err == nil {
				err = fmt.Errorf("ExternalDNS %s: %w", e.Name, found.fault())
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
	var found *obstacle
	var how string
	switch {
	case subscription != nil:
		how = fmt.Sprintf("%s from channel %s", subscription.Status.InstalledCSV, cmp.Or(subscription.Spec.Channel, "(default)"))
		found, err = t.olmObstacle(ctx)
	case t.deployment == nil:
		return "", t.notInstalled()
	default:
		for _, container := range t.deployment.Spec.Template.Spec.Containers {
			if container.Name != metricsProxy {
				how = container.Image
			}
		}
	}
	if found == nil && err == nil {
		found, err = t.deploymentObstacle(ctx, operatorName)
	}
	if found != nil && err == nil {
		err = found.fault()
	}
	return "the ExternalDNS Operator runs: " + how, err
}

func (t *target) certificateStatus(ctx context.Context) (string, error) {
	var faults []error
	for _, step := range t.certificateSteps() {
		state, err := step.Look(ctx)
		if err == nil && !state.Settled() {
			why := "is missing or out of date"
			if len(state.Diffs) > 0 {
				why = "is " + state.Diffs[0].Have
			}
			err = fault.Warn("the %s %s", step.Title, why).Fix("Run `%s`.", t.task("renew-cert"))
		}
		faults = append(faults, err)
	}
	return "the webhook certificate is trusted, and not due for renewal", errors.Join(faults...)
}
