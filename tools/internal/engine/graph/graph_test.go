package graph

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// world records what steps do to it.
type world struct {
	mu     sync.Mutex
	exists map[string]bool
	log    []string
}

func (*world) Started(*Step, Action)  {}
func (*world) Progress(*Step, string) {}
func (*world) Finished(Outcome)       {}

func (w *world) step(name string, needs ...string) *Step {
	set := func(exists bool) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.exists[name], w.log = exists, append(w.log, name)
		return nil
	}
	return &Step{
		Name: name, Title: name, Needs: needs,
		Look: func(context.Context) (State, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			return State{Exists: w.exists[name]}, nil
		},
		Apply:  func(context.Context, State) error { return set(true) },
		Remove: func(context.Context) error { return set(false) },
	}
}

func surveyed(t *testing.T, steps ...*Step) *Graph {
	g, err := New(steps)
	require.NoError(t, err)
	g.Survey(t.Context())
	return g
}

func statuses(outcomes []Outcome) map[string]Status {
	all := map[string]Status{}
	for _, o := range outcomes {
		all[o.Step.Name] = o.Status
	}
	return all
}

func TestAnyGraphAppliesNeedsFirstAndRemovesThemLast(t *testing.T) {
	for seed := range uint64(50) {
		random, w := rand.New(rand.NewPCG(seed, 0)), &world{exists: map[string]bool{}}
		var steps []*Step
		for i := range 20 {
			var needs []string
			for range min(i, random.IntN(4)) {
				needs = append(needs, fmt.Sprint(random.IntN(i)))
			}
			steps = append(steps, w.step(fmt.Sprint(i), needs...))
		}
		random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
		g := surveyed(t, steps...)
		require.Empty(t, w.log)
		g.Apply(t.Context(), w)
		surveyed(t, steps...).Apply(t.Context(), w)
		require.Len(t, w.log, 20)
		surveyed(t, steps...).Remove(t.Context(), w)
		require.Len(t, w.log, 40)
		g.Edges(func(need, step *Step) {
			require.Less(t, slices.Index(w.log[:20], need.Name), slices.Index(w.log[:20], step.Name))
			require.Greater(t, slices.Index(w.log[20:], need.Name), slices.Index(w.log[20:], step.Name))
		})
	}
}

func TestIndependentStepsRunTogether(t *testing.T) {
	w := &world{exists: map[string]bool{}}
	a, b, meeting := w.step("a"), w.step("b"), make(chan struct{})
	a.Apply = func(context.Context, State) error { meeting <- struct{}{}; return nil }
	b.Apply = func(context.Context, State) error { <-meeting; return nil }
	require.Equal(t, map[string]Status{"a": Done, "b": Done}, statuses(surveyed(t, a, b).Apply(t.Context(), w)))
}

func TestAFailureStopsOnlyWhatNeedsIt(t *testing.T) {
	w := &world{exists: map[string]bool{"there": true}}
	broken := w.step("broken")
	broken.Apply = func(context.Context, State) error { return errors.New("no") }
	g := surveyed(t, broken, w.step("there", "broken"), w.step("beyond", "there"), w.step("apart"))
	require.Equal(t, map[string]Status{"broken": Failed, "there": Done, "beyond": Skipped, "apart": Done}, statuses(g.Apply(t.Context(), w)))
	require.Equal(t, []string{"apart"}, w.log)
}

func TestWhatIsForeignIsNeverRemoved(t *testing.T) {
	w := &world{exists: map[string]bool{"ours": true}}
	theirs := w.step("theirs")
	theirs.Look = func(context.Context) (State, error) { return State{Exists: true, Foreign: true}, nil }
	require.Equal(t, map[string]Status{"theirs": Stays, "ours": Done}, statuses(surveyed(t, theirs, w.step("ours", "theirs")).Remove(t.Context(), w)))
	require.Equal(t, []string{"ours"}, w.log)
}

func TestWhatStaysKeepsItsParentsAndItsRecord(t *testing.T) {
	kept := func(context.Context) error { return Kept("it is in use") }
	for name, c := range map[string]struct {
		change func(subnet *Step)
		want   []string
	}{
		"nothing stays": {func(*Step) {}, []string{"record", "group", "network", "subnet", "other"}},
		"foreign": {func(s *Step) {
			s.Look = func(context.Context) (State, error) { return State{Exists: true, Foreign: true}, nil }
		}, []string{"other"}},
		"spared in the plan": {func(s *Step) {
			s.BeforeRemove = func(ctx context.Context) ([]string, error) { return nil, kept(ctx) }
		}, []string{"other"}},
		"spared at the last moment": {func(s *Step) { s.Remove = kept }, []string{"other"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := &world{exists: map[string]bool{"record": true, "group": true, "network": true, "subnet": true, "other": true}}
			record, group, network, subnet := w.step("record"), w.step("group"), w.step("network", "group"), w.step("subnet", "network")
			record.Records, network.Parents, subnet.Parents = []string{"group", "other"}, []string{"group"}, []string{"network"}
			c.change(subnet)
			g := surveyed(t, record, group, network, subnet, w.step("other"))
			g.PlanRemoval(t.Context())
			g.Remove(t.Context(), w)
			require.ElementsMatch(t, c.want, w.log)
		})
	}
}

func TestATimeoutSaysWhatItWaitedFor(t *testing.T) {
	w := &world{}
	slow := w.step("slow")
	slow.Apply = func(ctx context.Context, _ State) error {
		Progress(ctx, "etcd has no quorum")
		return Sleep(ctx, time.Hour)
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.ErrorContains(t, surveyed(t, slow).Apply(ctx, w)[0].Err, "TIMEOUT passed: etcd has no quorum")
	})
}

func TestAnInterruptedLookIsNoFailure(t *testing.T) {
	w := &world{exists: map[string]bool{}}
	second := w.step("second", "first")
	g := surveyed(t, w.step("first"), second)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	second.Look = func(ctx context.Context) (State, error) {
		interrupt()
		return State{}, ctx.Err()
	}
	outcomes := g.Apply(ctx, w)
	require.Equal(t, map[string]Status{"first": Done, "second": Skipped}, statuses(outcomes))
	require.NoError(t, outcomes[1].Err)
}

func TestMalformedGraphsAreRefused(t *testing.T) {
	w := &world{}
	_, err := New([]*Step{w.step("a", "b"), w.step("b", "a")})
	require.ErrorContains(t, err, "depends on itself")
	_, err = New([]*Step{w.step("a", "typo")})
	require.ErrorContains(t, err, "not in the graph")
}
