package cli

import (
	"fmt"
	"strings"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/ui/report"
)

// byTheTask is the origin of a setting that a task gives itself.
const byTheTask = "the task"

// Target is what a run acts on. Every plan and question starts with it.
type Target struct {
	// Clusters are "namespace/name".
	Clusters []string
	// Cloud names the subscription or account, and the region. It is asked after the checks, which sign in.
	Cloud func() string
	// Management and Karmada are the addresses of those API servers.
	Management, Karmada string
	// Lock, if set, makes the runs that would change these clusters take turns.
	Lock Lock
}

// header names the target, and the switches that are in force.
func (s *Session) header() string {
	var lines []string
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, fmt.Sprintf("%-12s%s\n", label+":", text))
		}
	}
	t := s.Target
	add("Cluster", report.Some(t.Clusters))
	if t.Cloud != nil {
		add("Cloud", t.Cloud())
	}
	add("Management", t.Management)
	add("Karmada", t.Karmada)
	for _, flag := range []settings.Key[bool]{settings.Force, settings.Adopt, settings.DryRun} {
		if origin := s.Settings.Origin(flag.Setting); flag.Of(s.Settings) && origin != byTheTask {
			add("In force", fmt.Sprintf("%s=1, from %s", flag.Name, origin))
		}
	}
	return strings.Join(lines, "")
}

// showTarget writes the header once: with a plan that is printed as text, and otherwise with the progress.
func (s *Session) showTarget(withPlan bool) {
	header := s.header()
	if header == s.shownHeader {
		return
	}
	s.shownHeader = header
	if withPlan && settings.Output.Of(s.Settings) == "text" {
		s.Report.Print("%s", header)
	} else {
		s.Report.Say("%s", header)
	}
}
