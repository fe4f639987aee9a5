package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hcpkit/tools/internal/engine/graph"
)

// sweep removes one kind of thing that the cluster's controllers make. Only what bears the cluster's tag goes.
type sweep struct {
	// kind is the things' type in an inventory.
	name, title, kind string
	// list may return others' things too.
	list findFunc
	// prepare, if set, runs before the first removal, and await after the last.
	prepare func(ctx context.Context, ids []string) error
	await   func(context.Context) error
	remove  removeFunc
	explain func(ctx context.Context, id string) []string
}

// AddLeftovers removes each kind after those that hold on to it.
func (f *foundation) AddLeftovers(b *graph.Builder) {
	// The endpoint needs all the rest of the network.
	needs := []graph.Node{f.publicZone, f.endpoint, f.privateZone, f.localZone}
	add := func(s sweep, after ...graph.Node) graph.Node { return f.addSweep(b, s, needs, after) }

	record := f.addAppsRecord(b, needs)
	instances := add(f.instanceSweep())
	balancers := add(f.balancerSweep(), record)
	add(f.targetGroupSweep(), balancers)
	endpoints := add(f.endpointSweep())
	interfaces := add(f.interfaceSweep(), instances)
	add(f.securityGroupSweep(), instances, balancers, endpoints, interfaces)
	add(f.volumeSweep(), instances)
	add(f.registrySweep())
}

// sweeps are those of AddLeftovers, for an inventory.
func (f *foundation) sweeps() []sweep {
	return []sweep{
		f.instanceSweep(), f.balancerSweep(), f.targetGroupSweep(), f.endpointSweep(),
		f.interfaceSweep(), f.securityGroupSweep(), f.volumeSweep(), f.registrySweep(),
	}
}

func (c *cloud) findOwn(ctx context.Context, s sweep) ([]found, error) {
	list, err := s.list(ctx)
	return slices.DeleteFunc(list, func(f found) bool { return !c.hasClusterTag(f) }), err
}

// addSweep adds a step whose value is the things' IDs.
func (c *cloud) addSweep(b *graph.Builder, s sweep, needs, after []graph.Node) graph.Node {
	return graph.Add(b, graph.Spec[[]string]{
		ID: "aws/leftover-" + s.name, Title: "the cluster's " + s.title, Needs: needs, RemoveAfter: after,
		Look: func(ctx context.Context) ([]string, graph.State, error) {
			list, err := c.findOwn(ctx, s)
			// A cluster that still runs may yet make some.
			return idsOf(list), graph.State{Exists: len(list) > 0 || c.Existing != nil}, err
		},
		BeforeRemove: func(_ context.Context, ids graph.Seen[[]string]) ([]string, error) {
			if len(ids.Value) == 0 {
				return []string{"none at present"}, nil
			}
			return []string{strings.Join(ids.Value, ", ")}, nil
		},
		Remove: func(ctx context.Context, _ graph.Seen[[]string]) error { return c.runSweep(ctx, s) },
		ExplainRemove: func(ctx context.Context, ids graph.Seen[[]string]) []string {
			commands := []string{"# Only if the cluster has not removed them itself."}
			for _, id := range ids.Value {
				commands = append(commands, strings.Join(s.explain(ctx, id), " &&\n  ")+" || true")
			}
			return commands
		},
	})
}

// runSweep lists again, since the cluster has been deleted after the look.
func (c *cloud) runSweep(ctx context.Context, s sweep) (errs error) {
	list, err := c.findOwn(ctx, s)
	if err != nil || len(list) == 0 {
		return err
	}
	if s.prepare != nil {
		if err := s.prepare(ctx, idsOf(list)); err != nil {
			return err
		}
	}
	for _, f := range list {
		if err := removeWhenFree(ctx, f.id, s.remove, s.list); err != nil {
			errs = errors.Join(errs, fmt.Errorf("%s: %w", f.id, err))
		}
	}
	if errs != nil || s.await == nil {
		return errs
	}
	return s.await(ctx)
}
