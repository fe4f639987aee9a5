package graph

import (
	"fmt"
	"slices"
	"sync"
)

// Graph holds steps with every need before the steps that need it.
type Graph struct {
	nodes []*node
}

type node struct {
	*Step
	needs []*node
	// removeFirst holds the dependents, the children and RemoveAfter.
	removeFirst []*node
	dependents  []*node
	// parents and children are Parents, both ways.
	parents, children []*node
	recorded          []*node
	rank              int

	state   State
	lookErr error
	seen    bool
	changed bool
	// kept says why a removal leaves the thing.
	kept Kept
	// orphaned says that a parent stays, so the thing cannot go with it.
	orphaned bool
}

type stepID struct{ cluster, name string }

// New orders steps. A shared step that is listed again is taken once.
func New(steps []*Step) (*Graph, error) {
	byID := map[stepID]*node{}
	var listed []*node
	ranks := map[string]int{"": 0}
	for _, s := range steps {
		if _, met := ranks[s.Cluster]; !met {
			ranks[s.Cluster] = len(ranks)
		}
		id := stepID{s.Cluster, s.Name}
		if byID[id] == nil {
			byID[id] = &node{Step: s, rank: ranks[s.Cluster]}
			listed = append(listed, byID[id])
		} else if s.Cluster != "" {
			return nil, fmt.Errorf("step %s of %s is listed twice", s.Name, s.Cluster)
		}
	}
	for _, n := range listed {
		find := func(name string) *node {
			if own := byID[stepID{n.Cluster, name}]; own != nil {
				return own
			}
			return byID[stepID{"", name}]
		}
		for _, name := range n.Needs {
			need := find(name)
			if need == nil {
				return nil, fmt.Errorf("step %s needs %s, which is not in the graph", n.Name, name)
			}
			n.needs = append(n.needs, need)
			need.dependents = append(need.dependents, n)
			need.removeFirst = append(need.removeFirst, n)
		}
		for _, name := range n.Parents {
			if parent := find(name); parent != nil {
				n.parents = append(n.parents, parent)
				parent.children = append(parent.children, n)
				parent.removeFirst = append(parent.removeFirst, n)
			}
		}
		for _, name := range slices.Concat(n.RemoveAfter, n.Records) {
			if first := find(name); first != nil {
				n.removeFirst = append(n.removeFirst, first)
			}
		}
		for _, name := range n.Records {
			if other := find(name); other != nil {
				n.recorded = append(n.recorded, other)
			}
		}
	}
	if _, err := ordered(listed, removeFirstOf); err != nil {
		return nil, err
	}
	nodes, err := ordered(listed, needsOf)
	return &Graph{nodes}, err
}

type edges func(*node) []*node

func needsOf(n *node) []*node       { return n.needs }
func dependentsOf(n *node) []*node  { return n.dependents }
func removeFirstOf(n *node) []*node { return n.removeFirst }

// ordered returns start and all that it leads to, each node after those it leads to.
func ordered(start []*node, next edges) ([]*node, error) {
	finished := map[*node]bool{}
	var order []*node
	var visit func(*node) error
	visit = func(n *node) error {
		if done, met := finished[n]; done {
			return nil
		} else if met {
			return fmt.Errorf("step %s depends on itself", n.Name)
		}
		finished[n] = false
		for _, other := range next(n) {
			if err := visit(other); err != nil {
				return err
			}
		}
		finished[n], order = true, append(order, n)
		return nil
	}
	for _, n := range start {
		if err := visit(n); err != nil {
			return nil, err
		}
	}
	return order, nil
}

// Selector picks steps. A nil Selector picks all.
type Selector func(*Step) bool

// InPhase picks the steps of the given phases.
func InPhase(phases ...string) Selector {
	return func(s *Step) bool { return slices.Contains(phases, s.Phase) }
}

// WithNeeds narrows the graph to the picked steps and all that they need.
func (g *Graph) WithNeeds(pick Selector) *Graph { return g.closure(pick, needsOf) }

// WithDependents narrows the graph to the picked steps and all that need them.
func (g *Graph) WithDependents(pick Selector) *Graph { return g.closure(pick, dependentsOf) }

// Only narrows the graph to exactly the picked steps.
func (g *Graph) Only(pick Selector) *Graph {
	return g.closure(pick, func(*node) []*node { return nil })
}

func (g *Graph) closure(pick Selector, next edges) *Graph {
	keep := map[*node]bool{}
	var add func(*node)
	add = func(n *node) {
		if !keep[n] {
			keep[n] = true
			for _, other := range next(n) {
				add(other)
			}
		}
	}
	for _, n := range g.nodes {
		if pick == nil || pick(n.Step) {
			add(n)
		}
	}
	return &Graph{slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return !keep[n] })}
}

// Steps lists the steps, needs first.
func (g *Graph) Steps() []*Step {
	steps := make([]*Step, len(g.nodes))
	for i, n := range g.nodes {
		steps[i] = n.Step
	}
	return steps
}

// Edges calls visit for each step and each of its needs.
func (g *Graph) Edges(visit func(need, step *Step)) {
	for _, n := range g.nodes {
		for _, need := range n.needs {
			visit(need.Step, n.Step)
		}
	}
}

// walk visits every node as soon as those before it have been visited. visit
// learns of one that did not succeed, and reports whether it succeeded itself.
func (g *Graph) walk(before edges, visit func(n, blocker *node) bool) {
	type progress struct {
		done chan struct{}
		ok   bool
	}
	all := make(map[*node]*progress, len(g.nodes))
	for _, n := range g.nodes {
		all[n] = &progress{done: make(chan struct{})}
	}
	var wg sync.WaitGroup
	for _, n := range g.nodes {
		wg.Go(func() {
			defer close(all[n].done)
			var blocker *node
			for _, earlier := range before(n) {
				if p := all[earlier]; p != nil {
					if <-p.done; !p.ok {
						blocker = earlier
					}
				}
			}
			all[n].ok = visit(n, blocker)
		})
	}
	wg.Wait()
}
