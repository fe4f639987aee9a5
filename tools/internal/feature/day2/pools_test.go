package day2

import (
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/platform"
)

// onAWS is a cluster at 4.21.0 with a pool in each of two zones, and a command with those NAME, value pairs.
func onAWS(arguments ...string) *run {
	v := settings.New("/")
	for i := 0; i < len(arguments); i += 2 {
		v = v.With(settings.Given{Name: arguments[i], Text: arguments[i+1], Origin: settings.FromCommandLine})
	}
	hc := clusterAt("4.21.0")
	hc.Spec.InfraID, hc.Spec.Platform = "demo-abcde", hyperv1.PlatformSpec{Type: hyperv1.AWSPlatform, AWS: &hyperv1.AWSPlatformSpec{
		CloudProviderConfig: &hyperv1.AWSCloudProviderConfig{Zone: "us-east-1a", Subnet: &hyperv1.AWSResourceReference{ID: new("subnet-a")}},
	}}
	r := &run{Cluster: &platform.Cluster{Settings: v, Name: "demo", Namespace: "clusters"}, hc: hc}
	for _, zone := range []string{"a", "b"} {
		r.pools = append(r.pools, hyperv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "demo-us-east-1" + zone}, Spec: hyperv1.NodePoolSpec{
			Arch: "amd64", Platform: hyperv1.NodePoolPlatform{Type: hyperv1.AWSPlatform, AWS: &hyperv1.AWSNodePoolPlatform{
				InstanceType: "m5.xlarge", InstanceProfile: "their-profile", AMI: "ami-x86", Subnet: hyperv1.AWSResourceReference{ID: new("subnet-" + zone)},
			}},
		}})
	}
	return r
}

func TestNewPoolOnAWS(t *testing.T) {
	r := onAWS("ZONE", "us-east-1b", "ARCH", "arm64", "DISK_SIZE", "200")
	pool := r.newPool("arm", "arm64")
	require.NoError(t, r.applyOptions(pool, true))
	require.Equal(t, &hyperv1.AWSNodePoolPlatform{
		InstanceType: "m6g.large", InstanceProfile: "their-profile",
		Subnet: hyperv1.AWSResourceReference{ID: new("subnet-b")}, RootVolume: &hyperv1.Volume{Size: 200, Type: "gp3"},
	}, pool.Spec.Platform.AWS)

	require.ErrorContains(t, onAWS("ZONE", "us-east-1c").applyOptions(pool, true), "no subnet that is known to lie in us-east-1c")
	require.ErrorContains(t, onAWS("MARKETPLACE_IMAGE", "a:b:c:d").applyOptions(pool, true), "is for Azure")
	require.ErrorContains(t, onAWS("REPLICAS", "1", "MAX", "2").applyOptions(pool, true), "either a fixed size or autoscaling")
}

func TestOldAWSManifestIsConverted(t *testing.T) {
	manifests, err := parseManifests(`
apiVersion: hypershift.openshift.io/v1alpha1
kind: NodePool
metadata: {name: old, namespace: clusters}
spec:
  clusterName: demo
  nodeCount: 3
  platform: {type: AWS, aws: {instanceType: m5.2xlarge}}`)
	require.NoError(t, err)
	r, m := onAWS(), manifests[0]
	r.pools = nil
	require.NoError(t, r.checkBelongs(m))
	whole, pool, err := m.over(r.newPool("old", "amd64"))
	require.NoError(t, err)

	require.Equal(t, "hypershift.openshift.io/v1beta1", whole.GetAPIVersion())
	require.NotContains(t, whole.Object["spec"], "nodeCount")
	aws := pool.Spec.Platform.AWS
	require.Equal(t, []any{int32(3), hyperv1.UpgradeTypeReplace, r.hc.Spec.Release.Image, "m5.2xlarge", "demo-abcde-worker", "subnet-a"},
		[]any{*pool.Spec.Replicas, pool.Spec.Management.UpgradeType, pool.Spec.Release.Image, aws.InstanceType, aws.InstanceProfile, *aws.Subnet.ID})
}

func TestAManifestsChoiceDisplacesItsAlternative(t *testing.T) {
	manifests, err := parseManifests(`{apiVersion: hypershift.openshift.io/v1beta1, kind: NodePool, metadata: {name: a},
  spec: {autoScaling: {min: 1, max: 2}, platform: {aws: {subnet: {filters: [{name: "tag:tier", values: [x]}]}}}}}`)
	require.NoError(t, err)
	_, pool, err := manifests[0].over(onAWS().newPool("a", "amd64"))
	require.NoError(t, err)
	require.Nil(t, pool.Spec.Replicas)
	require.Nil(t, pool.Spec.Platform.AWS.Subnet.ID)
}

func TestFaultyManifests(t *testing.T) {
	const head = "apiVersion: hypershift.openshift.io/v1beta1\nkind: NodePool\nmetadata: {name: a}\n"
	for text, want := range map[string]string{
		"# nothing":                      "holds no NodePool",
		"a: [":                           "not valid YAML",
		head + "spec: {}\nspec: {}":      "not valid YAML",
		"{apiVersion: v1, kind: Secret}": "not of kind NodePool",
		"just words":                     "not of kind NodePool",
		head + "---\n" + head:            "name of its own",
		head + "spec: {nodeCount: 1, autoScaling: {min: 1, max: 2}}": "not both",
		"{apiVersion: v9, kind: NodePool, metadata: {name: a}}":      "apiVersion must be",
	} {
		_, err := parseManifests(text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestFurtherMachines(t *testing.T) {
	fixed := func(n int32) func(*hyperv1.NodePoolSpec) {
		return func(s *hyperv1.NodePoolSpec) { s.Replicas, s.AutoScaling = &n, nil }
	}
	upTo := func(n int32) func(*hyperv1.NodePoolSpec) {
		return func(s *hyperv1.NodePoolSpec) {
			s.Replicas, s.AutoScaling = nil, &hyperv1.NodePoolAutoScaling{Min: 1, Max: n}
		}
	}
	for name, c := range map[string]struct {
		from, to func(*hyperv1.NodePoolSpec)
		want     int
	}{
		"growing":                        {fixed(3), fixed(5), 2},
		"shrinking":                      {fixed(3), fixed(1), 0},
		"again, while nodes are booting": {fixed(5), fixed(5), 0},
		"up to the autoscaler's ceiling": {fixed(3), upTo(10), 7},
		"fixed below the old ceiling":    {upTo(10), fixed(5), 2},
		"another size":                   {fixed(3), func(s *hyperv1.NodePoolSpec) { s.Platform.AWS.InstanceType = "r5.large" }, 3},
		"replacing, with one to spare":   {fixed(3), func(s *hyperv1.NodePoolSpec) { s.Platform.AWS.AMI = "ami-new" }, 1},
	} {
		before := &onAWS().pools[0]
		c.from(&before.Spec)
		before.Status.Replicas = 3
		after := before.DeepCopy()
		c.to(&after.Spec)
		require.Equal(t, c.want, furtherMachines(before, after), name)
	}
}

func TestMarks(t *testing.T) {
	r := onAWS("LABELS", "example.com/a=,b-", "TAINTS", "x=2:noschedule,y-,z:NoExecute")
	spec := &r.pools[0].Spec
	spec.NodeLabels, spec.Taints = map[string]string{"b": "1", "c": "1"}, []hyperv1.Taint{{Key: "x", Value: "1", Effect: "NoSchedule"}, {Key: "y", Effect: "NoExecute"}}
	require.NoError(t, r.applyOptions(&r.pools[0], false))
	require.Equal(t, map[string]string{"example.com/a": "", "c": "1"}, spec.NodeLabels)
	require.Equal(t, []hyperv1.Taint{{Key: "x", Value: "2", Effect: "NoSchedule"}, {Key: "z", Effect: "NoExecute"}}, spec.Taints)

	for _, bad := range [][2]string{{"LABELS", "a"}, {"LABELS", "a=b-"}, {"LABELS", "$(id)=1"}, {"LABELS", "a=1,a=2"}, {"TAINTS", "a=b"}, {"TAINTS", "a=b:Never"}} {
		checks := onAWS(bad[0], bad[1]).Settings.Checks("", settings.Uses{Arguments: poolOptions})
		require.Equal(t, "setting/"+bad[0], checks[len(checks)-1].Name, bad)
	}
}
