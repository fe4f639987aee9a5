package day2

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/kube"
)

// editStep is patchStep for the difference between two copies of an object.
func (r *run) editStep(name string, before, after client.Object) (*graph.Step, error) {
	patch, err := client.MergeFrom(before).Data(after)
	if err != nil {
		return nil, err
	}
	return r.patchStep(name, before, patch)
}

// patchStep sends a merge patch, which must hold no secret. A check first has the API server try it.
func (r *run) patchStep(name string, live client.Object, patch []byte) (*graph.Step, error) {
	diffs, err := differences(live, patch)
	if err != nil {
		return nil, err
	}
	send := func(ctx context.Context, options ...client.PatchOption) error {
		obj := live.DeepCopyObject().(client.Object)
		return refusal(live, r.Mgmt.Patch(ctx, obj, client.RawPatch(types.MergePatchType, patch), append(options, kube.Strict)...))
	}
	if len(diffs) > 0 {
		r.check("accepted/"+name, func(ctx context.Context) error { return send(ctx, client.DryRunAll) })
	}
	return &graph.Step{
		Name: name, Title: kube.Title(live),
		Look:    func(context.Context) (graph.State, error) { return graph.State{Exists: true, Diffs: diffs}, nil },
		Apply:   func(ctx context.Context, _ graph.State) error { return send(ctx) },
		Explain: func() []string { return []string{kube.OC(live, "patch", "--type", "merge", "--patch", string(patch))} },
	}, nil
}

func refusal(obj client.Object, err error) error {
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		kind, _, _ := strings.Cut(kube.Title(obj), " ")
		return fault.New("the management cluster refuses %s: %w", kube.Title(obj), err).
			Fix("Correct that value. `oc explain %s.spec --recursive` lists the fields that this operator knows.", strings.ToLower(kind))
	}
	return err
}

// differences lists the fields that a merge patch would change.
func differences(live any, patch []byte) ([]graph.Diff, error) {
	have, err := json.Marshal(live)
	if err != nil {
		return nil, err
	}
	return compareJSON("", patch, have), nil
}

func compareJSON(path string, want, have json.RawMessage) (diffs []graph.Diff) {
	var wanted, held map[string]json.RawMessage
	if json.Unmarshal(want, &wanted) != nil || wanted == nil {
		return graph.Compare(path, showJSON(want), showJSON(have))
	}
	_ = json.Unmarshal(have, &held) // Anything but an object has none of the fields.
	for _, field := range slices.Sorted(maps.Keys(wanted)) {
		diffs = append(diffs, compareJSON(strings.TrimPrefix(path+"."+field, "."), wanted[field], held[field])...)
	}
	return diffs
}

// showJSON writes equal values alike, whatever the order of their fields.
func showJSON(raw json.RawMessage) string {
	var value any
	if json.Unmarshal(raw, &value) != nil || value == nil {
		return "unset"
	}
	if text, isText := value.(string); isText {
		return text
	}
	text, _ := json.Marshal(value) // It has just been decoded.
	return string(text)
}

// waitStep waits until lacking returns "". What else it returns is shown as progress.
func waitStep(name, title string, lacking func(context.Context) (string, error), explain ...string) *graph.Step {
	return &graph.Step{
		Name: name, Title: title, Kind: graph.Wait,
		Look: func(ctx context.Context) (graph.State, error) {
			text, err := lacking(ctx)
			return graph.State{Exists: text == ""}, err
		},
		Apply: func(ctx context.Context, _ graph.State) error {
			return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
				text, err := lacking(ctx)
				if text != "" {
					wait.Progress(ctx, "%s", text)
				}
				return text == "", err
			})
		},
		Explain: func() []string { return explain },
	}
}

// afterChange makes a plan show a wait that looks settled only because the change before it is still to come.
func afterChange(change, wait *graph.Step) *graph.Step {
	look := wait.Look
	wait.Look = func(ctx context.Context) (graph.State, error) {
		if state, err := change.Look(ctx); err != nil || !state.Settled() {
			return graph.State{}, err
		}
		return look(ctx)
	}
	return wait
}

func explainWait(obj client.Object, until string) string {
	return kube.OC(obj, "wait", "--for", until, "--timeout", "60m")
}

func (r *run) explainRollout(deployment string) string {
	return shell.Cmd("oc", "rollout", "status", "deployment/"+deployment, "--namespace", r.controlPlane())
}

func (r *run) liveCluster(ctx context.Context) (*hyperv1.HostedCluster, error) {
	hc := &hyperv1.HostedCluster{}
	return hc, r.Mgmt.Get(ctx, client.ObjectKeyFromObject(r.hc), hc)
}

// poolWait waits until a pool's nodes are what its spec asks for.
func (r *run) poolWait(pool *hyperv1.NodePool) *graph.Step {
	warnings := hosted.PollWarnings(r.Mgmt)
	return waitStep("nodes/"+pool.Name, "nodes of pool "+pool.Name, func(ctx context.Context) (string, error) {
		var live hyperv1.NodePool
		if found, err := r.Mgmt.Find(ctx, pool.Namespace, pool.Name, &live); !found {
			return "the pool does not exist", err
		}
		return readiness.PoolLacks(&live, warnings(ctx, r.hc)), nil
	}, explainWait(pool, "condition=UpdatingVersion=false"), explainWait(pool, "condition=UpdatingPlatformMachineTemplate=false"), explainWait(pool, "condition=Ready"))
}
