package graph

import "context"

// Script is a Spec's Explain or ExplainRemove, for commands that do not depend on what the step has seen.
func Script[T any](commands ...string) func(context.Context, Seen[T]) []string {
	return func(context.Context, Seen[T]) []string { return commands }
}
