package fleetfile

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
)

var update = flag.Bool("update", false, "write config/fleet.schema.json again")

// schema is the part of JSON Schema that the fleet file needs.
type schema struct {
	Dialect     string            `json:"$schema,omitempty"`
	Ref         string            `json:"$ref,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        types             `json:"type,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Const       *string           `json:"const,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Others      *bool             `json:"additionalProperties,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Definitions map[string]schema `json:"definitions,omitempty"`
}

// types is a type or a list of them, as JSON.
type types string

func (t types) MarshalJSON() ([]byte, error) { return []byte(t), nil }

func schemaOf(s *settings.Setting) schema {
	described := schema{Description: s.Meaning, Type: [...]types{
		asText:  `["string","number","boolean"]`,
		asList:  `["string","number","array"]`,
		asPairs: `["string","object"]`,
		asPatch: `["string","object"]`,
	}[formOf(s)]}
	if s.Default != "" {
		described.Description += " Default: " + s.Default + "."
	}
	if s.Example != "" {
		described.Description += " Example: " + s.Example
	}
	return described
}

// fileSchema allows in each section exactly the names that the parser does.
func fileSchema() schema {
	definitions := map[string]schema{}
	object := func(where section, required ...string) *schema {
		properties := map[string]schema{}
		for _, s := range settings.All() {
			if misplaced(s, where, "") == nil {
				definitions[s.Name], properties[s.Name] = schemaOf(s), schema{Ref: "#/definitions/" + s.Name}
			} else if where == inDefaults && namesOneCluster(s) {
				properties[s.Name] = schema{Const: new(""), Description: "Empty, to ignore the value in .env."}
			}
		}
		return &schema{Type: `"object"`, Required: required, Others: new(false), Properties: properties}
	}
	cluster := object(inCluster, settings.Prefix.Name)
	cluster.Properties[poolsKey] = schema{
		Type:        `"array"`,
		Description: "Node pools beside those that every cluster gets.",
		Items:       object(inPool, settings.NodePool.Name),
	}
	return schema{
		Dialect: "http://json-schema.org/draft-07/schema#", Title: "hcpkit fleet",
		Type: `"object"`, Required: []string{clustersKey}, Others: new(false), Definitions: definitions,
		Properties: map[string]schema{
			nameKey:     {Type: `"string"`, Pattern: namePattern, Description: "Marks the fleet's clusters. Default: the file's name."},
			defaultsKey: *object(inDefaults),
			clustersKey: {Type: `"array"`, Items: cluster},
		},
	}
}

func TestSchemaIsCurrent(t *testing.T) {
	const path = "../../../../config/fleet.schema.json"
	want, err := json.MarshalIndent(fileSchema(), "", "  ")
	require.NoError(t, err)
	want = append(want, '\n')
	if *update {
		require.NoError(t, os.WriteFile(path, want, 0o600))
	}
	have, err := os.ReadFile(path)
	require.NoError(t, err)
	require.JSONEq(t, string(want), string(have), "the settings have changed: run go test ./tools/internal/config/fleetfile -update")
}
