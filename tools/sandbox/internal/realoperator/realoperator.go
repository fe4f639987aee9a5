// Package realoperator runs the user's own hypershift-operator and control-plane-operator, each as a process
// that lives as long as its Pod. Package operator simulates what lies beneath them.
package realoperator

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/kubelet"
	"hcpkit/tools/sandbox/internal/process"
	"hcpkit/tools/sandbox/internal/stage"
)

// withoutWebhooks are the installer's flags for an operator that listens on no port.
// Its webhook server would take a fixed port on every interface.
const withoutWebhooks = "--enable-conversion-webhook=false --disable-capi-conversion-webhook --disable-capi-migration"

// Run starts nothing unless the sandbox was given an operator.
func Run(ctx context.Context, s *stage.Stage) error {
	// The simulated operator serves no webhooks either, and the API server must not go looking for them.
	if s.Hypershift != "" {
		s.SetEnv("HYPERSHIFT_INSTALL_FLAGS", withoutWebhooks)
	}
	if s.Operator == "" {
		return nil
	}
	if err := os.MkdirAll(s.Folder.Path(stage.OperatorLogFolder), 0o700); err != nil {
		return err
	}
	fence := process.NewFence()
	context.AfterFunc(ctx, fence.Close)

	handle(s, &program{
		stage: s, fence: fence, path: s.Operator, command: "/usr/bin/hypershift-operator",
		lease: "hypershift-operator-leader-elect",
		flags: []string{"--metrics-addr=0", "--cert-dir=", "--control-plane-operator-image=" + s.Registry.OperatorImage},
	})
	err := errors.Join(publishAPIEndpoint(ctx, s), refuseHostNames(ctx, s))
	if err != nil || s.ControlPlaneOperator == "" {
		return err
	}
	handle(s, &program{
		stage: s, fence: fence, path: s.ControlPlaneOperator, command: "/usr/bin/control-plane-operator",
		lease: "control-plane-operator-leader-elect",
		flags: []string{"--metrics-addr=0", "--health-probe-addr=0"},
		env:   []string{"OPENSHIFT_IMG_OVERRIDES=registry.redhat.io/redhat=" + s.Registry.Catalogs},
	})
	s.Management.Kubelet.Handle(featureGateGenerator(s))
	return addRouter(s)
}

func handle(s *stage.Stage, p *program) {
	s.Management.Kubelet.Handle(kubelet.Program{
		Matches: func(pod *corev1.Pod) bool {
			container := pod.Spec.Containers[0]
			words := slices.Concat(container.Command, container.Args)
			return len(words) > 1 && words[0] == p.command && words[1] == "run"
		},
		Run: func(ctx context.Context, pod *corev1.Pod, _ map[string][]byte, log io.Writer) error {
			return p.run(ctx, pod, log)
		},
	})
}

// publishAPIEndpoint lists an address for the management cluster's API, as the operator's network policies need one.
// Kubernetes refuses loopback there. This one is reserved for documentation, and nothing connects to it.
func publishAPIEndpoint(ctx context.Context, s *stage.Stage) error {
	//nolint:staticcheck // The operator reads Endpoints, and not EndpointSlices.
	return kubeapi.Apply(ctx, s.Management.Client, stage.FieldManager, &corev1.Endpoints{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "kubernetes"},
		Subsets: []corev1.EndpointSubset{{
			Addresses: []corev1.EndpointAddress{{IP: "192.0.2.1"}},
			Ports:     []corev1.EndpointPort{{Name: "https", Port: 6443, Protocol: corev1.ProtocolTCP}},
		}},
	})
}

// refuseHostNames keeps out the clusters for which both operators would ask this machine's DNS resolver.
func refuseHostNames(ctx context.Context, s *stage.Stage) error {
	const name = "sandbox-no-host-names"
	var clauses []string
	for _, strategy := range []string{"route", "loadBalancer"} {
		clauses = append(clauses, "service.servicePublishingStrategy.?"+strategy+".?hostname.orValue('') == ''")
	}
	policy := kubeapi.Policy(name, admissionv1.Validation{
		Expression: "object.spec.services.all(service, " + strings.Join(clauses, " && ") + ")",
		Message: "a sandbox with SANDBOX_OPERATOR takes no cluster with its own host names (EXTERNAL_DNS_DOMAIN), " +
			"because the real operators would look them up outside this machine",
	})
	return kubeapi.ApplyAll(ctx, s.Management.Client, stage.FieldManager, policy...)
}
