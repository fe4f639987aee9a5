package cli

import (
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/ui/report"
)

func (s *Session) asksForMarkdown() bool {
	return s.Settings != nil && settings.Output.Of(s.Settings) == "markdown"
}

func reportsDrift(task *tasks.Task) bool { return task == tasks.Drift || task == tasks.FleetDrift }

// beginMarkdown has a dry run or a drift report end in a document. Any other task that only reads prints its usual text.
func (s *Session) beginMarkdown() {
	if !s.asksForMarkdown() || settings.Explain.Of(s.Settings) {
		return
	}
	task := s.typedTask()
	if s.DryRunning() || task.IsPlan() || reportsDrift(task) {
		s.Report.BeginMarkdown()
	}
}

func (s *Session) endMarkdown(exitCode int) {
	if !s.asksForMarkdown() {
		return
	}
	task := s.typedTask()
	s.Report.EndMarkdown(report.Conclusion{
		Task: task.Name, Target: s.header(), OfDrift: reportsDrift(task), Failed: exitCode == exitFailure,
	})
}

// refuseMarkdown stops a run that would make changes. To go on would apply what was only to be reviewed,
// and to turn it into a dry run would let a pipeline pass without having applied anything.
func (s *Session) refuseMarkdown() error {
	if !s.asksForMarkdown() || s.Previewing() {
		return nil
	}
	return fault.New("nothing was changed: OUTPUT=markdown, from %s, is for a dry run or for drift, and this run would make changes",
		s.Settings.Origin(settings.Output)).
		Fix("For the plan, run `%s`. To make the changes, run `%s`.", s.Again("DRY_RUN=1"), s.Again("OUTPUT=text"))
}
