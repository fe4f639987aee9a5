package operator

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	configv1 "github.com/openshift/api/config/v1"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/engine/wait"
)

// UpgradeJob reruns the installer with the recorded options, and with what this run adds to them:
// HYPERSHIFT_IMAGE, PLATFORM, HYPERSHIFT_INSTALL_FLAGS and ExternalDNS. The caller adds the steps in ExternalDNS.Needs.
func (o *Operator) UpgradeJob() gate.Job {
	var want options
	step := &graph.Step{
		Name: OperatorStep, Title: o.title(), Needs: o.needs(),
		Look: func(ctx context.Context) (graph.State, error) {
			in, err := o.find(ctx)
			if err != nil {
				return graph.State{}, err
			}
			want = o.wanted(in, upgrading)
			return o.lookForUpgrade(ctx, in)
		},
		Apply:   func(ctx context.Context, _ graph.State) error { return o.Exclusively(ctx, o.upgrade) },
		Explain: func() []string { return o.explain(want) },
	}
	checks := append(o.adminChecks(settings.Uses{}), o.check("mgmt/installer", func(ctx context.Context) (string, error) {
		in, err := o.find(ctx)
		if err != nil || in.record == nil {
			return "", err
		}
		return o.checkInstaller(o.wanted(in, upgrading))
	}))
	return gate.Job{Checks: checks, Steps: graph.For("", Phase, step)}
}

// adminChecks come before any change to an installed operator.
func (o *Operator) adminChecks(uses settings.Uses) []check.Check {
	return append(o.settings.Checks("", uses), o.client.Access(),
		o.check(rightsCheck, func(ctx context.Context) (string, error) { return o.checkRights(ctx, true) }))
}

func (o *Operator) notOurs(verb string) error {
	return fault.New("hcpkit did not install the HyperShift operator in namespace %s (there is no ConfigMap %s), so it will not %s it", o.namespace, recordName, verb).
		Fix("Use the tool that installed it, such as multicluster engine or `hypershift install`.")
}

func (o *Operator) notInstalled() error {
	return fault.New("there is no HyperShift operator in namespace %s", o.namespace).Fix("Run `%s`.", tasks.MgmtInstall)
}

func (o *Operator) lookForUpgrade(ctx context.Context, in installation) (graph.State, error) {
	switch {
	case in.deployment == nil:
		return graph.State{Conflict: o.notInstalled()}, nil
	case in.record == nil:
		return graph.State{Exists: true, Foreign: true, Conflict: o.notOurs("upgrade")}, nil
	}
	want, have := o.wanted(in, upgrading), in.record.Options
	have.Platforms, have.ExternalDNS = nil, nil
	for _, platform := range in.record.Options.Platforms {
		if found, err := o.hasCRD(ctx, platformCRD(platform)); err != nil {
			return graph.State{}, err
		} else if found {
			have.Platforms = append(have.Platforms, platform)
		}
	}
	dns, err := o.InstalledExternalDNS(ctx)
	if dns != nil {
		have.ExternalDNS = &dnsOptions{dns.Provider, dns.Domain, dns.OwnerID}
	}
	left, listing := o.leftovers(ctx)
	state := graph.State{Exists: true, Unfinished: in.record.Stage != installed}
	compare := func(field, want, have string) { state.Diffs = append(state.Diffs, graph.Compare(field, want, have)...) }
	compare("image", want.Image, in.image())
	compare("platforms", strings.Join(want.Platforms, ","), strings.Join(have.Platforms, ","))
	compare("flags", strings.Join(want.Flags, " "), strings.Join(have.Flags, " "))
	compare("installer namespaces", "", strings.Join(left, " "))
	if want.ExternalDNS != nil {
		compare("External DNS", want.ExternalDNS.String(), have.ExternalDNS.String())
	}
	if dns == nil {
		state.Conflict = o.refuseRivalDNS(ctx)
	} else if want.ExternalDNS != nil && dns.Domain != want.ExternalDNS.Domain {
		state.Conflict = o.refuseToStrand(ctx, dns.Domain)
	}
	return state, errors.Join(err, listing)
}

// refuseToStrand protects the clusters whose host names lie in the domain that External DNS would stop serving.
func (o *Operator) refuseToStrand(ctx context.Context, domain string) error {
	clusters, err := o.hostedClusters(ctx)
	if err != nil {
		return err
	}
	for _, hc := range clusters {
		for _, service := range hc.Spec.Services {
			if service.Route != nil && strings.HasSuffix(service.Route.Hostname, "."+domain) {
				return o.settings.Override(fault.New("HostedCluster %s/%s has its host names in %s, which External DNS would stop serving", hc.Namespace, hc.Name, domain).
					Unless(fault.Force, "changes the domain anyway, and leaves those records unmanaged").Fix("Set %s=%s.", settings.ExternalDNSDomain.Name, domain))
			}
		}
	}
	return nil
}

func (o *Operator) upgrade(ctx context.Context) error {
	defer o.forget()
	in, err := o.find(ctx)
	if err != nil {
		return err
	}
	state, err := o.lookForUpgrade(ctx, in)
	if err = errors.Join(err, state.Conflict); fault.Stops(err) {
		return err
	}
	if state.Settled() {
		return nil
	}
	clusters, err := o.hostedClusters(ctx)
	if err != nil {
		return err
	}
	image := o.wanted(in, upgrading).Image
	if image == in.image() || len(clusters) == 0 || settings.Force.Of(o.settings) {
		return o.install(ctx, in, upgrading, nil)
	}
	before, _, err := o.readVersions(ctx)
	if err != nil {
		return err
	}
	var newest *semver.Version
	err = o.install(ctx, in, upgrading, func(ctx context.Context, program installer) (err error) {
		if newest, err = newestSupported(ctx, program); err != nil {
			return err
		}
		if dropped := using(clusters, func(v *semver.Version) bool { return minorOf(v).GreaterThan(newest) }); dropped != "" {
			return fault.New("%s supports OpenShift only up to %s, so it would drop %s", image, minorText(newest), dropped).
				Fix("Choose a newer %s. The operator was not changed. FORCE=1 installs it anyway, and it stops managing those clusters.", settings.HypershiftImage.Name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return o.confirmSupport(ctx, clusters, before, newest, in.image())
}

var latestSupported = regexp.MustCompile(`Latest supported OCP: (\d+\.\d+)`)

// newestSupported asks the image itself. It is all that the program tells about its range.
func newestSupported(ctx context.Context, program installer) (*semver.Version, error) {
	output, err := program.run(ctx, call{purpose: "--version", args: []string{"--version"}})
	if err != nil {
		return nil, err
	}
	match := latestSupported.FindStringSubmatch(output)
	if match == nil {
		return nil, fault.New("hypershift --version does not say which OpenShift releases it supports").
			Fix("Check %s. FORCE=1 upgrades without knowing.", settings.HypershiftImage.Name)
	}
	return semver.NewVersion(match[1])
}

// confirmSupport covers the oldest release, which only a running operator tells.
func (o *Operator) confirmSupport(ctx context.Context, clusters []hyperv1.HostedCluster, before minors, newest *semver.Version, previousImage string) error {
	wait.Progress(ctx, "waiting for the new operator to publish its versions")
	deadline := time.Now().Add(availableWithin)
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		now, known, err := o.readVersions(ctx)
		if err != nil {
			return false, err
		}
		if !known || !now.newest().Equal(newest) {
			if time.Now().After(deadline) {
				return false, fault.New("the new operator has not published support for OpenShift %s", minorText(newest)).
					Fix("If %s is set, check that it is the program of %s.", settings.HypershiftCLI.Name, settings.HypershiftImage.Name)
			}
			return false, nil
		}
		if dropped := using(clusters, func(v *semver.Version) bool { return before.has(v) && !now.has(v) }); dropped != "" {
			return false, fault.New("the operator is upgraded, but it supports OpenShift %s, and so no longer %s", now, dropped).
				Fix("Go back with `%s`, and upgrade those clusters first.", tasks.MgmtUpgrade.With(settings.HypershiftImage.Name+"="+previousImage))
		}
		return true, nil
	})
}

func (o *Operator) hostedClusters(ctx context.Context) ([]hyperv1.HostedCluster, error) {
	var clusters hyperv1.HostedClusterList
	if err := o.client.ListAny(ctx, &clusters); err != nil {
		return nil, fmt.Errorf("list hosted clusters: %w", err)
	}
	return clusters.Items, nil
}

// using names the clusters that run, or are on their way to or from, a version that matches.
func using(clusters []hyperv1.HostedCluster, matches func(*semver.Version) bool) string {
	var found []string
	for i := range clusters {
		for _, text := range versionsInUse(&clusters[i]) {
			if version, err := semver.NewVersion(text); err == nil && matches(version) {
				found = append(found, fmt.Sprintf("%s/%s (%s)", clusters[i].Namespace, clusters[i].Name, text))
				break
			}
		}
	}
	return phrase.Some(found)
}

var taggedVersion = regexp.MustCompile(`:(\d+\.\d+\.\d+)[^:/]*$`)

func versionsInUse(hc *hyperv1.HostedCluster) (versions []string) {
	if match := taggedVersion.FindStringSubmatch(hc.Spec.Release.Image); match != nil {
		versions = append(versions, match[1]) // The status may not know it yet.
	}
	if hc.Status.Version == nil {
		return versions
	}
	versions = append(versions, hc.Status.Version.Desired.Version)
	for _, update := range hc.Status.Version.History { // Newest first.
		if versions = append(versions, update.Version); update.State == configv1.CompletedUpdate {
			break
		}
	}
	return versions
}
