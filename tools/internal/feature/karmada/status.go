package karmada

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/internal/ui/report"
)

var (
	components    = []string{"etcd", "apiserver", "aggregated-apiserver", "kube-controller-manager", "controller-manager", "scheduler", "webhook"}
	workloadKinds = []schema.GroupVersionKind{appsv1.SchemeGroupVersion.WithKind("Deployment"), appsv1.SchemeGroupVersion.WithKind("StatefulSet")}
)

// componentOf names the part of the control plane that a workload runs, or is empty. The installers differ in which they prefix.
func componentOf(workload string) string {
	if name := strings.TrimPrefix(workload, "karmada-"); slices.Contains(components, name) {
		return name
	}
	return ""
}

// Component is a part of the control plane, on its host.
type Component struct {
	Name      string `json:"component"`
	Exists    bool   `json:"exists"`
	Ready     bool   `json:"ready"`
	Available int32  `json:"available"`
	Replicas  int32  `json:"replicas"`
	Image     string `json:"image"`
}

func readComponents(ctx context.Context, host *kube.Client, namespace string) ([]Component, error) {
	parts := make([]Component, len(components))
	for at, name := range components {
		parts[at].Name = name
	}
	for _, kind := range workloadKinds {
		// A StatefulSet has the fields that are read here under the same names.
		workloads, err := list[appsv1.Deployment](ctx, host, kind, namespace)
		if err != nil {
			return nil, err
		}
		for _, w := range workloads {
			if name := componentOf(w.Name); name != "" {
				parts[slices.Index(components, name)] = Component{name, true, kube.RolledOut(&w), w.Status.AvailableReplicas, *w.Spec.Replicas, w.Spec.Template.Spec.Containers[0].Image}
			}
		}
	}
	return parts, nil
}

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
}

func printMembers(ctx context.Context, r *report.Reporter, p *Plane) error {
	plane, err := p.connect(ctx)
	if err != nil {
		return err
	}
	registered, err := list[registration](ctx, plane.Client, clusterKind, "")
	if err != nil {
		return err
	}
	if len(registered) == 0 {
		r.Say("No member has joined.")
		return nil
	}
	members := make([]Member, len(registered))
	for at, m := range registered {
		ready, why := m.readiness()
		if m.ready() {
			why = ""
		}
		members[at] = Member{m.Name, m.Status.KubernetesVersion, m.Spec.SyncMode, string(ready), why, m.Spec.Provider, m.Spec.Region, m.Spec.Zones}
	}
	report.Table(r, []string{"NAME", "VERSION", "MODE", "READY", ""}, members, func(m Member) []string {
		return []string{m.Name, cmp.Or(m.Version, "-"), string(m.Mode), m.Ready, m.Reason}
	})
	return nil
}

func printComponents(ctx context.Context, s *cli.Session) error {
	i, err := openInstaller(ctx, s.Settings)
	if err != nil || i.earlier == nil {
		return err
	}
	in := i.earlier
	parts, err := readComponents(ctx, i.host, in.Namespace)
	if err != nil {
		return err
	}
	s.Report.Say("Karmada %s (%s) in namespace %s, at https://%s\n", in.Version, in.Method, in.Namespace, in.Address)
	report.Table(s.Report, []string{"COMPONENT", "READY", "IMAGE"}, parts, func(c Component) []string {
		return []string{c.Name, fmt.Sprintf("%d/%d", c.Available, c.Replicas), cmp.Or(c.Image, "missing")}
	})
	trouble, err := podTrouble(ctx, i.host, in.Namespace)
	s.Report.Say("%s", trouble)
	return err
}
