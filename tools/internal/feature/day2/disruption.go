package day2

import (
	"cmp"
	"encoding/json"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// Disruption is the graph.State.Disrupts of a pool's change.
func Disruption(before, after *hyperv1.NodePool) string {
	var parts []string
	staying := int(before.Status.Replicas)
	if most := platform.MaxNodes(after); most < staying && most < platform.MaxNodes(before) {
		parts = append(parts, "removes "+phrase.Count(staying-most, "node"))
		staying = most
	}
	switch {
	case staying == 0:
	case ReplacesNodes(before, after):
		parts = append(parts, "replaces "+phrase.Count(staying, "node"))
	case newSoftware(before.Spec, after.Spec):
		parts = append(parts, "reboots "+phrase.Count(staying, "node"))
	}
	return strings.Join(parts, " and ")
}

// disruptionByPatch is Disruption for a merge patch. It is empty unless live is a pool, typed or not.
func disruptionByPatch(live client.Object, patch []byte) (string, error) {
	if !strings.HasPrefix(kube.Title(live), "NodePool ") {
		return "", nil
	}
	original, err := json.Marshal(live)
	if err != nil {
		return "", err
	}
	merged, err := jsonpatch.MergePatch(original, patch)
	var before, after hyperv1.NodePool
	if err := cmp.Or(err, json.Unmarshal(original, &before), json.Unmarshal(merged, &after)); err != nil {
		return "", err
	}
	return Disruption(&before, &after), nil
}
