package karmada

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

type resourceSelector struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

type placement struct {
	ClusterAffinity   *clusterAffinity `json:"clusterAffinity,omitempty"`
	ReplicaScheduling struct {
		Type string `json:"replicaSchedulingType"`
		// Weighted, with no weights, gives each member an equal share.
		Preference string `json:"replicaDivisionPreference,omitempty"`
	} `json:"replicaScheduling"`
}

type clusterAffinity struct {
	ClusterNames []string `json:"clusterNames"`
}

func (p placement) members() []string {
	if p.ClusterAffinity == nil {
		return nil
	}
	return p.ClusterAffinity.ClusterNames
}

func placementOf(v *settings.Values) (p placement) {
	if names := settings.KarmadaMembers.Of(v); len(names) > 0 {
		p.ClusterAffinity = &clusterAffinity{names}
	}
	p.ReplicaScheduling.Type = "Duplicated"
	if settings.KarmadaScheduling.Of(v) == "divided" {
		p.ReplicaScheduling.Type, p.ReplicaScheduling.Preference = "Divided", "Weighted"
	}
	return p
}

var notInNames = regexp.MustCompile(`[^a-z0-9.-]`)

// policyFor gives each object a policy of its own, so that no file can take another's objects off the members.
func policyFor(obj *unstructured.Unstructured, p placement) *unstructured.Unstructured {
	name := notInNames.ReplaceAllString(strings.ToLower(obj.GetName()+"-"+obj.GetKind()), "-")
	if notInNames.MatchString(obj.GetName()) { // Roles named a:b and a-b must not share a policy.
		name += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(obj.GetName())))
	}
	return manifest(policyKind, obj.GetNamespace(), name, &struct {
		ResourceSelectors []resourceSelector `json:"resourceSelectors"`
		Placement         placement          `json:"placement"`
	}{[]resourceSelector{{obj.GetAPIVersion(), obj.GetKind(), obj.GetName()}}, p})
}

// workload is the content of FILE.
type workload struct {
	plane     *connection
	path      string
	placement placement
	// namespaces are the file's own and those that its objects are in. Karmada sends every namespace to every member.
	namespaces []client.Object
	// objects go to the control plane. Those that are not Karmada's own go on to the members.
	objects []*unstructured.Unstructured
}

func readManifests(v *settings.Values) ([]*unstructured.Unstructured, error) {
	path := settings.File.Of(v)
	text, err := files.ReadText(settings.File.Name, path)
	if err != nil {
		return nil, err
	}
	objects, err := kube.ParseManifests([]byte(text))
	if err != nil {
		return nil, fault.New("FILE: %s: %w", files.Display(path), err).Fix("config/karmada/ has samples.")
	}
	return objects, nil
}

func newWorkload(v *settings.Values, plane *connection, manifests []*unstructured.Unstructured) (*workload, error) {
	w := &workload{plane: plane, path: settings.File.Of(v), placement: placementOf(v)}
	var faults []error
	for _, obj := range manifests {
		if err := w.add(obj); err != nil {
			faults = append(faults, fmt.Errorf("FILE: %s: %w", kube.Title(obj), err))
		}
	}
	if len(faults) == 0 && len(w.sent()) == 0 {
		return nil, fault.New("FILE: %s holds nothing to send to the members", files.Display(w.path)).Fix("config/karmada/ has samples.")
	}
	for _, obj := range w.objects {
		if !slices.ContainsFunc(w.namespaces, func(ns client.Object) bool { return ns.GetName() == obj.GetNamespace() }) {
			w.namespaces = append(w.namespaces, &corev1.Namespace{ObjectMeta: kube.Meta("", obj.GetNamespace())})
		}
	}
	return w, errors.Join(faults...)
}

func (w *workload) add(obj *unstructured.Unstructured) error {
	byHand := fault.Advise("Apply it with `oc apply` and the kubeconfig from `%s`.", tasks.KarmadaKubeconfig)
	isNamespace, namespace := obj.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Namespace"), cmp.Or(obj.GetNamespace(), "default")
	if isNamespace {
		namespace = obj.GetName()
	} else {
		obj.SetNamespace(namespace)
	}
	namespaced, err := w.plane.IsObjectNamespaced(obj)
	switch {
	case kube.Absent(err):
		return fault.New("Karmada does not know this kind in %s", obj.GetAPIVersion()).Fix("Check its spelling. A custom kind needs its CRD on the control plane and on the members.")
	case err != nil:
		return err
	case strings.HasPrefix(namespace, "kube-") || strings.HasPrefix(namespace, "karmada-es-") || namespace == agentNamespace || namespace == credentialsNamespace:
		return fault.New("Karmada never propagates from namespace %s", namespace).Fix("Use another namespace.")
	case !namespaced && !isNamespace:
		return fault.New("a PropagationPolicy cannot select what has no namespace").Fix("It needs a ClusterPropagationPolicy. %s", byHand)
	case obj.GroupVersionKind().GroupKind() == policyKind.GroupKind():
		return fault.New("this task writes the policies itself").Fix("Take it out, and use MEMBERS and SCHEDULING. Or: %s", byHand)
	case slices.ContainsFunc(w.objects, func(o *unstructured.Unstructured) bool { return kube.Title(o) == kube.Title(obj) }),
		slices.ContainsFunc(w.namespaces, func(o client.Object) bool { return kube.Title(o) == kube.Title(obj) }):
		return fault.New("the file has it twice").Fix("Take one out.")
	}
	kube.AddLabels(obj, map[string]string{kube.OwnerLabel: kube.Owner})
	if isNamespace {
		w.namespaces = append(w.namespaces, obj)
	} else {
		w.objects = append(w.objects, obj)
	}
	return nil
}

func (w *workload) sent() []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(w.objects), func(obj *unstructured.Unstructured) bool {
		return strings.HasSuffix(obj.GroupVersionKind().Group, ".karmada.io")
	})
}

func (w *workload) membersCheck() check.Check {
	return check.Check{Name: "karmada/members", Run: func(ctx context.Context) (string, error) {
		registered, err := list[registration](ctx, w.plane.Client, clusterKind, "")
		if err != nil {
			return "", err
		}
		if len(registered) == 0 {
			return "", fault.New("no member has joined Karmada").Fix("Run `%s`.", tasks.KarmadaJoin)
		}
		var names []string
		var faults []error
		for _, r := range registered {
			names = append(names, r.Name)
			if _, why := r.readiness(); !r.ready() && slices.Contains(w.placement.members(), r.Name) {
				faults = append(faults, fault.New("MEMBERS: %s is not Ready (%s)", r.Name, why).Fix("Run `%s` for it, or leave it out.", tasks.KarmadaJoin))
			} else if !r.ready() && w.placement.members() == nil {
				faults = append(faults, fault.Warn("member %s is not Ready, so Karmada may pass it over (%s)", r.Name, why).Fix("Run `%s` for it.", tasks.KarmadaJoin))
			}
		}
		for _, name := range w.placement.members() {
			if !slices.Contains(names, name) {
				faults = append(faults, fault.New("MEMBERS: %s is not a member", name).Fix("Choose from %s.", strings.Join(names, ", ")))
			}
		}
		return "", errors.Join(faults...)
	}}
}

// steps keep namespaces on removal: deleting one would delete it in every member, with all that it holds there.
func (w *workload) steps() (steps []*graph.Step) {
	for _, namespace := range w.namespaces {
		step := w.plane.ObjectStep("karmada/namespace/"+namespace.GetName(), namespace)
		step.Remove, step.Explain = nil, func() []string { return []string{explainCreate(onPlane, namespace)} }
		steps = append(steps, step)
	}
	namespaces, sent := graph.Names(steps), w.sent()
	for _, obj := range w.objects {
		needs := namespaces
		if slices.Contains(sent, obj) {
			// With the policy first, the object never lands where an older one would have put it.
			policy := policyFor(obj, w.placement)
			step := w.objectStep(policy, namespaces)
			step.Explain = func() []string { return []string{explainCreate(onPlane, policy)} }
			steps, needs = append(steps, step), []string{step.Name}
		}
		steps = append(steps, w.objectStep(obj, needs))
	}
	// The file may hold Secrets, so the script names it and does not quote it.
	steps[len(steps)-1].Explain = func() []string {
		return []string{onPlane(shell.Cmd("oc", "apply", "--server-side", "--filename", w.path))}
	}
	return graph.For("", Phase, steps...)
}

func (w *workload) objectStep(want *unstructured.Unstructured, needs []string) *graph.Step {
	return &graph.Step{
		Name:  "karmada/" + kube.RefTo(want).Key(),
		Title: kube.Title(want), Needs: needs,
		Look: func(ctx context.Context) (graph.State, error) { return w.look(ctx, want) },
		Apply: func(ctx context.Context, _ graph.State) error {
			_, err := applyStrictly(ctx, w.plane.Client, want)
			return err
		},
		Remove:        func(ctx context.Context) error { return w.plane.DiscardAndWait(ctx, want.DeepCopy()) },
		ExplainRemove: func() []string { return explainDelete(onPlane, []client.Object{want}) },
	}
}

// look has the server try the change, so that its objections come before any write.
func (w *workload) look(ctx context.Context, want *unstructured.Unstructured) (graph.State, error) {
	have, err := live(ctx, w.plane.Client, want)
	if err != nil {
		return graph.State{}, err
	}
	state := graph.State{Exists: have != nil, Foreign: have != nil && !kube.Owned(have)}
	if state.Foreign {
		state.Conflict = fault.New("%s exists in Karmada, and hcpkit did not create it", kube.Title(want)).Fix("Use another name, or delete that one first.")
		return state, nil
	}
	result, err := applyStrictly(ctx, w.plane.Client, want, client.DryRunAll)
	if apierrors.IsNotFound(err) {
		elsewhere := want.DeepCopy() // Its own namespace does not exist yet.
		elsewhere.SetNamespace(metav1.NamespacePublic)
		_, err = applyStrictly(ctx, w.plane.Client, elsewhere, client.DryRunAll)
	}
	if err != nil {
		state.Conflict = fault.New("Karmada refuses %s: %w", kube.Title(want), err).Fix("Correct it in %s.", files.Display(w.path))
	} else if have != nil {
		state.Diffs = changedParts(result, have)
	}
	return state, nil
}

// changedParts names no value, since the object may be a Secret.
func changedParts(want, have *unstructured.Unstructured) (diffs []graph.Diff) {
	parts := func(obj *unstructured.Unstructured) map[string]any {
		all := obj.DeepCopy().Object
		delete(all, "metadata")
		delete(all, "status")
		all["labels"], all["annotations"] = obj.GetLabels(), obj.GetAnnotations()
		return all
	}
	wanted, had := parts(want), parts(have)
	var names []string
	for _, side := range []map[string]any{wanted, had} {
		for name := range side {
			if !equality.Semantic.DeepEqual(wanted[name], had[name]) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		diffs = append(diffs, graph.Diff{Field: name, Want: "as given now", Have: "as given before"})
	}
	return diffs
}
