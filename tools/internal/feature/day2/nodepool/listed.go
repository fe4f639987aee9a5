package nodepool

import (
	"cmp"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/applied"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// Listed is an entry under a cluster's nodePools in a fleet file.
type Listed struct {
	fleetfile.Pool
	Cluster *platform.Cluster
	// Fleet is the fleet's name.
	Fleet string
}

// Manifest is a pool to submit.
type Manifest = hosted.Manifest[*hyperv1.NodePool]

// Now is the pool with the release that the cluster runs. own are the cluster's manifests, whose first pool it takes after.
func (l Listed) Now(own hosted.Manifests) (Manifest, error) {
	return l.build(own, "")
}

// Wanted is Now with the release that the settings name.
func (l Listed) Wanted(own hosted.Manifests) (Manifest, error) {
	return l.build(own, l.Cluster.Config.Release)
}

func (l Listed) build(own hosted.Manifests, release string) (Manifest, error) {
	pool, err := New(l.Described(), cmp.Or(l.Cluster.Existing, own.Cluster.Typed), FirstPools(own), l.Name)
	if err != nil {
		return Manifest{}, err
	}
	pool.Spec.Release.Image = cmp.Or(release, pool.Spec.Release.Image)
	kube.AddLabels(pool, map[string]string{kube.FleetLabel: l.Fleet})
	m, err := hosted.Merge(pool, nil)
	if err != nil {
		return m, err
	}
	m.Wanted, err = applied.WantListed(l.Settings, m.Sent, own.Pools[0].Wanted)
	return m, err
}

// Described is the cluster with the pool's settings.
func (l Listed) Described() *platform.Cluster {
	c := *l.Cluster
	c.Resolve(l.Settings.With(settings.Given{Name: settings.InfraID.Name, Text: c.InfraID, Origin: "the cluster"}))
	return &c
}

// FirstPools are those among a cluster's manifests.
func FirstPools(own hosted.Manifests) (pools day2.Pools) {
	for _, pool := range own.Pools {
		pools = append(pools, *pool.Typed)
	}
	return pools
}
