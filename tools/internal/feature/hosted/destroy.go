package hosted

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/hosted/readiness"
)

func (s *submission) orphans() string {
	return fmt.Sprintf("namespace %s, and the machines, disks, addresses and DNS records that the cluster has not yet removed",
		ControlPlaneNamespace(s.c.Namespace, s.c.Name))
}

func (s *submission) beforeDestroy(ctx context.Context) ([]string, error) {
	pools, err := s.c.PoolsAsOf(ctx, time.Time{})
	var notes []string
	for _, pool := range pools {
		notes = append(notes, fmt.Sprintf("with node pool %s and its %s", pool.Name, phrase.Count(int(pool.Status.Replicas), "node")))
	}
	notes = append(notes, "with its workloads, volumes and load balancers")
	lost, lostErr := s.cloud.LostMachines(ctx)
	switch {
	case lost == nil:
	case lost.Delete == nil:
		notes = append(notes, fmt.Sprintf("%s, so hcpkit releases the %ss that would wait for it", lost.Why, lost.Kind.Kind))
	default:
		notes = append(notes, lost.Why+", so hcpkit deletes the machines in the cluster's place")
	}
	if settings.Force.Of(s.c.Settings) {
		notes = append(notes, "FORCE=1: if it hangs, its finalizers are removed. That will orphan "+s.orphans())
	}
	return notes, errors.Join(err, lostErr)
}

func (s *submission) destroy(ctx context.Context) error {
	// Even with FORCE=1 a deletion gets its chance, unless an earlier run has seen it hang.
	patience := min(settings.Timeout.Of(s.c.Settings)/2, 10*time.Minute)
	if s.live.DeletionTimestamp != nil {
		patience = 0
	}
	forceAt := time.Now().Add(patience)

	lost := lostMachines{cloud: s.cloud, mgmt: s.c.Mgmt, namespace: ControlPlaneNamespace(s.c.Namespace, s.c.Name)}
	if err := errors.Join(lost.confirm(ctx), s.keepKey(ctx)); err != nil {
		return err
	}
	// A cluster that has lost all its rights would try its clean-up for ten minutes in vain.
	cleanUp := strconv.FormatBool(lost.known == nil || lost.known.CanCleanUp)
	hc := s.named()
	err := s.c.Mgmt.Change(ctx, hc, func() { hc.Annotations = map[string]string{hyperv1.CleanupCloudResourcesAnnotation: cleanUp} })
	if err == nil {
		err = s.c.Mgmt.Discard(ctx, hc)
	}
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	var held string
	warnings := PollWarnings(s.c.Mgmt)
	err = graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		if err := s.refresh(ctx); err != nil || s.live == nil {
			return true, err
		}
		pools, err := s.c.PoolsAsOf(ctx, time.Now().Add(-sharedFor))
		if err != nil {
			return false, err
		}
		held = readiness.HeldBy(s.live, pools, warnings(ctx, s.live))
		wait.Progress(ctx, "%s", held)
		if settings.Force.Of(s.c.Settings) && time.Now().After(forceAt) {
			return false, s.dropFinalizers(ctx, pools)
		}
		return false, lost.release(ctx)
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && held != "" {
		return fault.New("TIMEOUT passed, and it is still %s", held).
			Fix("`%s` looks for the cause; then run this task again. FORCE=1 removes the finalizers, which will orphan %s.", tasks.Doctor, s.orphans())
	}
	return err
}

func (s *submission) dropFinalizers(ctx context.Context, pools []hyperv1.NodePool) error {
	none := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	var faults []error
	for i := range pools {
		faults = append(faults, s.c.Mgmt.Discard(ctx, &pools[i]), client.IgnoreNotFound(s.c.Mgmt.Patch(ctx, &pools[i], none)))
	}
	return errors.Join(append(faults, client.IgnoreNotFound(s.c.Mgmt.Patch(ctx, s.named(), none)))...)
}
