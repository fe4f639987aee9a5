package sandbox

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/sandbox/internal/harness"
)

const controlPlane = "default-hand"

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func create(t *testing.T, box *harness.Sandbox, manifests string, args ...any) {
	t.Helper()
	for document := range strings.SplitSeq(fmt.Sprintf(manifests, args...), "\n---\n") {
		var object unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(document), &object))
		require.NoError(t, box.Kube.Create(t.Context(), &object))
	}
}

// handmade is a hosted cluster and its one pool, both named hand.
type handmade struct {
	t     *testing.T
	box   *harness.Sandbox
	azure *subscription
	hc    *hyperv1.HostedCluster
	pool  *hyperv1.NodePool
}

func signingKey(key *rsa.PrivateKey) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
}

func newHandmade(t *testing.T, box *harness.Sandbox, s *subscription, key *rsa.PrivateKey) *handmade {
	hc := &hyperv1.HostedCluster{ObjectMeta: named("default", "hand")}
	pool := &hyperv1.NodePool{ObjectMeta: named("default", "hand")}
	h := &handmade{t, box, s, hc, pool}
	for name, data := range map[string]map[string][]byte{
		"pull": {corev1.DockerConfigJsonKey: []byte(`{"auths": {}}`)}, "signer": {"key": signingKey(key)},
	} {
		secret := &corev1.Secret{ObjectMeta: named("default", name), Data: data}
		secret.Labels = map[string]string{
			"hypershift.openshift.io/safe-to-delete-with-cluster": "true",
			"hypershift.openshift.io/auto-created-for-infra":      infraID,
		}
		require.NoError(t, box.Kube.Create(t.Context(), secret))
	}
	var workloadIdentities []string
	for name, id := range s.clientIDs {
		workloadIdentities = append(workloadIdentities, fmt.Sprintf("%s: {clientID: %q}", name, id))
	}
	create(t, box, `
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
metadata: {namespace: default, name: hand, annotations: {hypershift.openshift.io/cleanup-cloud-resources: "true"}}
spec:
  infraID: %[1]s
  issuerURL: %[2]s
  release: {image: %[3]q}
  controllerAvailabilityPolicy: SingleReplica
  pullSecret: {name: pull}
  serviceAccountSigningKey: {name: signer}
  dns:
    baseDomain: example.com
    privateZoneID: %[4]sprivateDnsZones/hand.example.com
    publicZoneID: %[5]s/providers/Microsoft.Network/dnszones/example.com
  platform:
    type: Azure
    azure:
      location: eastus
      resourceGroup: hand
      vnetID: %[4]svirtualNetworks/vnet
      subnetID: %[4]svirtualNetworks/vnet/subnets/nodes
      securityGroupID: %[4]snetworkSecurityGroups/nsg
      subscriptionID: %[6]q
      tenantID: %[7]q
      azureAuthenticationConfig: {azureAuthenticationConfigType: WorkloadIdentities, workloadIdentities: {%[8]s}}
  services:
    - {service: APIServer, servicePublishingStrategy: {type: LoadBalancer}}
    - {service: Ignition, servicePublishingStrategy: {type: Route}}
    - {service: Konnectivity, servicePublishingStrategy: {type: Route}}
    - {service: OAuthServer, servicePublishingStrategy: {type: Route}}
---
apiVersion: hypershift.openshift.io/v1beta1
kind: NodePool
metadata: {namespace: default, name: hand}
spec:
  clusterName: hand
  replicas: 2
  release: {image: %[3]q}
  management: {upgradeType: Replace}
  platform:
    type: Azure
    azure:
      vmSize: Standard_D4s_v5
      subnetID: %[4]svirtualNetworks/vnet/subnets/nodes
      osDisk: {sizeGiB: 120, diskStorageAccountType: Premium_LRS}
      image: {type: AzureMarketplace, azureMarketplace: {}}`,
		infraID, s.issuer, h.release("4.21.0"), s.network(""), s.dnsGroup(), s.id, s.tenant, strings.Join(workloadIdentities, ", "))
	return h
}

func (h *handmade) release(version string) string {
	return h.box.Settings["RELEASE_REPOSITORY"] + ":" + version + "-multi"
}

func (h *handmade) patch(object client.Object, patch string, args ...any) {
	h.t.Helper()
	harness.Patch(h.t, h.box.Kube, object, fmt.Sprintf(patch, args...))
}

// until reads the cluster and the pool again until holds.
func (h *handmade) until(what string, holds func() bool) {
	h.t.Helper()
	h.t.Log(what)
	harness.Eventually(h.t, func() error {
		*h.hc = hyperv1.HostedCluster{ObjectMeta: named("default", "hand")}
		*h.pool = hyperv1.NodePool{ObjectMeta: named("default", "hand")}
		for _, object := range []client.Object{h.hc, h.pool} {
			if err := h.box.Kube.Get(h.t.Context(), client.ObjectKeyFromObject(object), object); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		if !holds() {
			return fmt.Errorf("not yet: %s\n%s", what, strings.Join(h.conditions(), "\n"))
		}
		return nil
	})
}

func (h *handmade) conditions() (lines []string) {
	for _, c := range h.hc.Status.Conditions {
		lines = append(lines, fmt.Sprintf("%s=%s %s", c.Type, c.Status, c.Message))
	}
	for _, c := range h.pool.Status.Conditions {
		lines = append(lines, fmt.Sprintf("pool %s=%s %s", c.Type, c.Status, c.Message))
	}
	return lines
}

// expect waits for a condition such as "Available=False" or "pool Ready=True" whose message holds text.
func (h *handmade) expect(condition, text string) {
	h.t.Helper()
	h.until(condition+" "+text, func() bool {
		for _, line := range h.conditions() {
			if strings.HasPrefix(line, condition) && strings.Contains(line, text) {
				return true
			}
		}
		return false
	})
}

func (h *handmade) secret(namespace, name, key string) []byte {
	h.t.Helper()
	var secret corev1.Secret
	err := h.box.Kube.Get(h.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &secret)
	require.NoError(h.t, client.IgnoreNotFound(err))
	return secret.Data[key]
}

func (h *handmade) setSecret(name string, data map[string][]byte) {
	h.t.Helper()
	secret := &corev1.Secret{ObjectMeta: named("default", name)}
	before := secret.DeepCopy()
	secret.Data = data
	require.NoError(h.t, h.box.Kube.Patch(h.t.Context(), secret, client.MergeFrom(before)))
}

// signIn has the hosted API server issue the cloud provider's token, and gives it to Entra.
func (h *handmade) signIn(guest client.Client) error {
	account := &corev1.ServiceAccount{ObjectMeta: named("kube-system", "azure-cloud-provider")}
	require.NoError(h.t, client.IgnoreAlreadyExists(guest.Create(h.t.Context(), account)))
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{"openshift"}}}
	require.NoError(h.t, guest.SubResource("token").Create(h.t.Context(), account, request))
	credential, err := azidentity.NewClientAssertionCredential(h.azure.tenant, h.azure.clientIDs["cloudProvider"],
		func(context.Context) (string, error) { return request.Status.Token, nil },
		&azidentity.ClientAssertionCredentialOptions{ClientOptions: h.azure.options, DisableInstanceDiscovery: true})
	require.NoError(h.t, err)
	_, err = credential.GetToken(h.t.Context(), policy.TokenRequestOptions{Scopes: []string{h.azure.endpoint + "/.default"}})
	return err
}

func (h *handmade) count(resourceType string) (n int) {
	for _, item := range h.box.Inventory(h.t) {
		if strings.EqualFold(item.Type, resourceType) {
			n++
		}
	}
	return n
}
