package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
)

// VerifyChecks ask whether the installed operator works. List the client's Access check before them.
func (o *Operator) VerifyChecks() []check.Check {
	running := o.check(OperatorStep, o.verifyDeployment)
	checks := []check.Check{running, o.check("mgmt/crds", o.verifyCRDs), o.check("mgmt/versions", o.verifyVersions)}
	for i := range checks[1:] {
		checks[i+1].Needs = append(checks[i+1].Needs, running.Name)
	}
	return checks
}

func (o *Operator) verifyDeployment(ctx context.Context) (string, error) {
	in, err := o.find(ctx)
	if err != nil {
		return "", err
	}
	if in.deployment == nil {
		return "", o.notInstalled()
	}
	if d := in.deployment; !kube.RolledOut(d) {
		trouble := cmp.Or(o.client.DeploymentTrouble(ctx, d), fmt.Sprintf("%d of %d Pods are available", d.Status.AvailableReplicas, d.Status.Replicas))
		return "", fault.New("the operator is not ready: %s", trouble).Fix("See: oc describe --namespace %s deployment/%s", o.namespace, operatorDeployment)
	}
	if in.record == nil {
		return "the operator runs " + in.image() + "; hcpkit did not install it", nil
	}
	if resume, unfinished := map[stage]string{installing: "mgmt:install", upgrading: "mgmt:upgrade", removing: "mgmt:cleanup"}[in.record.Stage]; unfinished {
		return "", fault.Warn("the operator runs %s, but a run of %s has not finished", in.image(), resume).Fix("Run `%s`.", fault.Task(resume))
	}
	return "the operator runs " + in.image(), nil
}

func (o *Operator) verifyCRDs(ctx context.Context) (string, error) {
	for _, name := range []string{hostedClusterCRD, nodePoolCRD} {
		var crd apiextensionsv1.CustomResourceDefinition
		if _, err := o.client.Find(ctx, "", name, &crd); err != nil {
			return "", err
		}
		if !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) {
			return "", fault.New("CRD %s is not established", name).Fix("Remove the operator with `%s`, and install it again.", tasks.MgmtCleanup)
		}
	}
	r, err := o.readRecord(ctx)
	if err != nil {
		return "", err
	}
	state := graph.State{Foreign: r == nil}
	err = o.lookForGaps(ctx, &state)
	return "the CRDs for hosted clusters, node pools and this platform are there", errors.Join(err, state.Conflict)
}

func (o *Operator) verifyVersions(ctx context.Context) (string, error) {
	supported, known, err := o.readVersions(ctx)
	if err == nil && !known {
		err = o.noVersions()
	}
	if err != nil {
		return "", err
	}
	return "the operator supports OpenShift " + supported.String(), nil
}

func (o *Operator) noVersions() error {
	return fault.New("the operator runs, but has not published ConfigMap %s", versionsMap).
		Fix("Read its log: oc logs --namespace %s deployment/%s", o.namespace, operatorDeployment)
}
