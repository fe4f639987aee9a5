package dnsoperator

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// This file makes the operand's Deployment as version 1.3.8 of the operator does on a cluster that is not OpenShift.

// spec holds the fields of an ExternalDNS that decide what is published.
type spec struct {
	Provider struct {
		Type string `json:"type"`
		GCP  struct {
			Project string `json:"project"`
		} `json:"gcp"`
	} `json:"provider"`
	Source struct {
		Type               string                `json:"type"`
		HostnameAnnotation string                `json:"hostnameAnnotation"`
		FQDNTemplate       []string              `json:"fqdnTemplate"`
		LabelFilter        *metav1.LabelSelector `json:"labelFilter"`
		Service            struct {
			ServiceType []string `json:"serviceType"`
		} `json:"service"`
		Route struct {
			RouterName string `json:"routerName"`
		} `json:"openshiftRouteOptions"`
	} `json:"source"`
	Domains []struct {
		FilterType string `json:"filterType"`
		MatchType  string `json:"matchType"`
		Name       string `json:"name"`
		Pattern    string `json:"pattern"`
	} `json:"domains"`
	Zones []string `json:"zones"`
}

func specOf(e *unstructured.Unstructured) (spec, error) {
	var typed struct {
		Spec spec `json:"spec"`
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(e.Object, &typed)
	return typed.Spec, err
}

const credentialsFolder = "/etc/kubernetes"

// operand has a container for each zone. With none it has one, and for Azure a second for the private zones.
// A container is named after its zone alone, so those two have one name.
func (s spec) operand(instance, image string, credentials *corev1.Secret) *appsv1.Deployment {
	var containers []corev1.Container
	add := func(provider, zone string) {
		containers = append(containers, corev1.Container{
			Name:         fmt.Sprintf("external-dns-%.4x", sha256.Sum256([]byte(zone))),
			Image:        image,
			Args:         append(s.filterArguments(), s.arguments(instance, provider, zone)...),
			Env:          []corev1.EnvVar{{Name: "AWS_SHARED_CREDENTIALS_FILE", Value: credentialsFolder + "/credentials"}},
			VolumeMounts: []corev1.VolumeMount{{Name: "credentials", MountPath: credentialsFolder}},
		})
	}
	const azurePrivate = "azure-private-dns"
	provider := providers[s.Provider.Type].argument
	for _, zone := range s.Zones {
		if provider == "azure" && strings.Contains(strings.ToLower(zone), "privatednszones") {
			add(azurePrivate, zone)
		} else {
			add(provider, zone)
		}
	}
	if len(s.Zones) == 0 {
		add(provider, "")
		if provider == "azure" {
			add(azurePrivate, "")
		}
	}
	labels := map[string]string{"app.kubernetes.io/name": "external-dns", instanceLabel: instance}
	d := deployment("external-dns-"+instance, containers[0])
	d.Labels, d.Spec.Selector.MatchLabels, d.Spec.Template.Labels = labels, labels, labels
	d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	d.Spec.Template.Annotations = map[string]string{
		"externaldns.olm.openshift.io/credentials-secret-hash": fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, credentials.Data))),
	}
	pod := &d.Spec.Template.Spec
	pod.Containers, pod.ServiceAccountName = containers, d.Name
	pod.Volumes = []corev1.Volume{{
		Name:         "credentials",
		VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: credentials.Name}},
	}}
	return d
}

func (s spec) arguments(instance, provider, zone string) []string {
	args := []string{
		"--txt-owner-id=external-dns-" + instance, "--txt-prefix=external-dns-", "--provider=" + provider,
		"--policy=sync", "--registry=txt", "--log-level=debug",
	}
	set := func(name, value string) {
		if value != "" {
			args = append(args, "--"+name+"="+value)
		}
	}
	set("source", map[string]string{"Service": "service", "OpenShiftRoute": "openshift-route"}[s.Source.Type])
	set("zone-id-filter", zone)
	set("fqdn-template", strings.Join(s.Source.FQDNTemplate, ","))
	set("openshift-router-name", s.Source.Route.RouterName)
	set("google-project", s.Provider.GCP.Project)
	for _, kind := range s.Source.Service.ServiceType {
		set("service-type-filter", kind)
	}
	if s.Source.LabelFilter != nil {
		set("label-filter", metav1.FormatLabelSelector(s.Source.LabelFilter))
	}
	if cmp.Or(s.Source.HostnameAnnotation, "Ignore") == "Ignore" {
		args = append(args, "--ignore-hostname-annotation")
	}
	if s.Provider.Type == "Azure" {
		set("azure-config-file", credentialsFolder+"/azure.json")
	}
	return args
}

// filterArguments passes every entry on, whether or not external-dns will heed it.
func (s spec) filterArguments() (args []string) {
	patterns := map[string][]string{}
	for _, d := range s.Domains {
		switch {
		case d.MatchType == "Pattern":
			patterns[d.FilterType] = append(patterns[d.FilterType], "("+d.Pattern+")")
		case d.FilterType == "Include":
			args = append(args, "--domain-filter="+d.Name)
		default:
			args = append(args, "--exclude-domains="+d.Name)
		}
	}
	if include := patterns["Include"]; len(include) > 0 {
		args = append(args, "--regex-domain-filter="+strings.Join(include, "|"))
	}
	if exclude := patterns["Exclude"]; len(exclude) > 0 {
		args = append(args, "--regex-domain-exclusion="+strings.Join(exclude, "|"))
	}
	return args
}
