package report

import (
	"fmt"
	"slices"
	"strings"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

// StepRecord is a step's line of JSON output.
type StepRecord struct {
	Step    string       `json:"step"`
	Action  graph.Action `json:"action"`
	Status  graph.Status `json:"status"`
	Cluster string       `json:"cluster,omitempty"`
	Title   string       `json:"title"`
	Diffs   []graph.Diff `json:"diffs,omitempty"`
	Notes   []string     `json:"notes,omitempty"`
	Message string       `json:"message,omitempty"`
	Fix     string       `json:"fix,omitempty"`
	Seconds float64      `json:"seconds,omitempty"`
	// RequestID is the cloud's, if one of its refusals is the cause.
	RequestID string `json:"requestID,omitempty"`
	// AllowedBy is the switch without which the action would not be taken.
	AllowedBy fault.Switch `json:"allowedBy,omitempty"`
}

func (r *Reporter) stepRecord(o graph.Outcome) StepRecord {
	record := StepRecord{
		Step: o.Step.ID, Action: o.Action, Status: o.Status, Cluster: o.Step.Cluster, Title: o.Step.Title,
		Diffs: slices.Concat(o.State.Diffs, o.State.Left), Notes: o.Notes, Seconds: float64(o.Took.Milliseconds()) / 1000,
		AllowedBy: o.AllowedBy(),
	}
	if o.Err != nil {
		record.Message, record.Fix, record.RequestID = o.Err.Error(), r.fixOf(o.Step.Cluster, o.Err), fault.RequestIDOf(o.Err)
	}
	return record
}

// DryRun writes every step of a plan as data, and sums it up.
func (r *Reporter) DryRun(plan []graph.Outcome) {
	r.plan(plan)
	if sum := Tally(plan); sum != "" {
		r.Say("Plan: %s. Nothing was changed.", sum)
	} else {
		r.Say("Nothing to change.")
	}
}

// Differences writes the steps that differ, or as JSON all that were compared, and returns what it wrote.
func (r *Reporter) Differences(compared []graph.Outcome) []graph.Outcome {
	shown := slices.DeleteFunc(slices.Clone(compared), func(o graph.Outcome) bool { return o.Status != graph.Differs && !r.JSON })
	r.plan(shown)
	return shown
}

func (r *Reporter) plan(plan []graph.Outcome) {
	if r.JSON {
		for _, o := range plan {
			r.Record(r.stepRecord(o))
		}
		return
	}
	for _, line := range r.planLines(plan) {
		r.Print("%s", line)
	}
}

// Announce shows each change that is about to be made.
func (r *Reporter) Announce(plan []graph.Outcome) {
	unchanged := func(o graph.Outcome) bool { return o.Action == graph.None && o.Status != graph.Stays }
	for _, line := range r.planLines(slices.DeleteFunc(slices.Clone(plan), unchanged)) {
		r.Say("%s", line)
	}
	r.Say("Plan: %s.\n", Tally(plan))
}

var verbs = map[graph.Action]string{
	graph.Create: "+ create ",
	graph.Update: "~ update ",
	graph.Delete: "- delete ",
	graph.None:   "= ok     ",
}

func (r *Reporter) planLine(o graph.Outcome) string {
	verb := verbs[o.Action]
	switch {
	case o.Status == graph.Stays:
		verb = "= keep   "
	case o.Status == graph.Differs && !o.State.Exists:
		verb = "! missing "
	case o.Status == graph.Differs:
		verb = "! differs "
	case o.Status == graph.Planned && o.Action == graph.None:
		verb = "  wait   "
	}
	lines := []string{verb + r.inCluster(o.Step.Cluster, o.Step.Title)}
	if by := o.AllowedBy(); by != "" {
		lines[0] += " (only because of " + by.On() + ")"
	}
	if o.Action != graph.Delete && o.Status != graph.Stays {
		for _, diff := range o.State.Diffs {
			lines = append(lines, diff.String())
		}
		for _, diff := range o.State.Left {
			lines = append(lines, diff.String()+" (left as it is)")
		}
	}
	return strings.Join(append(lines, o.Notes...), "\n           ")
}

// Tally sums up a plan: "3 to create, 1 to update". It is empty if nothing would change.
func Tally(plan []graph.Outcome) string {
	counts := map[graph.Action]int{}
	for _, o := range plan {
		counts[o.Action]++
	}
	var parts []string
	for _, action := range []graph.Action{graph.Create, graph.Update, graph.Delete} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", counts[action], action))
		}
	}
	return strings.Join(parts, ", ")
}

// Undone lists what a run has left: the skipped steps, then each failure with its fix.
func (r *Reporter) Undone(outcomes []graph.Outcome) {
	r.Say("\nLeft undone:")
	for _, o := range outcomes {
		if o.Status == graph.Skipped && !r.quiet(o.Step) {
			r.Say("  %s", r.inCluster(o.Step.Cluster, o.Step.Title))
		}
	}
	for _, o := range outcomes {
		for _, err := range fault.Split(o.Err) {
			r.faultOf(o.Step.Cluster, fmt.Errorf("%s: %w", r.inCluster(o.Step.Cluster, o.Step.Title), err))
		}
	}
}
