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

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/wait"
)

// world holds things by name, and logs each change.
type world struct {
	mu     sync.Mutex
	exists map[string]bool
	log    []string
}

func worldWith(names ...string) *world {
	w := &world{exists: map[string]bool{}}
	for _, name := range names {
		w.exists[name] = true
	}
	return w
}

func (*world) Started(*Step, Action)       {}
func (*world) Progress(*Step, string)      {}
func (*world) Finished(Outcome)            {}
func (*world) TimeoutAdvice() fault.Remedy { return fault.Advise("Wait longer.") }

// thing describes a step whose value is "id-NAME" once it exists.
func (w *world) thing(name string, needs ...Node) Spec[string] {
	set := func(exists bool) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.exists[name] = exists
		w.log = append(w.log, name)
		return nil
	}
	return Spec[string]{
		ID: name, Title: name, Needs: needs,
		Look: func(context.Context) (string, State, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			if !w.exists[name] {
				return "", State{}, nil
			}
			return "id-" + name, State{Exists: true}, nil
		},
		Apply:  func(context.Context, Seen[string]) (string, error) { return "id-" + name, set(true) },
		Remove: func(context.Context, Seen[string]) error { return set(false) },
	}
}

func seeing(state State) func(context.Context) (string, State, error) {
	return func(context.Context) (string, State, error) { return "", state, nil }
}

func surveyed(t *testing.T, b *Builder) *Graph {
	g, err := b.Graph()
	require.NoError(t, err)
	g.Survey(t.Context())
	return g
}

func remove(t *testing.T, g *Graph, w *world) []Outcome {
	g.PlanRemoval(t.Context())
	return g.Remove(t.Context(), w)
}

type byID map[string]Status

func statuses(outcomes []Outcome) byID {
	all := byID{}
	for _, o := range outcomes {
		all[o.Step.ID] = o.Status
	}
	return all
}

func TestAnyGraphAppliesNeedsFirstAndRemovesThemLast(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, b := worldWith(), NewBuilder()
		for i := range 20 {
			var needs []Node
			for range min(i, random.IntN(4)) {
				needs = append(needs, b.Added()[random.IntN(i)])
			}
			Add(b, w.thing(fmt.Sprint(i), needs...))
		}
		g := surveyed(t, b)
		require.Empty(t, w.log)
		g.Apply(t.Context(), w)
		surveyed(t, b).Apply(t.Context(), w)
		require.Len(t, w.log, 20)
		remove(t, surveyed(t, b), w)
		require.Len(t, w.log, 40)
		g.Edges(func(need, step *Step) {
			require.Less(t, slices.Index(w.log[:20], need.ID), slices.Index(w.log[:20], step.ID))
			require.Greater(t, slices.Index(w.log[20:], need.ID), slices.Index(w.log[20:], step.ID))
		})
	}
}

func TestAHandleCarriesWhatItsStepSawAndThenWhatItMade(t *testing.T) {
	w, b := worldWith(), NewBuilder()
	group := Add(b, w.thing("group"))
	spec := w.thing("subnet", Add(b, w.thing("network", group)))
	var read []Seen[string]
	var again []bool
	spec.Look = func(ctx context.Context) (string, State, error) {
		read = append(read, group.Get(ctx))
		again = append(again, NeedChanged(ctx))
		return "", State{}, nil
	}
	Add(b, spec)
	outcomes := surveyed(t, b).Apply(t.Context(), w)
	require.Equal(t, byID{"group": Done, "network": Done, "subnet": Done}, statuses(outcomes))
	require.Equal(t, []Seen[string]{{}, {State: State{Exists: true}, Value: "id-group", Created: true}}, read)
	require.Equal(t, []bool{false, true}, again)
}

func TestAStepThatReadsWhatItDoesNotNeedFails(t *testing.T) {
	w, b := worldWith("other"), NewBuilder()
	other := Add(b, w.thing("other"))
	spec := w.thing("careless")
	spec.Look = func(ctx context.Context) (string, State, error) { return other.Get(ctx).Value, State{}, nil }
	Add(b, spec)
	outcomes := surveyed(t, b).Apply(t.Context(), w)
	require.ErrorContains(t, outcomes[1].Err, "step careless reads other, which is not among its needs")
	require.Empty(t, w.log)
}

func TestAwaitFailsForAStepThatWasNotSeen(t *testing.T) {
	w, b := worldWith("fine"), NewBuilder()
	spec := w.thing("broken")
	spec.Look = func(context.Context) (string, State, error) { return "", State{}, errors.New("no answer") }
	fine := Add(b, w.thing("fine"))
	blocked := Add(b, w.thing("blocked", Add(b, spec)))
	leftOut := Add(b, w.thing("left-out"))
	g, err := b.Graph()
	require.NoError(t, err)
	go g.WithNeeds(OneOf(fine, blocked)).Survey(t.Context())

	seen, err := fine.Await(t.Context())
	require.NoError(t, err)
	require.Equal(t, "id-fine", seen.Value)
	_, err = blocked.Await(t.Context())
	require.EqualError(t, err, "no answer")
	_, err = leftOut.Await(t.Context())
	require.ErrorContains(t, err, "does not look at the left-out")
}

func TestClustersShareASharedStep(t *testing.T) {
	w, b := worldWith(), NewBuilder()
	for _, name := range []string{"a", "b"} {
		Add(b.For(name), w.thing("cluster", Add(b, w.thing("operator"))))
	}
	g := surveyed(t, b)
	require.Len(t, g.Steps(), 3)
	require.Equal(t, map[*Step][]string{g.Steps()[0]: {"a", "b"}}, g.Served())
}

func TestIndependentStepsRunTogether(t *testing.T) {
	w, b := worldWith(), NewBuilder()
	meeting := make(chan struct{})
	AddWait(b, "a", "a", func(context.Context) error { meeting <- struct{}{}; return nil })
	AddWait(b, "b", "b", func(context.Context) error { <-meeting; return nil })
	require.Equal(t, byID{"a": Done, "b": Done}, statuses(surveyed(t, b).Apply(t.Context(), w)))
}

func TestAFailureStopsOnlyWhatNeedsIt(t *testing.T) {
	w, b := worldWith("there"), NewBuilder()
	broken := AddWait(b, "broken", "broken", func(context.Context) error { return errors.New("no") })
	Add(b, w.thing("beyond", Add(b, w.thing("there", broken))))
	Add(b, w.thing("apart"))
	outcomes := surveyed(t, b).Apply(t.Context(), w)
	require.Equal(t, byID{"broken": Failed, "there": Done, "beyond": Skipped, "apart": Done}, statuses(outcomes))
	require.Equal(t, []string{"apart"}, w.log)
}

func TestWhatIsForeignIsNeverRemoved(t *testing.T) {
	w, b := worldWith("ours"), NewBuilder()
	theirs := w.thing("theirs")
	theirs.Look = seeing(State{Exists: true, Foreign: true})
	Add(b, w.thing("ours", Add(b, theirs)))
	require.Equal(t, byID{"theirs": Stays, "ours": Done}, statuses(remove(t, surveyed(t, b), w)))
	require.Equal(t, []string{"ours"}, w.log)
}

func TestWhatStaysKeepsItsParentsAndItsRecord(t *testing.T) {
	usedFrom := func(firstUse int) func(context.Context) error {
		asked := 0
		return func(context.Context) error {
			asked++
			if asked < firstUse {
				return nil
			}
			return Kept("it is in use")
		}
	}
	everything := []string{"record", "group", "network", "subnet", "other"}
	for name, c := range map[string]struct {
		change  func(subnet *Spec[string])
		removed []string
	}{
		"nothing stays":             {func(*Spec[string]) {}, everything},
		"foreign":                   {func(s *Spec[string]) { s.Look = seeing(State{Exists: true, Foreign: true}) }, []string{"other"}},
		"spared in the plan":        {func(s *Spec[string]) { s.Spare = usedFrom(1) }, []string{"other"}},
		"spared at the last moment": {func(s *Spec[string]) { s.Spare = usedFrom(2) }, []string{"other"}},
	} {
		t.Run(name, func(t *testing.T) {
			w, b := worldWith(everything...), NewBuilder()
			b = b.RecordedIn(Add(b, w.thing("record")))
			inside := func(name string, parent Node) Spec[string] {
				spec := w.thing(name, parent)
				spec.Parent = parent
				return spec
			}
			subnet := inside("subnet", Add(b, inside("network", Add(b, w.thing("group")))))
			c.change(&subnet)
			Add(b, subnet)
			Add(b, w.thing("other"))
			remove(t, surveyed(t, b), w)
			require.ElementsMatch(t, c.removed, w.log)
		})
	}
}

func TestAChildIsRemovedByItselfOnlyIfItsParentStays(t *testing.T) {
	for _, selected := range []string{"identity", "credential"} {
		w, b := worldWith("identity"), NewBuilder()
		identity := Add(b.In("identity"), w.thing("identity"))
		credential := w.thing("credential", identity)
		credential.Parent = identity
		credential.Look = seeing(State{Exists: true, GoesWithParent: true})
		Add(b.In("credential"), credential)
		remove(t, surveyed(t, b).WithDependents(InPhase(selected)), w)
		require.Equal(t, []string{selected}, w.log)
	}
}

func TestATimeoutSaysWhatItWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBuilder()
		AddWait(b, "slow", "slow", func(ctx context.Context) error {
			return wait.Until(ctx, func() error { return wait.NotYet("etcd has no quorum") })
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := surveyed(t, b).Apply(ctx, worldWith())[0].Err
		require.EqualError(t, err, "TIMEOUT passed: etcd has no quorum")
		require.Equal(t, "Wait longer.", fault.FixOf(err))
	})
}

func TestAnInterruptedLookIsNoFailure(t *testing.T) {
	w, b := worldWith(), NewBuilder()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	second := w.thing("second", Add(b, w.thing("first")))
	second.Look = func(ctx context.Context) (string, State, error) {
		if NeedChanged(ctx) {
			interrupt()
		}
		return "", State{}, ctx.Err()
	}
	Add(b, second)
	outcomes := surveyed(t, b).Apply(ctx, w)
	require.Equal(t, byID{"first": Done, "second": Skipped}, statuses(outcomes))
	require.NoError(t, outcomes[1].Err)
}

func TestMalformedGraphsAreRefused(t *testing.T) {
	w, b := worldWith(), NewBuilder().For("a")
	Add(b, w.thing("twice"))
	Add(b, w.thing("twice"))
	_, err := b.Graph()
	require.ErrorContains(t, err, "added twice")

	b = NewBuilder()
	circular := w.thing("second", Add(b, w.thing("first")))
	circular.RemoveAfter = circular.Needs
	Add(b, circular)
	_, err = b.Graph()
	require.ErrorContains(t, err, "removed before itself")
}
