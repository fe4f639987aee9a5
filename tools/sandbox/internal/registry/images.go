package registry

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// components are the images that HyperShift looks up in a release, for a cluster on Azure or AWS.
const components = `
	hyperkube etcd cli tools apiserver-network-proxy haproxy-router kube-rbac-proxy kube-storage-version-migrator
	openshift-apiserver openshift-controller-manager route-controller-manager oauth-apiserver oauth-server
	cluster-version-operator cluster-config-api cluster-policy-controller cluster-etcd-operator
	cluster-authentication-operator cluster-machine-approver cluster-autoscaler cluster-node-tuning-operator
	cluster-capi-controllers azure-cluster-api-controllers aws-cluster-api-controllers
	cloud-credential-operator cluster-cloud-controller-manager-operator
	azure-cloud-controller-manager azure-workload-identity-webhook aws-cloud-controller-manager
	cluster-dns-operator coredns cluster-ingress-operator haproxy-router-haproxy28 haproxy-router-haproxy32
	cluster-image-registry-operator docker-registry docker-builder deployer
	operator-lifecycle-manager operator-registry
	cluster-network-operator ovn-kubernetes kube-proxy cloud-network-config-controller container-networking-plugins
	multus-cni multus-admission-controller multus-networkpolicy multus-route-override-cni multus-whereabouts-ipam-cni
	egress-router-cni network-interface-bond-cni network-metrics-daemon networking-console-plugin metallb-frr
	cluster-storage-operator cluster-csi-snapshot-controller-operator csi-snapshot-controller
	csi-external-attacher csi-external-provisioner csi-external-resizer csi-external-snapshotter
	csi-livenessprobe csi-node-driver-registrar volume-data-source-validator
	azure-disk-csi-driver azure-disk-csi-driver-operator azure-file-csi-driver azure-file-csi-driver-operator
	aws-ebs-csi-driver aws-ebs-csi-driver-operator`

// operatorAbilities are the labels by which the HyperShift operator learns what a control plane operator does.
const operatorAbilities = `
	control-plane-operator-subcommands control-plane-operator-skips-haproxy ignition-server-healthz-handler
	control-plane-operator-manages-ignition-server control-plane-operator-manages.cluster-machine-approver
	control-plane-operator-manages.cluster-autoscaler control-plane-operator-manages.decompress-decode-config
	control-plane-operator-creates-aws-sg control-plane-operator-applies-management-kas-network-policy-label
	control-plane-pki-operator-signs-csrs hosted-cluster-config-operator-reports-node-count
	control-plane-operator-supports-kas-custom-kubeconfig control-plane-operator.v2-isdefault`

// restrictedAbility has the operator hold the control plane's Pods to the restricted Pod Security level.
const restrictedAbility = "restricted-psa"

// NodeImage is the generation 2 Marketplace image that every release from 4.20 names. None names one of generation 1.
var NodeImage = struct{ Publisher, Offer, SKU, Version string }{"azureopenshift", "aro4", "420-v2", "9.6.20251015"}

func emptyImage(arch string, labels map[string]string) (v1.Image, error) {
	return mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Labels: labels},
	})
}

func operatorImage(abilities string) (v1.Image, error) {
	labels := map[string]string{}
	for ability := range strings.FieldsSeq(abilities) {
		labels["io.openshift.hypershift."+ability] = "true"
	}
	return emptyImage("amd64", labels)
}

// releaseImage holds the two files that HyperShift reads. Every component in it is the operator's image.
func releaseImage(version, arch, operator string) (v1.Image, error) {
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	for _, file := range []struct {
		name    string
		content any
	}{
		{"image-references", imageReferences(version, operator)},
		{"0000_50_installer_coreos-bootimages.yaml", bootImages()},
	} {
		content, err := json.Marshal(file.content)
		if err != nil {
			return nil, err
		}
		header := &tar.Header{Name: "release-manifests/" + file.name, Mode: 0o644, Size: int64(len(content))}
		if err := files.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := files.Write(content); err != nil {
			return nil, err
		}
	}
	if err := files.Close(); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(archive.Bytes())), nil
	})
	if err != nil {
		return nil, err
	}
	image, err := emptyImage(arch, map[string]string{"io.openshift.release": version})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// imageStream has the fields of OpenShift's ImageStream that a release uses.
type imageStream struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Tags []imageTag `json:"tags"`
	} `json:"spec"`
}

type imageTag struct {
	Name        string                 `json:"name"`
	Annotations map[string]string      `json:"annotations,omitempty"`
	From        corev1.ObjectReference `json:"from"`
}

func imageReferences(version, operator string) imageStream {
	stream := imageStream{ObjectMeta: metav1.ObjectMeta{Name: version}}
	for name := range strings.FieldsSeq("hypershift " + components) {
		tag := imageTag{Name: name, From: corev1.ObjectReference{Kind: "DockerImage", Name: operator}}
		if name == "hyperkube" {
			tag.Annotations = map[string]string{"io.openshift.build.versions": "kubernetes=1.34.0"}
		}
		stream.Spec.Tags = append(stream.Spec.Tags, tag)
	}
	return stream
}

func bootImages() corev1.ConfigMap {
	images := fmt.Sprintf(`{
		"images": {"aws": {"regions": {"us-east-1": {"image": "ami-12c6146b"}}}},
		"rhel-coreos-extensions": {"marketplace": {"azure": {"no-purchase-plan": {
			"hyperVGen2": {"publisher": %q, "offer": %q, "sku": %q, "version": %q}}}}}
	}`, NodeImage.Publisher, NodeImage.Offer, NodeImage.SKU, NodeImage.Version)
	stream := fmt.Sprintf(`{"architectures": {"x86_64": %s, "aarch64": %[1]s}}`, images)
	return corev1.ConfigMap{Data: map[string]string{"stream": stream}}
}
