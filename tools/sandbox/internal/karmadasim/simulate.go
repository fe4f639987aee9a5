// Package karmadasim simulates Karmada. Its control plane is a real API server of its own, and
// its controllers, agent and operator are simulated. They hold no credentials but those that
// were stored for them, and each acts only while its Pod is ready.
package karmadasim

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/karmadatools"
	"hcpkit/tools/sandbox/internal/process"
	"hcpkit/tools/sandbox/internal/stage"
)

// host runs a control plane for as long as the management cluster has the Deployment of its API server.
type host struct {
	stage *stage.Stage
	cache client.Reader
	port  int32
	plane atomic.Pointer[plane]
}

// Simulate sets Karmada's settings in the env file. No API server starts until one is installed.
func Simulate(ctx context.Context, s *stage.Stage) error {
	for setting, program := range map[string]string{"KARMADA_HELM": "helm", "KARMADA_CTL": "karmadactl"} {
		if err := s.Folder.WriteProgram(program); err != nil {
			return err
		}
		s.SetEnv(setting, s.Folder.Path(program))
	}
	listener, port, err := process.Listen(ctx, 30000, 32767) // The range of node ports.
	if err != nil {
		return err
	}
	h := &host{stage: s, cache: s.Management.Manager.GetCache(), port: int32(port)}
	s.SetEnv("KARMADA_ADDRESS", listener.Addr().String())
	h.handlePods()
	go process.Forward(ctx, listener, func() string { return h.route(ctx) })
	go repeat(ctx, "host", h.sync)
	go repeat(ctx, "operator", (&operator{host: h}).sync)
	s.OnHosted(handleAgents)
	return handleAgents(ctx, s.Management)
}

// repeat calls sync until ctx ends. It logs each new error, unless that only means that another writer was first.
func repeat(ctx context.Context, part string, sync func(context.Context) error) {
	var last string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := sync(ctx)
		if err != nil && ctx.Err() == nil && err.Error() != last && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			slog.Warn("simulated Karmada", "part", part, "error", err)
		}
		last = fmt.Sprint(err)
	}, 400*time.Millisecond)
}

func (h *host) sync(ctx context.Context) error {
	var deployments appsv1.DeploymentList
	if err := h.cache.List(ctx, &deployments, client.HasLabels{karmadatools.InstallerLabel}); err != nil {
		return err
	}
	at := slices.IndexFunc(deployments.Items, func(d appsv1.Deployment) bool { return d.Name == karmadatools.APIServer })
	running := h.plane.Load()
	if running != nil && (at < 0 || deployments.Items[at].UID != running.deployment.UID) {
		h.plane.Store(nil)
		running.stop()
		running = nil
	}
	if running != nil || at < 0 {
		return nil
	}
	pods, err := h.pods(ctx, karmadatools.APIServer)
	if err != nil || !slices.ContainsFunc(pods, runs) {
		return err
	}
	started, err := h.start(ctx, &deployments.Items[at])
	h.plane.Store(started)
	return err
}

// route gives the API server's host:port while a Service takes the sandbox's port to a ready Pod of it.
func (h *host) route(ctx context.Context) string {
	running := h.plane.Load()
	if running == nil || !h.serves(ctx, karmadatools.APIServer) {
		return ""
	}
	var services corev1.ServiceList
	if err := h.cache.List(ctx, &services, client.InNamespace(running.deployment.Namespace)); err != nil {
		return "" // The sandbox is stopping.
	}
	podLabels := labels.Set(running.deployment.Spec.Template.Labels)
	for _, service := range services.Items {
		spec := service.Spec
		selects := len(spec.Selector) > 0 && labels.SelectorFromSet(spec.Selector).Matches(podLabels)
		for _, port := range spec.Ports {
			outside := port.NodePort == h.port || spec.Type == corev1.ServiceTypeLoadBalancer && port.Port == h.port
			if selects && outside && port.TargetPort.IntValue() == 5443 {
				return strings.TrimPrefix(running.URL, "https://")
			}
		}
	}
	return ""
}
