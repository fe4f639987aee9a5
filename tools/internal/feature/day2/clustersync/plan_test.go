package clustersync

import (
	"context"
	"slices"
	"strings"
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/pending"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/applied"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/azurerules"
)

// zonal makes one pool for each zone.
type zonal struct {
	platform.Foundation
	v *settings.Values
}

func (z zonal) Shape(_ context.Context, _ pending.Fill, _ *hyperv1.HostedCluster, template *hyperv1.NodePool) platform.Shaped {
	var s platform.Shaped
	for _, zone := range settings.AvailabilityZones.Of(z.v) {
		pool := template.DeepCopy()
		pool.Name = "zone-" + zone
		pool.Spec.Platform.Azure = azurerules.DefaultMachine(settings.VMSize.Of(z.v), "subnet")
		s.Pools = append(s.Pools, pool)
	}
	return s
}

// build takes settings that are separated by semicolons.
func build(t *testing.T, lines string) (*platform.Cluster, hosted.Manifests) {
	v := settings.New(t.TempDir())
	for line := range strings.SplitSeq("PREFIX=demo; RELEASE_IMAGE=4.21.0; AVAILABILITY_ZONES=1; "+lines, ";") {
		name, text, _ := strings.Cut(strings.TrimSpace(line), "=")
		v = v.With(settings.Given{Name: name, Text: text, Origin: ".env"})
	}
	c := &platform.Cluster{}
	c.Resolve(v)
	own, err := hosted.Build(t.Context(), c, zonal{v: v}, pending.Text.OrEmpty)
	require.NoError(t, err)
	return c, own
}

// planFor is the sync to the settings now, of a cluster that was made with the settings then, and has all its nodes.
func planFor(t *testing.T, then, now string, meddle func(*unstructured.Unstructured)) (*Plan, error) {
	_, made := build(t, then)
	c, own := build(t, now)
	sides := applied.Sides{Cluster: own.Cluster.Wanted, LiveCluster: made.Cluster.Sent}
	for _, pool := range own.Pools {
		sides.First = append(sides.First, pool.Wanted)
	}
	var pools day2.Pools
	for _, pool := range made.Pools {
		nodes := int64(platform.MaxNodes(pool.Typed))
		require.NoError(t, unstructured.SetNestedField(pool.Sent.Object, nodes, "status", "replicas"))
		if meddle != nil {
			meddle(pool.Sent)
		}
		typed, err := kube.Decode[hyperv1.NodePool](pool.Sent)
		require.NoError(t, err)
		sides.LivePools, pools = append(sides.LivePools, pool.Sent), append(pools, *typed)
	}
	compared, err := applied.CompareCluster(sides)
	require.NoError(t, err)
	c.Existing = made.Cluster.Typed
	return Prepare(t.Context(), day2.NewRun(nil, c, pools, graph.NewBuilder()), compared, Manifests{own, own}, nil)
}

// summary lists the plan's writes, each with what it does to nodes.
func summary(p *Plan) string {
	var writes []string
	note := func(words ...string) { writes = append(writes, strings.TrimSpace(strings.Join(words, " "))) }
	if p.cluster.Patch != nil {
		disrupts, _ := rollsAllPools(p.cluster, p.Pools)
		note("patch cluster", disrupts)
	}
	for _, pool := range p.added {
		note("add", pool.Typed.Name)
	}
	for _, pool := range p.kept {
		if pool.changesFields() {
			note("patch", pool.after.Name, disruption(pool))
		}
	}
	for _, pool := range p.removed {
		note("delete", pool.Name)
	}
	return strings.Join(writes, "; ")
}

func TestWhatAnEditLeadsTo(t *testing.T) {
	const inPlace = "NODEPOOL_PATCH={spec: {management: {upgradeType: InPlace}}}"
	for _, c := range []struct {
		then, now, want string
		machines        int
	}{
		{"", "", "", 0},
		{"", "VM_SIZE=Standard_D8s_v5", "patch zone-1 replaces 2 nodes", 1},
		{inPlace, inPlace + "; VM_SIZE=Standard_D8s_v5", "patch zone-1", 1},
		{"", "NODE_POOL_REPLICAS=3", "patch zone-1", 1},
		{"", "NODE_POOL_REPLICAS=1", "patch zone-1 removes 1 node", 0},
		{"NODE_POOL_REPLICAS=3", "", "patch zone-1 removes 1 node", 0},
		{"", "AVAILABILITY_ZONES=2", "add zone-2; delete zone-1", 1},
		{"", "NODEPOOL_PATCH={spec: {nodeLabels: {a: b}}}", "patch zone-1", 0},
		{"", "NODEPOOL_PATCH={spec: {osImageStream: {name: rhel-10}}}", "patch zone-1 may replace 2 nodes", 0},
		{"", "CLUSTER_PATCH={spec: {channel: fast-4.21}}", "patch cluster", 0},
		{"CLUSTER_PATCH={spec: {configuration: {proxy: {httpProxy: 'http://p'}}}}", "", "patch cluster replaces 2 nodes", 0},
	} {
		p, err := planFor(t, c.then, c.now, nil)
		require.NoError(t, err, c)
		require.Equal(t, c.want, summary(p), c)
		require.Len(t, p.Machines(), c.machines, c)
	}
}

func TestWhatIsRefused(t *testing.T) {
	const kms = "CLUSTER_PATCH={spec: {secretEncryption: {type: kms, aescbc: null, kms: {provider: Azure}}}}"
	for _, c := range []struct{ then, now, want string }{
		// The CRD's rules pass these three, since the field is missing on one side.
		{"CLUSTER_PATCH={spec: {fips: true}}", "", "spec.fips of HostedCluster"},
		{"", "CLUSTER_PATCH={spec: {networking: {apiServer: {port: 7443}}}}", "spec.networking.apiServer.port"},
		{"", "CLUSTER_PATCH={spec: {etcd: {managed: {storage: {persistentVolume: {storageClassName: x}}}}}}", "etcd.managed.storage"},
		{"", "NODEPOOL_PATCH={spec: {management: {upgradeType: InPlace}}}", "spec.management.upgradeType of NodePool"},
		{"", "ARCH=arm64", "spec.arch"},
		{kms, "", "cannot be read without its key"},
	} {
		_, err := planFor(t, c.then, c.now, nil)
		require.ErrorContains(t, err, c.want, c)
	}
}

func TestAPoolWithoutARecordIsNeverDeleted(t *testing.T) {
	p, err := planFor(t, "", "AVAILABILITY_ZONES=2", func(pool *unstructured.Unstructured) { applied.Forget(pool) })
	require.NoError(t, err)
	require.Equal(t, "add zone-2", summary(p))
}

func TestTheAutoscalerKeepsAPoolThatTheSettingsNeverGaveIt(t *testing.T) {
	autoscale := func(pool *unstructured.Unstructured) {
		unstructured.RemoveNestedField(pool.Object, "spec", "replicas")
		bounds := map[string]any{"min": int64(2), "max": int64(9)}
		require.NoError(t, unstructured.SetNestedMap(pool.Object, bounds, "spec", "autoScaling"))
	}
	p, err := planFor(t, "NODE_POOL_REPLICAS=2", "NODE_POOL_REPLICAS=1", autoscale)
	require.NoError(t, err)
	require.Empty(t, summary(p))
	require.Contains(t, check.Run(t.Context(), p.Job.Checks)[0].Message, "stays autoscaled from 2 to 9")
}

func TestNodesGoOnlyOnceTheOthersAreReady(t *testing.T) {
	for _, wait := range []string{"WAIT=1", "WAIT=0"} {
		p, err := planFor(t, "AVAILABILITY_ZONES=1,2", "AVAILABILITY_ZONES=2,3; NODE_POOL_REPLICAS=1; "+wait, nil)
		require.NoError(t, err)
		b := graph.NewBuilder()
		p.Add(b, nil)
		whole, err := b.Graph()
		require.NoError(t, err)
		follows := func(id, earlier string) bool {
			needs := whole.WithNeeds(func(s *graph.Step) bool { return s.ID == "day2/"+id }).Steps()
			return slices.ContainsFunc(needs, func(s *graph.Step) bool { return s.ID == "day2/"+earlier })
		}
		require.True(t, follows("nodepool/zone-3", "control-plane"), wait)
		require.True(t, follows("nodepool/zone-1", "nodes/zone-3"), "the deletion, with %s", wait)
		require.True(t, follows("nodepool/zone-2", "nodes/zone-3"), "the shrinking, with %s", wait)
	}
}
