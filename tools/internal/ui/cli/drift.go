package cli

import (
	"context"

	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/ui/report"
)

// Drift lists every resource that is missing or differs, and then ends with ErrDrift.
func (s *Session) Drift(ctx context.Context, job Job) error {
	in, err := s.survey(ctx, job)
	if err != nil {
		return err
	}
	s.showTarget(false)
	var shown []graph.Outcome
	differing := 0
	for _, o := range in.plan {
		if o.Step.Kind != graph.Resource || o.State.NoDrift {
			continue
		}
		for _, conflict := range fault.Split(o.State.Conflict) {
			o.Notes = append(o.Notes, conflict.Error())
		}
		if o.Status == graph.Planned || len(o.State.Left) > 0 || fault.Stops(o.State.Conflict) {
			o.Status = graph.Differs
			differing++
		}
		if o.Status == graph.Differs || s.Report.JSON {
			shown = append(shown, o)
		}
	}
	s.Report.Plan(shown)
	job.summarise(shown, in.results)
	if check.Failed(in.results) {
		s.Report.Say("Not compared after failed checks: %s.", report.Count(len(failedClusters(in.results)), "cluster"))
		return ErrReported
	}
	if differing == 0 {
		s.Report.Say("No drift.")
		return nil
	}
	s.Report.Say("Drift in %s.", report.Count(differing, "resource"))
	s.Report.Next(job.Next...)
	return ErrDrift
}
