package gate

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/graph"
)

type pass func(*rig) func(context.Context, Job) error

func applied(r *rig) func(context.Context, Job) error  { return r.Apply }
func removed(r *rig) func(context.Context, Job) error  { return r.Remove }
func reviewed(r *rig) func(context.Context, Job) error { return r.Review }

// review saves the plan of a dry run, and has the rig's next run keep to it.
func (r *rig) review(t *testing.T, how pass, build func() Job) *SavedPlan {
	saved := &SavedPlan{Name: "plan.json", Since: func() ([]string, error) { return nil, nil }}
	given := r.Options
	r.Options.Preview = true
	r.Options.Save = func(changes []Change) error {
		saved.Changes = changes
		return nil
	}
	require.NoError(t, r.run(t, how(r), build))
	require.NotNil(t, saved.Changes, "even an empty plan is saved")
	r.Options, r.events = given, nil
	r.Options.Saved = saved
	return saved
}

func TestARunKeepsToASavedPlan(t *testing.T) {
	for name, c := range map[string]struct {
		how     pass
		options Options
		// then is what exists at the dry run, and now at the real one.
		then, now []string
		since     []string
		want, err string
	}{
		"it asks nothing":             {how: applied, want: "lock, announce, create a, create b, unlock"},
		"it resumes":                  {how: applied, now: []string{"a"}, want: "lock, announce, create b, unlock"},
		"once applied it is a no-op":  {how: applied, now: []string{"a", "b"}},
		"a dry run only compares":     {how: applied, options: Options{Preview: true}, want: "preview"},
		"a changed setting stops it":  {how: applied, since: []string{"SIZE was 2"}, err: "no longer holds:\nSIZE was 2"},
		"a grown plan takes no lock":  {how: applied, then: []string{"a"}, err: "demo: create a, which was not planned"},
		"an empty plan allows naught": {how: applied, then: []string{"a", "b"}, now: []string{"a"}, err: "demo: create b"},
		"a dry run refuses too":       {how: applied, options: Options{Preview: true}, then: []string{"a"}, err: "demo: create a"},

		"a removal asks nothing, and looks again in its turn": {
			how: removed, then: []string{"a", "b"}, now: []string{"a", "b"}, want: "announce, lock, delete b, delete a, unlock",
		},
		"a removal resumes":     {how: removed, then: []string{"a", "b"}, now: []string{"a"}, want: "announce, lock, delete a, unlock"},
		"a removal is finished": {how: removed, then: []string{"a", "b"}},
		"--yes allows no more, and takes no lock": {
			how: removed, options: Options{AssumeYes: true}, then: []string{"a"}, now: []string{"a", "b"}, err: "demo: delete b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(c.options, c.then...)
			build := func() Job {
				job := r.chain(nil, "a", "b")()
				job.Confirm = func([]graph.Outcome) string { return "Go on?" }
				return job
			}
			r.review(t, c.how, build).Since = func() ([]string, error) { return c.since, nil }
			r.exists = newRig(Options{}, c.now...).exists
			if err := r.run(t, c.how(r), build); c.err == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, "nothing was changed: the plan in plan.json")
				require.ErrorContains(t, err, c.err)
			}
			require.Equal(t, c.want, r.story())
		})
	}
}

func TestAFailedClusterStopsAPlan(t *testing.T) {
	r := newRig(Options{})
	var failure error
	build := func() Job {
		b := graph.NewBuilder()
		graph.Add(b.For("good"), r.thing("good"))
		graph.Add(b.For("bad"), r.thing("bad"))
		return Job{Steps: b, Independent: true, Checks: []check.Check{check.Known("name", "bad", failure)}}
	}
	r.review(t, applied, build)
	failure = errors.New("taken")
	for _, how := range []pass{applied, reviewed} {
		r.events = nil
		require.ErrorIs(t, r.run(t, how(r), build), ErrReported)
		require.Equal(t, "refuse", r.story(), "a plan is for all its clusters or none")
	}

	r.Options.Saved, r.Options.Preview = nil, true
	r.Options.Save = func([]Change) error { return errors.New("a plan was saved after a failed check") }
	err := r.run(t, r.Apply, build)
	require.EqualError(t, err, ErrReported.Error())
}

func TestASavedPlanCoversBothPassesOfFirst(t *testing.T) {
	r := newRig(Options{}, "kept")
	meddle := false
	build := func() Job {
		b := graph.NewBuilder()
		operator := graph.Add(b, r.thing("operator"))
		graph.Add(b, r.thing("a", operator))
		graph.Add(b, r.thing("kept"))
		r.set("kept", !meddle || !r.exists["operator"])
		return Job{Steps: b, First: graph.OneOf(operator)}
	}
	r.review(t, applied, build)
	require.NoError(t, r.run(t, r.Apply, build))
	require.Equal(t, "lock, announce, create operator, unlock, lock, announce, create a, unlock", r.story())

	r.events, r.exists, meddle = nil, map[string]bool{}, true
	require.ErrorContains(t, r.run(t, r.Apply, build), "nothing more was changed")
	require.Equal(t, "lock, announce, create operator, unlock", r.story())
}

func TestPartsOfAJobAreHeldToThePlanOfTheWhole(t *testing.T) {
	r := newRig(Options{}, "c")
	r.review(t, applied, r.chain(nil, "a", "b", "c"))
	require.NoError(t, r.run(t, r.Review, r.chain(nil, "a", "b", "c")))
	require.NoError(t, r.run(t, r.Apply, r.chain(nil, "a")))
	r.set("c", false)
	require.ErrorContains(t, r.run(t, r.Review, r.chain(nil, "a", "b", "c")), "create c")
	require.ErrorContains(t, r.run(t, r.Apply, r.chain(nil, "b", "c")), "create c")
	require.Equal(t, "lock, announce, create a, unlock", r.story())
}

func TestAStepThatLooksAgainDoesNoMoreThanWasAgreed(t *testing.T) {
	id := func(have, want string) []graph.Diff { return graph.Compare("ID", want, have) }
	for name, c := range map[string]struct {
		before, after []graph.Diff
		allowed       bool
	}{
		"a value that has become known": {before: id("old", "the new one"), after: id("old", "new"), allowed: true},
		"a change that nobody has seen": {after: id("old", "new")},
		"a value that has changed":      {before: id("old", "the new one"), after: id("another's", "new")},
	} {
		for _, byAnswer := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				r := newRig(Options{})
				build := func() Job {
					b := graph.NewBuilder()
					user := r.thing("user", graph.Add(b, r.thing("identity")))
					user.Look = func(ctx context.Context) (graph.NoValue, graph.State, error) {
						if graph.NeedChanged(ctx) {
							return nil, graph.State{Exists: true, Diffs: c.after}, nil
						}
						return nil, graph.State{Exists: true, Diffs: c.before}, nil
					}
					graph.Add(b, user)
					return Job{Steps: b, Confirm: func([]graph.Outcome) string { return "Go on?" }}
				}
				if !byAnswer {
					r.review(t, applied, build)
				}
				err := r.run(t, r.Apply, build)
				require.True(t, r.exists["identity"])
				require.Equal(t, c.allowed, r.exists["user"], "whether the step was applied")
				require.Equal(t, c.allowed, err == nil)
			})
		}
	}
}
