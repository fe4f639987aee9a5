package applied

import (
	"encoding/json"
	"errors"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/kube"
)

// This file is for the pools of IMPORTED_POOLS. Each has a patch of its own, which is where a change to that one pool belongs.

// OwnPatches reads IMPORTED_POOLS, by pool.
func OwnPatches(v *settings.Values) (patches map[string]json.RawMessage, _ error) {
	text, err := v.TextOrFile(settings.ImportedPools)
	if err != nil {
		return nil, err
	}
	// A failed export leaves an empty file, for which a sync would delete every pool.
	if asJSON, err := yaml.YAMLToJSON([]byte(text)); err == nil && string(asJSON) == "null" {
		return nil, errors.New("it is empty, where {} would stand for no pools")
	}
	whole, err := kube.ParsePatch([]byte(text))
	if err == nil {
		err = json.Unmarshal(whole, &patches)
	}
	return patches, err
}

// ownPatch is nil for any other object, and if the list is faulty, which the HostedCluster's step reports.
func (s Source) ownPatch() json.RawMessage {
	if s.Role != FirstPool || !s.Settings.IsSet(settings.ImportedPools) {
		return nil
	}
	patches, _ := OwnPatches(s.Settings)
	return patches[s.Name]
}

// withOwnPatch lays the pool's own patch, if it has one, over the one that all pools get.
func (s Source) withOwnPatch(common tree) tree {
	own := s.ownPatch()
	if own == nil {
		return common
	}
	var both tree
	merged, err := jsonpatch.MergeMergePatches([]byte(encode(common)), own)
	if err != nil || utiljson.Unmarshal(merged, &both) != nil {
		return common
	}
	return both
}

func (s Source) listOfPools() string {
	if file := s.Settings.FileOf(settings.ImportedPools); file != "" {
		return files.Display(file)
	}
	return settings.ImportedPools.Name
}

func (s Source) ownPatchLine(part tree, replaces string) Line {
	text, _ := yaml.Marshal(tree{s.Name: part}) // It came from JSON.
	return Line{Edit: "merge this into " + s.listOfPools() + replaces, Text: masked(strings.TrimSpace(string(text)))}
}
