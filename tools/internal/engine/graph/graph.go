package graph

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Graph holds steps, each after those that it needs.
type Graph struct {
	steps []*Step
	// all also holds the steps that narrowing has left out.
	all []*Step
	// guard, if set, may fail a step that Apply is about to make so.
	guard func(Outcome) error
}

// Guarded is the same graph, whose Apply first asks guard about each step, as that step's last look has left it.
func (g Graph) Guarded(guard func(Outcome) error) *Graph {
	g.guard = guard
	return &g
}

// Selector picks steps. A nil Selector picks all.
type Selector func(*Step) bool

// InPhase picks the steps of the given phases, or with none all steps.
func InPhase(phases ...string) Selector {
	return func(s *Step) bool { return len(phases) == 0 || slices.Contains(phases, s.Phase) }
}

// OneOf picks the given steps.
func OneOf(nodes ...Node) Selector {
	steps := stepsOf(nodes...)
	return func(s *Step) bool { return slices.Contains(steps, s) }
}

// WithNeeds narrows the graph to the picked steps and all that they need.
func (g *Graph) WithNeeds(pick Selector) *Graph { return g.narrow(pick, needsOf) }

// WithDependents narrows the graph to the picked steps and all that need them.
func (g *Graph) WithDependents(pick Selector) *Graph { return g.narrow(pick, dependentsOf) }

// Only narrows the graph to exactly the picked steps.
func (g *Graph) Only(pick Selector) *Graph { return g.narrow(pick, noEdges) }

func (g *Graph) narrow(pick Selector, next edges) *Graph {
	picked := slices.DeleteFunc(g.Steps(), func(s *Step) bool { return pick != nil && !pick(s) })
	keep := reachable(picked, next)
	return &Graph{steps: slices.DeleteFunc(g.Steps(), func(s *Step) bool { return !keep[s] }), all: g.all}
}

// Steps lists the steps, needs first.
func (g *Graph) Steps() []*Step { return slices.Clone(g.steps) }

// Edges calls visit for each step and each of its needs.
func (g *Graph) Edges(visit func(need, step *Step)) {
	for _, s := range g.steps {
		for _, need := range s.needs {
			visit(need, s)
		}
	}
}

// Served lists, for each shared step, the clusters that need it.
func (g *Graph) Served() map[*Step][]string {
	served := map[*Step][]string{}
	for _, s := range g.steps {
		if s.Cluster != "" {
			continue
		}
		clusters := map[string]bool{}
		for dependent := range reachable(s.dependents, dependentsOf) {
			clusters[dependent.Cluster] = true
		}
		delete(clusters, "")
		served[s] = slices.Sorted(maps.Keys(clusters))
	}
	return served
}

type edges func(*Step) []*Step

func needsOf(s *Step) []*Step       { return s.needs }
func dependentsOf(s *Step) []*Step  { return s.dependents }
func removeFirstOf(s *Step) []*Step { return s.removeFirst }
func noEdges(*Step) []*Step         { return nil }

// reachable holds start and all that it leads to.
func reachable(start []*Step, next edges) map[*Step]bool {
	found := map[*Step]bool{}
	var visit func([]*Step)
	visit = func(steps []*Step) {
		for _, s := range steps {
			if !found[s] {
				found[s] = true
				visit(next(s))
			}
		}
	}
	visit(start)
	return found
}

// ordered lists start and all that it leads to, each step after those it leads to.
func ordered(start []*Step, next edges) ([]*Step, error) {
	finished := map[*Step]bool{}
	var order []*Step
	var visit func([]*Step) error
	visit = func(steps []*Step) error {
		for _, s := range steps {
			done, met := finished[s]
			if done {
				continue
			}
			if met {
				return fmt.Errorf("step %s has to be removed before itself", s.ID)
			}
			finished[s] = false
			if err := visit(next(s)); err != nil {
				return err
			}
			finished[s] = true
			order = append(order, s)
		}
		return nil
	}
	err := visit(start)
	return order, err
}

// walk visits every step as soon as those before it have been visited.
// visit is given one of those that did not succeed, if any, and reports whether it succeeded itself.
func (g *Graph) walk(before edges, visit func(s, blocker *Step) bool) {
	type visited struct {
		done      chan struct{}
		succeeded bool
	}
	visits := make(map[*Step]*visited, len(g.steps))
	for _, s := range g.steps {
		visits[s] = &visited{done: make(chan struct{})}
	}
	var wg sync.WaitGroup
	for _, s := range g.steps {
		wg.Go(func() {
			defer close(visits[s].done)
			var blocker *Step
			for _, earlier := range before(s) {
				v := visits[earlier]
				if v == nil {
					continue
				}
				<-v.done
				if !v.succeeded {
					blocker = earlier
				}
			}
			visits[s].succeeded = visit(s, blocker)
		})
	}
	wg.Wait()
}
