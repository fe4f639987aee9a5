package day2

import (
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
)

func TestWhatAPatchDoesToRunningNodes(t *testing.T) {
	const release = `"release": {"image": "new"}`
	for _, c := range []struct {
		upgrades   hyperv1.UpgradeType
		spec, want string
	}{
		{hyperv1.UpgradeTypeReplace, `"replicas": 5`, ""},
		{hyperv1.UpgradeTypeReplace, `"nodeLabels": {"a": "b"}`, ""},
		{hyperv1.UpgradeTypeReplace, `"replicas": 2`, "removes 1 node"},
		{hyperv1.UpgradeTypeReplace, `"replicas": null, "autoScaling": {"min": 1, "max": 2}`, "removes 1 node"},
		{hyperv1.UpgradeTypeReplace, release, "replaces 3 nodes"},
		{hyperv1.UpgradeTypeReplace, release + `, "replicas": 1`, "removes 2 nodes and replaces 1 node"},
		{hyperv1.UpgradeTypeReplace, release + `, "replicas": 0`, "removes 3 nodes"},
		{hyperv1.UpgradeTypeInPlace, release, "reboots 3 nodes"},
	} {
		pool := &hyperv1.NodePool{}
		pool.Spec.Replicas, pool.Status.Replicas, pool.Spec.Management.UpgradeType = new(int32(3)), 3, c.upgrades
		got, err := disruptionByPatch(pool, []byte(`{"spec": {`+c.spec+`}}`))
		require.NoError(t, err)
		require.Equal(t, c.want, got, c.spec)
	}
}
