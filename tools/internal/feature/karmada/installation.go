package karmada

import (
	"cmp"
	"path"
	"strings"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
)

// Method is one of Karmada's own installers.
type Method string

// The methods, as METHOD spells them.
const (
	Helm       Method = "helm"
	Karmadactl Method = "karmadactl"
	Operator   Method = "operator"
)

// AdminSecret says where the installer leaves an admin kubeconfig.
func (m Method) AdminSecret() (name, key string) {
	switch m {
	case Karmadactl:
		return "karmada-controller-manager-config", "karmada.config"
	case Operator:
		return "karmada-admin-config", "karmada.config"
	default:
		return "karmada-kubeconfig", "kubeconfig"
	}
}

// Exposure is how the control plane is reached from outside its host.
type Exposure string

// The exposures, as KARMADA_EXPOSE spells them.
const (
	Route        Exposure = "route"
	LoadBalancer Exposure = "loadbalancer"
	NodePort     Exposure = "nodeport"
)

// Installation is what hcpkit asked an installer for. It is recorded so that later tasks need none of the settings again.
type Installation struct {
	Namespace         string            `json:"-"`
	Method            Method            `json:"method"`
	Version           string            `json:"version"`
	Registry          string            `json:"registry,omitempty"`
	Overrides         map[string]string `json:"images,omitempty"`
	CRDsURL           string            `json:"crdsURL,omitempty"`
	APIServerReplicas int32             `json:"apiServerReplicas"`
	EtcdReplicas      int32             `json:"etcdReplicas"`
	StorageClass      string            `json:"storageClass"`
	Expose            Exposure          `json:"expose"`
	// Address is host:port, and is in the API server's certificate.
	Address string `json:"address"`
	// PullSecret and Values say that a Secret beside the record holds that setting's file.
	PullSecret bool `json:"pullSecret,omitempty"`
	Values     bool `json:"values,omitempty"`
	// NamespaceMarks are kept here while karmadactl runs, since it wipes them from the namespace.
	NamespaceMarks *Marks `json:"namespaceMarks,omitempty"`
	// Finished is set once the installer has succeeded. No member can join before that.
	Finished bool `json:"finished"`
	// Changing is set while an installer runs.
	Changing bool `json:"changing,omitempty"`
}

// Marks are an object's labels and annotations.
type Marks struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Record keeps an Installation beside Karmada's pods.
func Record(host *kube.Client, namespace string) kube.InstallRecord[Installation] {
	return kube.InstallRecord[Installation]{
		Client: host, Namespace: namespace, Name: "hcpkit-karmada", Key: "installation.json", Compact: true,
		Damaged: func(title string, err error) error {
			return fault.New("%s is not as hcpkit wrote it: %w", title, err).
				Fix("Restore it, or set KARMADA_KUBECONFIG to use the control plane without it.")
		},
	}
}

// otherImages are those that Karmada v1.18 is released with, apart from its own. Every image is
// given to every installer by name, so that the list of images is exact for any version.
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

// ImageOf applies the registry and the overrides to a component's image.
func (in Installation) ImageOf(component string) Image {
	source := cmp.Or(otherImages[component], "docker.io/karmada/"+component+":"+in.Version)
	mirrored := source
	if in.Registry != "" {
		mirrored = in.Registry + "/" + path.Base(source)
	}
	return Image{component, source, cmp.Or(in.Overrides[component], mirrored)}
}

// Split parts an image at its tag. A digest stays with the tag.
func (i Image) Split() (repository, tag string) {
	name, _, _ := strings.Cut(i.Image, "@")
	colon := strings.LastIndex(name, ":")
	return i.Image[:colon], i.Image[colon+1:]
}
