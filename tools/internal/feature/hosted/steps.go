package hosted

import (
	"context"
	"errors"
	"slices"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// The cluster's phase, and the steps that others refer to.
const (
	Phase      = "cluster"
	SubmitStep = "cluster/hosted-cluster"
	PoolsStep  = "cluster/node-pools"
	WaitStep   = "cluster/ready"
)

// poolsCreated marks a cluster whose first pools have been made. From then on
// its pools are day 2's, and one that is deleted stays deleted.
const poolsCreated = "hcpkit/node-pools-created"

// adopted marks a cluster that was made elsewhere.
const adopted = "hcpkit/adopted"

func namespaceStep(c *platform.Cluster) string { return "cluster/namespace/" + c.Namespace }

// Steps submit the cluster once the cloud is ready and the steps in before are done. They need the Foundation.
func Steps(c *platform.Cluster, cloud platform.Cloud, before ...string) []*graph.Step {
	s := &submission{c: c, cloud: cloud}
	steps := secretSteps(c)
	steps = append(steps, &graph.Step{
		Name: SubmitStep, Title: "HostedCluster " + c.Namespace + "/" + c.Name,
		Needs: slices.Concat(graph.Names(steps), []string{namespaceStep(c)}, cloud.Ready(), before),
		Look:  s.lookCluster, Apply: s.applyCluster,
		BeforeRemove: s.beforeDestroy, Remove: s.destroy,
		Explain: func() []string { return s.explain(func(all []client.Object) []client.Object { return all[:1] }) },
		ExplainRemove: func() []string {
			hc := s.named()
			return append(s.explainKeepKey(), kube.OC(hc, "annotate", "--overwrite", hyperv1.CleanupCloudResourcesAnnotation+"=true"), kube.OC(hc, "delete", "--wait"))
		},
	}, &graph.Step{
		Name: PoolsStep, Title: "node pools of " + c.Name, Needs: []string{SubmitStep},
		Look: s.lookPools, Apply: s.applyPools,
		Explain: func() []string {
			return append(s.explain(func(all []client.Object) []client.Object { return all[1:] }), kube.OC(s.named(), "annotate", poolsCreated+"=true"))
		},
	})
	return graph.For(c.Name, Phase, steps...)
}

type submission struct {
	c     *platform.Cluster
	cloud platform.Cloud
	// live is the HostedCluster as last seen, or nil.
	live *hyperv1.HostedCluster
}

func (s *submission) named() *hyperv1.HostedCluster {
	return &hyperv1.HostedCluster{ObjectMeta: metav1.ObjectMeta{Namespace: s.c.Namespace, Name: s.c.Name}}
}

func (s *submission) refresh(ctx context.Context) error {
	s.live = &hyperv1.HostedCluster{}
	found, err := s.c.Mgmt.Find(ctx, s.c.Namespace, s.c.Name, s.live)
	if !found {
		s.live = nil
	}
	return err
}

func (s *submission) lookCluster(ctx context.Context) (graph.State, error) {
	if err := s.refresh(ctx); err != nil {
		return graph.State{}, err
	}
	want, unbuildable := Build(s.c, s.cloud)
	if s.live == nil {
		if unbuildable == nil {
			unbuildable = errors.Join(s.tryPatches(ctx, want), s.takenPools(ctx, want))
		}
		return graph.State{Conflict: unbuildable}, nil
	}
	state := kube.Standing(s.live, s.c.Settings)
	state.UID, state.Conflict = string(s.live.UID), unbuildable
	if s.live.DeletionTimestamp != nil {
		state.Conflict = fault.New("cluster %s is being deleted", s.c.Name).Fix("Finish that with `%s`, then create it again.", tasks.ClusterDestroy)
	}
	if state.Conflict != nil {
		return state, nil //nolint:nilerr // A conflict refuses a setup, but must not stop a teardown.
	}
	state.Conflict = immutableChanges(s.c, want.Cluster.Typed, s.live)
	switch diffs := identityDiffs(want.Cluster.Typed, s.live); {
	case len(diffs) == 0:
	case s.mayRewire():
		if state.Diffs = diffs; s.live.Annotations[adopted] != "" {
			state.AllowedBy = fault.Force
		}
	default:
		state.Left = diffs
		state.Advice = fault.Advise("The cluster keeps the identities that it was made with. Once it is adopted, FORCE=1 has it use hcpkit's.")
	}
	if state.AllowedBy == fault.Adopt {
		state.Diffs = append(state.Diffs, adoption)
	}
	return state, nil
}

// mayRewire reports whether the live cluster may be given other identities. One that was made elsewhere works with its own.
func (s *submission) mayRewire() bool {
	return kube.Owned(s.live) && (s.live.Annotations[adopted] == "" || settings.Force.Of(s.c.Settings))
}

// tryPatches has the API server judge the user's patches, where it has the CRDs already.
func (s *submission) tryPatches(ctx context.Context, want Manifests) error {
	var faults []error
	for i, obj := range want.Objects()[:min(2, len(want.Pools)+1)] {
		setting := []*settings.Setting{settings.ClusterPatch.Setting, settings.NodePoolPatch.Setting}[i]
		if !s.c.Settings.IsSet(setting) {
			continue
		}
		if err := Try(ctx, s.c.Mgmt, obj); err != nil {
			faults = append(faults, fault.New("%s: %w", setting.Name, err).Fix("Correct the patch; `%s` shows its result.", tasks.ClusterRender))
		}
	}
	return errors.Join(faults...)
}

func (s *submission) applyCluster(ctx context.Context, seen graph.State) error {
	want, err := Build(s.c, s.cloud)
	if err != nil {
		return err
	}
	if !seen.Exists {
		return errors.Join(Submit(ctx, s.c.Mgmt, want.Cluster.Sent), s.refresh(ctx))
	}
	return s.c.Mgmt.Change(ctx, s.live, func() {
		if s.mayRewire() && identitiesOf(s.live) != nil {
			*identitiesOf(s.live) = *identitiesOf(want.Cluster.Typed)
		}
		if !kube.Owned(s.live) {
			kube.AddLabels(s.live, map[string]string{kube.OwnerLabel: kube.Owner})
			metav1.SetMetaDataAnnotation(&s.live.ObjectMeta, poolsCreated, "true")
			metav1.SetMetaDataAnnotation(&s.live.ObjectMeta, adopted, "true")
		}
	})
}

func (s *submission) lookPools(ctx context.Context) (graph.State, error) {
	if s.live == nil || kube.Owned(s.live) && s.live.Annotations[poolsCreated] == "" {
		return graph.State{}, nil
	}
	state := graph.State{Exists: true}
	if !s.c.Settings.IsSet(settings.Arch) {
		return state, nil
	}
	pools, err := s.c.PoolsAsOf(ctx, time.Time{})
	arch := settings.Arch.Of(s.c.Settings)
	if i := slices.IndexFunc(pools, func(p hyperv1.NodePool) bool { return p.Name == s.c.Name && p.Spec.Arch != arch }); i >= 0 {
		state.Conflict = fault.New("ARCH is %s, but node pool %s is %s, which cannot be changed", arch, pools[i].Name, pools[i].Spec.Arch).
			Fix("Restore ARCH, and add a pool with `%s`.", tasks.Day2NodePoolAdd)
	}
	return state, err
}

func (s *submission) applyPools(ctx context.Context, _ graph.State) error {
	want, err := Build(s.c, s.cloud)
	if err != nil {
		return err
	}
	for _, pool := range want.Pools {
		var live hyperv1.NodePool
		if err := Submit(ctx, s.c.Mgmt, pool.Sent); err != nil {
			return err
		}
		if err := s.c.Mgmt.Get(ctx, client.ObjectKeyFromObject(pool.Typed), &live); err != nil {
			return err
		}
		if live.Spec.ClusterName != s.c.Name {
			return fault.New("node pool %s already belongs to cluster %s", live.Name, live.Spec.ClusterName).
				Fix("Add this cluster's pool under another name with `%s`.", tasks.Day2NodePoolAdd)
		}
	}
	hc := s.named()
	return s.c.Mgmt.Change(ctx, hc, func() { hc.Annotations = map[string]string{poolsCreated: "true"} })
}

func (s *submission) explain(pick func([]client.Object) []client.Object) []string {
	want, err := Build(s.c, s.cloud)
	if err != nil {
		return []string{shell.Unshowable(err)}
	}
	return kube.ExplainCreate(pick(want.Objects())...)
}
