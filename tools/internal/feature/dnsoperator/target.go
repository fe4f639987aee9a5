// Package dnsoperator installs OpenShift's ExternalDNS Operator, through OLM or
// from its manifests, and manages the ExternalDNS objects that it runs.
package dnsoperator

import (
	"context"
	"errors"
	"slices"

	olmv1 "github.com/operator-framework/api/pkg/operators/v1"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/cli"
)

const (
	// operatorName names the package, the Deployment and its container.
	operatorName = "external-dns-operator"
	// namespace cannot be chosen: the operator's bundle binds its operands' rights to it.
	namespace = operatorName
	crdName   = "externaldnses.externaldns.olm.openshift.io"
)

func init() {
	utilruntime.Must(errors.Join(olm.AddToScheme(kube.Scheme), olmv1.AddToScheme(kube.Scheme)))
}

// Commands are the dns:operator tasks.
func Commands() []cli.Command {
	command := func(name string, run func(*target, context.Context) error, arguments ...*settings.Setting) cli.Command {
		return cli.Command{Name: "dns:operator:" + name, Run: func(ctx context.Context, s *cli.Session) error {
			t, err := open(ctx, s, append(arguments, settings.Target.Setting))
			if err != nil {
				return err
			}
			return run(t, ctx)
		}}
	}
	return []cli.Command{
		command("install", (*target).install, slices.Concat(olmArguments, directArguments, []*settings.Setting{settings.Method.Setting, settings.OperandImage.Setting})...),
		command("renew-cert", (*target).renewCertificate),
		command("create", (*target).create, slices.Concat(specArguments, []*settings.Setting{settings.Provider.Setting, settings.File.Setting, settings.DNSCreds.Setting})...),
		command("status", (*target).status),
		command("delete", (*target).delete, settings.Provider.Setting, settings.DNSInstance.Setting),
		command("uninstall", (*target).uninstall, settings.DeleteCRDs.Setting),
	}
}

// target is the cluster that a task acts on, as it was when the task began.
type target struct {
	*cli.Session
	client *kube.Client
	apis   kube.APIs
	// record and deployment are nil where there is none.
	record     *record
	deployment *appsv1.Deployment
}

func open(ctx context.Context, s *cli.Session, arguments []*settings.Setting) (t *target, err error) {
	t = &target{Session: s}
	if t.client, err = connect(ctx, s, arguments); err != nil {
		return nil, err
	}
	if _, err := t.client.UID(ctx); err != nil {
		return nil, err
	}
	if t.apis, err = t.client.APIs(ctx); err != nil {
		return nil, err
	}
	var deployment appsv1.Deployment
	if found, err := t.client.Find(ctx, namespace, operatorName, &deployment); err != nil {
		return nil, err
	} else if found {
		t.deployment = &deployment
	}
	t.record, err = readRecord(ctx, t.client)
	return t, err
}

func connect(ctx context.Context, s *cli.Session, arguments []*settings.Setting) (*kube.Client, error) {
	if settings.Target.Of(s.Settings) != "hosted" {
		client := kube.Management(s.Settings)
		s.Target.Management = client.Address()
		return client, s.Require(ctx, settings.Uses{Arguments: arguments})
	}
	c, err := hosted.Find(ctx, s, arguments...)
	if err != nil {
		return nil, err
	}
	return hosted.Hosted(ctx, c.Mgmt, c.Existing)
}

// task spells out a dns:operator task for the same cluster.
func (t *target) task(name string, args ...string) string {
	if settings.Target.Of(t.Settings) == "hosted" {
		args = append(args, settings.Target.Name+"=hosted")
	}
	return t.Task("dns:operator:"+name, args...)
}

func (t *target) notInstalled() error {
	return fault.New("the ExternalDNS Operator is not installed on %s", t.client.Config.Host).Fix("Run `%s`.", t.task("install"))
}

func (t *target) adminCheck() check.Check {
	return check.Check{Name: "dns/rights", Run: func(ctx context.Context) (string, error) {
		admin, err := t.client.May(ctx, authorizationv1.ResourceAttributes{Verb: "*", Group: "*", Resource: "*"})
		if err == nil && !admin {
			err = fault.New("installing or removing an operator takes every right on %s, and this user lacks some", t.client.Config.Host).
				Fix("Use the kubeconfig of a user with the cluster-admin role.")
		}
		return "", err
	}}
}

// unused refuses arguments that were typed for this task and would be ignored.
func (t *target) unused(arguments []*settings.Setting, why string) (err error) {
	for _, argument := range arguments {
		if t.Settings.Typed(argument) {
			err = errors.Join(err, fault.New("%s has no effect %s", argument.Name, why).Fix("Leave it out."))
		}
	}
	return err
}

// apply leaves out the waiting when WAIT=0. No other step may need a Wait step.
func (t *target) apply(ctx context.Context, job gate.Job) error {
	if !settings.Wait.Of(t.Settings) {
		job.Steps = slices.DeleteFunc(job.Steps, func(step *graph.Step) bool { return step.Kind == graph.Wait })
	}
	return t.Apply(ctx, job)
}
