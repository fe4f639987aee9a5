package karmada

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/report"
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
		return []string{m.Name, dash(m.Version), string(m.Mode), m.Ready, m.Reason}
	})
	return nil
}

func dash(text string) string {
	if text == "" {
		return "-"
	}
	return text
}
