package dnsoperator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

// instanceLabel ties a credentials Secret to the ExternalDNS that it was made for.
const instanceLabel = "hcpkit/externaldns"

func (t *target) create(ctx context.Context) error {
	var missing error
	if t.deployment == nil {
		missing = t.notInstalled()
	}
	b := graph.NewBuilder()
	e, creds, err := t.wantedInstance(ctx)
	if err == nil {
		err = t.addInstance(b, e, creds)
	}
	return t.Apply(ctx, gate.Job{
		Checks: []check.Check{check.Known("dns/operator", "", missing), check.Known("dns/externaldns", "", err)},
		Steps:  b,
		Next:   []string{t.suggest(tasks.DNSOperatorStatus)},
	})
}

func (t *target) wantedInstance(ctx context.Context) (e *externalDNS, creds *credentials, err error) {
	var errs []error
	if t.file != "" {
		e, err = readInstance(t.file)
		errs = append(errs, t.refuseUnused("beside FILE", specArguments...))
	} else {
		e, err = t.describedInstance(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	p := &e.Spec.Provider
	if t.provider != "" && t.provider != p.Type {
		errs = append(errs, fault.New("PROVIDER is %s, but FILE is for %s", t.provider, p.Type).Fix("Leave out PROVIDER."))
	}
	creds, err = t.wantedCredentials(ctx, p)
	if creds != nil && p.GCP != nil {
		p.GCP.Project = cmp.Or(p.GCP.Project, creds.gcpProject)
	}
	return e, creds, errors.Join(append(errs, err, e.validate(t.apis))...)
}

// wantedCredentials is nil where the Secret is there already, or OpenShift mints it.
func (t *target) wantedCredentials(ctx context.Context, p *provider) (*credentials, error) {
	switch {
	case t.credentialsFile != "" && p.secret() == "":
		return nil, fault.New("FILE names no Secret to keep DNS_CREDS in").
			Fix("Name one under spec.provider, as the samples in config/externaldns do.")
	case t.credentialsFile != "":
		return readCredentials(p.Type, t.credentialsFile)
	case p.secret() == "":
		return nil, nil
	}
	if found, err := t.client.Find(ctx, namespace, p.secret(), &corev1.Secret{}); found || err != nil {
		return nil, err
	}
	return nil, fault.New("there is no Secret %s/%s", namespace, p.secret()).Fix("Set DNS_CREDS to %s.", credentialShapes[p.Type])
}

const (
	startFromASample = "Start from a sample in config/externaldns."
	addAProvider     = "Add PROVIDER=azure, aws, gcp, bluecat or infoblox."
)

func readInstance(path string) (*externalDNS, error) {
	objects, err := readManifests(path, startFromASample)
	if err != nil {
		return nil, err
	}
	if len(objects) != 1 || objects[0].GroupVersionKind() != instanceKind {
		return nil, fileError(path, errors.New("it must hold one "+kind+" of "+apiVersion), startFromASample)
	}
	var e externalDNS
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[0].Object, &e, true); err != nil {
		return nil, fileError(path, err, startFromASample)
	}
	e.ObjectMeta = metav1.ObjectMeta{Name: e.Name, Labels: e.Labels, Annotations: e.Annotations}
	delete(e.Annotations, digestAnnotation)
	return &e, nil
}

func (o options) instanceName() (string, error) {
	name := cmp.Or(o.name, strings.ToLower(o.provider))
	if name == "" {
		return "", fault.New("neither PROVIDER nor DNS_INSTANCE is given").Fix(addAProvider)
	}
	return name, nil
}

func (t *target) describedInstance(ctx context.Context) (*externalDNS, error) {
	name, err := t.instanceName()
	if err != nil {
		return nil, err
	}
	present, err := t.instance(ctx, name)
	if err != nil {
		return nil, err
	}
	return t.describe(name, present)
}

// describe builds an ExternalDNS from the arguments. Of one that is present it changes only
// what they name: a run that only brings new credentials must not widen its domain.
func (o options) describe(name string, present *externalDNS) (*externalDNS, error) {
	e := &externalDNS{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, ObjectMeta: kube.Meta("", name)}
	isNew := present == nil
	if !isNew {
		e.Spec = present.Spec
	}
	p := &e.Spec.Provider
	p.Type = cmp.Or(p.Type, o.provider)
	switch {
	case p.Type == "":
		return nil, fault.New("PROVIDER is not given").Fix(addAProvider)
	case o.provider != "" && o.provider != p.Type:
		return nil, fault.New("ExternalDNS %s is for %s, not %s", name, p.Type, o.provider).Fix("Choose another DNS_INSTANCE.")
	case isNew && o.domain.value == "":
		return nil, fault.New("DNS_DOMAIN is not given").
			Fix("Add DNS_DOMAIN=apps.example.com, the domain in which it may write records.")
	}
	if p.secret() == "" && (o.credentialsFile != "" || p.Type == infoblox) {
		p.useSecret(name + "-dns-credentials")
	}
	if grid := p.Infoblox; grid != nil {
		grid.GridHost = cmp.Or(o.gridHost, grid.GridHost)
		o.wapiPort.set(&grid.WAPIPort, isNew)
		o.wapiVersion.set(&grid.WAPIVersion, isNew)
	}
	if isNew || o.source.given {
		e.Spec.Source = sourceNamed(o.source.value)
	}
	o.zones.set(&e.Spec.Zones, isNew)
	if isNew || o.domain.given {
		e.Spec.Domains = []domain{{FilterType: "Include", MatchType: "Exact", Name: o.domain.value}}
	}
	return e, nil
}

// sourceNamed is what a value of DNS_SOURCE stands for.
func sourceNamed(name string) source {
	if name == "service" {
		loadBalancers := &serviceOptions{[]corev1.ServiceType{corev1.ServiceTypeLoadBalancer}}
		return source{Type: serviceSource, HostnameAnnotation: "Allow", Service: loadBalancers}
	}
	return source{Type: routeSource, HostnameAnnotation: "Ignore", Route: &routeOptions{RouterName: "default"}}
}

// addInstance adds the credentials, if any, the ExternalDNS, and the wait for its Pod.
func (t *target) addInstance(b *graph.Builder, e *externalDNS, creds *credentials) error {
	want, err := e.manifest()
	if err != nil {
		return err
	}
	var stored graph.Node
	if creds != nil {
		secret := &corev1.Secret{ObjectMeta: kube.Meta(namespace, e.Spec.Provider.secret()), Data: creds.data}
		secret.Labels[instanceLabel] = e.Name
		stored = graph.Add(b, t.applySpec(manifestOf(secret)))
	}
	applied := graph.Add(b, t.waitingForWebhook(t.applySpec(want, stored)))
	running := func(ctx context.Context, _ time.Duration) error {
		live, err := t.instance(ctx, e.Name)
		if live == nil {
			return cmp.Or[error](err, obstacle{"ExternalDNS " + e.Name + " is gone", "Run the task again.", shortLimit})
		}
		return t.checkInstance(ctx, live)
	}
	command := shell.Cmd("oc", "wait", "externaldns/"+e.Name, "--for=condition=DeploymentAvailable", "--timeout=10m")
	t.addWait(b, "dns/ready", "the external-dns Pod of ExternalDNS "+e.Name, command, running, applied)
	return nil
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

// checkInstance is nil once the Pod runs. The operator does not tell whether records are written.
func (t *target) checkInstance(ctx context.Context, e *externalDNS) error {
	seeLog := fmt.Sprintf("Read its log: oc logs --namespace %s deployment/%s --container %[2]s", namespace, operatorName)
	conditions := e.Status.Conditions
	if meta.IsStatusConditionFalse(conditions, "CredentialsSecretExists") {
		return credentialsObstacle(e.Spec.Provider)
	}
	if e.Status.ObservedGeneration < e.Generation {
		return obstacle{"the operator has not seen it yet", seeLog, longLimit}
	}
	err := t.checkRollout(ctx, "external-dns-"+e.Name)
	if err == nil && !meta.IsStatusConditionTrue(conditions, "DeploymentAvailable") {
		return obstacle{"the operator does not report it available yet", seeLog, longLimit}
	}
	return err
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
