package dnsoperator

import (
	"cmp"
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

// instanceLabel marks a credentials Secret, and names the first ExternalDNS that it was made for.
const instanceLabel = "hcpkit/externaldns"

func (t *target) create(ctx context.Context) error {
	var missing error
	if t.deployment == nil {
		missing = t.notInstalled()
	}
	b := graph.NewBuilder()
	all, creds, err := t.wantedInstances(ctx)
	if !fault.Stops(err) {
		err = errors.Join(err, t.addInstances(ctx, b, all, creds))
	}
	return t.Apply(ctx, gate.Job{
		Checks: []check.Check{check.Known("dns/operator", "", missing), check.Known("dns/externaldns", "", err)},
		Steps:  b,
		Next:   []string{t.suggest(tasks.DNSOperatorStatus)},
	})
}

// addInstances adds for each ExternalDNS the credentials, if any, the object, and the wait until it works.
func (t *target) addInstances(ctx context.Context, b *graph.Builder, all []*externalDNS, creds *credentials) error {
	secrets := map[string]graph.Out[graph.NoValue]{}
	for _, e := range all {
		want, err := e.manifest()
		if err != nil {
			return err
		}
		name := e.Spec.Provider.secret()
		if _, shared := secrets[name]; creds != nil && !shared {
			secret := &corev1.Secret{ObjectMeta: kube.Meta(namespace, name), Data: creds.data}
			secret.Labels[instanceLabel] = e.Name
			secrets[name] = graph.Add(b, t.applySpec(manifestOf(secret)))
		}
		applied := graph.Add(b, t.waitingForWebhook(t.applySpec(want, secrets[name])))
		works, err := t.worksWith(ctx, e, creds)
		if err != nil {
			return err
		}
		linked := t.addLink(b, e.operandName(), t.pullsOr(e, works), applied)
		id := "dns/ready"
		if len(all) > 1 {
			id += "/" + e.Name
		}
		command := shell.Cmd("oc", "wait", "externaldns/"+e.Name, "--for=condition=DeploymentAvailable", "--timeout=10m")
		t.addWait(b, id, "the external-dns Pod of ExternalDNS "+e.Name, command, works, applied, linked)
	}
	return nil
}

// worksWith probes an ExternalDNS, and does not take the Pod that has the old credentials for the answer.
func (t *target) worksWith(ctx context.Context, e *externalDNS, creds *credentials) (probe, error) {
	var before appsv1.Deployment
	ran, err := t.client.Find(ctx, namespace, e.operandName(), &before)
	if err != nil {
		return nil, err
	}
	inUse, err := t.storedCredentials(ctx, e.Spec.Provider.Type, e.operandSecret())
	if err != nil {
		return nil, err
	}
	replacesPod := ran && creds != nil && !creds.heldBy(inUse)
	return func(ctx context.Context, _ time.Duration) error {
		var now appsv1.Deployment
		if _, err := t.client.Find(ctx, namespace, e.operandName(), &now); err != nil {
			return err
		}
		if replacesPod && now.UID == before.UID && now.Generation == before.Generation {
			return obstacle{"the operator has not passed the new credentials on yet", seeOperatorLog, longLimit}
		}
		live, err := t.instance(ctx, e.Name)
		if live == nil {
			return cmp.Or[error](err, obstacle{"ExternalDNS " + e.Name + " is gone", "Run the task again.", shortLimit})
		}
		if err := t.checkInstance(ctx, live); fault.Stops(err) {
			return err
		}
		return nil
	}, nil
}

// waitingForWebhook makes a step try again while the operator's webhook is starting.
func (t *target) waitingForWebhook(spec graph.Spec[graph.NoValue]) graph.Spec[graph.NoValue] {
	apply := spec.Apply
	spec.Apply = func(ctx context.Context, seen graph.Seen[graph.NoValue]) (graph.NoValue, error) {
		return nil, wait.Within(ctx, 2*time.Minute, func() error {
			_, err := apply(ctx, seen)
			if !webhookIsDown(err) {
				return err
			}
			down := fault.New("the operator's webhook does not answer: %v", err).
				Fix("See what is wrong with `%s`.", t.suggest(tasks.DNSOperatorStatus))
			return wait.NotYet("%v", down).Else(down)
		})
	}
	return spec
}
