package karmadasim

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/pki"
)

var (
	clusterKind = schema.GroupVersionKind{Group: "cluster.karmada.io", Version: "v1alpha1", Kind: "Cluster"}
	policyKind  = schema.GroupVersionKind{Group: "policy.karmada.io", Version: "v1alpha1", Kind: "PropagationPolicy"}
	workKind    = schema.GroupVersionKind{Group: "work.karmada.io", Version: "v1alpha1", Kind: "Work"}
	bindingKind = schema.GroupVersionKind{Group: "work.karmada.io", Version: "v1alpha2", Kind: "ResourceBinding"}
)

const (
	clusterFinalizer = "karmada.io/cluster-controller"
	workFinalizer    = "karmada.io/execution-controller"
	systemLabel      = "karmada.io/system"
	namespacePrefix  = "karmada-es-"
)

//go:embed cluster-crd.yaml
var clusterCRD []byte

func crds() ([]*extv1.CustomResourceDefinition, error) {
	all := []*extv1.CustomResourceDefinition{{}}
	for _, kind := range []schema.GroupVersionKind{policyKind, workKind, bindingKind} {
		all = append(all, kubeapi.OpenCRD(kind, extv1.NamespaceScoped))
	}
	return all, yaml.UnmarshalStrict(clusterCRD, all[0])
}

// resource is one of Karmada's objects, with the fields that the simulation reads.
type resource[Spec, Status any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

type conditions struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

type clusterSpec struct {
	ID                    string                  `json:"id,omitempty"`
	SyncMode              string                  `json:"syncMode"`
	APIEndpoint           string                  `json:"apiEndpoint,omitempty"`
	SecretRef             *corev1.SecretReference `json:"secretRef,omitempty"`
	ImpersonatorSecretRef *corev1.SecretReference `json:"impersonatorSecretRef,omitempty"`
	Provider              string                  `json:"provider,omitempty"`
	Region                string                  `json:"region,omitempty"`
	Zones                 []string                `json:"zones,omitempty"`
}

type clusterStatus struct {
	conditions
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
}

type workSpec struct {
	Workload struct {
		Manifests []*unstructured.Unstructured `json:"manifests"`
	} `json:"workload"`
}

type (
	cluster = resource[clusterSpec, clusterStatus]
	work    = resource[workSpec, conditions]
)

func typeOf(kind schema.GroupVersionKind) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}
}

func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}

func list[T any](
	ctx context.Context, c client.Reader, kind schema.GroupVersionKind, options ...client.ListOption,
) (items []T, err error) {
	var all unstructured.UnstructuredList
	all.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := c.List(ctx, &all, options...); err != nil {
		return nil, err
	}
	err = convert(all.Items, &items)
	return items, err
}

// send hands r to one of a client's verbs, and reads the answer back into it.
func (r *resource[Spec, Status]) send(verb func(client.Object) error) error {
	var object unstructured.Unstructured
	if err := convert(r, &object); err != nil {
		return err
	}
	if err := verb(&object); err != nil {
		return err
	}
	*r = resource[Spec, Status]{}
	return convert(&object, r)
}

// setStatus uses update, as Karmada does: an agent may not patch its Cluster's status.
func (r *resource[Spec, Status]) setStatus(ctx context.Context, c client.Client, status Status) error {
	if mustJSON(r.Status) == mustJSON(status) {
		return nil
	}
	r.Status = status
	return r.send(func(o client.Object) error { return c.Status().Update(ctx, o) })
}

func (r *resource[Spec, Status]) setFinalizers(ctx context.Context, c client.Client, finalizers ...string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"finalizers":%s}}`, r.ResourceVersion, mustJSON(finalizers))
	err := r.send(func(o client.Object) error { return c.Patch(ctx, o, client.RawPatch(types.MergePatchType, patch)) })
	return client.IgnoreNotFound(err)
}

func mustJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // It is only given what was decoded from JSON.
	}
	return string(data)
}

// signIn refuses to follow stored credentials off this machine.
func signIn(config *rest.Config) (client.Client, error) {
	server, err := url.Parse(config.Host)
	if err == nil {
		_, err = pki.LoopbackHost(server.Hostname())
	}
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.Timeout = time.Minute
	config.WarningHandler = rest.NoWarnings{}
	return client.New(config, client.Options{Scheme: scheme})
}

var scheme = kubeapi.NewScheme()
