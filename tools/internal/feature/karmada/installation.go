package karmada

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
)

type method string

const (
	helm       method = "helm"
	karmadactl method = "karmadactl"
	operator   method = "operator"
)

// adminSecret says where each installer leaves an admin kubeconfig.
func (m method) adminSecret() (name, key string) {
	switch m {
	case karmadactl:
		return "karmada-controller-manager-config", "karmada.config"
	case operator:
		return "karmada-admin-config", "karmada.config"
	default:
		return "karmada-kubeconfig", "kubeconfig"
	}
}

const (
	installationName = "hcpkit-karmada"
	installationKey  = "installation.json"
)

// installation is what hcpkit asked an installer for. It is kept in a ConfigMap
// beside Karmada's pods, so that later tasks need none of the settings again.
type installation struct {
	Namespace         string            `json:"-"`
	Method            method            `json:"method"`
	Version           string            `json:"version"`
	Registry          string            `json:"registry,omitempty"`
	Overrides         map[string]string `json:"images,omitempty"`
	CRDsURL           string            `json:"crdsURL,omitempty"`
	APIServerReplicas int32             `json:"apiServerReplicas"`
	EtcdReplicas      int32             `json:"etcdReplicas"`
	StorageClass      string            `json:"storageClass"`
	Expose            exposure          `json:"expose"`
	// Address is host:port, and is in the API server's certificate.
	Address string `json:"address"`
	// Finished is set once the installer has succeeded. No member can join before that.
	Finished bool `json:"finished"`
	// Changing is set while an installer runs.
	Changing bool `json:"changing,omitempty"`
}

// readInstallation returns nil if hcpkit has installed nothing in the namespace.
func readInstallation(ctx context.Context, host *kube.Client, namespace string) (*installation, error) {
	if _, err := host.UID(ctx); err != nil {
		return nil, err
	}
	var record corev1.ConfigMap
	if found, err := host.FindRecord(ctx, namespace, installationName, &record); !found {
		return nil, err
	}
	in := &installation{Namespace: namespace}
	if err := json.Unmarshal([]byte(record.Data[installationKey]), in); err != nil {
		return nil, fault.New("ConfigMap %s/%s is not as hcpkit wrote it: %w", namespace, installationName, err).
			Fix("Restore it, or set KARMADA_KUBECONFIG to use the control plane without it.")
	}
	return in, nil
}

func (in *installation) save(ctx context.Context, host *kube.Client) error {
	text, err := json.Marshal(in)
	if err != nil {
		return err
	}
	return host.ApplyObject(ctx, &corev1.ConfigMap{
		ObjectMeta: kube.RecordMeta(in.Namespace, installationName), Data: map[string]string{installationKey: string(text)},
	})
}

// wanted is overlay with the task's METHOD.
func wanted(v *settings.Values, earlier *installation) (*installation, error) {
	in := overlay(v, earlier)
	if text := settings.Method.Of(v); text != "" {
		choice, err := settings.OneOf("helm", "karmadactl", "kubectl-karmada", "operator")(text)
		if err != nil {
			return nil, fault.New("METHOD is %q (%s), but %w", text, v.Origin(settings.Method), err).Fix("Correct METHOD, or leave it out.")
		}
		in.Method = method(strings.Replace(choice, "kubectl-karmada", string(karmadactl), 1))
	}
	return in, nil
}

// overlay lays the settings that were given over an earlier installation, or over the defaults.
func overlay(v *settings.Values, earlier *installation) *installation {
	in := installation{Method: helm}
	if earlier != nil {
		in = *earlier
	}
	in.Namespace = settings.KarmadaNamespace.Of(v)
	given := func(oneOf ...*settings.Setting) bool { return earlier == nil || slices.ContainsFunc(oneOf, v.IsSet) }
	if given(settings.KarmadaVersion.Setting) {
		in.Version = settings.KarmadaVersion.Of(v)
	}
	if given(settings.KarmadaRegistry.Setting) {
		if in.Registry = settings.KarmadaRegistry.Of(v); in.Registry == "none" {
			in.Registry = ""
		}
	}
	if given(settings.KarmadaImages.Setting) {
		in.Overrides = settings.KarmadaImages.Of(v)
	}
	if given(settings.KarmadaAPIServerReplicas.Setting, settings.KarmadaHA.Setting) {
		in.APIServerReplicas = settings.KarmadaAPIServerReplicas.Of(v)
	}
	if given(settings.KarmadaEtcdReplicas.Setting, settings.KarmadaHA.Setting) {
		in.EtcdReplicas = settings.KarmadaEtcdReplicas.Of(v)
	}
	in.CRDsURL = cmp.Or(settings.KarmadaCRDsURL.Of(v), in.CRDsURL)
	in.StorageClass = cmp.Or(settings.KarmadaStorageClass.Of(v), in.StorageClass)
	in.Expose = cmp.Or(exposure(settings.KarmadaExpose.Of(v)), in.Expose)
	return &in
}

// The images that Karmada v1.18 is released with, apart from its own. Every image is
// given to every installer by name, so that karmada:images is exact for any version.
var otherImages = map[string]string{
	"etcd":                    "registry.k8s.io/etcd:3.6.6-0",
	"kube-apiserver":          "registry.k8s.io/kube-apiserver:v1.35.2",
	"kube-controller-manager": "registry.k8s.io/kube-controller-manager:v1.35.2",
	"cfssl":                   "docker.io/cfssl/cfssl:latest",
	"kubectl":                 "docker.io/bitnamisecure/kubectl:latest",
}

// Image is one image that an installation pulls.
type Image struct {
	Component string `json:"component"`
	// Source is where the image is published.
	Source string `json:"source"`
	Image  string `json:"image"`
}

func (in *installation) image(component string) Image {
	source := cmp.Or(otherImages[component], "docker.io/karmada/"+component+":"+in.Version)
	mirrored := source
	if in.Registry != "" {
		mirrored = in.Registry + "/" + path.Base(source)
	}
	return Image{component, source, cmp.Or(in.Overrides[component], mirrored)}
}

func (in *installation) images() []Image {
	only := map[string]method{"karmada-operator": operator, "karmada-metrics-adapter": operator, "cfssl": helm, "kubectl": helm}
	var images []Image
	for _, component := range settings.KarmadaComponents {
		if cmp.Or(only[component], in.Method) == in.Method {
			images = append(images, in.image(component))
		}
	}
	return images
}

// split parts an image at its tag. A digest stays with the tag.
func (i Image) split() (repository, tag string) {
	name, _, _ := strings.Cut(i.Image, "@")
	at := strings.LastIndex(name, ":")
	return i.Image[:at], i.Image[at+1:]
}

func (in *installation) releaseAsset(name string) string {
	return fmt.Sprintf("https://github.com/karmada-io/karmada/releases/download/%s/%s", in.Version, name)
}

func (in *installation) crdsURL() string { return cmp.Or(in.CRDsURL, in.releaseAsset("crds.tar.gz")) }

func (in *installation) diffs(have *installation) (fixed, changeable []graph.Diff) {
	fixed = slices.Concat(
		graph.Compare("METHOD", in.Method, have.Method), graph.Compare("KARMADA_EXPOSE", in.Expose, have.Expose),
		graph.Compare("KARMADA_ADDRESS", in.Address, have.Address), graph.Compare("KARMADA_STORAGE_CLASS", in.StorageClass, have.StorageClass),
		graph.Compare("KARMADA_ETCD_REPLICAS", in.EtcdReplicas, have.EtcdReplicas))
	changeable = slices.Concat(
		graph.Compare("KARMADA_VERSION", in.Version, have.Version), graph.Compare("KARMADA_REGISTRY", in.Registry, have.Registry),
		graph.Compare("KARMADA_APISERVER_REPLICAS", in.APIServerReplicas, have.APIServerReplicas), graph.Compare("KARMADA_CRDS_URL", in.CRDsURL, have.CRDsURL))
	for _, component := range settings.KarmadaComponents {
		changeable = append(changeable, graph.Compare("the image override of "+component, in.Overrides[component], have.Overrides[component])...)
	}
	return fixed, changeable
}
