package fleet

import (
	"cmp"
	"fmt"
	"strings"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/internal/ui/report"
)

// row is a cluster's line in the table that ends a run. In JSON it is a check, so that every line is a step or a check.
type row struct {
	check.Result
	Outcome string `json:"result"`
	Changes int    `json:"changes"`
}

func newRow(name string, status check.Status, outcome, message string) row {
	return row{Result: check.Result{Check: "fleet/result", Cluster: name, Status: status, Message: message}, Outcome: outcome}
}

// verdicts name a cluster that has been changed, and one that needed no change.
type verdicts struct{ changed, unchanged string }

// rows sums up each named cluster from its own steps and checks, and the shared steps that failed.
func (v verdicts) rows(names []string, outcomes []graph.Outcome, results []check.Result) []row {
	own, refusals := map[string][]graph.Outcome{}, map[string]check.Result{}
	for _, o := range outcomes {
		own[o.Step.Cluster] = append(own[o.Step.Cluster], o)
	}
	for _, result := range results {
		if _, earlier := refusals[result.Cluster]; result.Status == check.Fail && !earlier {
			refusals[result.Cluster] = result
		}
	}
	rows := make([]row, len(names))
	for i, name := range names {
		if refusal, refused := refusals[name]; refused {
			rows[i] = newRow(name, check.Fail, "refused", refusal.Message)
			rows[i].Remedy, rows[i].RequestID = refusal.Remedy, refusal.RequestID
		} else {
			rows[i] = v.row(name, own[name], own[""])
		}
	}
	return rows
}

func (v verdicts) row(name string, own, shared []graph.Outcome) row {
	by, changes, worked := map[graph.Status][]graph.Outcome{}, 0, false
	for _, o := range own {
		by[o.Status] = append(by[o.Status], o)
		if o.Action != graph.None && !o.Undone() {
			changes++
		}
		worked = worked || o.Took > 0
	}
	r := newRow(name, check.OK, v.unchanged, "")
	switch {
	case len(by[graph.Failed]) > 0:
		r = failure(name, "failed", by[graph.Failed][0])
	case len(by[graph.Skipped]) > 0:
		r = newRow(name, check.Fail, "unfinished", strings.Join(by[graph.Skipped][0].Notes, "; "))
		for _, o := range shared {
			if o.Status == graph.Failed {
				r = failure(name, "unfinished", o)
				break
			}
		}
	case len(by[graph.Differs]) > 0:
		r, changes = newRow(name, check.Warn, "drift", by[graph.Differs][0].Step.Title), len(by[graph.Differs])
		if changes > 1 {
			r.Message += fmt.Sprintf(" and %d more", changes-1)
		}
	case len(by[graph.Planned]) > 0:
		r = newRow(name, check.OK, "planned", cmp.Or(report.Tally(by[graph.Planned]), "to wait for "+by[graph.Planned][0].Step.Title))
	case worked:
		r.Outcome = v.changed
	}
	r.Changes = changes
	return r
}

func failure(name, outcome string, o graph.Outcome) row {
	first := fault.Split(o.Err)[0]
	r := newRow(name, check.Fail, outcome, o.Step.Title+": "+first.Error())
	r.Remedy, r.RequestID = fault.RemedyOf(first), fault.RequestIDOf(first)
	return r
}

// table is the Summary of a job on the run's clusters.
func (r *run) table(changed, unchanged string) func([]graph.Outcome, []check.Result) {
	return func(outcomes []graph.Outcome, results []check.Result) {
		var names []string
		for _, m := range r.Members {
			names = append(names, m.Name)
		}
		printRows(r.Session, verdicts{changed, unchanged}.rows(names, outcomes, results), r.unlisted)
	}
}

func printRows(s *cli.Session, rows []row, unlisted []stray) {
	if settings.Output.Of(s.Settings) == "mermaid" {
		return
	}
	var failed []string
	for i := range rows {
		if rows[i].Status == check.Fail {
			failed = append(failed, rows[i].Cluster)
		}
		if s.Report.JSON {
			rows[i].Message = cmp.Or(rows[i].Message, rows[i].Outcome)
		}
	}
	for _, stray := range unlisted {
		left := newRow(stray.Name, check.Warn, notListed, "left running")
		left.Remedy = stray.remedy()
		rows = append(rows, left)
	}
	for i := range rows {
		rows[i].Result = rows[i].Spelt(s.Spell)
	}
	s.Report.Say("")
	report.Table(s.Report, []string{"CLUSTER", "RESULT", "CHANGES", "DETAIL"}, rows, func(r row) []string {
		return []string{r.Cluster, r.Outcome, fmt.Sprint(r.Changes), shortened(r.Message)}
	})
	if len(failed) > 0 {
		s.Report.Say("\n%d of %s did not get there; the faults are above. Once they are mended, this goes on:\n  %s",
			len(failed), phrase.Count(len(rows)-len(unlisted), "cluster"), s.Again())
	}
}

// shortened keeps a row to one line. The whole text has been shown already.
func shortened(text string) string {
	const longest = 90
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > longest {
		return string(runes[:longest-1]) + "…"
	}
	return string(runes)
}
