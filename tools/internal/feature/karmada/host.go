package karmada

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
)

// hostFacts is what decides an installation's defaults.
type hostFacts struct {
	openShift, securityConstraints bool
	// appsDomain is the domain of OpenShift's routes.
	appsDomain string
	nodes      []corev1.Node
	classes    []storagev1.StorageClass
}

func readHost(ctx context.Context, host *kube.Client) (hostFacts, error) {
	apis, err := host.APIs(ctx)
	var nodes corev1.NodeList
	var classes storagev1.StorageClassList
	if err := errors.Join(err, host.List(ctx, &nodes), host.List(ctx, &classes)); err != nil {
		return hostFacts{}, err
	}
	facts := hostFacts{openShift: apis.OpenShift(), securityConstraints: apis.AssignsUsers(), nodes: nodes.Items, classes: classes.Items}
	if !facts.openShift {
		return facts, nil
	}
	ingress, err := find[struct {
		Spec struct {
			Domain string `json:"domain"`
		} `json:"spec"`
	}](ctx, host, schema.GroupVersionKind{Group: "config.openshift.io", Version: "v1", Kind: "Ingress"}, "", "cluster")
	if ingress != nil {
		facts.appsDomain = ingress.Spec.Domain
	}
	return facts, err
}

func (h hostFacts) defaultExposure(m method) exposure {
	inCloud := slices.ContainsFunc(h.nodes, func(node corev1.Node) bool {
		provider, _, _ := strings.Cut(node.Spec.ProviderID, "://")
		return slices.Contains([]string{"azure", "aws", "gce", "ibm"}, provider)
	})
	switch {
	case h.appsDomain != "" && m != karmadactl:
		return viaRoute
	case inCloud:
		return viaLoadBalancer
	default:
		return viaNodePort
	}
}

// storageClass settles on a class. etcd always gets volumes: OpenShift forbids hostPath,
// karmadactl refuses it for several members, and the operator's default loses the data with the pod.
func (h hostFacts) storageClass(asked string) (string, error) {
	var names []string
	for _, class := range h.classes {
		if class.Name == asked || asked == "" && class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
			return class.Name, nil
		}
		names = append(names, class.Name)
	}
	problem := fault.New("the host cluster has no storage class %s", asked)
	if asked == "" {
		problem = fault.New("the host cluster has no default storage class for etcd's volumes")
	}
	if len(names) == 0 {
		return "", problem.Fix("Install a storage driver on it.")
	}
	return "", problem.Fix("Set KARMADA_STORAGE_CLASS to one of %s.", strings.Join(names, ", "))
}

// checkRoom counts nodes, since the chart and karmadactl never put two replicas on one.
func (h hostFacts) checkRoom(in *installation) error {
	usable := 0
	for _, node := range h.nodes {
		tainted := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule })
		if !tainted && !node.Spec.Unschedulable {
			usable++
		}
	}
	if needed := int(max(in.APIServerReplicas, in.EtcdReplicas)); usable < needed {
		return fault.New("each replica needs a node of its own, so %d are needed, and the host cluster has %d without taints", needed, usable).
			Fix("Add nodes, or lower KARMADA_HA, KARMADA_APISERVER_REPLICAS and KARMADA_ETCD_REPLICAS.")
	}
	return nil
}

// nodeAddress prefers an address that can be reached from outside.
func (h hostFacts) nodeAddress() string {
	first := map[corev1.NodeAddressType]string{}
	for _, node := range h.nodes {
		for _, address := range node.Status.Addresses {
			first[address.Type] = cmp.Or(first[address.Type], address.Address)
		}
	}
	return cmp.Or(first[corev1.NodeExternalIP], first[corev1.NodeInternalIP])
}
