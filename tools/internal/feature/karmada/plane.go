// Package karmada installs a Karmada control plane through Karmada's own installers,
// joins hosted clusters to it, and sends workloads to them.
//
// Three API servers take part: the host runs Karmada's pods, the control plane
// is Karmada's own API, and each member is a hosted cluster.
package karmada

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/kube"
)

const (
	accessCheck = "karmada/access"
	// dialLimit keeps an address that swallows packets from using up TIMEOUT.
	dialLimit = 30 * time.Second
)

// Plane finds the control plane when it is first asked for it. A run has one.
type Plane struct {
	settings *settings.Values
	mgmt     *kube.Client

	connection memo.Value[*connection]
}

// connection is a control plane that has answered.
type connection struct {
	*kube.Client
	uid string
	// installed is nil for a control plane that hcpkit did not install.
	installed *installation
}

// NewPlane sends nothing.
func NewPlane(v *settings.Values, mgmt *kube.Client) *Plane { return &Plane{settings: v, mgmt: mgmt} }

func (p *Plane) connect(ctx context.Context) (*connection, error) {
	return p.connection.Get(func() (*connection, error) { return p.dial(ctx) })
}

func (p *Plane) dial(ctx context.Context) (*connection, error) {
	if path := settings.KarmadaKubeconfig.Of(p.settings); path != "" {
		c, err := kube.FromFiles(settings.KarmadaKubeconfig.Name, []string{path}, settings.KarmadaContext.Of(p.settings))
		if err != nil {
			return nil, err
		}
		return greet(ctx, c, nil, fault.Advise("Check KARMADA_KUBECONFIG. If it has several contexts, set KARMADA_CONTEXT to that of karmada-apiserver."))
	}
	host, err := hostOf(p.settings, p.mgmt)
	if err != nil {
		return nil, err
	}
	namespace := settings.KarmadaNamespace.Of(p.settings)
	in, err := readInstallation(ctx, host, namespace)
	switch {
	case err != nil:
		return nil, err
	case in == nil:
		return nil, fault.New("hcpkit has installed no Karmada in namespace %s of the cluster at %s", namespace, host.Config.Host).
			Fix("Run `%s`, or set KARMADA_KUBECONFIG to the kubeconfig of a control plane that you have.", tasks.KarmadaInstall)
	case !in.Finished:
		return nil, fault.New("the install of Karmada in namespace %s has not finished", namespace).Fix("Run `%s` again.", tasks.KarmadaInstall)
	}
	return in.dial(ctx, host)
}

// dial signs in with the installer's own admin kubeconfig, at the outside address.
func (in *installation) dial(ctx context.Context, host *kube.Client) (*connection, error) {
	fix := fault.Advise("`%s` shows its pods. This machine must be able to reach that address.", tasks.KarmadaStatus)
	name, key := in.Method.adminSecret()
	var secret corev1.Secret
	if found, err := host.Find(ctx, in.Namespace, name, &secret); err != nil {
		return nil, err
	} else if !found {
		return nil, fault.New("Karmada's admin kubeconfig, Secret %s/%s, does not exist", in.Namespace, name).Fix("`%s` shows the installer's pods.", tasks.KarmadaStatus)
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(secret.Data[key])
	if err != nil {
		return nil, fmt.Errorf("key %s of Secret %s/%s is not a kubeconfig", key, in.Namespace, name)
	}
	config.Host = "https://" + in.Address
	c, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	return greet(ctx, c, in, fix)
}

func greet(ctx context.Context, c *kube.Client, in *installation, fix fault.Remedy) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	uid, err := c.UID(ctx)
	if err != nil {
		return nil, fault.New("Karmada's control plane: %w", err).Fix("%s", fix)
	}
	// The discovery client's own methods take no context, so Ctrl-C could not stop them.
	if err := c.Clientset.Discovery().RESTClient().Get().AbsPath("/apis", clusterKind.Group, clusterKind.Version).Do(ctx).Error(); err != nil {
		return nil, fault.New("the API server at %s does not serve Karmada's %s: %w", c.Config.Host, clusterKind.Group, err).Fix("%s", fix)
	}
	return &connection{c, uid, in}, nil
}

// hostOf connects to the cluster that runs Karmada's pods.
func hostOf(v *settings.Values, mgmt *kube.Client) (*kube.Client, error) {
	path := settings.KarmadaHostKubeconfig.Of(v)
	if path != "" {
		return kube.FromFiles(settings.KarmadaHostKubeconfig.Name, []string{path}, settings.KarmadaHostContext.Of(v))
	}
	if v.IsSet(settings.KarmadaHostContext) {
		return nil, fault.New("KARMADA_HOST_CONTEXT is set, but KARMADA_HOST_KUBECONFIG is not").Fix("Set both, or neither to use the management cluster.")
	}
	return mgmt, nil
}

func (p *Plane) access() check.Check {
	return check.Check{Name: accessCheck, Needs: []string{kube.AccessCheck}, Run: func(ctx context.Context) (string, error) {
		c, err := p.connect(ctx)
		if err != nil {
			return "", err
		}
		return "Karmada answers at " + c.Config.Host, nil
	}}
}

// kubeconfigOf writes a self-contained kubeconfig that signs in as config does.
func kubeconfigOf(name string, config *rest.Config) ([]byte, error) {
	config = rest.CopyConfig(config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	server := &clientcmdapi.Cluster{
		Server: config.Host, CertificateAuthorityData: config.CAData, TLSServerName: config.ServerName, InsecureSkipTLSVerify: config.Insecure,
	}
	if config.Proxy != nil {
		proxy, err := config.Proxy(nil) // A kubeconfig's proxy is the same for every request.
		if err != nil || proxy == nil {
			return nil, errors.Join(errors.New("the kubeconfig's proxy cannot be read"), err)
		}
		server.ProxyURL = proxy.String()
	}
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: server},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {
			ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken, TokenFile: config.BearerTokenFile,
			Exec: config.ExecProvider, AuthProvider: config.AuthProvider, Impersonate: config.Impersonate.UserName, ImpersonateGroups: config.Impersonate.Groups,
		}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}
