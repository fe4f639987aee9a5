package fleet

import (
	"context"
	"slices"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/flow"
)

func (r *run) sync(ctx context.Context) error {
	s := r.Session
	job := r.Sync(ctx, func(b *graph.Builder, c *flow.Cluster, _ hosted.Foundation, submitted hosted.Submitted) []graph.Node {
		addMembership(b, c, r.fleet.Name, submitted.Cluster)
		return nil
	})
	job.Checks = slices.Concat(job.Checks, r.fleetChecks(), r.ownKeyChecks())
	job.Next = s.Suggestions(tasks.FleetStatus)
	job.Summary = r.table("submitted", "up to date")
	if settings.Wait.Of(s.Settings) {
		job.Summary = r.table("synced", "up to date")
	}
	return s.Apply(ctx, job)
}
