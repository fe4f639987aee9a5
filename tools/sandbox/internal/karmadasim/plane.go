package karmadasim

import (
	"context"
	_ "embed"
	"fmt"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/sandbox/internal/karmadatools"
	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/stage"
)

var (
	//go:embed cluster-crd.yaml
	clusterCRD []byte
	//go:embed bootstrap.yaml
	bootstrapRights string
)

// plane is a running control plane.
type plane struct {
	*kubeapi.Server
	client     client.Client
	deployment *appsv1.Deployment
	// furnished says that it has its CRDs and its other static resources.
	furnished atomic.Bool
	stop      func()
}

func (p *plane) installer() karmadatools.Installer {
	return karmadatools.Installer(p.deployment.Labels[karmadatools.InstallerLabel])
}

// inside is the address that the installers write down, which works only within the host cluster.
func (p *plane) inside() string {
	return fmt.Sprintf("https://%s.%s.svc.cluster.local:5443", p.deployment.Name, p.deployment.Namespace)
}

func (h *host) start(ctx context.Context, d *appsv1.Deployment) (_ *plane, err error) {
	p := &plane{deployment: d}
	kubeControllers := []string{
		"namespace", "garbagecollector", "serviceaccount-token", "bootstrapsigner", "csrsigning", "clusterrole-aggregation",
	}
	if p.installer() != karmadatools.ByOperator {
		kubeControllers = append(kubeControllers, "tokencleaner")
	}
	p.Server, err = h.stage.Host.Start(ctx, kubeapi.Options{Name: "karmada", Controllers: kubeControllers})
	if err != nil {
		return nil, err
	}
	if err := h.prepare(ctx, p); err != nil {
		p.Stop()
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	p.stop = func() {
		cancel()
		p.Stop()
	}
	go repeat(ctx, "controllers", (&controllers{Client: p.client, host: h}).sync)
	return p, nil
}

func (h *host) prepare(ctx context.Context, p *plane) (err error) {
	p.client, err = kubeapi.SignIn(rest.CopyConfig(p.Config))
	if err != nil {
		return err
	}
	admin := &clientcmdapi.AuthInfo{ClientCertificateData: p.Config.CertData, ClientKeyData: p.Config.KeyData}
	kubeconfig, err := kubeapi.Kubeconfig(karmadatools.APIServer, p.inside(), p.CA, admin)
	if err != nil {
		return err
	}
	name, key := p.installer().AdminSecret()
	secret := &corev1.Secret{ObjectMeta: p.installer().Meta(p.deployment.Namespace, name), Data: map[string][]byte{key: kubeconfig}}
	if err := kubeapi.Apply(ctx, h.stage.Management.Client, stage.FieldManager, secret); err != nil {
		return err
	}
	if p.installer() == karmadatools.Chart {
		return nil // It leaves the rest to its Job.
	}
	return p.furnish(ctx)
}

func (p *plane) furnish(ctx context.Context) error {
	if p.furnished.Load() {
		return nil
	}
	crds := []*extv1.CustomResourceDefinition{{}, kubeapi.OpenCRD(clusterBindingKind, extv1.ClusterScoped)}
	for _, kind := range []schema.GroupVersionKind{policyKind, workKind, bindingKind} {
		crds = append(crds, kubeapi.OpenCRD(kind, extv1.NamespaceScoped))
	}
	if err := yaml.UnmarshalStrict(clusterCRD, crds[0]); err != nil {
		return err
	}
	if err := kubeapi.InstallCRDs(ctx, p.client, stage.FieldManager, crds...); err != nil {
		return err
	}
	objects, err := p.staticResources()
	if err == nil {
		err = kubeapi.ApplyAll(ctx, p.client, stage.FieldManager, objects...)
	}
	p.furnished.Store(err == nil)
	return err
}

// staticResources differ: only the chart makes the members' namespace, and the operator makes nothing for bootstrap tokens.
func (p *plane) staticResources() ([]client.Object, error) {
	objects := []client.Object{kubeapi.Namespace("karmada-system")}
	switch p.installer() {
	case karmadatools.ByOperator:
		return objects, nil
	case karmadatools.Chart:
		objects = append(objects, kubeapi.Namespace(clusterNamespace))
	}
	public, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"": {Server: p.inside(), CertificateAuthorityData: p.CA.CertPEM}},
	})
	if err != nil {
		return nil, err
	}
	objects = append(objects, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "cluster-info"},
		Data:       map[string]string{"kubeconfig": string(public)},
	})
	rights, err := kubeapi.DecodeList(bootstrapRights)
	return append(objects, rights...), err
}
