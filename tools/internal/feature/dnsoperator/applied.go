package dnsoperator

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

// digestAnnotation shows that a field has left the manifest, which the live object alone cannot.
const digestAnnotation = "hcpkit/manifest-digest"

// manifests turns typed objects into what appliedStep takes.
func manifests(objects ...client.Object) (all []*unstructured.Unstructured, err error) {
	all = make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		if all[i], err = kube.Manifest(object); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func stepName(object *unstructured.Unstructured) string { return "dns/" + kube.RefTo(object).Key() }

// appliedStep keeps an object as its manifest says, and refuses to take over one that is someone else's.
func (t *target) appliedStep(want *unstructured.Unstructured, needs ...string) *graph.Step {
	kube.AddLabels(want, map[string]string{kube.OwnerLabel: kube.Owner})
	secret := want.GetKind() == "Secret"
	if !secret { // The digest of a weak password would give it away.
		annotate(want, digestAnnotation, fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, want.Object))))
	}
	return &graph.Step{
		Name: stepName(want), Title: kube.Title(want), Needs: needs,
		Look: func(ctx context.Context) (state graph.State, err error) {
			live := &unstructured.Unstructured{}
			live.SetGroupVersionKind(want.GroupVersionKind())
			if state.Exists, err = t.client.Find(ctx, want.GetNamespace(), want.GetName(), live); !state.Exists {
				return state, err
			}
			if state.Foreign = !kube.Owned(live); state.Foreign {
				if want.GetKind() != "CustomResourceDefinition" { // OLM leaves it behind, and it serves as it is.
					state.Conflict = inTheWay(want)
				}
				return state, nil
			}
			state.Diffs = differences("", want.Object, live.Object)
			if len(state.Diffs) > 1 {
				state.Diffs = slices.DeleteFunc(state.Diffs, func(d graph.Diff) bool { return strings.HasSuffix(d.Field, digestAnnotation) })
			}
			for i := range state.Diffs {
				if secret {
					state.Diffs[i].Want, state.Diffs[i].Have = "the given value", "another value"
				}
			}
			return state, nil
		},
		Apply: func(ctx context.Context, _ graph.State) error { return t.client.ApplyObject(ctx, want) },
		Explain: func() []string {
			if secret {
				return []string{shell.Comment("Create " + kube.Title(want) + " yourself. Its content is not shown.")}
			}
			return explainApply(want)
		},
	}
}

func inTheWay(object client.Object) error {
	return fault.New("%s exists, and hcpkit did not create it", kube.Title(object)).Fix("If nothing needs it, delete it: %s", kube.OC(object, "delete"))
}

func annotate(object client.Object, key, value string) {
	all := map[string]string{}
	maps.Copy(all, object.GetAnnotations())
	all[key] = value
	object.SetAnnotations(all)
}

// differences compares the values that a manifest sets. It leaves out empty ones
// and resource quantities, which the server drops or spells in its own way.
func differences(path string, want, have any) (diffs []graph.Diff) {
	switch want := want.(type) {
	case nil:
	case map[string]any:
		live, _ := have.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if !slices.Contains([]string{"limits", "requests", "stringData"}, key) {
				diffs = append(diffs, differences(strings.TrimPrefix(path+"."+key, "."), want[key], live[key])...)
			}
		}
	case []any:
		live, _ := have.([]any)
		live = append(slices.Clone(live), make([]any, len(want))...)
		for i := range want {
			diffs = append(diffs, differences(fmt.Sprintf("%s[%d]", path, i), want[i], live[i])...)
		}
	default:
		if have == nil {
			have = ""
		}
		if !reflect.ValueOf(want).IsZero() {
			diffs = graph.Compare(path, fmt.Sprint(want), fmt.Sprint(have))
		}
	}
	return diffs
}

func explainApply(object client.Object) []string {
	text, err := kube.YAML(object)
	if err != nil {
		return kube.ExplainCreate(object) // It says why, in the script's own terms.
	}
	return []string{shell.Pipe(text, "oc apply --server-side --filename -")}
}
