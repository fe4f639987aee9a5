// Package flow joins the phases into one graph, for any platform and any number of clusters.
package flow

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/engine/web"
	"hcpkit/tools/internal/feature/externaldns"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/release"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// Run is the clusters of one task, with the account and management cluster that they share.
type Run struct {
	Session   *cli.Session
	Account   platform.Account
	Mgmt      *kube.Client
	Operator  *operator.Operator
	Karmada   *karmada.Plane
	Transport *http.Transport
	Members   []*Member

	dnsSite externaldns.Site
	// dns is nil unless a cluster's settings have an EXTERNAL_DNS_DOMAIN.
	dns *externaldns.Service

	platform string
	caBundle error
	releases memo.Map[[2]string, release.Image]
	watcher  *hosted.Watcher
	others   *hosted.Neighbourhood
}

// Member is one cluster of a run.
type Member struct {
	*platform.Cluster
	Cloud platform.Cloud
	// Before names further steps that must be done before the HostedCluster is submitted.
	Before []string

	// moved warns of the settings that a removal does not follow.
	moved error
}

// Open looks for each cluster, by default the one in the session's settings.
// The first one's settings choose the account and the management cluster.
func Open(ctx context.Context, s *cli.Session, p platform.Platform, clusters ...*settings.Values) *Run {
	return open(ctx, s, p, false, clusters)
}

// OpenAsMade is Open for a removal, which looks where each cluster's things were made, whatever the settings say now.
func OpenAsMade(ctx context.Context, s *cli.Session, p platform.Platform, clusters ...*settings.Values) *Run {
	return open(ctx, s, p, true, clusters)
}

func open(ctx context.Context, s *cli.Session, p platform.Platform, asMade bool, clusters []*settings.Values) *Run {
	if len(clusters) == 0 {
		clusters = []*settings.Values{s.Settings}
	}
	defer s.Report.Watch("looking for the cluster")()
	shared := clusters[0]
	r := &Run{Session: s, Mgmt: kube.Management(shared), Members: make([]*Member, len(clusters)), platform: p.Name}
	r.Operator = operator.NewOperator(shared, r.Mgmt)
	r.Karmada = karmada.NewPlane(shared, r.Mgmt)
	r.Transport, r.caBundle = web.Transport(settings.CABundle.Of(shared))
	r.Account = p.Connect(shared, r.Transport)
	var group errgroup.Group
	group.SetLimit(16)
	for i, v := range clusters {
		r.Members[i] = &Member{}
		group.Go(func() error {
			r.Members[i].Cluster = hosted.Open(ctx, v, r.Mgmt)
			return nil
		})
	}
	_ = group.Wait() // Faults are kept in each cluster's Unknown.
	r.watcher, r.others = &hosted.Watcher{Mgmt: r.Mgmt}, &hosted.Neighbourhood{Mgmt: r.Mgmt}
	var opened []*platform.Cluster
	for _, m := range r.Members {
		if asMade {
			m.moved = hosted.AsMade(m.Cluster)
		}
		r.watcher.Share(m.Cluster)
		r.others.Share(m.Cluster)
		m.Cloud, opened = r.Account.For(ctx, m.Cluster), append(opened, m.Cluster)
	}
	hosted.Aim(s, opened...)
	s.Target.Cloud = r.Account.Where
	r.openDNS(ctx, p, shared)
	s.Report.NameClusters = len(clusters) > 1
	return r
}

// BaseChecks are those of the settings and the sign-in. PREFIX is always required.
func (r *Run) BaseChecks(required ...*settings.Setting) []check.Check {
	var checks []check.Check
	for _, m := range r.Members {
		uses := settings.Uses{Required: append([]*settings.Setting{settings.Prefix.Setting}, required...)}
		checks = append(checks, m.Settings.Checks(m.Name, uses)...)
		if have := settings.Platform.Of(m.Settings); have != r.platform {
			checks = append(checks, check.Known(settings.Platform.CheckName(), m.Name,
				fault.New("this task is for %s, but PLATFORM is %s", r.platform, have).Fix("Set PLATFORM=%s, or use the %s tasks.", r.platform, have)))
		}
		checks = append(checks, check.Known("cluster/platform", m.Name, hosted.SamePlatform(m.Cluster, r.platform)))
	}
	return append(checks, check.Known(settings.CABundle.CheckName(), "", r.caBundle), r.Account.SignIn())
}

// placeChecks keep a run from writing to, or deleting from, another cluster's place. They follow BaseChecks.
func (r *Run) placeChecks(removal bool) (checks []check.Check) {
	for _, m := range r.Members {
		if !m.named() {
			continue
		}
		checks = append(checks, hosted.FolderCheck(m.Cluster), check.Check{
			Name: "cluster/place", Cluster: m.Name, Needs: []string{r.Account.SignIn().Name, "cluster/platform"},
			Run: func(ctx context.Context) (string, error) {
				return "", errors.Join(m.moved, hosted.SameAccount(m.Cluster, r.Account.ID()), r.others.Clashes(ctx, m.Cluster, r.Account.ID(), removal))
			},
		})
	}
	return checks
}

// mgmtChecks need the management cluster to answer, or with optional only warn that it does not.
func (r *Run) mgmtChecks(optional bool) []check.Check {
	access := r.Mgmt.Access()
	checks := []check.Check{access}
	for _, m := range r.Members {
		lookup := check.Known("cluster/lookup", m.Name, m.Unknown)
		lookup.Needs = []string{kube.AccessCheck}
		checks = append(checks, lookup)
	}
	if !optional {
		return checks
	}
	return []check.Check{{Name: access.Name, Run: func(ctx context.Context) (string, error) {
		if i := slices.IndexFunc(r.Members, func(m *Member) bool { return m.Unknown != nil }); i >= 0 {
			return "", fault.Warn("going on without the management cluster: %w", r.Members[i].Unknown)
		}
		return access.Run(ctx)
	}}}
}

// named reports whether the settings are whole enough to name the cluster's
// resources. If not, there are no steps, and the settings' checks say why.
func (m *Member) named() bool {
	return m.Name != "" && m.Namespace != "" && settings.Prefix.Of(m.Settings) != "" && settings.InfraID.Of(m.Settings) != ""
}

// CloudSteps are the key pair and the cloud resources of every cluster.
func (r *Run) CloudSteps() []*graph.Step {
	var steps []*graph.Step
	for _, m := range r.Members {
		if m.named() {
			steps = slices.Concat(steps, m.Keys.Steps(), m.Cloud.Steps())
		}
	}
	return steps
}

func (r *Run) foundation(m *Member, use hosted.Use) []*graph.Step {
	return hosted.Foundation(m.Cluster, r.Account, m.Cloud, use)
}

// Survey looks at the cloud, for a task that then uses what the clouds have seen.
func (r *Run) Survey(ctx context.Context) error {
	return r.Session.Look(ctx, gate.Job{Checks: r.BaseChecks(settings.ParentDNSZone.Setting), Steps: r.CloudSteps()})
}
