package cli

import (
	"slices"
	"strings"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/ui/report"
)

func (s *Session) preview(in inspection) {
	if settings.Output.Of(s.Settings) == "mermaid" {
		s.Report.Raw(report.Mermaid(in.graph, in.plan))
		return
	}
	s.Report.Plan(in.plan)
	if tally := report.Tally(in.plan); tally != "" {
		s.Report.Say("Plan: %s. Nothing was changed.", tally)
	} else {
		s.Report.Say("Nothing to change.")
	}
}

// explain prints the script even after a failed check, since it is there to be
// read; the exit code still says that it may be incomplete.
func (s *Session) explain(in inspection, removal bool) error {
	s.Report.Checks(in.results, false)
	if slices.ContainsFunc(in.results, func(r check.Result) bool {
		return r.Status == check.Fail && strings.HasPrefix(r.Check, "setting")
	}) {
		return s.refuse(in.results)
	}
	var steps []*graph.Step
	for _, o := range in.plan {
		if !removal || o.Action == graph.Delete {
			steps = append(steps, o.Step)
		}
	}
	script := "#!/bin/sh\n" + shell.Comment("What `"+fault.Task(s.Name).String()+"` does, one command after another.\n"+
		"Unlike the task, this does not look before it writes: read it before you run it.") +
		"\nset -eu\n\n" + report.Commands(steps, removal)
	if s.Report.JSON {
		s.Report.Record(struct {
			Script string `json:"script"`
		}{script})
	} else {
		s.Report.Raw(fault.Scrub(script))
	}
	if check.Failed(in.results) {
		return s.refuse(in.results)
	}
	return nil
}
