package dnsoperator

import (
	"cmp"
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
	azureZone = regexp.MustCompile(
		`(?i)^/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\.Network/(private)?dnszones/[^/]+$`)
)

// violations gathers the broken rules, so that they all come in one run.
type violations []error

func (v *violations) add(what, fix string) { *v = append(*v, fault.New("%s", what).Fix("%s", fix)) }

// validate applies the rules of the operator's webhook and CRD, and a few that it would only show as a failing Pod.
func (e *externalDNS) validate(apis kube.APIs) error {
	var v violations
	if len(validation.IsDNS1123Label(e.Name)) > 0 {
		v.add(fmt.Sprintf("the ExternalDNS cannot be named %q", e.Name), "Use at most 63 lower-case letters, digits and inner hyphens.")
	}
	e.Spec.Provider.validate(&v, apis)
	e.Spec.Source.validate(&v, apis)
	for i, d := range e.Spec.Domains {
		d.validate(&v, fmt.Sprintf("spec.domains[%d]", i))
	}
	if count := len(e.Spec.Zones); count > 10 {
		v.add(fmt.Sprintf("spec.zones (DNS_ZONES) has %d zones, and at most 10 are allowed", count),
			"Use a second ExternalDNS for the rest.")
	}
	for _, zone := range e.Spec.Zones {
		if e.Spec.Provider.Type == azure && !azureZone.MatchString(zone) {
			v.add(fmt.Sprintf("spec.zones (DNS_ZONES) has %q, but an Azure zone is named by its whole resource ID", zone),
				"`az network dns zone list --query [].id` shows them.")
		}
	}
	if interval := e.Spec.IntervalSeconds; interval != 0 && (interval < 60 || interval > 3600) {
		v.add(fmt.Sprintf("spec.intervalSeconds is %d", interval), "Use 60 to 3600.")
	}
	return errors.Join(v...)
}

func (p provider) validate(v *violations, apis kube.APIs) {
	shape, known := credentialShapes[p.Type]
	if !known {
		v.add(fmt.Sprintf("spec.provider.type is %q", p.Type), "Use Azure, AWS, GCP, BlueCat or Infoblox.")
		return
	}
	minted := apis.Has("cloudcredential.openshift.io") && p.Type != blueCat && p.Type != infoblox
	if p.secret() == "" && !minted {
		v.add(p.Type+" needs credentials on this cluster",
			"Set DNS_CREDS to "+shape+". A manifest must also name the Secret under spec.provider.")
	}
	if p.AWS != nil && p.AWS.AssumeRole != nil && !arn.MatchString(p.AWS.AssumeRole.ARN) {
		v.add(fmt.Sprintf("spec.provider.aws.assumeRole.arn %q is not an ARN", p.AWS.AssumeRole.ARN),
			"Write it as arn:aws:iam::ACCOUNT:role/NAME.")
	}
	if p.Type != infoblox {
		return
	}
	grid := cmp.Or(p.Infoblox, &infobloxOptions{})
	if grid.GridHost == "" || grid.WAPIPort == 0 || grid.WAPIVersion == "" {
		v.add("Infoblox needs gridHost, wapiPort and wapiVersion",
			"Set INFOBLOX_GRID_HOST, or in a manifest all three under spec.provider.infoblox.")
	}
	if grid.MaxResults < 0 || grid.MaxResults > 10000 {
		v.add("spec.provider.infoblox.maxResults is out of range", "Use 0 to 10000.")
	}
}

func (s source) validate(v *violations, apis kube.APIs) {
	if s.Type != serviceSource && s.Type != routeSource {
		v.add(fmt.Sprintf("spec.source.type is %q", s.Type), "Use Service or OpenShiftRoute; the operator does not implement CRD.")
	}
	if !slices.Contains([]string{"", "Ignore", "Allow"}, s.HostnameAnnotation) {
		v.add(fmt.Sprintf("spec.source.hostnameAnnotation is %q", s.HostnameAnnotation), "Use Ignore or Allow.")
	}
	if s.Type == serviceSource && s.HostnameAnnotation != "Allow" && len(s.FQDNTemplate) == 0 {
		v.add("Services would have no host names: their annotation is ignored, and there is no fqdnTemplate",
			"Set spec.source.fqdnTemplate, or hostnameAnnotation: Allow.")
	}
	if s.Route != nil && s.Route.RouterName == "" {
		v.add("spec.source.openshiftRouteOptions has no routerName", "OpenShift's own router is named default.")
	}
	if s.Type == routeSource && !apis.Has("route.openshift.io") {
		v.add("this cluster has no Routes", "Publish Services instead.")
	}
	if _, err := metav1.LabelSelectorAsSelector(s.LabelFilter); err != nil {
		v.add("spec.source.labelFilter: "+err.Error(), "Correct the selector.")
	}
}

func (d domain) validate(v *violations, path string) {
	if d.FilterType != "Include" && d.FilterType != "Exclude" {
		v.add(fmt.Sprintf("%s.filterType is %q", path, d.FilterType), "Use Include or Exclude.")
	}
	_, patternErr := regexp.Compile(d.Pattern)
	switch {
	case d.MatchType == "Exact":
		if strings.TrimSpace(d.Name) == "" {
			v.add(path+" is Exact, and has no name", "Give it a name.")
		}
	case d.MatchType != "Pattern":
		v.add(fmt.Sprintf("%s.matchType is %q", path, d.MatchType), "Use Exact or Pattern.")
	case d.Pattern == "":
		v.add(path+" is a Pattern, and has none", "Give it a pattern.")
	case patternErr != nil:
		v.add(path+".pattern: "+patternErr.Error(), "Write it in Go's syntax.")
	}
}
