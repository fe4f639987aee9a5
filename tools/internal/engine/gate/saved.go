package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"hcpkit/tools/internal/engine/fault"
)

// mostLines bounds a refusal's list, which for a fleet could have thousands.
const mostLines = 40

// SavedPlan is a plan that was reviewed earlier. It takes the place of the user's yes.
type SavedPlan struct {
	// Name is that of its file.
	Name    string
	Changes []Change
	// Since has a line for each way in which the run's target and settings are not the plan's.
	Since func() ([]string, error)
	// Again is the command that saves a new plan.
	Again string
}

// Review holds a whole job to the saved plan, if there is one, and changes nothing.
// It is for a task that goes on to apply the job in parts, each of which is held to the plan too.
func (g *Gate) Review(ctx context.Context, job Job) error {
	if g.Options.Saved == nil {
		return nil
	}
	job.Independent = false
	in, err := g.inspect(ctx, job, applying)
	if err != nil {
		return err
	}
	if in.stopsAll() {
		g.User.Checks(in.results, false)
		g.refuse(in.results)
		return errors.Join(ErrReported, g.heldToPlan(in))
	}
	return g.heldToPlan(in)
}

// heldToPlan refuses a run that is not what the saved plan says.
func (g *Gate) heldToPlan(in *inspection) error {
	saved := g.Options.Saved
	// A run that could not sign in does not know its target.
	if saved == nil || in.failedClusters()[everyCluster] {
		return nil
	}
	lines, err := saved.Since()
	if err != nil {
		return err
	}
	if !in.stopsAll() {
		lines = append(lines, consentTo(saved.Changes).departures(in.plan...)...)
	}
	if len(lines) == 0 {
		return nil
	}
	if len(lines) > mostLines {
		lines = append(lines[:mostLines], fmt.Sprintf("and %d more", len(lines)-mostLines))
	}
	verdict := "nothing was changed"
	if g.walked {
		verdict = "nothing more was changed"
	}
	return fault.New("%s: the plan in %s no longer holds:\n%s", verdict, saved.Name, strings.Join(lines, "\n")).
		Fix("Undo that, or save a new plan with `%s` and review it.", saved.Again)
}

// agreed is what the walk has to keep to, or nil.
func (g *Gate) agreed() consent {
	if g.Options.Saved != nil {
		return consentTo(g.Options.Saved.Changes)
	}
	return g.consent
}

// endPreview saves the plan, or says that the saved one holds. Every check has passed.
func (g *Gate) endPreview(in *inspection) error {
	if saved := g.Options.Saved; saved != nil {
		g.User.Say("The plan in %s still holds.", saved.Name)
	}
	if g.Options.Save == nil {
		return nil
	}
	return g.Options.Save(in.changes())
}
