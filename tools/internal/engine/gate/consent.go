package gate

import (
	"context"
	"fmt"
	"strings"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

// consent holds each change, and each of its details, that the user has seen and said yes to.
type consent map[string]bool

// changesIn describes each change of a plan, and each of its details, in a line that stays the same while they do.
func changesIn(plan []graph.Outcome) (lines []string) {
	for _, o := range plan {
		if o.Action == graph.None {
			continue
		}
		change := fmt.Sprintf("%s %s", o.Action, o.Step.Title)
		if o.Step.Cluster != "" {
			change = o.Step.Cluster + ": " + change
		}
		lines = append(lines, change)
		if o.State.UID != "" {
			lines = append(lines, change+", with UID "+o.State.UID)
		}
		for _, note := range o.Notes {
			lines = append(lines, change+", "+note)
		}
		if o.Action != graph.Delete {
			for _, diff := range o.State.Diffs {
				lines = append(lines, change+", whose "+diff.String())
			}
		}
	}
	return lines
}

// ask holds no lock while the question is open, which may be for hours. After a yes, the command looks again.
func (g *Gate) ask(ctx context.Context, question string, plan []graph.Outcome) error {
	if err := g.EndTurn(); err != nil {
		return err
	}
	if err := g.User.Confirm(ctx, question); err != nil {
		return err
	}
	g.consent = consent{}
	for _, line := range changesIn(plan) {
		g.consent[line] = true
	}
	return ErrLookAgain
}

// covers refuses a plan that does more than the user has agreed to.
func (c consent) covers(plan []graph.Outcome) error {
	var more []string
	for _, line := range changesIn(plan) {
		if !c[line] {
			more = append(more, line)
		}
	}
	if len(more) == 0 {
		return nil
	}
	return fault.New("nothing was changed: while the question was open, the plan has grown by:\n%s", strings.Join(more, "\n")).
		Fix("Find out who else works on this, then run the task again to see the whole plan.")
}
