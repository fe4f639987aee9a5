package hosted

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// Neighbourhood lists the clusters of one management cluster, in requests that a run's clusters share.
type Neighbourhood struct {
	Mgmt *kube.Client

	clusters memo.Recent[[]platform.Neighbour]
	keys     memo.Map[string, *rsa.PrivateKey]
}

// Share has the cluster learn of its neighbours here.
func (h *Neighbourhood) Share(c *platform.Cluster) {
	c.Neighbours = func(ctx context.Context) ([]platform.Neighbour, error) {
		if c.Unknown != nil {
			return nil, nil //nolint:nilerr // The run has said that it goes on without the management cluster.
		}
		const fresh = 2 * time.Second
		all, err := h.clusters.Get(time.Now().Add(-fresh), func() ([]platform.Neighbour, error) { return h.list(ctx) })
		return slices.DeleteFunc(slices.Clone(all), func(n platform.Neighbour) bool { return n.Title() == c.Title() }), err
	}
}

func (h *Neighbourhood) list(ctx context.Context) ([]platform.Neighbour, error) {
	var records corev1.ConfigMapList
	hosted, err := All(ctx, h.Mgmt)
	if err := errors.Join(err, h.Mgmt.List(ctx, &records, client.HasLabels{recordLabel})); err != nil {
		return nil, fmt.Errorf("list the other clusters: %w", err)
	}
	byTitle := map[string]platform.Neighbour{}
	for i := range hosted {
		n := platform.Neighbour{Name: hosted[i].Name, Namespace: hosted[i].Namespace, Hosted: &hosted[i]}
		byTitle[n.Title()] = n
	}
	for i := range records.Items {
		obj := &records.Items[i]
		n := platform.Neighbour{Name: obj.Labels[recordLabel], Namespace: obj.Namespace}
		n.Hosted = byTitle[n.Title()].Hosted
		n.Record, _ = decodeRecord(obj) // That cluster's own tasks report it. Its name is still taken.
		byTitle[n.Title()] = n
	}
	return slices.SortedFunc(maps.Values(byTitle), func(a, b platform.Neighbour) int {
		return strings.Compare(a.Title(), b.Title())
	}), nil
}
