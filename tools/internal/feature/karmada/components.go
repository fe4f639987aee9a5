package karmada

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"hcpkit/tools/internal/kube"
)

// ComponentNames are also the names of their workloads, to which some installers add the prefix karmada-.
var ComponentNames = []string{
	"etcd", "apiserver", "aggregated-apiserver", "kube-controller-manager", "controller-manager", "scheduler", "webhook",
}

// WorkloadKinds are the kinds that run components.
var WorkloadKinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("Deployment"),
	appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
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

// Components lists every component and any more that are named, those that are missing too.
func Components(ctx context.Context, host *kube.Client, namespace string, more ...string) ([]Component, error) {
	names := slices.Concat(ComponentNames, more)
	components := make([]Component, len(names))
	for i, name := range names {
		components[i].Name = name
	}
	for _, kind := range WorkloadKinds {
		// A StatefulSet has the fields that are read here under the same names.
		workloads, err := kube.ListAs[appsv1.Deployment](ctx, host, kind, namespace)
		if err != nil {
			return nil, err
		}
		for _, w := range workloads {
			if i := slices.Index(names, strings.TrimPrefix(w.Name, "karmada-")); i >= 0 {
				components[i] = Component{
					Name:      names[i],
					Exists:    true,
					Ready:     kube.RolledOut(&w),
					Available: w.Status.AvailableReplicas,
					Replicas:  *w.Spec.Replicas,
					Image:     w.Spec.Template.Spec.Containers[0].Image,
				}
			}
		}
	}
	return components, nil
}

// Stopped returns those of the named components that have no Pod.
// It finds none in a control plane that hcpkit did not install, whose Pods it cannot see.
func (p *Plane) Stopped(ctx context.Context, names ...string) (stopped []string, err error) {
	connected, err := p.Connect(ctx)
	if err != nil || connected.Installed == nil {
		return nil, err
	}
	host, _, err := p.Host(ctx)
	if err != nil {
		return nil, err
	}
	components, err := Components(ctx, host, connected.Installed.Namespace)
	for _, c := range components {
		if c.Available == 0 && slices.Contains(names, c.Name) {
			stopped = append(stopped, c.Name)
		}
	}
	return stopped, err
}
