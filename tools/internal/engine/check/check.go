// Package check runs read-only checks side by side and gathers every result.
package check

import (
	"context"
	"slices"
	"sync"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/runlog"
)

// Status is how a check ended.
type Status string

// The statuses, as JSON output spells them.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one question asked before anything is changed.
type Check struct {
	Name string
	// Cluster is empty for a check that concerns every cluster of the run.
	Cluster string
	// Needs names earlier checks. If one of them failed this one is left out,
	// since it could only repeat that failure.
	Needs []string
	// OfSetting marks a check of the settings, after whose failure not even a script can be shown.
	OfSetting bool
	// OfWriter marks a check of the right to write, which an identity that only plans does not need.
	OfWriter bool
	// Run says what it found in order, or returns faults: errors.Join for
	// several, fault.Warn for one that stops nothing.
	Run func(context.Context) (string, error)
}

// Result is one finding.
type Result struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	Cluster string `json:"cluster,omitempty"`
	// RequestID is the cloud's, if one of its refusals is the cause.
	RequestID string `json:"requestID,omitempty"`
	// Remedy is what Fix says, for Spelt.
	Remedy fault.Remedy `json:"-"`
	// OfSetting is the check's.
	OfSetting bool `json:"-"`
}

// Spelt returns the result with the commands in its fix spelt for its cluster.
func (r Result) Spelt(spell func(cluster string, c fault.Command) string) Result {
	r.Fix = r.Remedy.Spell(func(c fault.Command) string { return spell(r.Cluster, c) })
	return r
}

// Known is a check whose faults, if any, have been found already.
func Known(name, cluster string, err error, needs ...string) Check {
	return Quiet(name, cluster, func(context.Context) error { return err }, needs...)
}

// Quiet is a check that has nothing to say when it passes.
func Quiet(name, cluster string, run func(context.Context) error, needs ...string) Check {
	return Check{Name: name, Cluster: cluster, Needs: needs, Run: func(ctx context.Context) (string, error) { return "", run(ctx) }}
}

// ForWriter returns the check, marked as OfWriter.
func (c Check) ForWriter() Check {
	c.OfWriter = true
	return c
}

// Results turns each fault in err into a result.
func Results(name, cluster string, err error) []Result {
	var results []Result
	for _, e := range fault.Split(err) {
		status := Fail
		if fault.IsWarning(e) {
			status = Warn
		}
		results = append(results, Result{
			Check:     name,
			Status:    status,
			Message:   e.Error(),
			Fix:       fault.FixOf(e),
			Cluster:   cluster,
			RequestID: fault.RequestIDOf(e),
			Remedy:    fault.RemedyOf(e),
		})
	}
	return results
}

// Failed reports whether any result is a failure.
func Failed(results []Result) bool {
	return slices.ContainsFunc(results, func(r Result) bool { return r.Status == Fail })
}

type running struct {
	done    chan struct{}
	results []Result
	passed  bool
}

// Run returns the results in the order of the checks. A check that repeats an
// earlier one's name and cluster runs once. One that passes with nothing to say has no result.
func Run(ctx context.Context, checks []Check) []Result {
	type id struct{ cluster, name string }
	started := map[id]*running{}
	var all []*running
	var wg sync.WaitGroup
	for _, c := range checks {
		if started[id{c.Cluster, c.Name}] != nil {
			continue
		}
		var needs []*running
		for _, name := range c.Needs {
			needs = append(needs, started[id{c.Cluster, name}], started[id{"", name}])
		}
		r := &running{done: make(chan struct{})}
		started[id{c.Cluster, c.Name}] = r
		all = append(all, r)
		wg.Go(func() { r.run(ctx, c, needs) })
	}
	wg.Wait()
	var results []Result
	for _, r := range all {
		results = append(results, r.results...)
	}
	return results
}

func (r *running) run(ctx context.Context, c Check, needs []*running) {
	defer close(r.done)
	for _, need := range needs {
		if need == nil {
			continue
		}
		<-need.done
		if !need.passed {
			return
		}
	}
	message, err := c.Run(runlog.InStep(ctx, c.Name, c.Cluster))
	r.results = Results(c.Name, c.Cluster, err)
	for i := range r.results {
		r.results[i].OfSetting = c.OfSetting
	}
	r.passed = !Failed(r.results)
	if err == nil && message != "" {
		r.results = []Result{{Check: c.Name, Status: OK, Message: message, Cluster: c.Cluster}}
	}
}
