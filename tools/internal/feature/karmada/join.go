package karmada

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

type joiner struct {
	*member
	mode Mode
	spec registrationSpec
	// foreign is set for a cluster that someone else has joined already. Nothing is written for it.
	foreign bool
}

// Join returns the steps that make c a member, once the steps in needs are done. The cluster
// need not exist yet. An empty mode means the one that it joined in before, or else Push.
func Join(c *platform.Cluster, p *Plane, mode Mode, needs ...string) []*graph.Step {
	j := &joiner{member: newMember(c, p), mode: mode}
	if j.recorded != nil {
		j.mode = cmp.Or(j.mode, j.recorded.Mode)
	}
	j.mode = cmp.Or(j.mode, Push)

	steps := []*graph.Step{j.accessStep(), j.credentialsStep(), j.registrationStep()}
	if j.mode == Pull {
		steps = append(steps, j.agentRightsStep(), j.agentStep())
	}
	for _, step := range steps {
		step.Look = j.unlessForeign(step.Look)
	}
	steps = append([]*graph.Step{j.membershipStep()}, steps...)
	if settings.Wait.Of(c.Settings) {
		steps = append(steps, j.readyStep())
	}
	return chain(c.Name, needs, steps)
}

// JoinAsked is Join for a cluster whose KARMADA_MEMBER asks for it, and empty for any other.
// With WAIT=0 there is no step to come after, so it only warns.
func JoinAsked(c *platform.Cluster, p *Plane, after string) ([]*graph.Step, []check.Check) {
	switch mode := asked(c.Settings); {
	case mode == "":
		return nil, nil
	case !settings.Wait.Of(c.Settings):
		return nil, []check.Check{check.Known("karmada/asked", c.Name,
			fault.Warn("with WAIT=0 the cluster is not joined to Karmada").Fix("Run `%s` once it is up.", tasks.KarmadaJoin))}
	default:
		return Join(c, p, mode, after), []check.Check{p.access()}
	}
}

func (j *joiner) unlessForeign(look func(context.Context) (graph.State, error)) func(context.Context) (graph.State, error) {
	return func(ctx context.Context) (graph.State, error) {
		if j.hosted == nil || j.foreign {
			return graph.State{Exists: j.foreign, Foreign: j.foreign}, nil
		}
		return look(ctx)
	}
}

func (j *joiner) membershipStep() *graph.Step {
	return &graph.Step{
		Name: "karmada/membership", Title: "record of Karmada membership on HostedCluster " + j.cluster.Name,
		Look: j.lookAtMembership,
		Apply: func(ctx context.Context, state graph.State) error {
			err := graph.Poll(ctx, func(ctx context.Context) (_ bool, err error) {
				if j.hosted == nil {
					wait.Progress(ctx, "waiting for the cluster to be available")
					state, err = j.lookAtMembership(ctx)
				}
				return j.hosted != nil, cmp.Or(err, state.Conflict)
			})
			if err != nil || j.foreign {
				return err
			}
			return j.record(ctx, new(j.membership()))
		},
		Explain: func() []string {
			return append(j.explainKubeconfigs(), shell.Capture("MEMBER_ID", onMember("oc get namespace kube-system --output 'jsonpath={.metadata.uid}'")),
				shell.Capture("MEMBER_API", onMember("oc whoami --show-server")))
		},
	}
}

func (j *joiner) membership() membership {
	return membership{Name: j.name, Mode: j.mode, ID: j.id, Plane: j.plane.uid, Server: j.plane.Config.Host}
}

// lookAtMembership connects to both sides, and finds every reason not to join.
func (j *joiner) lookAtMembership(ctx context.Context) (graph.State, error) {
	if err := cmp.Or(j.faulty, j.name.check()); err != nil {
		return graph.State{}, err
	}
	if err := j.reachPlane(ctx); err != nil {
		return graph.State{}, err
	}
	hc, err := j.reachHosted(ctx)
	if err == nil && j.hosted != nil {
		err = j.describe(ctx, hc)
	}
	if err != nil {
		return graph.State{}, err
	}
	registered, err := list[registration](ctx, j.plane.Client, clusterKind, "")
	if err != nil {
		return graph.State{}, err
	}
	if j.hosted == nil && j.recorded != nil {
		j.id = j.recorded.ID
	}
	if err := j.refusal(registered); err != nil {
		return graph.State{}, err
	}
	for _, r := range registered {
		j.foreign = j.foreign || r.Name == string(j.name) && !j.name.owns(&r.ObjectMeta)
	}
	if j.foreign {
		return graph.State{Exists: true, Foreign: true}, nil
	}
	return graph.State{Exists: j.recorded != nil, Unfinished: j.recorded != nil && (j.hosted == nil || *j.recorded != j.membership())}, nil
}

func (j *joiner) refusal(registered []registration) error {
	rejoin := func(format string, args ...any) error {
		return fault.New(format, args...).Fix("Run `%s` first. That takes Karmada's workloads off the cluster.", tasks.KarmadaUnjoin)
	}
	v := j.cluster.Settings
	if name := settings.KarmadaMemberName.Of(v); v.IsSet(settings.KarmadaMemberName) && name != string(j.name) {
		return rejoin("the cluster has joined as %s, and cannot be renamed to %s", j.name, name)
	}
	if j.recorded != nil && j.recorded.Mode != j.mode {
		return rejoin("the cluster has joined in %s mode, and cannot change to %s", j.recorded.Mode, j.mode)
	}
	for _, r := range registered {
		sameName, sameID := r.Name == string(j.name), j.id != "" && r.Spec.ID == j.id
		switch {
		case sameName && !sameID:
			return fault.New("Karmada has a member named %s already, and it is another cluster (ID %s)", r.Name, r.Spec.ID).
				Fix("Set KARMADA_MEMBER_NAME to another name. If that member no longer exists, remove it with `%s`.", tasks.KarmadaUnjoin.With("FORCE=1"))
		case sameID && !sameName:
			return fault.New("the cluster is a member already, under the name %s", r.Name).Fix("Set KARMADA_MEMBER_NAME=%s.", r.Name)
		case sameName && r.DeletionTimestamp != nil:
			return fault.New("member %s is half way through leaving", r.Name).Fix("Run `%s` to finish that, then join again.", tasks.KarmadaUnjoin)
		case sameName && r.Spec.SyncMode != j.mode:
			return rejoin("the cluster has joined in %s mode, and cannot change to %s", r.Spec.SyncMode, j.mode)
		}
	}
	return nil
}

func (j *joiner) describe(ctx context.Context, hc *hyperv1.HostedCluster) error {
	if hc.DeletionTimestamp != nil {
		return fault.New("HostedCluster %s is being deleted", hc.Name).Fix("Finish that with `%s`.", tasks.ClusterDestroy)
	}
	pools, err := hosted.Pools(ctx, j.cluster.Mgmt, hc)
	var nodes corev1.NodeList
	if err := errors.Join(err, j.hosted.List(ctx, &nodes)); err != nil {
		return err
	}
	j.spec = j.baseSpec(j.id, j.hosted.Config.Host)
	j.spec.Provider, j.spec.Region, j.spec.Zones = locate(hc, pools, nodes.Items)
	return nil
}

func (j *joiner) baseSpec(id, endpoint string) registrationSpec {
	admin, impersonating := j.name.credentials()
	return registrationSpec{
		ID: id, SyncMode: j.mode, APIEndpoint: endpoint,
		SecretRef:             &corev1.SecretReference{Namespace: admin.Namespace, Name: admin.Name},
		ImpersonatorSecretRef: &corev1.SecretReference{Namespace: impersonating.Namespace, Name: impersonating.Name},
	}
}

// explainedSpec leaves what is not known yet to the script's variables.
func (j *joiner) explainedSpec() registrationSpec {
	spec := j.baseSpec(shell.Var("MEMBER_ID"), shell.Var("MEMBER_API"))
	spec.Provider, spec.Region, spec.Zones = j.spec.Provider, j.spec.Region, j.spec.Zones
	return spec
}

// registrationStep writes the Cluster in Pull mode too. The agent would create the same one,
// but without our label, and its role does not let it change the Cluster afterwards.
func (j *joiner) registrationStep() *graph.Step {
	object := func(spec registrationSpec) client.Object {
		obj := manifest(clusterKind, "", string(j.name), &spec)
		kube.AddLabels(obj, map[string]string{memberLabel: string(j.name)})
		return obj
	}
	return &graph.Step{
		Name: "karmada/cluster", Title: fmt.Sprintf("Karmada member %s (%s)", j.name, j.mode),
		Look: func(ctx context.Context) (graph.State, error) {
			have, err := j.registration(ctx)
			if have == nil {
				return graph.State{}, err
			}
			orphans, err := j.orphanedCredentials(ctx, have)
			return graph.State{Exists: true, Unfinished: len(orphans) > 0, Diffs: j.spec.diffs(have.Spec)}, err
		},
		Apply: func(ctx context.Context, state graph.State) error {
			if err := j.plane.Ensure(ctx, object(j.spec), client.FieldValidation("Strict")); err != nil {
				return err
			}
			have, err := j.registration(ctx)
			if have == nil {
				return cmp.Or(err, errors.New("it was deleted as soon as it was created"))
			}
			if err := j.refusal([]registration{*have}); err != nil {
				return err
			}
			if len(j.spec.diffs(have.Spec)) > 0 {
				if err := j.plane.Patch(ctx, object(j.spec), client.Merge); err != nil {
					return err
				}
			}
			return j.adoptCredentials(ctx, have)
		},
		Explain: func() []string { return []string{explainCreate(onPlane, object(j.explainedSpec()))} },
	}
}

func (want registrationSpec) diffs(have registrationSpec) []graph.Diff {
	return slices.Concat(
		graph.Compare("apiEndpoint", want.APIEndpoint, have.APIEndpoint), graph.Compare("provider", want.Provider, have.Provider),
		graph.Compare("region", want.Region, have.Region), graph.Compare("zones", strings.Join(want.Zones, ","), strings.Join(have.Zones, ",")))
}

// obstacle says why the member is not Ready, or is empty.
func (j *joiner) obstacle(ctx context.Context) (string, error) {
	have, err := j.registration(ctx)
	switch {
	case err != nil:
		return "", err
	case have == nil:
		return "Karmada does not list it", nil
	case have.ready():
		return "", nil
	}
	_, why := have.readiness()
	if j.mode != Pull || j.hosted == nil {
		return why, nil
	}
	trouble, err := podTrouble(ctx, j.hosted, agentNamespace)
	return cmp.Or(trouble, why+" (the agent must be able to reach "+j.plane.Config.Host+")"), err
}

func (j *joiner) readyStep() *graph.Step {
	command := onPlane(shell.Cmd("oc", "wait", "clusters."+clusterKind.Group+"/"+string(j.name), "--for", "condition=Ready", "--timeout", "10m"))
	return waitStep("karmada/ready", fmt.Sprintf("member %s is Ready", j.name), command, j.obstacle)
}
