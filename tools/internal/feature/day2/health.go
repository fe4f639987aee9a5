package day2

import (
	"context"
	"slices"
	"time"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted/health"
	"hcpkit/tools/internal/ui/report"
)

// health looks once, or with TIMEOUT on the command line until the cluster is healthy.
func (r *run) health(ctx context.Context) error {
	deadline := time.Now()
	if r.typed(settings.Timeout.Setting) {
		deadline = deadline.Add(settings.Timeout.Of(r.Settings))
	}
	var results []check.Result
	var said string
	err := graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		snapshot, err := health.Take(ctx, r.Cluster)
		if err != nil {
			return false, err
		}
		results = snapshot.Results()
		first := slices.IndexFunc(results, func(line check.Result) bool { return line.Status == check.Fail })
		if first < 0 || !time.Now().Before(deadline) {
			return true, nil
		}
		if text := results[first].Message; text != said {
			r.session.Report.Say("Waiting: %s", text)
			said = text
		}
		return false, nil
	})
	if err != nil {
		return err
	}
	report.Table(r.session.Report, []string{"PART", "STATUS", "DETAIL"}, results, func(line check.Result) []string {
		return []string{line.Check, string(line.Status), line.Message}
	})
	if !check.Failed(results) {
		r.session.Report.Say("\nCluster %s is healthy.", r.Name)
		return nil
	}
	r.session.Report.Say("\nCluster %s is not healthy.", r.Name)
	r.session.Report.Next(r.task("doctor"))
	return gate.ErrReported
}
