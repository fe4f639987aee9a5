package karmadasim

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/karmadatools"
)

// controllers play karmada-controller-manager and karmada-scheduler.
type controllers struct {
	client.Client
	host *host

	// The rest is the controller manager's memory, which it loses when it stops.
	links map[types.UID]*link
	// sent holds, for each Work, the version of what it was last made from.
	// Karmada acts on changes, so until the next one it does not put back a Work that someone edits or deletes.
	sent map[string]string
}

// round is one pass over the control plane's objects.
type round struct {
	*controllers
	clusters []*cluster
	bindings []*binding
	works    []*work
}

func (c *controllers) sync(ctx context.Context) (err error) {
	managing := c.host.serves(ctx, karmadatools.ControllerManager)
	scheduling := c.host.serves(ctx, karmadatools.Scheduler)
	if !managing || c.links == nil {
		c.links, c.sent = map[types.UID]*link{}, map[string]string{}
	}
	if !managing && !scheduling || !c.host.serves(ctx, karmadatools.APIServer) {
		return nil
	}
	r := &round{controllers: c}
	var errs [3]error
	r.clusters, errs[0] = list[cluster](ctx, c, clusterKind)
	r.bindings, errs[1] = list[binding](ctx, c, bindingKind)
	r.works, errs[2] = list[work](ctx, c, workKind)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if managing {
		err = errors.Join(approveAgents(ctx, c), r.syncClusters(ctx), r.detect(ctx))
	}
	if scheduling {
		for _, b := range r.bindings {
			err = errors.Join(err, r.schedule(ctx, b))
		}
	}
	if managing {
		err = errors.Join(err, r.sendAll(ctx))
	}
	return err
}

// member is nil for a cluster that has left.
func (r *round) member(name string) *cluster {
	if at := slices.IndexFunc(r.clusters, func(cl *cluster) bool { return cl.Name == name }); at >= 0 {
		return r.clusters[at]
	}
	return nil
}

func (r *round) worksOf(cl *cluster) []*work {
	return slices.DeleteFunc(slices.Clone(r.works), func(w *work) bool { return w.Namespace != namespacePrefix+cl.Name })
}
