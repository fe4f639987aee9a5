package flow

import (
	"context"
	"slices"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/externaldns"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

func dnsCommands(p platform.Platform) []cli.Command {
	plain := Command(p, "setup-with-dns", setup)
	return append(externaldns.Commands(p), cli.Command{Name: plain.Name, Run: func(ctx context.Context, s *cli.Session) error {
		s.Settings = externaldns.WithDefaultDomain(s.Settings)
		return plain.Run(ctx, s)
	}})
}

// withDomain lists the clusters that ask for External DNS.
func (r *Run) withDomain() (members []*Member) {
	for _, m := range r.Members {
		if m.named() && settings.ExternalDNSDomain.Of(m.Settings) != "" {
			members = append(members, m)
		}
	}
	return members
}

func (r *Run) openDNS(ctx context.Context, p platform.Platform, shared *settings.Values) {
	r.dnsSite = externaldns.Site{Settings: shared, Platform: p, Account: r.Account, Mgmt: r.Mgmt, Operator: r.Operator}
	members := r.withDomain()
	if len(members) == 0 || p.ExternalDNS == nil {
		return
	}
	r.dns = r.dnsSite.Open(ctx, settings.ExternalDNSDomain.Of(members[0].Settings))
	for _, m := range members {
		m.Before = append(slices.Clip(m.Before), externaldns.ReadyStep)
	}
}

// externalDNS is its part of Setup. It must come before the operator's steps are asked for.
func (r *Run) externalDNS() ([]*graph.Step, []check.Check) {
	checks := []check.Check{r.dnsSite.ExpiryCheck(r.Session)}
	var clusters []*platform.Cluster
	for _, m := range r.withDomain() {
		clusters = append(clusters, m.Cluster)
	}
	if len(clusters) == 0 {
		return nil, checks
	}
	if r.dns == nil {
		return nil, append(checks, check.Known("dns/platform", "", externaldns.Unsupported(r.dnsSite.Platform)))
	}
	steps := r.dns.Steps()
	return steps, append(checks, r.dns.Checks(steps, clusters...)...)
}
