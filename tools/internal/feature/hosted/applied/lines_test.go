package applied

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
)

// Each line is also read back from a settings file, after which nothing may differ.
func TestDay2sLineSettlesItsWarning(t *testing.T) {
	for _, c := range []struct{ made, day2, line string }{
		{"", "{spec: {replicas: 3}}", "NODE_POOL_REPLICAS=3"},
		{"VM_SIZE=big", "{spec: {platform: {azure: {vmSize: huge}}}}", "VM_SIZE=huge"},
		{"NODE_POOL_REPLICAS=1", toAutoscale, `NODEPOOL_PATCH='{"spec":{"autoScaling":{"max":3,"min":1}}}'`},
		{autoscaled, "{spec: {replicas: 4, autoScaling: null}}", `NODEPOOL_PATCH='{"spec":{"replicas":4}}'`},
		{"NODEPOOL_PATCH={spec: {nodeLabels: {a: b, c: d}}}", "{spec: {nodeLabels: {a: null, e: f}}}",
			`NODEPOOL_PATCH='{"spec":{"nodeLabels":{"a":null,"c":"d","e":"f"}}}'`},
		{"", "{spec: {release: {image: 'quay.io/ocp:4.20.0-multi'}}}",
			`NODEPOOL_PATCH='{"spec":{"release":{"image":"quay.io/ocp:4.20.0-multi"}}}'`},
	} {
		made := wantPool(t, "demo", c.made)
		live, lines := byDay2(t, made.Source, made.Object, c.day2)
		require.Equal(t, "put this in .env:\n"+c.line, lines.String())

		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, ".env"), []byte(c.line+"\n"), 0o600))
		read, err := settings.Invocation{Dir: dir}.Load()
		require.NoError(t, err)
		now := c.made
		for _, s := range settings.All() {
			if read.IsSet(s) {
				now += ";" + s.Name + "=" + read.Text(s)
			}
		}
		assert.Empty(t, verdicts(compare(t, wantPool(t, "demo", now), live)), c.line)
	}
}

func TestLines(t *testing.T) {
	file := filepath.Join(t.TempDir(), "pool.yaml")
	require.NoError(t, os.WriteFile(file, []byte("spec: {replicas: 2}\n"), 0o600))
	inFleet := func(w Wanted) Wanted {
		w.InFleet = true
		return w
	}
	const (
		upgrade      = "{spec: {release: {image: 'quay.io/ocp:4.21.1-multi'}}}"
		clusterEntry = "put this in the cluster's entry in the fleet file:\n"
		poolEntry    = "put this in the pool's entry in the fleet file"
	)
	for _, c := range []struct {
		w           Wanted
		day2, lines string
	}{
		{wantCluster(t, ""), upgrade, "put this in .env:\nRELEASE_IMAGE=4.21.1"},
		{wantCluster(t, ""), "{spec: {release: {image: 'other.io/x:4.21.1'}}}", "put this in .env:\nRELEASE_IMAGE=other.io/x:4.21.1"},
		{inFleet(wantCluster(t, "")), upgrade, clusterEntry + "RELEASE_IMAGE: 4.21.1"},
		{inFleet(wantPool(t, "demo", "")), toAutoscale, clusterEntry + `NODEPOOL_PATCH: '{"spec":{"autoScaling":{"max":3,"min":1}}}'`},
		{wantPool(t, "demo-1", "AVAILABILITY_ZONES=1,2"), "{spec: {replicas: 3}}",
			"put this in .env, where it holds for every zone's pool:\nNODE_POOL_REPLICAS=3"},
		{wantPool(t, "demo", "NODEPOOL_PATCH="+file), toAutoscale,
			"merge this into " + file + ", in place of the pool's size there:\nspec:\n  autoScaling:\n    max: 3\n    min: 1"},
		{wantListed(t, "REPLICAS=2", "{}"), toAutoscale, poolEntry + ", in place of REPLICAS:\nMIN: 1\nMAX: 3"},
		{wantListed(t, "LABELS=a=b", "{nodeLabels: {a: b}}"), "{spec: {nodeLabels: {c: d}, taints: [{key: e, effect: NoSchedule}]}}",
			poolEntry + ":\nLABELS: 'a=b,c=d'\nTAINTS: 'e=:NoSchedule'"},
		{wantListed(t, "", "{}"), "{spec: {nodeDrainTimeout: 1m}}", ""},
	} {
		_, lines := byDay2(t, c.w.Source, c.w.Object, c.day2)
		assert.Equal(t, c.lines, lines.String())
	}

	_, lines := byDay2(t, wantCluster(t, "RELEASE_IMAGE=4.21.1").Source, wantCluster(t, "").Object, upgrade)
	assert.Empty(t, lines, "the file has led the upgrade")
}
