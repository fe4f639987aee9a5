package dnsoperator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

// instanceLabel ties a credentials Secret to the ExternalDNS that it was made for.
const instanceLabel = "hcpkit/externaldns"

// specArguments describe an ExternalDNS where FILE does not.
var specArguments = []*settings.Setting{
	settings.DNSInstance.Setting, settings.DNSDomain.Setting, settings.DNSZones.Setting, settings.DNSSource.Setting,
	settings.InfobloxGridHost.Setting, settings.InfobloxPort.Setting, settings.InfobloxVersion.Setting,
}

func (t *target) create(ctx context.Context) error {
	var steps []*graph.Step
	var missing error
	if t.deployment == nil {
		missing = t.notInstalled()
	}
	e, creds, err := t.wantedInstance(ctx)
	if err == nil {
		steps, err = t.instanceSteps(e, creds)
	}
	return t.apply(ctx, gate.Job{
		Checks: []check.Check{check.Known("dns/operator", "", missing), check.Known("dns/externaldns", "", err)},
		Steps:  steps, Next: []string{t.task("status")},
	})
}

// wantedInstance returns no credentials where the Secret is there already, or OpenShift mints them.
func (t *target) wantedInstance(ctx context.Context) (e *externalDNS, creds *credentials, err error) {
	v := t.Settings
	var faults []error
	fromFile := v.IsSet(settings.File)
	if fromFile {
		e, err = readInstance(settings.File.Of(v))
		faults = append(faults, t.unused(specArguments, "beside FILE"))
	} else {
		e, err = t.describedInstance(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	p := &e.Spec.Provider
	if named := settings.Provider.Of(v); named != "" && named != p.Type {
		faults = append(faults, fault.New("PROVIDER is %s, but FILE is for %s", named, p.Type).Fix("Leave out PROVIDER."))
	}
	switch path := settings.DNSCreds.Of(v); {
	case path != "" && p.secret() == "":
		err = fault.New("FILE names no Secret to keep DNS_CREDS in").Fix("Name one under spec.provider, as the samples in config/externaldns do.")
	case path != "":
		creds, err = readCredentials(p.Type, path)
	case p.secret() != "":
		var found bool
		if found, err = t.client.Find(ctx, namespace, p.secret(), &corev1.Secret{}); !found && err == nil {
			err = fault.New("there is no Secret %s/%s", namespace, p.secret()).Fix("Set DNS_CREDS to %s.", credentialShapes[p.Type])
		}
	}
	if creds != nil && p.GCP != nil {
		p.GCP.Project = cmp.Or(p.GCP.Project, creds.gcpProject)
	}
	return e, creds, errors.Join(append(faults, err, e.validate(t.apis))...)
}

func readInstance(path string) (*externalDNS, error) {
	objects, err := readManifests(path)
	if err != nil {
		return nil, err
	}
	var e externalDNS
	if len(objects) != 1 || objects[0].GetAPIVersion() != apiVersion || objects[0].GetKind() != kind {
		err = errors.New("it must hold one " + kind + " of " + apiVersion)
	} else {
		err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[0].Object, &e, true)
	}
	if err != nil {
		return nil, fault.New("%s: %s: %w", settings.File.Name, files.Display(path), err).Fix("Start from a sample in config/externaldns.")
	}
	e.ObjectMeta = metav1.ObjectMeta{Name: e.Name, Labels: e.Labels, Annotations: e.Annotations}
	delete(e.Annotations, digestAnnotation)
	return &e, nil
}

func (t *target) instanceName() (string, error) {
	name := cmp.Or(settings.DNSInstance.Of(t.Settings), strings.ToLower(settings.Provider.Of(t.Settings)))
	if name == "" {
		return "", fault.New("neither PROVIDER nor DNS_INSTANCE is given").Fix("Add PROVIDER=azure, aws, gcp, bluecat or infoblox.")
	}
	return name, nil
}

// describedInstance builds the object from the arguments. Of one that exists it changes only
// what they name: a run that only brings new credentials must not widen its domain.
func (t *target) describedInstance(ctx context.Context) (*externalDNS, error) {
	v := t.Settings
	name, err := t.instanceName()
	if err != nil {
		return nil, err
	}
	present, err := t.instance(ctx, name)
	if err != nil {
		return nil, err
	}
	e := &externalDNS{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, ObjectMeta: kube.Meta("", name)}
	if present != nil {
		e.Spec = present.Spec
	}
	decides := func(s *settings.Setting) bool { return present == nil || v.IsSet(s) }

	p := &e.Spec.Provider
	if p.Type = cmp.Or(p.Type, settings.Provider.Of(v)); p.Type == "" {
		return nil, fault.New("PROVIDER is not given").Fix("Add PROVIDER=azure, aws, gcp, bluecat or infoblox.")
	}
	if named := settings.Provider.Of(v); named != "" && named != p.Type {
		return nil, fault.New("ExternalDNS %s is for %s, not %s", name, p.Type, named).Fix("Choose another DNS_INSTANCE.")
	}
	if p.secret() == "" && (v.IsSet(settings.DNSCreds) || p.Type == infoblox) {
		p.useSecret(name + "-dns-credentials")
	}
	if o := p.Infoblox; o != nil {
		o.GridHost = cmp.Or(settings.InfobloxGridHost.Of(v), o.GridHost)
		if decides(settings.InfobloxPort.Setting) {
			o.WAPIPort = settings.InfobloxPort.Of(v)
		}
		if decides(settings.InfobloxVersion.Setting) {
			o.WAPIVersion = settings.InfobloxVersion.Of(v)
		}
	}
	if decides(settings.DNSSource.Setting) {
		e.Spec.Source = source{Type: routeSource, HostnameAnnotation: "Ignore", Route: &routeOptions{RouterName: "default"}}
		if settings.DNSSource.Of(v) == "service" {
			e.Spec.Source = source{Type: serviceSource, HostnameAnnotation: "Allow", Service: &serviceOptions{[]corev1.ServiceType{corev1.ServiceTypeLoadBalancer}}}
		}
	}
	if decides(settings.DNSZones.Setting) {
		e.Spec.Zones = settings.DNSZones.Of(v)
	}
	if decides(settings.DNSDomain.Setting) {
		if settings.DNSDomain.Of(v) == "" {
			return nil, fault.New("DNS_DOMAIN is not given").Fix("Add DNS_DOMAIN=apps.example.com, the domain in which it may write records.")
		}
		e.Spec.Domains = []domain{{FilterType: "Include", MatchType: "Exact", Name: settings.DNSDomain.Of(v)}}
	}
	return e, nil
}

func (t *target) instanceSteps(e *externalDNS, creds *credentials) (steps []*graph.Step, err error) {
	if creds != nil {
		secret := &corev1.Secret{ObjectMeta: kube.Meta(namespace, e.Spec.Provider.secret()), Data: creds.data}
		secret.Labels[instanceLabel] = e.Name
		manifest, err := kube.Manifest(secret)
		if err != nil {
			return nil, err
		}
		steps = append(steps, t.appliedStep(manifest))
	}
	manifest, err := e.manifest()
	if err != nil {
		return nil, err
	}
	object := t.appliedStep(manifest, graph.Names(steps)...)
	apply := object.Apply
	object.Apply = func(ctx context.Context, state graph.State) error {
		return await(ctx, func(ctx context.Context) (*obstacle, error) {
			err := apply(ctx, state)
			if apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook") {
				return &obstacle{"the operator's webhook does not answer: " + err.Error(), "See what is wrong with `" + t.task("status") + "`.", 2 * time.Minute}, nil
			}
			return nil, err
		})
	}
	ready := waitStep("dns/ready", "the external-dns Pod of ExternalDNS "+e.Name, func(ctx context.Context) (*obstacle, error) {
		live, err := t.instance(ctx, e.Name)
		if live != nil {
			return t.instanceObstacle(ctx, live)
		}
		return &obstacle{"ExternalDNS " + e.Name + " is gone", "Run the task again.", briefly}, err
	}, shell.Cmd("oc", "wait", "externaldns/"+e.Name, "--for=condition=DeploymentAvailable", "--timeout=10m"), object.Name)
	return append(steps, object, ready), nil
}

// instanceObstacle is nil once the Pod runs. The operator does not tell whether records are written.
func (t *target) instanceObstacle(ctx context.Context, e *externalDNS) (*obstacle, error) {
	seeLog := fmt.Sprintf("Read its log: oc logs --namespace %s deployment/%s --container %[2]s", namespace, operatorName)
	conditions := e.Status.Conditions
	if meta.IsStatusConditionFalse(conditions, "CredentialsSecretExists") {
		if e.Spec.Provider.secret() == "" {
			return &obstacle{"OpenShift's Cloud Credential Operator has minted no credentials", "It cannot in manual mode, or for another cloud. Set DNS_CREDS.", 3 * time.Minute}, nil
		}
		return &obstacle{
			fmt.Sprintf("Secret %s/%s is missing, or lacks the keys for %s", namespace, e.Spec.Provider.secret(), e.Spec.Provider.Type),
			"Run the task with DNS_CREDS set to " + credentialShapes[e.Spec.Provider.Type] + ".", time.Minute,
		}, nil
	}
	if e.Status.ObservedGeneration < e.Generation {
		return &obstacle{"the operator has not seen it yet", seeLog, patiently}, nil
	}
	found, err := t.deploymentObstacle(ctx, "external-dns-"+e.Name)
	if found == nil && !meta.IsStatusConditionTrue(conditions, "DeploymentAvailable") {
		found = &obstacle{"the operator does not report it available yet", seeLog, patiently}
	}
	return found, err
}
