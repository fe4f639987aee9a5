package operator

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Every change of size and shape converges, with a surge of at most one and no loss of capacity.
func TestPlanRollsWithoutLosingCapacity(t *testing.T) {
	old, next := revision{version: "4.21.0"}, revision{version: "4.22.0"}
	serving := func(m *machine) bool { return m.ignited && !m.deleting }
	for have := range 5 {
		for wanted := range 5 {
			for _, target := range []revision{old, next} {
				var machines []*machine
				for range have {
					machines = append(machines, &machine{revision: old, created: true, ignited: true})
				}
				for range 2 * (have + wanted + 1) {
					machines = plan("pool", machines, wanted, target)
					require.GreaterOrEqual(t, count(machines, serving), min(have, wanted))
					require.LessOrEqual(t, len(machines), max(have, wanted+1))
					machines = slices.DeleteFunc(machines, func(m *machine) bool { return m.deleting })
					for _, m := range machines {
						m.created, m.ignited = true, true
					}
				}
				require.Len(t, machines, wanted)
				require.Equal(t, wanted, count(machines, func(m *machine) bool { return m.revision == target }))
			}
		}
	}
}
