// Package doctor says why a cluster is stuck, and gathers an archive for a support case. It only reads.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// rule looks for one kind of fault.
type rule struct {
	name string
	find func(*patient) []finding
	// symptomOf names the earlier rules whose fault would cause this one too.
	symptomOf []string
}

// anything, in symptomOf, stands for every earlier rule.
const anything = "*"

var (
	// cloudAccess are the faults that make whatever talks to the cloud fail.
	cloudAccess = []string{"trust-chain", "role"}
	// frozen are the faults under which the operator leaves a cluster as it is.
	frozen = []string{"operator", "paused", "pull-secret", "secret", "registry", "deletion"}
	// controlPlane are the faults that take the API server or the ignition server away.
	controlPlane = []string{"admission", "etcd-volume", "service", "image-pull", "pods-pending", "pods-crashing"}
	network      = []string{"cloud-resource"}
)

// rules has causes before their effects. The first finding is the root cause.
var rules = []rule{
	{"settings", faultySettings, nil},
	{"management-cluster", managementUnreachable, nil},
	{"cluster", clusterMissing, nil},
	{"operator", operatorDown, nil},
	{"paused", paused, nil},
	{"pull-secret", pullSecretUnusable, nil},
	{"secret", keysMissing, nil},
	{"registry", registryAway, []string{"pull-secret"}},
	{"trust-chain", trustChainBroken, nil},
	{"role", roleMissing, nil},
	{"deletion", deletionStuck, append([]string{"operator"}, cloudAccess...)},
	{"cloud-resource", cloudResourceWrong, []string{"deletion"}},
	{"admission", podsRefused, []string{"deletion"}},
	{"etcd-volume", volumeUnbound, []string{"deletion"}},
	{"service", servicePending, []string{"deletion"}},
	{"image-pull", podsCannotPull, []string{"deletion", "pull-secret"}},
	{"pods-pending", podsPending, []string{"deletion", "etcd-volume"}},
	{"pods-crashing", podsCrashing, slices.Concat(cloudAccess, []string{"deletion", "etcd-volume", "service", "image-pull", "pods-pending"})},
	{"node-pool", poolRefused, slices.Concat(frozen, controlPlane)},
	{"machines", machinesRefused, slices.Concat(frozen, cloudAccess, network)},
	{"dns", namesUnresolved, slices.Concat(frozen, cloudAccess, network, controlPlane)},
	{"ignition", ignitionUnreached, slices.Concat(frozen, cloudAccess, network, controlPlane, []string{"node-pool", "dns"})},
	{"no-nodes", noNodes, []string{"deletion"}},
	{"upgrade", upgradeStuck, []string{anything}},
	{"unhealthy", otherwiseUnhealthy, []string{anything}},
	{"unaccounted-key", unaccountedKey, nil},
	{"drift", harmlessDrift, nil},
	{"unexamined", unexamined, nil},
}

// finding is a fault with what shows it.
type finding struct {
	check.Result
	Evidence []string `json:"evidence,omitempty"`
}

// found turns each fault in err into a finding.
func found(err error, evidence ...string) (all []finding) {
	var lines []string
	for _, text := range evidence {
		if text = strings.Join(strings.Fields(text), " "); text != "" && !slices.Contains(lines, text) {
			lines = append(lines, text)
		}
	}
	const shown = 5
	if len(lines) > shown+1 {
		lines = append(lines[:shown], fmt.Sprintf("and %d more", len(lines)-shown))
	}
	for _, result := range check.Results("", "", err) {
		all = append(all, finding{result, lines})
	}
	return all
}

// young is evidence for a state that is only a fault once it lasts.
func young(since time.Time, normal time.Duration) string {
	if age := time.Since(since); age < normal {
		return fmt.Sprintf("It has lasted %s, and up to %.0f minutes can be normal.", age.Round(time.Second), normal.Minutes())
	}
	return ""
}

// diagnose applies the rules, and returns failures before warnings. A symptom is not reported, but still explains its own symptoms.
func diagnose(p *patient) []finding {
	var failures, warnings []finding
	failing := map[string]bool{}
	for _, r := range rules {
		explained := slices.ContainsFunc(r.symptomOf, func(cause string) bool { return failing[cause] })
		for _, f := range r.find(p) {
			f.Check, f.Cluster = r.name, p.name
			switch {
			case f.Status == check.Fail && !explained:
				failures = append(failures, f)
			case !explained:
				warnings = append(warnings, f)
			}
			if f.Status == check.Fail {
				failing[r.name], failing[anything] = true, true
			}
		}
	}
	return append(failures, warnings...)
}

// spelt makes the findings' commands fit to paste.
func (p *patient) spelt(findings []finding) []finding {
	for i, f := range findings {
		findings[i].Result = f.Spelt(p.spell)
	}
	return findings
}

func describe(findings []finding) string {
	var text strings.Builder
	for i, f := range findings {
		lead := "Also"
		if f.Status == check.Warn {
			lead = "Note"
		} else if i == 0 {
			lead = "Root cause"
		}
		fmt.Fprintf(&text, "%s (%s): %s\n", lead, f.Check, f.Message)
		for _, line := range f.Evidence {
			fmt.Fprintf(&text, "  Evidence: %s\n", line)
		}
		if f.Fix != "" {
			fmt.Fprintf(&text, "  Fix: %s\n", f.Fix)
		}
		if f.RequestID != "" {
			fmt.Fprintf(&text, "  Request ID: %s\n", f.RequestID)
		}
		text.WriteString("\n")
	}
	return fault.Scrub(text.String())
}

// Commands are doctor and dump.
func Commands(p platform.Platform) []cli.Command {
	return []cli.Command{
		{Name: "doctor", Run: func(ctx context.Context, s *cli.Session) error { return consult(ctx, s, p) }},
		{Name: "dump", Run: func(ctx context.Context, s *cli.Session) error { return dump(ctx, s, p) }},
	}
}

func consult(ctx context.Context, s *cli.Session, cloud platform.Platform) error {
	p, err := examine(ctx, s, cloud)
	if err != nil {
		return err
	}
	findings := p.spelt(diagnose(p))
	if s.Report.JSON {
		for _, f := range findings {
			s.Report.Record(f)
		}
	} else {
		s.Report.Raw(describe(findings))
	}
	problems := len(slices.DeleteFunc(findings, func(f finding) bool { return f.Status != check.Fail }))
	if problems == 0 {
		s.Report.Say("The doctor found nothing wrong with cluster %s.", p.name)
		return nil
	}
	s.Report.Say("Found %s. Nothing was changed.", phrase.Count(problems, "problem"))
	s.Report.Next(s.Suggest(tasks.Doctor)+"   # after the fix", s.Suggest(tasks.Dump)+"   # an archive for a support case")
	return gate.ErrReported
}
