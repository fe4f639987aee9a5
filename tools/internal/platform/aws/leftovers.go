package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform"
)

const (
	sweepPrefix    = "aws/leftover-"
	appsRecordStep = "aws" + platform.AppsRecord
)

// sweep removes one kind of thing that the cluster's controllers make. Only what bears the cluster's tag goes.
type sweep struct {
	name, title, kind string
	// after names the steps whose things hold on to these.
	after []string
	list  func(context.Context) ([]found, error)
	// prepare, if set, runs before the first removal, and settle after the last.
	prepare, settle func(ctx context.Context, ids []string) error
	remove          func(ctx context.Context, id string) error
	explain         func(id string) string
}

func (c *cloud) swept(ctx context.Context, s sweep) ([]found, error) {
	list, err := s.list(ctx)
	return slices.DeleteFunc(list, func(f found) bool { return !c.marked(f.tags) }), err
}

func (c *cloud) sweeps() []sweep {
	return []sweep{
		c.instanceSweep(), c.balancerSweep(), c.targetGroupSweep(), c.endpointSweep(),
		c.interfaceSweep(), c.securityGroupSweep(), c.volumeSweep(), c.registrySweep(),
	}
}

func (c *cloud) Leftovers() []*graph.Step {
	steps := []*graph.Step{c.appsRecord()}
	for _, s := range c.sweeps() {
		steps = append(steps, c.sweepStep(s))
	}
	for _, step := range steps {
		// The endpoint needs all the rest of the network.
		step.Needs = []string{publicZoneStep, c.endpoint.name, c.privateZone.name, c.localZone.name}
	}
	return steps
}

func (c *cloud) sweepStep(s sweep) *graph.Step {
	var seen []string
	return &graph.Step{
		Name: sweepPrefix + s.name, Title: "the cluster's " + s.title, RemoveAfter: s.after,
		Look: func(ctx context.Context) (graph.State, error) {
			list, err := c.swept(ctx, s)
			seen = ids(list)
			// A cluster that still runs may yet make some.
			return graph.State{Exists: len(seen) > 0 || c.Existing != nil}, err
		},
		BeforeRemove: func(context.Context) ([]string, error) {
			if len(seen) == 0 {
				return []string{"none at present"}, nil
			}
			return []string{strings.Join(seen, ", ")}, nil
		},
		Remove: func(ctx context.Context) error {
			list, err := c.swept(ctx, s)
			if err != nil || len(list) == 0 {
				return err
			}
			if s.prepare != nil {
				if err := s.prepare(ctx, ids(list)); err != nil {
					return err
				}
			}
			var failures []error
			for _, id := range ids(list) {
				if err := whenFree(ctx, id, s.remove, s.list); err != nil {
					failures = append(failures, fmt.Errorf("%s: %w", id, err))
				}
			}
			if len(failures) > 0 || s.settle == nil {
				return errors.Join(failures...)
			}
			return s.settle(ctx, ids(list))
		},
		ExplainRemove: func() []string {
			commands := []string{"# Only if the cluster has not removed them itself."}
			for _, id := range seen {
				commands = append(commands, s.explain(id)+" || true")
			}
			return commands
		},
	}
}

func (c *cloud) appsName() string { return "*.apps." + c.Name + "." + c.baseDomain }

// ingressHosts are the addresses that a record of the cluster's may point at. Records take no tags,
// so one is the cluster's if it names a load balancer with its tag, or what its private zone names.
func (c *cloud) ingressHosts(ctx context.Context) (hosts []string, err error) {
	balancers, err := c.balancers(ctx)
	for _, b := range balancers {
		if c.marked(b.tags) {
			hosts = append(hosts, b.host)
		}
	}
	if err != nil || !c.privateZone.exists() {
		return hosts, err
	}
	private, err := c.recordsNamed(ctx, c.privateZone.id(), c.appsName())
	for _, r := range private {
		hosts = append(hosts, targetOf(r))
	}
	return hosts, err
}

func (c *cloud) appsRecord() *graph.Step {
	// The cluster's own deletion may take the evidence with it, so what Look saw is kept.
	var hosts []string
	read := func(ctx context.Context) (own, all []types.ResourceRecordSet, err error) {
		if c.publicZone == "" {
			return nil, nil, nil
		}
		if all, err = c.recordsNamed(ctx, c.publicZone, c.appsName()); err != nil || len(all) == 0 {
			return nil, nil, err
		}
		current, err := c.ingressHosts(ctx)
		hosts = append(hosts, current...)
		return slices.DeleteFunc(slices.Clone(all), func(r types.ResourceRecordSet) bool { return !slices.Contains(hosts, targetOf(r)) }), all, err
	}
	return &graph.Step{
		Name: appsRecordStep, Title: "DNS record " + c.appsName(),
		Look: func(ctx context.Context) (graph.State, error) {
			own, all, err := read(ctx)
			return graph.State{Exists: len(all) > 0 || c.Existing != nil, Unfinished: len(all) == 0, Foreign: len(all) > 0 && len(own) == 0}, err
		},
		Remove: func(ctx context.Context) error {
			return c.deleteRecords(ctx, c.publicZone, func(ctx context.Context) ([]types.ResourceRecordSet, error) {
				own, _, err := read(ctx)
				return own, err
			})
		},
		ExplainRemove: func() []string {
			return c.explainDeleteRecords(c.publicZone, "ends_with(Name, '"+c.appsName()[1:]+".') && contains(Name, '052')")
		},
	}
}

func (c *cloud) Inventory(ctx context.Context) (list []platform.Resource, _ error) {
	if c.unusable != nil {
		return nil, c.unusable
	}
	var failures []error
	add := func(kind string, described []found, err error) {
		failures = append(failures, err)
		for _, f := range described {
			list = append(list, platform.Resource{ID: f.id, Type: kind, Tags: f.tags})
		}
	}
	// Needs come first, and what they find tells the others where to look.
	for _, r := range c.resources {
		var err error
		r.seen, err = r.find(ctx)
		add(r.kind, r.seen, err)
	}
	for _, s := range c.sweeps() {
		described, err := c.swept(ctx, s)
		add(s.kind, described, err)
	}
	return list, errors.Join(failures...)
}
