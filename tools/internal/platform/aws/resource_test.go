package aws

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRemovalAndItsScriptSpareNamesakes(t *testing.T) {
	for setting, want := range map[string][]string{"ADOPT=0": {"ours"}, "ADOPT=1": {"untagged", "ours"}} {
		var removed []string
		o := &owner{values: values(t.TempDir(), setting), id: "demo"}
		step := o.step(&resource{
			seen: []found{{id: "untagged"}, {id: "ours", tags: o.marks()}, {id: "theirs", tags: map[string]string{infraTag: "other"}}},
			remove: func(_ context.Context, id string) error {
				removed = append(removed, id)
				return nil
			},
			explainRemove: func(id string) []string { return []string{id} },
		})
		require.NoError(t, step.Remove(t.Context()))
		assert.Equal(t, want, removed, setting)
		assert.Equal(t, want, step.ExplainRemove(), setting)
	}
}
