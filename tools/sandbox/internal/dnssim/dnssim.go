// Package dnssim plays external-dns: the one that HyperShift's installer deploys, and the ExternalDNS Operator's.
// Like the real one it has only its container's arguments, service account and mounted credentials, which it reads once.
package dnssim

import (
	"context"
	"errors"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubelet"
	"hcpkit/tools/sandbox/internal/stage"
)

// Zone has the ID that --zone-id-filter is compared with. Name has no final dot.
type Zone struct{ ID, Name string }

// Record is a record set with one value. Name has no final dot.
type Record struct{ Zone, Name, Type, Value string }

// Zones is a DNS service, signed in to with a Pod's credentials.
type Zones interface {
	List(ctx context.Context) ([]Zone, error)
	Records(ctx context.Context, zone string) ([]Record, error)
	Put(context.Context, Record) error
	Delete(context.Context, Record) error
}

// Provider signs in. files holds the Pod's mounted files by path.
type Provider func(s *stage.Stage, container corev1.Container, files map[string][]byte) (Zones, error)

// Simulator takes the providers by their --provider names.
func Simulator(providers map[string]Provider) stage.Simulator {
	return func(ctx context.Context, s *stage.Stage) error {
		sim := simulator{s, providers}
		sim.playHyperShifts(ctx)
		s.OnHosted(sim.playOperands)
		return sim.playOperands(ctx, s.Management)
	}
}

type simulator struct {
	stage     *stage.Stage
	providers map[string]Provider
}

func (sim simulator) playHyperShifts(sandboxCtx context.Context) {
	sim.stage.Management.Kubelet.Handle(kubelet.Program{
		ImageRunsAsRoot: true,
		Matches: func(pod *corev1.Pod) bool {
			first := pod.Spec.Containers[0]
			return slices.Equal(first.Command, []string{"/external-dns"}) && sim.providers[arguments(first.Args).one("provider")] != nil
		},
		Run: func(ctx context.Context, pod *corev1.Pod, files map[string][]byte, log io.Writer) error {
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			defer context.AfterFunc(sandboxCtx, stop)()
			c := &controller{args: pod.Spec.Containers[0].Args, log: log}
			zones, err := sim.providers[c.args.one("provider")](sim.stage, pod.Spec.Containers[0], files)
			if err != nil {
				return err
			}
			return c.run(ctx, sim.stage.Management, pod, zones)
		},
	})
}

func (sim simulator) playOperands(clusterCtx context.Context, cluster *stage.Cluster) error {
	cluster.Kubelet.Handle(kubelet.Program{
		Matches: func(pod *corev1.Pod) bool {
			return pod.Namespace == "external-dns-operator" && pod.Labels["app.kubernetes.io/name"] == "external-dns"
		},
		RunEach: func(ctx context.Context, pod *corev1.Pod, container corev1.Container, files map[string][]byte, log io.Writer) {
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			defer context.AfterFunc(clusterCtx, stop)()
			c := &controller{args: container.Args, log: log, operand: true}
			zones, err := sim.signIn(container, files)
			if err == nil {
				err = c.run(ctx, cluster, pod, zones)
			}
			if err != nil {
				c.say("fatal", "%v", err)
			}
		},
	})
	return nil
}

func (sim simulator) signIn(container corev1.Container, files map[string][]byte) (Zones, error) {
	args := arguments(container.Args)
	switch name := args.one("provider"); {
	case name == "azure" || name == azurePrivate:
		return sim.providers["azure"](sim.stage, container, files)
	case name == "aws" && sim.stage.AWS != nil:
		return sim.providers[name](sim.stage, container, files)
	case name == "google" && args.one("google-project") == "":
		return nil, errors.New("failed to auto-detect the project id: the sandbox is not on GCP")
	}
	return &memoryZones{}, nil
}

func clientOf(cluster *stage.Cluster, pod *corev1.Pod) (client.Client, error) {
	config := rest.CopyConfig(cluster.Config)
	account := "system:serviceaccount:" + pod.Namespace + ":" + pod.Spec.ServiceAccountName
	config.Impersonate = rest.ImpersonationConfig{UserName: account}
	return client.New(config, client.Options{Mapper: cluster.Manager.GetRESTMapper()})
}
