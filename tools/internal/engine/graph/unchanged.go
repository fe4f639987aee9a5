package graph

import (
	"fmt"

	"hcpkit/tools/internal/engine/phrase"
)

// Unchanged sums up a plan or a run that has no change, and names the task for which it leaves any.
func Unchanged(outcomes []Outcome) string {
	var left, tolerated int
	var task string
	for _, o := range outcomes {
		if o.State.LeftTo != "" {
			task, left, tolerated = o.State.LeftTo, left+len(o.State.Left), tolerated+o.State.Tolerated
		}
	}
	differences := phrase.Count(left+tolerated, "difference")
	switch {
	case left > 0:
		return fmt.Sprintf("This task has nothing to do, and leaves %s from the settings to %s.", differences, task)
	case tolerated > 0:
		return fmt.Sprintf("Nothing to change, but for %s from the settings that only %s would act on.", differences, task)
	}
	return "Nothing to change."
}
