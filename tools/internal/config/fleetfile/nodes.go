package fleetfile

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
)

type field struct{ key, value *yaml.Node }

func unaliased(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

const mostExpanded = 4 << 20

// expandedSize is about how long n would be with every alias written out. It stops counting past mostExpanded.
func expandedSize(n *yaml.Node, known map[*yaml.Node]int) int {
	n = unaliased(n)
	size, met := known[n]
	if met {
		return size
	}
	known[n] = 0 // An anchor may refer to itself.
	size = len(n.Value) + 1
	for _, child := range n.Content {
		size = min(size+expandedSize(child, known), mostExpanded+1)
	}
	known[n] = size
	return size
}

func isEmpty(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// fields lists a mapping's own pairs, then those that it merges in with <<.
func (p *parser) fields(n *yaml.Node, what string) (fields []field) {
	taken, visited := map[string]bool{}, map[*yaml.Node]bool{}
	var walk func(*yaml.Node)
	walk = func(n *yaml.Node) {
		n = unaliased(n)
		if visited[n] || isEmpty(n) {
			return
		}
		visited[n] = true
		if n.Kind != yaml.MappingNode {
			p.fail(fault.New("%s: %s must be NAME: value pairs", p.at(n), what).Fix(shapeFix))
			return
		}
		var merged []*yaml.Node
		lines := map[string]int{}
		for pair := range slices.Chunk(n.Content, 2) {
			f := field{unaliased(pair[0]), unaliased(pair[1])}
			switch first, twice := lines[f.key.Value]; {
			case twice:
				p.fail(fault.New("%s: %s is given twice, first on line %d", p.at(f.key), shown(f.key.Value), first).
					Fix("Remove one, or start the next entry with a dash."))
			case f.key.Tag == "!!merge" && f.value.Kind == yaml.SequenceNode:
				merged = f.value.Content
			case f.key.Tag == "!!merge":
				merged = []*yaml.Node{f.value}
			case !taken[f.key.Value]:
				taken[f.key.Value] = true
				fields = append(fields, f)
			}
			lines[f.key.Value] = f.key.Line
		}
		for _, other := range merged {
			walk(other)
		}
	}
	walk(n)
	return fields
}

// form is how YAML may spell a setting's value, beside as text.
type form int

const (
	asText form = iota
	asList
	asPairs
	asPatch
)

var formNames = map[form]string{
	asText:  "a single value",
	asList:  "a list such as [1, 2]",
	asPairs: "pairs such as {team: payments}",
	asPatch: "a patch, or the path of one",
}

func formOf(s *settings.Setting) form {
	switch s {
	case settings.AvailabilityZones.Setting, settings.NodeTaints.Setting, settings.Waves.Setting:
		return asList
	case settings.Tags.Setting, settings.NodeLabels.Setting, settings.KarmadaImages.Setting:
		return asPairs
	case settings.ClusterPatch.Setting, settings.NodePoolPatch.Setting:
		return asPatch
	}
	return asText
}

// textOf spells a value as .env would. Its error completes the sentence "NAME (file line 3) ...".
func textOf(s *settings.Setting, n *yaml.Node) (string, error) {
	switch form := formOf(s); {
	case isEmpty(n):
		return "", fault.New("has no value").Fix(`Give it one, or write "" for its default.`)
	case n.Kind == yaml.ScalarNode && (strings.HasPrefix(n.Value, "“") || strings.HasPrefix(n.Value, "‘")):
		return "", fault.New("is in curly quotes").Fix(`Use straight quotes (") or none.`)
	case n.Kind == yaml.ScalarNode && strings.Contains(n.Value, "${") && form != asPatch:
		return "", fault.New("refers to a variable, which a fleet file does not expand").
			Fix("Write the value itself, or set %s in .env.", s.Name)
	case n.Kind == yaml.ScalarNode:
		return n.Value, nil
	case n.Kind == yaml.SequenceNode && form == asList:
		return joined(n.Content, 1)
	case n.Kind == yaml.MappingNode && form == asPairs:
		return joined(n.Content, 2)
	case n.Kind == yaml.MappingNode && form == asPatch:
		var patch any
		if err := n.Decode(&patch); err != nil {
			return "", fault.New("is not a patch: %w", err).Fix("Correct that line.")
		}
		text, err := json.Marshal(patch)
		if err != nil {
			return "", fault.New("has a key that is not text").Fix("Put keys that look like numbers in quotes.")
		}
		return string(text), nil
	}
	return "", fault.New("must be %s", formNames[formOf(s)]).Fix("%s", s.Meaning)
}

// joined puts commas between items, and = between the nodes of an item.
func joined(nodes []*yaml.Node, perItem int) (string, error) {
	var items []string
	for item := range slices.Chunk(nodes, perItem) {
		var parts []string
		for _, n := range item {
			n = unaliased(n)
			if n.Kind != yaml.ScalarNode || isEmpty(n) || n.Tag == "!!merge" || strings.Contains(n.Value, ",") {
				return "", fault.New("has an item on line %d that is empty, is nested or holds a comma", n.Line).
					Fix("Write each item as plain text.")
			}
			parts = append(parts, n.Value)
		}
		items = append(items, strings.Join(parts, "="))
	}
	return strings.Join(items, ","), nil
}
