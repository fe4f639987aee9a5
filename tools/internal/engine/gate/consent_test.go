package gate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

var pool = &graph.Step{ID: "pool", Cluster: "demo", Title: "pool"}

func planned(action graph.Action, state graph.State, notes ...string) graph.Outcome {
	state.Exists = action != graph.Create
	o := graph.Outcome{Step: pool, Action: action, Status: graph.Planned, State: state, Notes: notes}
	if action == graph.None {
		o.Status = graph.Done
	}
	return o
}

func TestWhatDepartsFromAPlan(t *testing.T) {
	type state = graph.State
	create := func(s state) graph.Outcome { return planned(graph.Create, s) }
	update := func(s state) graph.Outcome { return planned(graph.Update, s) }
	settled := func(s state) graph.Outcome { return planned(graph.None, s) }
	remove := func(uid string, notes ...string) graph.Outcome {
		return planned(graph.Delete, state{UID: uid}, notes...)
	}
	along := func(uid string) graph.Outcome { return settled(state{GoesWithParent: true, UID: uid}) }
	size := func(have, want string) []graph.Diff { return graph.Compare("size", want, have) }
	release := func(value string) []graph.Value { return []graph.Value{{Name: "release", Value: value}} }
	gone := graph.Outcome{Step: pool, Action: graph.None, Status: graph.Done}
	kept := graph.Outcome{Step: pool, Action: graph.None, Status: graph.Stays, Notes: []string{"another cluster uses it"}}
	resize := state{Diffs: size("2", "3")}

	for name, c := range map[string]struct {
		// was is zero for a step with nothing planned.
		was, now    graph.Outcome
		provisional bool
		// want is empty if the plan still holds.
		want string
	}{
		"a creation that is still to come": {was: create(state{}), now: create(state{})},
		"a creation that is done":          {was: create(state{}), now: settled(state{UID: "a"})},
		"a creation that was cut short":    {was: create(state{}), now: update(state{Unfinished: true, UID: "a", Atomic: true})},
		"a creation of several writes":     {was: create(state{}), now: update(resize)},
		"a creation of one write, changed since": {
			was: create(state{}), now: update(state{Atomic: true, Diffs: size("2", "3")}),
			want: `demo: update pool, which exists now, and whose size is "2", should be "3"`,
		},
		"a creation by someone else": {
			was: create(state{}), now: settled(state{Foreign: true}), want: "demo: create pool, which someone else has made meanwhile",
		},
		"a creation from other settings": {
			was: create(state{}), now: settled(state{Left: size("5", "3")}),
			want: `demo: create pool, which exists now, and whose size is "5", should be "3"`,
		},
		"a creation that has become an adoption": {
			was: create(state{}), now: update(state{AllowedBy: fault.Adopt}),
			want: "demo: update pool, which is now allowed only by ADOPT=1",
		},
		"a creation that has become a deletion": {
			was: create(state{}), now: remove(""), want: `demo: delete pool, where the planned action was "create"`,
		},
		"another value": {
			was: create(state{Values: release("1")}), now: create(state{Values: release("2")}),
			want: `demo: create pool, whose release is "2", and was planned as "1"`,
		},
		"a value that has become known": {was: create(state{}), now: create(state{Values: release("2")})},

		"a creation that was not planned": {now: create(state{}), want: "demo: create pool, which was not planned"},
		"an update that was not planned": {
			now:  update(resize),
			want: "demo: update pool, which was not planned\n" + `demo: update pool, whose size is "2", should be "3"`,
		},
		"a difference that is left alone": {now: settled(state{Left: size("5", "3")})},
		"what a cut run has left":         {now: update(state{Diffs: graph.Leftovers("installers", 1)})},

		"the same update":        {was: update(resize), now: update(resize)},
		"an update that is done": {was: update(resize), now: settled(state{})},
		"an update that is half done": {
			was: update(state{Diffs: append(size("2", "3"), graph.Compare("zone", "b", "a")...)}), now: update(resize),
		},
		"an update from another value": {
			was: update(resize), now: update(state{Diffs: size("9", "3")}), want: `demo: update pool, whose size is "9", should be "3"`,
		},
		"an update to another value": {
			was: update(resize), now: update(state{Diffs: size("2", "4")}), want: `demo: update pool, whose size is "2", should be "4"`,
		},
		"an update to a value that has become known": {
			was: update(state{Diffs: size("2", "the new one")}), provisional: true, now: update(resize),
		},
		"such an update from another value": {
			was: update(state{Diffs: size("9", "the new one")}), provisional: true, now: update(resize),
			want: `demo: update pool, whose size is "2", should be "3"`,
		},
		"an update of what is gone": {
			was: update(resize), now: create(state{}), want: `demo: create pool, where the planned action was "update"`,
		},
		"an update that has come to disrupt": {
			was: update(state{}), now: update(state{Disrupts: "replaces 1 node"}), want: "demo: update pool, which now replaces 1 node",
		},
		"an autoscaler's further nodes": {
			was: update(state{Disrupts: "replaces 1 node"}), now: update(state{Disrupts: "replaces 4 nodes"}),
		},

		"the same deletion":       {was: remove("a"), now: remove("a")},
		"a deletion that is done": {was: remove("a"), now: gone},
		"a deletion of a namesake": {
			was: remove("a"), now: remove("b"),
			want: `demo: delete pool, which was made again or rewritten: its ID was "a", and is "b" now`,
		},
		"a deletion of what is left of several": {was: remove("a, b"), now: remove("b")},
		"a namesake that would go with its parent": {
			was: along("a"), now: along("b"),
			want: `demo: delete pool, which was made again or rewritten: its ID was "a", and is "b" now`,
		},
		"the same thing with its parent": {was: along("a"), now: along("a")},
		"a deletion of what is now kept": {
			was: remove("a"), now: kept, want: "demo: delete pool, which would now stay: another cluster uses it",
		},
		"fewer notes":      {was: remove("a", "with disk x", "with disk y"), now: remove("a", "with disk y")},
		"a further note":   {was: remove("a", "with disk x"), now: remove("a", "with disk y"), want: "demo: delete pool, with disk y"},
		"a shorter list":   {was: remove("a", "with: x, y, z"), now: remove("a", "with: y")},
		"an emptied list":  {was: remove("a", "x, y"), now: remove("a", graph.NoneAtPresent)},
		"a longer list":    {was: remove("a", "with: x"), now: remove("a", "with: x, y"), want: "demo: delete pool, with: x, y"},
		"a smaller count":  {was: remove("a", "with its 10 nodes"), now: remove("a", "with its 1 node")},
		"a larger count":   {was: remove("a", "9 nodes"), now: remove("a", "10 nodes"), want: "demo: delete pool, 10 nodes"},
		"a numbered name":  {was: remove("a", "p-2 and"), now: remove("a", "p-1 and"), want: "demo: delete pool, p-1 and"},
		"a deletion's own": {was: remove("a"), now: planned(graph.Delete, state{UID: "a", Diffs: size("2", "3")})},
	} {
		t.Run(name, func(t *testing.T) {
			var changes []Change
			if c.was.Step != nil {
				changes = []Change{changeOf(c.was)}
				changes[0].Provisional = c.provisional
			}
			require.Equal(t, c.want, strings.Join(consentTo(changes).departures(c.now), "\n"))
		})
	}
}

func TestAClusterFromOtherSettingsIsNotThePlannedOne(t *testing.T) {
	cluster := graph.Outcome{Step: &graph.Step{ID: "cluster", Cluster: "demo", Class: graph.HostedCluster}, Action: graph.Create}
	agreed := consentTo([]Change{changeOf(cluster)})
	cluster.Action, cluster.State.Exists = graph.None, true
	compared := planned(graph.None, graph.State{Left: []graph.Diff{{Field: "size", Want: "3", Have: "5", Cause: "edited"}}})
	usedAsItIs := planned(graph.None, graph.State{Foreign: true, Left: graph.Compare("rule", "a", "b")})

	require.Equal(t, []string{`demo: the cluster exists now, and in pool, size is "5", should be "3": edited`},
		agreed.departures(cluster, compared, usedAsItIs))
	require.Empty(t, consentTo(nil).departures(cluster, compared), "the plan of a running cluster leaves that alone")
}

func TestLocalFilesAreNoPartOfAPlan(t *testing.T) {
	file := graph.Outcome{Step: &graph.Step{ID: "key", Kind: graph.File}, Action: graph.Create, Status: graph.Planned}
	require.Empty(t, consentTo(nil).departures(file))
}

func TestAChangeHoldsNoSecret(t *testing.T) {
	const secret = "a secret that a server has echoed"
	fault.Hide(secret)
	state := graph.State{Diffs: graph.Compare("field", secret, "\xff")}
	state.Show("proxy", "http://user:hunter2@proxy")
	o := planned(graph.Update, state, secret)
	change := changeOf(o)
	require.Equal(t, []graph.Diff{{Field: "field", Want: fault.Masked, Have: "?"}}, change.Diffs)
	require.Equal(t, "http://"+fault.Masked+"@proxy", change.Values[0].Value)
	require.Equal(t, []string{fault.Masked}, change.Notes)
	require.Empty(t, consentTo([]Change{change}).departures(o))
}
