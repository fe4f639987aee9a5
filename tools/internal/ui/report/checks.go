package report

import (
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/phrase"
)

// Checks writes the results, failures last so that they stay on screen.
// Those that passed are shown to people only if all is set.
func (r *Reporter) Checks(results []check.Result, all bool) { r.checks(results, all, r.JSON) }

// Preamble is Checks for a task whose output is other data, which only a failure joins on stdout.
func (r *Reporter) Preamble(results []check.Result) {
	r.checks(results, false, r.JSON && check.Failed(results))
}

// Refused ends a run that its checks have stopped.
func (r *Reporter) Refused(results []check.Result) {
	problems := map[string]bool{} // Many clusters may have the same.
	for _, result := range results {
		if result.Status == check.Fail {
			problems[result.Message] = true
		}
	}
	r.Say("\nFound %s. Nothing was changed.", phrase.Count(len(problems), "problem"))
}

func (r *Reporter) checks(results []check.Result, all, record bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	marks := map[check.Status]string{
		check.OK: r.paint(green, markOK), check.Warn: r.paint(yellow, markWarn), check.Fail: r.paint(red, markFail),
	}
	shown := make([]check.Result, len(results))
	for i, result := range results {
		shown[i] = result.Spelt(r.Spell)
	}
	if r.NameClusters {
		shown = r.merged(results)
	}
	for _, status := range []check.Status{check.OK, check.Warn, check.Fail} {
		for _, result := range results {
			if result.Status == status && record {
				r.record(result.Spelt(r.Spell))
			}
		}
		for _, result := range shown {
			if result.Status == status && status != check.OK {
				r.document.addFault(status == check.Fail, r.inCluster(result.Cluster, result.Message), result.Fix, result.RequestID)
			}
			if result.Status == status && (all || status != check.OK) {
				message := r.wrap(marks[status]+" ", r.inCluster(result.Cluster, result.Message))
				r.say(message + r.fixLine(result.Fix) + requestLine(result.RequestID))
			}
		}
	}
}
