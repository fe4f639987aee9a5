// Package externaldns gives hosted control planes their host names, through the external-dns
// that HyperShift's installer deploys. A cloud supplies a platform.DNS, by way of
// Platform.ExternalDNS; the order of work, the stored credentials and record ownership are decided here.
package externaldns

import (
	"cmp"
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// Phase holds the steps that all clusters of a management cluster share.
const Phase = "external-dns"

// Site is a management cluster and the cloud account that holds its DNS.
type Site struct {
	Settings *settings.Values
	Platform platform.Platform
	Account  platform.Account
	Mgmt     *kube.Client
	Operator *operator.Operator
}

// Service is External DNS for one domain, whether or not it exists yet.
type Service struct {
	Site
	domain, ownerID string
	cloud           platform.DNS

	// These are as they were when the run began. installed and secret may be nil.
	installed *operator.ExternalDNS
	secret    *corev1.Secret
	foreign   bool
	unknown   error
}

// WithDefaultDomain gives the settings of a *-with-dns task.
func WithDefaultDomain(v *settings.Values) *settings.Values {
	parent := settings.ParentDNSZone.Of(v)
	if v.IsSet(settings.ExternalDNSDomain) || parent == "" {
		return v
	}
	return v.With(settings.Given{Name: settings.ExternalDNSDomain.Name, Text: "hcp." + parent, Origin: "its default, hcp.<PARENT_DNS_ZONE>"})
}

func (site Site) namespace() string { return settings.HypershiftNamespace.Of(site.Settings) }

// Open reads what is installed, and leaves its faults to the checks.
func (site Site) Open(ctx context.Context, domain string) *Service {
	s := &Service{Site: site, domain: strings.ToLower(domain)}
	uid, unreachable := site.Mgmt.UID(ctx) // The management cluster's own check reports it.
	s.cloud = site.Platform.ExternalDNS(site.Account, platform.DNSDomain{Settings: site.Settings, Name: s.domain, Management: uid})
	if unreachable == nil && site.namespace() != "" {
		var faults [3]error
		s.installed, faults[0] = site.Operator.InstalledExternalDNS(ctx)
		s.foreign, faults[1] = site.Operator.Foreign(ctx)
		s.secret, faults[2] = site.readSecret(ctx)
		s.unknown = cmp.Or(faults[:]...)
	}
	s.ownerID = ownerID(s.installed, uid)
	return s
}

// ownerID outlives an uninstall, since external-dns never touches another owner's records.
func ownerID(installed *operator.ExternalDNS, managementUID string) string {
	if installed != nil && installed.OwnerID != "" {
		return installed.OwnerID
	}
	return "hcpkit-" + managementUID
}

func (s *Service) serving() bool { return s.installed != nil && s.installed.Domain == s.domain }

// Steps make all that external-dns needs, have the operator's step ask for it, and
// see it run. Call it before Operator.Steps, and put both in one job.
func (s *Service) Steps() []*graph.Step { return append(s.steps(false), s.readyStep()) }

func (s *Service) steps(rotate bool) []*graph.Step {
	var steps []*graph.Step
	switch {
	case !s.foreign:
		steps = s.cloud.ZoneSteps()
		if !s.usersCredentials() {
			steps = append(steps, s.cloud.PrincipalSteps()...)
		}
		steps = append(steps, s.credentialsStep(graph.Names(steps), rotate))
	case s.serving():
		steps = s.cloud.ZoneSteps()
		s.requireExisting(steps[0])
	}
	s.Operator.ExternalDNS = &operator.ExternalDNS{Provider: s.cloud.Provider(), Domain: s.domain, OwnerID: s.ownerID, Needs: graph.Names(steps)}
	return graph.For("", Phase, steps...)
}

// requireExisting is for another's external-dns, whose credentials could not write a zone that we made.
func (s *Service) requireExisting(zone *graph.Step) {
	look := zone.Look
	zone.Look = func(ctx context.Context) (graph.State, error) {
		state, err := look(ctx)
		if !state.Exists && err == nil {
			state.Conflict = fault.New("the installed external-dns filters on %s, which selects no zone", s.domain).
				Fix("hcpkit did not install it. Create a zone of that name where its credentials can write.")
		}
		return state, err
	}
}

func (s *Service) check(name, cluster string, run func(context.Context) (string, error)) check.Check {
	needs := []string{kube.AccessCheck, s.Account.SignIn().Name, settings.ExternalDNSDomain.CheckName(), "dns/lookup"}
	return check.Check{Name: name, Cluster: cluster, Needs: needs, Run: run}
}

func (s *Service) lookupCheck() check.Check {
	lookup := check.Known("dns/lookup", "", s.unknown)
	lookup.Needs = []string{kube.AccessCheck}
	return lookup
}

// Checks are for applying steps. List the checks of the settings, the sign-in and the management cluster before them.
func (s *Service) Checks(steps []*graph.Step, clusters ...*platform.Cluster) []check.Check {
	checks := []check.Check{s.lookupCheck(), check.Known("dns/domain", "", s.aboveParent())}
	for _, c := range clusters {
		checks = append(checks, s.check("dns/host-names", c.Name, func(ctx context.Context) (string, error) { return s.checkHostNames(ctx, c) }))
	}
	return append(checks, s.cloud.Checks(steps)...)
}

// within reports whether name is the domain or lies beneath it.
func within(name, domain string) bool { return name == domain || strings.HasSuffix(name, "."+domain) }

func (s *Service) aboveParent() error {
	parent := strings.ToLower(settings.ParentDNSZone.Of(s.Settings))
	if !within(parent, s.domain) {
		return nil
	}
	return fault.New("EXTERNAL_DNS_DOMAIN is %s, which holds the clusters' private zones in %s; those would hide its names, and HyperShift refuses such a domain", s.domain, parent).
		Fix("Choose a domain beside them, such as hcp.%s.", parent)
}

// hiddenBy names the cluster's private zone that would answer for the domain, if any.
func hiddenBy(domain, cluster, parent string) string {
	for _, zone := range []string{cluster + "." + parent, cluster + "-azurecluster." + parent, cluster + ".hypershift.local"} {
		if within(domain, zone) {
			return zone
		}
	}
	return ""
}

func (s *Service) checkHostNames(ctx context.Context, c *platform.Cluster) (string, error) {
	if domain := settings.ExternalDNSDomain.Of(c.Settings); !strings.EqualFold(domain, s.domain) {
		return "", fault.New("EXTERNAL_DNS_DOMAIN is %s here and %s for another cluster, but one management cluster serves one domain", domain, s.domain).
			Fix("Give all its clusters the same domain.")
	}
	if c.Existing != nil {
		return "", nil // Its own step refuses a change of host names.
	}
	if zone := hiddenBy(s.domain, c.Name, strings.ToLower(settings.ParentDNSZone.Of(c.Settings))); zone != "" {
		return "", fault.New("the cluster's private zone %s would hide EXTERNAL_DNS_DOMAIN, %s, from its nodes", zone, s.domain).
			Fix("Choose a domain outside that zone, or another CLUSTER_NAME.")
	}
	records, err := s.cloud.Records(ctx)
	for _, host := range hostsOf(c, s.domain) {
		// Its owner record has the longest name.
		if label, _, _ := strings.Cut(ownerRecordNames(host, "CNAME")[0], "."); len(label) > 63 {
			return "", fault.New("external-dns would need the DNS label %s, which has %d characters where DNS allows 63", label, len(label)).
				Fix("Shorten PREFIX or CLUSTER_NAME.")
		}
		if _, others := claimOf(s.ownerID, c).split(records, host); len(others) > 0 {
			return "", fault.New("the zone already has %s, which is not this cluster's, and external-dns would never replace it", describe(others[0])).
				Fix("Choose another CLUSTER_NAME, or delete that record if nothing uses it.")
		}
	}
	return "the cluster's host names in " + s.domain + " are free", err
}

// Unsupported is the fault of a platform without External DNS, or nil.
func Unsupported(p platform.Platform) error {
	if p.ExternalDNS != nil {
		return nil
	}
	return fault.New("%w: External DNS on %s", errors.ErrUnsupported, p.Name).Fix("Unset EXTERNAL_DNS_DOMAIN, and use the tasks without DNS.")
}
