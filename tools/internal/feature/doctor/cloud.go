package doctor

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/signing"
)

// How a cloud's refusals, and a failed lookup, read in conditions and logs.
var (
	tokenRefused  = regexp.MustCompile(`AADSTS\d+|InvalidIdentityToken|WebIdentityErr`)
	actionRefused = regexp.MustCompile(`AuthorizationFailed|UnauthorizedOperation`)
	noSuchHost    = regexp.MustCompile(`no such host`)
	// trustStep matches the steps that the proof of the trust chain has judged already.
	trustStep = regexp.MustCompile(`/(identity|credential|role|issuer|oidc|container|storage|bucket)`)
)

// complaints are the cluster's own words of trouble that match.
func (p *patient) complaints(pattern *regexp.Regexp) (lines []string) {
	if p.Cluster == nil {
		return nil
	}
	for _, result := range p.Results() {
		if result.Status == check.Fail && pattern.MatchString(result.Message) {
			lines = append(lines, result.Message)
		}
	}
	for i := range p.Pods {
		if words := p.lastWords[p.Pods[i].Name]; pattern.MatchString(words) {
			lines = append(lines, "Pod "+p.Pods[i].Name+": "+words)
		}
	}
	return lines
}

// brokenLinks are the proof's faults about roles, or all its others.
func (p *patient) brokenLinks(roles bool) []error {
	return slices.DeleteFunc(fault.Split(p.proof), func(err error) bool { return strings.HasPrefix(err.Error(), "role: ") != roles })
}

// refused makes one finding of many links, since one cause breaks them all. What the cluster says counts even if the cloud could not be asked.
func refused(summary string, links []error, complaints []string, otherwise fault.Remedy) []finding {
	if len(links) == 0 && len(complaints) == 0 {
		return nil
	}
	if len(links) == 0 {
		return found(fault.New("%s", summary).Fix("%s", otherwise), complaints...)
	}
	evidence := slices.Clone(complaints[:min(len(complaints), 1)])
	for _, err := range links[1:] {
		evidence = append(evidence, err.Error())
	}
	describe := fault.New
	if !fault.Stops(errors.Join(links...)) && len(complaints) == 0 {
		describe, summary = fault.Warn, "the trust chain could not be proved in full"
	}
	if errors.Is(links[0], context.DeadlineExceeded) {
		return found(describe("%s: no token was accepted in the time allowed", summary).Fix("%s", otherwise), complaints...)
	}
	return found(describe("%s; %w", summary, links[0]).Fix("%s", fault.RemedyOf(links[0])), evidence...)
}

func trustChainBroken(p *patient) []finding {
	return refused("the cloud does not accept the cluster's tokens", p.brokenLinks(false), p.complaints(tokenRefused),
		fault.Advise("Run `%s`, which repairs and proves each link. A new credential takes up to 10 minutes to work.", tasks.Setup))
}

func roleMissing(p *patient) []finding {
	return refused("an identity of the cluster lacks a role", p.brokenLinks(true), p.complaints(actionRefused),
		fault.Advise("Run `%s`, which assigns the roles. A new one takes up to 10 minutes to work; after that, look for a deny assignment or policy.", tasks.Setup))
}

// harmful leaves out the tags, which nothing that runs depends on.
func harmful(diffs []graph.Diff) []graph.Diff {
	return slices.DeleteFunc(slices.Clone(diffs), func(d graph.Diff) bool { return strings.HasPrefix(d.Field, "tag") })
}

func cloudResourceWrong(p *patient) (all []finding) {
	for _, o := range p.resources {
		if o.Err != nil || p.proof != nil && trustStep.MatchString(o.Step.Name) {
			continue
		}
		repair := fault.Advise("Run `%s`, which repairs it and leaves the rest as it is.", tasks.Setup)
		effects := p.quote(hyperv1.ClusterVersionSucceeding)
		switch diffs := harmful(o.State.Diffs); {
		case o.State.Conflict != nil:
			all = append(all, found(o.State.Conflict)...)
		case !o.State.Exists:
			all = append(all, found(fault.New("the %s is missing", o.Step.Title).Fix("%s", repair), effects...)...)
		case o.State.Unfinished:
			all = append(all, found(fault.New("the %s has failed, or is not finished", o.Step.Title).Fix("%s", repair), effects...)...)
		case len(diffs) > 0:
			all = append(all, found(fault.New("the %s is not as the cluster needs it", o.Step.Title).Fix("%s", repair), append(asText(diffs), effects...)...)...)
		}
	}
	return all
}

func asText(diffs []graph.Diff) (lines []string) {
	for _, diff := range diffs {
		lines = append(lines, diff.String())
	}
	return lines
}

// strayKeys are the keys that the issuer, which is what needs the signing key, publishes for no cluster.
func strayKeys(o graph.Outcome) []graph.Diff {
	if slices.Contains(o.Step.Needs, signing.KeyStep) {
		return o.State.Left
	}
	return nil
}

func unaccountedKey(p *patient) (all []finding) {
	for _, o := range p.resources {
		if keys := strayKeys(o); len(keys) > 0 {
			all = append(all, found(fault.New("the issuer publishes a key that nothing accounts for").Fix("%s", o.State.Advice), asText(keys)...)...)
		}
	}
	return all
}

func harmlessDrift(p *patient) []finding {
	var evidence []string
	for _, o := range p.resources {
		if diffs := slices.Concat(o.State.Left, o.State.Diffs); len(diffs) > 0 && len(harmful(o.State.Diffs)) == 0 && len(strayKeys(o)) == 0 {
			evidence = append(evidence, o.Step.Title+": "+diffs[0].String())
		}
	}
	if evidence == nil {
		return nil
	}
	return found(fault.Warn("some cloud resources differ from the settings").Fix("`%s` lists the differences.", tasks.Drift), evidence...)
}

func namesUnresolved(p *patient) []finding {
	if p.Cluster == nil {
		return nil
	}
	if evidence := p.quote(hyperv1.ExternalDNSReachable); evidence != nil {
		return found(fault.New("the control plane's host names do not resolve").
			Fix("Check External DNS with `%s`, and that the zone is delegated with `dig NS %s`.", tasks.MgmtVerifyExternalDNS, p.Cluster.Spec.DNS.BaseDomain), evidence...)
	}
	// The cluster makes its record only once it has nodes, and a first rollout ends only after that.
	lookups := p.complaints(noSuchHost)
	for _, o := range p.leftovers {
		if strings.HasSuffix(o.Step.Name, platform.AppsRecord) && o.State.Unfinished && readiness.Completed(p.Cluster) != nil {
			return found(fault.New("the public %s is missing, so the console and every route are out of reach", o.Step.Title).
				Fix("Have the ingress operator make it again: in the hosted cluster, run `oc delete dnsrecord default-wildcard --namespace openshift-ingress-operator`."), lookups...)
		}
	}
	if lookups == nil {
		return nil
	}
	return found(fault.New("the cluster cannot resolve a name that it needs").
		Fix("Check that the zone is delegated, with `dig NS %s`, and the DNS servers of the nodes' network.", p.Cluster.Spec.DNS.BaseDomain), lookups...)
}
