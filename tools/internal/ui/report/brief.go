package report

import (
	"fmt"
	"slices"

	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
)

// mostListed is how many like lines of one cluster a brief report shows before it counts them instead.
const mostListed = 8

func (r *Reporter) brief() bool { return r.Milestones != nil }

// quiet reports a step whose ordinary progress a brief report leaves out.
func (r *Reporter) quiet(step *graph.Step) bool {
	return r.brief() && step.Cluster != "" && !r.Milestones(step)
}

// planLines is a line for each outcome. A brief report drops what does not change,
// and counts a cluster's many plain creations or deletions; whatever has details stays.
func (r *Reporter) planLines(plan []graph.Outcome) (lines []string) {
	type kind struct {
		cluster string
		action  graph.Action
		status  graph.Status
	}
	kindOf := func(o graph.Outcome) kind { return kind{o.Step.Cluster, o.Action, o.Status} }
	plain := func(o graph.Outcome) bool {
		hasDetails := len(o.Notes) > 0 || o.AllowedBy() != "" || o.State.Exists && o.Action != graph.Delete
		return r.brief() && o.Step.Cluster != "" && !hasDetails
	}
	alike, counted := map[kind]int{}, map[kind]bool{}
	for _, o := range plan {
		if plain(o) {
			alike[kindOf(o)]++
		}
	}
	for _, o := range plan {
		switch k := kindOf(o); {
		case r.brief() && o.Action == graph.None && o.Status != graph.Stays && o.Status != graph.Differs:
		case !plain(o) || alike[k] <= mostListed:
			lines = append(lines, r.planLine(o))
		case !counted[k]:
			counted[k] = true
			title := fmt.Sprintf("%d resources and files (ONLY=%s lists them)", alike[k], k.cluster)
			o.Step = &graph.Step{Cluster: k.cluster, Title: title}
			o.State = graph.State{Exists: o.State.Exists}
			lines = append(lines, r.planLine(o))
		}
	}
	return lines
}

// merged joins the results in which several clusters say the same. The first one's commands and request ID stand for all.
func (r *Reporter) merged(results []check.Result) (joined []check.Result) {
	gist := func(result check.Result) [4]string {
		return [4]string{result.Check, string(result.Status), result.Message, result.Fix}
	}
	clusters := map[[4]string][]string{}
	for _, result := range results {
		if clusters[gist(result)] == nil {
			joined = append(joined, result)
		}
		clusters[gist(result)] = append(clusters[gist(result)], result.Cluster)
	}
	for i, result := range joined {
		joined[i] = result.Spelt(r.Spell)
		joined[i].Cluster = phrase.Some(slices.DeleteFunc(clusters[gist(result)], func(name string) bool { return name == "" }))
	}
	return joined
}
