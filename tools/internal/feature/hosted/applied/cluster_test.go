package applied

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
)

func TestWhichPoolsBelong(t *testing.T) {
	const zones = "AVAILABILITY_ZONES=1,2"
	hc, one, two := wantCluster(t, ""), wantPool(t, "demo-1", zones), wantPool(t, "demo-2", zones)
	single, empty, listed := wantPool(t, "demo", ""), wantPool(t, "demo", "NODE_POOL_REPLICAS=0"), wantListed(t, "", "{}")
	without := func(pool Wanted, left ...string) object {
		patch, _, err := pool.MarkDeleted(hc.Object, pool.Object.GetName(), left)
		require.NoError(t, err)
		return patched(t, hc.Object, patch)
	}
	leaving := edited(t, one.Object, "{metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}}")
	added := edited(t, single.Object, "{metadata: {name: demo-batch}}")
	_, err := hc.MarkAdded("demo", added)
	require.NoError(t, err)

	for name, c := range map[string]struct {
		Sides
		// presence leaves out the pools that are as they should be, or unmentioned.
		presence map[string]Verdict
		fix      string
	}{
		"zones edited": {Sides{First: []Wanted{two}, LivePools: []object{one.Object}},
			map[string]Verdict{"demo-1": Dropped, "demo-2": Missing}, ""},
		"being deleted": {Sides{First: []Wanted{one}, LivePools: []object{leaving}},
			map[string]Verdict{"demo-1": Missing}, ""},
		"deleted by day 2": {Sides{First: []Wanted{one, two}, LiveCluster: without(two, "demo-1"), LivePools: []object{one.Object}},
			map[string]Verdict{"demo-2": Day2},
			"To keep it so, put this in .env:\nAVAILABILITY_ZONES=1\nOtherwise `task sync` goes back to the settings."},
		"the only one deleted": {Sides{First: []Wanted{single}, LiveCluster: without(single)}, map[string]Verdict{"demo": Day2},
			"To keep it so, put this in .env:\nNODE_POOL_REPLICAS=0\nOtherwise `task sync` goes back to the settings."},
		"and its line in the file": {Sides: Sides{First: []Wanted{empty}, LiveCluster: without(single)}},
		"no record": {Sides{First: []Wanted{single}, LiveCluster: unrecorded(hc.Object), LivePools: []object{unrecorded(one.Object)}},
			map[string]Verdict{"demo": Unrecorded},
			"To keep it so, put this in .env:\nNODE_POOL_REPLICAS=0\n`task sync` applies the settings, and starts the record."},
		"a copy with its model's record": {Sides: Sides{LivePools: []object{edited(t, one.Object, "{metadata: {name: mine}}")}}},
		"out of the fleet file": {Sides{FleetFile: true, LivePools: []object{listed.Object}},
			map[string]Verdict{"demo-infra": Dropped}, ""},
		"out of it, with no record": {Sides{FleetFile: true, LivePools: []object{unrecorded(listed.Object)}},
			map[string]Verdict{"demo-infra": Unrecorded}, "`task sync` applies the settings, and starts the record."},
		"the fleet file is not read": {Sides: Sides{LivePools: []object{listed.Object}}},
		"added by day 2":             {Sides: Sides{LivePools: []object{added}}},
		"added by day 2 in a fleet": {Sides{FleetFile: true, LivePools: []object{added}}, nil,
			"To keep it so, add this to the cluster's nodePools in the fleet file:\n" +
				"- {NODEPOOL: batch, REPLICAS: 2, ARCH: amd64, VM_SIZE: Standard_D4s_v5, DISK_SIZE: 120}"},
	} {
		t.Run(name, func(t *testing.T) {
			c.Cluster = hc
			if c.LiveCluster == nil {
				c.LiveCluster = hc.Object
			}
			comparison, err := CompareCluster(c.Sides)
			require.NoError(t, err)
			var presence map[string]Verdict
			for _, o := range append(comparison.ToAdd, comparison.TakenOut...) {
				if presence == nil {
					presence = map[string]Verdict{}
				}
				presence[o.Name()] = o.Presence
				assert.Equal(t, o.Presence.Drift(), len(o.Drift()) == 1)
			}
			assert.Equal(t, c.presence, presence)
			assert.Equal(t, c.fix, fault.FixOf(comparison.Warnings(tasks.Sync)))

			settled, err := comparison.Cluster.Settle()
			require.NoError(t, err)
			c.LiveCluster = settled.After
			again, err := CompareCluster(c.Sides)
			require.NoError(t, err)
			assert.Len(t, again.ToAdd, len(comparison.ToAdd), "a new record changes nothing about which pools are due")
		})
	}
}

func TestAListedPoolTakesOnlyTheMachineFromThePatch(t *testing.T) {
	const patch = "NODEPOOL_PATCH={spec: {nodeLabels: {a: b}, platform: {azure: {osDisk: {sizeGiB: 200}, vmSize: big}}}}"
	w := wantListed(t, patch, "{nodeLabels: null, platform: {azure: {vmSize: other}}}")
	assert.Equal(t, []Path{"/spec/platform/azure/osDisk/sizeGiB", Release}, sortedPaths(w.setBy))
}
