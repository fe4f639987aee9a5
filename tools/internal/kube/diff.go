package kube

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/graph"
)

// fields is a JSON object of any kind.
type fields = map[string]any

// PatchDiffs lists the fields of live that a merge patch would change.
func PatchDiffs(live client.Object, patch []byte) ([]graph.Diff, error) {
	have, err := json.Marshal(live)
	if err != nil {
		return nil, err
	}
	return hideSecret(live, patchedFields("", patch, have)), nil
}

// patchedFields compares a list whole, as a merge patch replaces it whole.
func patchedFields(path string, want, have json.RawMessage) (diffs []graph.Diff) {
	var wanted, held map[string]json.RawMessage
	if json.Unmarshal(want, &wanted) != nil || wanted == nil {
		return graph.Compare(path, showJSON(want), showJSON(have))
	}
	_ = json.Unmarshal(have, &held) // Anything but an object has none of the fields.
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		diffs = append(diffs, patchedFields(below(path, name), wanted[name], held[name])...)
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

// content is what an apply can change: all but the status and the server's own metadata.
func content(obj *unstructured.Unstructured) fields {
	all := maps.Clone(obj.Object)
	delete(all, "status")
	metadata := fields{"labels": metadataField(obj, "labels"), "annotations": metadataField(obj, "annotations")}
	maps.DeleteFunc(metadata, func(_ string, value any) bool { return value == nil })
	all["metadata"] = metadata
	return all
}

func metadataField(obj *unstructured.Unstructured, name string) any {
	metadata, _ := obj.Object["metadata"].(fields)
	return metadata[name]
}

// changedFields compares two objects as the server spells them, down to single values.
func changedFields(path string, want, have any) (diffs []graph.Diff) {
	if equality.Semantic.DeepEqual(want, have) {
		return nil
	}
	wantFields, _ := want.(fields)
	haveFields, _ := have.(fields)
	for _, name := range namesIn(wantFields, haveFields) {
		diffs = append(diffs, changedFields(below(path, name), wantFields[name], haveFields[name])...)
	}
	wantItems, _ := want.([]any)
	haveItems, _ := have.([]any)
	for i := range max(len(wantItems), len(haveItems)) {
		diffs = append(diffs, changedFields(fmt.Sprintf("%s[%d]", path, i), itemAt(wantItems, i), itemAt(haveItems, i))...)
	}
	if len(diffs) > 0 {
		return diffs
	}
	return []graph.Diff{{Field: path, Want: showValue(want), Have: showValue(have)}}
}

// changedParts names the top-level parts that differ, and no value.
func changedParts(want, have *unstructured.Unstructured) (diffs []graph.Diff) {
	parts := func(obj *unstructured.Unstructured) fields {
		all := content(obj)
		maps.Copy(all, all["metadata"].(fields))
		delete(all, "metadata")
		return all
	}
	wanted, held := parts(want), parts(have)
	for _, name := range namesIn(wanted, held) {
		if !equality.Semantic.DeepEqual(wanted[name], held[name]) {
			diffs = append(diffs, graph.Diff{Field: name, Want: "as given now", Have: "as given before"})
		}
	}
	return diffs
}

func hideSecret(obj client.Object, diffs []graph.Diff) []graph.Diff {
	if IsSecret(obj) {
		for i := range diffs {
			diffs[i].Want, diffs[i].Have = "the given value", "another value"
		}
	}
	return diffs
}

func namesIn(a, b fields) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

func below(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

func itemAt(items []any, i int) any {
	if i < len(items) {
		return items[i]
	}
	return nil
}

func showValue(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}
