// Package karmadasim simulates Karmada. Its control plane is a real API server of its own, and
// its controllers, agent and operator are simulated. They hold no credentials but those that
// were stored for them, so a member is Ready only if those work.
package karmadasim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/karmadatools"
	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/process"
	"hcpkit/tools/sandbox/internal/stage"
)

// host runs a control plane for as long as the management cluster has the Deployment that stands for it.
type host struct {
	stage *stage.Stage
	port  int32
	// open is the control plane's host:port while a Service leads to it.
	open atomic.Pointer[string]

	server     *kubeapi.Server
	deployment types.UID
	stop       context.CancelFunc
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
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	h := &host{stage: s, port: int32(port)}
	s.SetEnv("KARMADA_ADDRESS", listener.Addr().String())
	go h.forward(listener)
	go repeat(ctx, "host", h.sync)
	s.OnHosted(func(ctx context.Context, member *stage.Cluster) error {
		go repeat(ctx, "agent", (&agent{member: member}).sync)
		return nil
	})
	return nil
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

func (h *host) forward(listener net.Listener) {
	for {
		outer, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer outer.Close()
			target := h.open.Load()
			if target == nil {
				return
			}
			inner, err := net.Dial("tcp", *target)
			if err != nil {
				return
			}
			// Either side's end, clean or not, ends both.
			go func() {
				_, _ = io.Copy(inner, outer)
				_ = inner.Close()
			}()
			_, _ = io.Copy(outer, inner)
		}()
	}
}

func (h *host) sync(ctx context.Context) error {
	var deployments appsv1.DeploymentList
	installed := client.HasLabels{karmadatools.InstallerLabel}
	if err := h.stage.Management.Manager.GetCache().List(ctx, &deployments, installed); err != nil {
		return err
	}
	if h.server != nil && !slices.ContainsFunc(deployments.Items, func(d appsv1.Deployment) bool { return d.UID == h.deployment }) {
		h.open.Store(nil)
		h.stop()
		h.server.Stop()
		h.server = nil
	}
	var errs []error
	for _, d := range deployments.Items {
		switch {
		case d.Status.AvailableReplicas == 0:
		case d.Name == karmadatools.Operator:
			errs = append(errs, operate(ctx, h.stage.Management.Client))
		case d.Name == karmadatools.APIServer && h.server == nil:
			errs = append(errs, h.start(ctx, &d))
		case d.UID == h.deployment:
			errs = append(errs, h.route(ctx, &d))
		}
	}
	return errors.Join(errs...)
}

func (h *host) start(ctx context.Context, d *appsv1.Deployment) error {
	server, err := h.stage.Host.Start(ctx, kubeapi.Options{Name: "karmada", Controllers: kubeapi.BaseControllers()})
	if err != nil {
		return err
	}
	controllers, err := h.prepare(ctx, server, d)
	if err != nil {
		server.Stop()
		return err
	}
	ctx, h.stop = context.WithCancel(ctx)
	h.server, h.deployment = server, d.UID
	go repeat(ctx, "controllers", controllers.sync)
	return h.route(ctx, d)
}

func (h *host) prepare(ctx context.Context, server *kubeapi.Server, d *appsv1.Deployment) (*controllers, error) {
	c, err := client.New(server.Config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	definitions, err := crds()
	if err != nil {
		return nil, err
	}
	if err := kubeapi.InstallCRDs(ctx, c, stage.FieldManager, definitions...); err != nil {
		return nil, err
	}
	if err := c.Create(ctx, kubeapi.Namespace("karmada-system")); err != nil {
		return nil, err
	}
	// As the real installers' do, the kubeconfig names an address inside the host cluster.
	inside := fmt.Sprintf("https://%s.%s.svc.cluster.local:5443", d.Name, d.Namespace)
	kubeconfig, err := kubeapi.Kubeconfig("karmada-apiserver", inside, server.CA,
		&clientcmdapi.AuthInfo{ClientCertificateData: server.Config.CertData, ClientKeyData: server.Config.KeyData})
	if err != nil {
		return nil, err
	}
	installer := karmadatools.Installer(d.Labels[karmadatools.InstallerLabel])
	name, key := installer.AdminSecret()
	secret := &corev1.Secret{ObjectMeta: installer.Meta(d.Namespace, name), Data: map[string][]byte{key: kubeconfig}}
	if err := kubeapi.Apply(ctx, h.stage.Management.Client, stage.FieldManager, secret); err != nil {
		return nil, err
	}
	return &controllers{Client: c, links: map[types.UID]*link{}, sent: map[string]string{}}, nil
}

// route opens the port while a Service takes it to the API server's pods.
func (h *host) route(ctx context.Context, d *appsv1.Deployment) error {
	var services corev1.ServiceList
	if err := h.stage.Management.Manager.GetCache().List(ctx, &services, client.InNamespace(d.Namespace)); err != nil {
		return err
	}
	var target *string
	for _, service := range services.Items {
		spec := service.Spec
		selects := len(spec.Selector) > 0 && labels.SelectorFromSet(spec.Selector).Matches(labels.Set(d.Spec.Template.Labels))
		for _, port := range spec.Ports {
			outside := port.NodePort == h.port || spec.Type == corev1.ServiceTypeLoadBalancer && port.Port == h.port
			if selects && outside && port.TargetPort.IntValue() == 5443 {
				target = new(strings.TrimPrefix(h.server.URL, "https://"))
			}
		}
	}
	h.open.Store(target)
	return nil
}
