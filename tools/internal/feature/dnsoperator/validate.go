package dnsoperator

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
)

var (
	arn       = regexp.MustCompile(`^arn(:[^:]*){4}:`)
	azureZone = regexp.MustCompile(`(?i)^/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\.Network/(private)?dnszones/[^/]+$`)
)

// problems gathers faults, so that they all come in one run.
type problems []error

func (p *problems) unless(ok bool, fix, format string, args ...any) {
	if !ok {
		*p = append(*p, fault.New(format, args...).Fix("%s", fix))
	}
}

// validate applies the rules of the operator's webhook and CRD, and a few that it would only show as a failing Pod.
func (e *externalDNS) validate(apis kube.APIs) error {
	var p problems
	p.unless(len(validation.IsDNS1123Label(e.Name)) == 0, "Use at most 63 lower-case letters, digits and inner hyphens.", "the ExternalDNS cannot be named %q", e.Name)
	e.Spec.Provider.validate(&p, apis)
	e.Spec.Source.validate(&p, apis)
	for i, d := range e.Spec.Domains {
		d.validate(&p, fmt.Sprintf("spec.domains[%d]", i))
	}
	p.unless(len(e.Spec.Zones) <= 10, "Use a second ExternalDNS for the rest.", "spec.zones (DNS_ZONES) has %d zones, and at most 10 are allowed", len(e.Spec.Zones))
	for _, zone := range e.Spec.Zones {
		p.unless(e.Spec.Provider.Type != azure || azureZone.MatchString(zone), "`az network dns zone list --query [].id` shows them.",
			"spec.zones (DNS_ZONES) has %q, but an Azure zone is named by its whole resource ID", zone)
	}
	interval := e.Spec.IntervalSeconds
	p.unless(interval == 0 || interval >= 60 && interval <= 3600, "Use 60 to 3600.", "spec.intervalSeconds is %d", interval)
	return errors.Join(p...)
}

func (v provider) validate(p *problems, apis kube.APIs) {
	if !slices.Contains([]string{azure, aws, gcp, blueCat, infoblox}, v.Type) {
		p.unless(false, "Use Azure, AWS, GCP, BlueCat or Infoblox.", "spec.provider.type is %q", v.Type)
		return
	}
	minted := apis.Has("cloudcredential.openshift.io") && v.Type != blueCat && v.Type != infoblox
	p.unless(v.secret() != "" || minted, "Set DNS_CREDS to "+credentialShapes[v.Type]+". A manifest must also name the Secret under spec.provider.",
		"%s needs credentials on this cluster", v.Type)
	if v.AWS != nil && v.AWS.AssumeRole != nil {
		p.unless(arn.MatchString(v.AWS.AssumeRole.ARN), "Write it as arn:aws:iam::ACCOUNT:role/NAME.", "spec.provider.aws.assumeRole.arn %q is not an ARN", v.AWS.AssumeRole.ARN)
	}
	if o := v.Infoblox; v.Type == infoblox {
		p.unless(o != nil && o.GridHost != "" && o.WAPIPort != 0 && o.WAPIVersion != "", "Set INFOBLOX_GRID_HOST, or in a manifest all three under spec.provider.infoblox.",
			"Infoblox needs gridHost, wapiPort and wapiVersion")
		p.unless(o == nil || o.MaxResults >= 0 && o.MaxResults <= 10000, "Use 0 to 10000.", "spec.provider.infoblox.maxResults is out of range")
	}
}

func (s source) validate(p *problems, apis kube.APIs) {
	p.unless(s.Type == serviceSource || s.Type == routeSource, "Use Service or OpenShiftRoute; the operator does not implement CRD.", "spec.source.type is %q", s.Type)
	p.unless(slices.Contains([]string{"", "Ignore", "Allow"}, s.HostnameAnnotation), "Use Ignore or Allow.", "spec.source.hostnameAnnotation is %q", s.HostnameAnnotation)
	p.unless(s.Type != serviceSource || s.HostnameAnnotation == "Allow" || len(s.FQDNTemplate) > 0, "Set spec.source.fqdnTemplate, or hostnameAnnotation: Allow.",
		"Services would have no host names: their annotation is ignored, and there is no fqdnTemplate")
	p.unless(s.Route == nil || s.Route.RouterName != "", "OpenShift's own router is named default.", "spec.source.openshiftRouteOptions has no routerName")
	p.unless(s.Type != routeSource || apis.Has("route.openshift.io"), "Publish Services instead.", "this cluster has no Routes")
	_, err := metav1.LabelSelectorAsSelector(s.LabelFilter)
	p.unless(err == nil, "Correct the selector.", "spec.source.labelFilter: %v", err)
}

func (d domain) validate(p *problems, path string) {
	p.unless(d.FilterType == "Include" || d.FilterType == "Exclude", "Use Include or Exclude.", "%s.filterType is %q", path, d.FilterType)
	switch d.MatchType {
	case "Exact":
		p.unless(strings.TrimSpace(d.Name) != "", "Give it a name.", "%s is Exact, and has no name", path)
	case "Pattern":
		_, err := regexp.Compile(d.Pattern)
		p.unless(d.Pattern != "", "Give it a pattern.", "%s is a Pattern, and has none", path)
		p.unless(err == nil, "Write it in Go's syntax.", "%s.pattern: %v", path, err)
	default:
		p.unless(false, "Use Exact or Pattern.", "%s.matchType is %q", path, d.MatchType)
	}
}
