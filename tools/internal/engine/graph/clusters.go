package graph

import (
	"context"
	"maps"
	"slices"

	"hcpkit/tools/internal/engine/runlog"
)

type rankKey struct{}

// Rank is the place of the running step's cluster in the run, from 1, and 0 for
// a shared step. Where requests must queue, serving the lowest rank first
// finishes clusters one after another rather than all at the very end.
func Rank(ctx context.Context) int {
	rank, _ := ctx.Value(rankKey{}).(int)
	return rank
}

// within tells the step's requests of its rank, and the log of its name.
func (n *node) within(ctx context.Context) context.Context {
	return context.WithValue(runlog.InStep(ctx, n.Name, n.Cluster), rankKey{}, n.rank)
}

// Served lists, for each shared step, the clusters that need it.
func (g *Graph) Served() map[*Step][]string {
	sets := map[*node]map[string]bool{}
	served := map[*Step][]string{}
	for _, n := range slices.Backward(g.nodes) {
		if n.Cluster != "" {
			continue
		}
		sets[n] = map[string]bool{}
		for _, dependent := range n.dependents {
			if maps.Copy(sets[n], sets[dependent]); dependent.Cluster != "" {
				sets[n][dependent.Cluster] = true
			}
		}
		served[n.Step] = slices.Sorted(maps.Keys(sets[n]))
	}
	return served
}
