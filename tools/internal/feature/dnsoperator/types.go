package dnsoperator

import (
	"cmp"
	"context"
	"fmt"

	"hcpkit/tools/internal/kube"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	apiVersion    = "externaldns.olm.openshift.io/v1beta1"
	oldAPIVersion = "externaldns.olm.openshift.io/v1alpha1"
	kind          = "ExternalDNS"
)

var instanceKind = schema.FromAPIVersionAndKind(apiVersion, kind)

// The values of spec.provider.type.
const (
	azure    = "Azure"
	aws      = "AWS"
	gcp      = "GCP"
	blueCat  = "BlueCat"
	infoblox = "Infoblox"
)

// The values of spec.source.type that the operator implements.
const (
	serviceSource = "Service"
	routeSource   = "OpenShiftRoute"
)

// externalDNS is the operator's API. Its own types come only with the whole operator as a dependency.
type externalDNS struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Provider        provider `json:"provider"`
		Source          source   `json:"source"`
		Domains         []domain `json:"domains,omitempty"`
		Zones           []string `json:"zones,omitempty"`
		IntervalSeconds int32    `json:"intervalSeconds,omitempty"`
	} `json:"spec"`
	Status struct {
		Conditions         []metav1.Condition `json:"conditions,omitempty"`
		ObservedGeneration int64              `json:"observedGeneration,omitempty"`
		Zones              []string           `json:"zones,omitempty"`
	} `json:"status"`
}

type provider struct {
	Type     string           `json:"type"`
	Azure    *configFile      `json:"azure,omitempty"`
	AWS      *awsOptions      `json:"aws,omitempty"`
	GCP      *gcpOptions      `json:"gcp,omitempty"`
	BlueCat  *configFile      `json:"blueCat,omitempty"`
	Infoblox *infobloxOptions `json:"infoblox,omitempty"`
}

type secretRef struct {
	Name string `json:"name"`
}

type configFile struct {
	ConfigFile secretRef `json:"configFile"`
}

type awsOptions struct {
	Credentials secretRef `json:"credentials"`
	AssumeRole  *struct {
		ARN string `json:"arn"`
	} `json:"assumeRole,omitempty"`
}

type gcpOptions struct {
	Credentials secretRef `json:"credentials"`
	Project     string    `json:"project,omitempty"`
}

type infobloxOptions struct {
	Credentials secretRef `json:"credentials"`
	GridHost    string    `json:"gridHost"`
	WAPIPort    int32     `json:"wapiPort"`
	WAPIVersion string    `json:"wapiVersion"`
	MaxResults  int32     `json:"maxResults,omitempty"`
}

type source struct {
	Type               string                `json:"type"`
	HostnameAnnotation string                `json:"hostnameAnnotation,omitempty"`
	FQDNTemplate       []string              `json:"fqdnTemplate,omitempty"`
	LabelFilter        *metav1.LabelSelector `json:"labelFilter,omitempty"`
	Service            *serviceOptions       `json:"service,omitempty"`
	Route              *routeOptions         `json:"openshiftRouteOptions,omitempty"`
}

type serviceOptions struct {
	ServiceType []corev1.ServiceType `json:"serviceType,omitempty"`
}

type routeOptions struct {
	RouterName string `json:"routerName"`
}

type domain struct {
	FilterType string `json:"filterType"`
	MatchType  string `json:"matchType"`
	Name       string `json:"name,omitempty"`
	Pattern    string `json:"pattern,omitempty"`
}

// secret is the name of the credentials Secret, or empty.
func (p provider) secret() string {
	switch {
	case p.Type == azure && p.Azure != nil:
		return p.Azure.ConfigFile.Name
	case p.Type == aws && p.AWS != nil:
		return p.AWS.Credentials.Name
	case p.Type == gcp && p.GCP != nil:
		return p.GCP.Credentials.Name
	case p.Type == blueCat && p.BlueCat != nil:
		return p.BlueCat.ConfigFile.Name
	case p.Type == infoblox && p.Infoblox != nil:
		return p.Infoblox.Credentials.Name
	}
	return ""
}

func (p *provider) useSecret(name string) {
	ref := secretRef{name}
	switch p.Type {
	case azure:
		p.Azure = &configFile{ref}
	case aws:
		p.AWS = cmp.Or(p.AWS, &awsOptions{})
		p.AWS.Credentials = ref
	case gcp:
		p.GCP = cmp.Or(p.GCP, &gcpOptions{})
		p.GCP.Credentials = ref
	case blueCat:
		p.BlueCat = &configFile{ref}
	case infoblox:
		p.Infoblox = cmp.Or(p.Infoblox, &infobloxOptions{})
		p.Infoblox.Credentials = ref
	}
}

// operandName is that of the Deployment and the ServiceAccount that the operator makes for e.
func (e *externalDNS) operandName() string { return "external-dns-" + e.Name }

// operandSecret is the operator's copy of the credentials, which the Pod mounts.
func (e *externalDNS) operandSecret() string { return "external-dns-credentials-" + e.Name }

func (e *externalDNS) manifest() (*manifest, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(e)
	delete(fields, "status")
	return &manifest{Object: fields}, err
}

// instances lists the cluster's ExternalDNS objects.
func (t *target) instances(ctx context.Context) ([]externalDNS, error) {
	all, err := kube.ListAs[externalDNS](ctx, t.client, instanceKind, "")
	if err != nil && !kube.Absent(err) {
		return nil, fmt.Errorf("list ExternalDNS objects: %w", err)
	}
	return all, nil
}

// instance is nil if there is none of that name.
func (t *target) instance(ctx context.Context, name string) (*externalDNS, error) {
	return kube.FindAs[externalDNS](ctx, t.client, instanceKind, "", name)
}
