package safety

import (
	"fmt"
	"testing"
)

// One sandbox serves them all, since starting it takes longer than most of them.
func TestSafety(t *testing.T) {
	box := start(t)
	// Faults are the whole sandbox's, so this one runs alone.
	t.Run("a failed list is not an empty one", func(t *testing.T) { failedLists(newSite(t, box, "lists")) })
	for i, c := range []struct {
		name string
		try  func(*site)
	}{
		{"every typed word counts", typedWords},
		{"a typed value counts though it is exported too", typedAndExported},
		{"a run names its target and its switches", targetAndSwitches},
		{"an untyped argument that replaces nodes is asked about", untypedArguments},
		{"a yes covers only what was shown", staleQuestion},
		{"two runs take turns", turns},
		{"a network that stays keeps its group", keptNetwork},
		{"another cluster's network is spared", sharedNetwork},
		{"an issuer that others trust is spared", trustedIssuer},
		{"someone's apps record is refused", appsRecord},
		{"no two clusters share anything by accident", clashes},
		{"teardown finds what was made", changedSettings},
		{"teardown lists what it could not find", withoutRecord},
		{"teardown finishes what was deleted by hand first", deletedByHand},
		{"the signing key outlives the cluster", keyOutlivesCluster},
		{"a key that nothing accounts for is found and retired", strayKey},
		{"adopting only marks", adoption},
		{"what another management cluster or fleet has is refused", anotherHost},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.try(newSite(t, box, fmt.Sprintf("site%02d", i)))
		})
	}
}
