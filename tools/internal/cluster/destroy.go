package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/report"
	"hcpkit/tools/internal/settings"
)

func (s *submission) orphans() string {
	return fmt.Sprintf("namespace %s, and the machines, disks, addresses and DNS records that the cluster has not yet removed",
		ControlPlaneNamespace(s.c.Namespace, s.c.Name))
}

func (s *submission) beforeDestroy(ctx context.Context) ([]string, error) {
	pools, err := s.c.PoolsAsOf(ctx, time.Time{})
	var notes []string
	for _, pool := range pools {
		notes = append(notes, fmt.Sprintf("with node pool %s and its %s", pool.Name, report.Count(int(pool.Status.Replicas), "node")))
	}
	notes = append(notes, "with its workloads, volumes and load balancers")
	if settings.Force.Of(s.c.Settings) {
		notes = append(notes, "FORCE=1: if it hangs, its finalizers are removed. That will orphan "+s.orphans())
	}
	return notes, err
}

func (s *submission) destroy(ctx context.Context) error {
	// Even with FORCE=1 a deletion gets its chance, unless an earlier run has seen it hang.
	patience := min(settings.Timeout.Of(s.c.Settings)/2, 10*time.Minute)
	if s.live.DeletionTimestamp != nil {
		patience = 0
	}
	forceAt := time.Now().Add(patience)

	hc := s.named()
	err := s.c.Mgmt.Change(ctx, hc, func() { hc.Annotations = map[string]string{hyperv1.CleanupCloudResourcesAnnotation: "true"} })
	if err == nil {
		err = s.c.Mgmt.Discard(ctx, hc)
	}
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	var held string
	err = graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		if err := s.refresh(ctx); err != nil || s.live == nil {
			return true, err
		}
		pools, err := s.c.PoolsAsOf(ctx, time.Now().Add(-sharedFor))
		if err != nil {
			return false, err
		}
		held = HeldBy(s.live, pools)
		graph.Progress(ctx, "%s", held)
		if settings.Force.Of(s.c.Settings) && time.Now().After(forceAt) {
			return false, s.dropFinalizers(ctx, pools)
		}
		return false, nil
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && held != "" {
		return fault.New("TIMEOUT passed, and it is still %s", held).
			Fix("`task doctor` looks for the cause; then run this task again. FORCE=1 removes the finalizers, which will orphan %s.", s.orphans())
	}
	return err
}

// HeldBy says what a cluster that is being deleted waits for.
func HeldBy(hc *hyperv1.HostedCluster, pools []hyperv1.NodePool) string {
	reason := "the operator has not finished with the control plane"
	if len(pools) > 0 {
		reason = "node pool " + pools[0].Name + " is not gone yet"
		if c := poolCondition(&pools[0], hyperv1.NodePoolAllMachinesReadyConditionType); c != nil && c.Status != "True" && c.Message != "" {
			reason += ": " + c.Message
		}
	}
	for _, kind := range []hyperv1.ConditionType{hyperv1.ReconciliationSucceeded, hyperv1.CloudResourcesDestroyed} {
		if c := meta.FindStatusCondition(hc.Status.Conditions, string(kind)); c != nil && c.Status == "False" {
			reason = c.Type + ": " + c.Message
		}
	}
	return fmt.Sprintf("held by finalizer %s (%s)", strings.Join(hc.Finalizers, ", "), reason)
}

func (s *submission) dropFinalizers(ctx context.Context, pools []hyperv1.NodePool) error {
	none := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	var faults []error
	for i := range pools {
		faults = append(faults, s.c.Mgmt.Discard(ctx, &pools[i]), client.IgnoreNotFound(s.c.Mgmt.Patch(ctx, &pools[i], none)))
	}
	return errors.Join(append(faults, client.IgnoreNotFound(s.c.Mgmt.Patch(ctx, s.named(), none)))...)
}
