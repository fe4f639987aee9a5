package karmada

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/report"
)

// Member is a line of the members' table.
type Member struct {
	Name     string   `json:"member"`
	Version  string   `json:"version"`
	Mode     Mode     `json:"mode"`
	Ready    string   `json:"ready"`
	Reason   string   `json:"reason,omitempty"`
	Provider string   `json:"provider"`
	Region   string   `json:"region"`
	Zones    []string `json:"zones"`
	// CertificateEnds is known for a Pull member that hcpkit has joined.
	CertificateEnds time.Time `json:"certificateEnds,omitzero"`
	// Warning is set from the last third of that certificate's life on.
	Warning string `json:"warning,omitempty"`
}

// CheckMemberName refuses names that Karmada would, or that would clash with the impersonator's objects.
func CheckMemberName(name string) error {
	const fix = "Set KARMADA_MEMBER_NAME to another name."
	switch {
	case len(name) > 48:
		return fault.New("the member name %s is longer than 48 characters", name).Fix(fix)
	case name == "impersonator" || strings.HasSuffix(name, "-impersonator"):
		const clash = `the member name %s ends in "impersonator", which Karmada adds to the names of its own Secrets`
		return fault.New(clash, name).Fix(fix)
	}
	return nil
}

// Clusters lists the members.
func (c *Client) Clusters(ctx context.Context) ([]Cluster, error) {
	return kube.ListAs[Cluster](ctx, c.Client, ClusterKind, "")
}

// Names lists the members' names.
func Names(clusters []Cluster) (names []string) {
	for _, c := range clusters {
		names = append(names, c.Name)
	}
	return names
}

// PrintMembers shows the members' table, and warns of the agents' certificates that are due.
func (p *Plane) PrintMembers(ctx context.Context, r *report.Reporter) error {
	plane, err := p.Connect(ctx)
	if err != nil {
		return err
	}
	clusters, err := plane.Clusters(ctx)
	if err != nil {
		return err
	}
	if len(clusters) == 0 {
		r.Say("No member has joined.")
		return nil
	}
	members := make([]Member, len(clusters))
	var warnings error
	for i, c := range clusters {
		ready, whyNot := c.Readiness()
		members[i] = Member{
			Name:     c.Name,
			Version:  c.Status.KubernetesVersion,
			Mode:     c.Spec.SyncMode,
			Ready:    string(ready),
			Reason:   whyNot,
			Provider: c.Spec.Provider,
			Region:   c.Spec.Region,
			Zones:    c.Spec.Zones,
		}
		if validity, recorded := c.AgentCertificate(); recorded {
			members[i].CertificateEnds = validity.Until
		}
		if warning := c.certificateWarning(time.Now()); warning != nil {
			members[i].Warning = warning.Error()
			warnings = errors.Join(warnings, warning)
		}
	}
	report.Table(r, []string{"NAME", "VERSION", "MODE", "READY", ""}, members, func(m Member) []string {
		return []string{m.Name, cmp.Or(m.Version, "-"), string(m.Mode), m.Ready, m.Reason}
	})
	r.Fault(warnings)
	return nil
}
