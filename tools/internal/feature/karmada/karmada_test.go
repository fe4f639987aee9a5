package karmada

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

func given(pairs ...string) *settings.Values {
	v := settings.New("/home")
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		v = v.With(settings.Given{Name: name, Text: text, Origin: settings.FromCommandLine})
	}
	return v
}

func installationOf(t *testing.T, pairs ...string) *installation {
	in, err := wanted(given(pairs...), nil)
	require.NoError(t, err)
	return in
}

func fakeCluster(existing ...client.Object) *kube.Client {
	return &kube.Client{Client: fake.NewClientBuilder().WithScheme(kube.Scheme).WithObjects(existing...).Build()}
}

func TestFaultySettingsAreRefused(t *testing.T) {
	for _, pair := range []string{
		"KARMADA_ETCD_REPLICAS=2", "KARMADA_VERSION=latest", "KARMADA_ADDRESS=https://k.example.com", "KARMADA_ADDRESS=k.example.com:0",
		"KARMADA_ADDRESS=a'b.example.com", "KARMADA_REGISTRY=https://mirror.example.com", "KARMADA_IMAGES=etcdd=a.example.com/b:1", "KARMADA_IMAGES=etcd=etcd:3",
		"KARMADA_IMAGES=etcd=a.example.com/etcd@sha256:" + strings.Repeat("a", 64), "KARMADA_CRDS_URL=https://me:secret@example.com/crds.tar.gz",
	} {
		require.True(t, check.Failed(check.Run(t.Context(), given(pair).Checks("", settings.Uses{}))), pair)
	}
	_, err := wanted(given("METHOD=olm"), nil)
	require.ErrorContains(t, err, "helm, karmadactl")
}

func TestEveryMethodGetsTheAddressAndTheListedImages(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, name := range []string{"helm", "kubectl-karmada", "operator"} {
		in := installationOf(t, "METHOD="+name, "KARMADA_REGISTRY=mirror.example.com:5000/k", "KARMADA_IMAGES=etcd=other.example.com/etcd:3.6"+digest)
		in.StorageClass = "fast"
		d := door{"karmada.example.com", 32443}
		values, err := in.values(d)
		require.NoError(t, err)
		sent := string(values)
		switch in.Method {
		case karmadactl:
			sent = strings.Join(in.initArgs(given(), d, "192.0.2.1", "/data"), " ")
			require.Contains(t, sent, "--cert-external-dns karmada.example.com")
			require.Contains(t, sent, "--karmada-pki /data/pki")
		case operator:
			resource, err := kube.YAML(in.karmadaResource(d))
			require.NoError(t, err)
			sent += resource
		}
		for _, want := range []string{d.host, "fast", "3.6" + digest} {
			require.Contains(t, sent, want, name)
		}
		require.NotRegexp(t, `docker\.io|registry\.k8s\.io`, sent, name)
		for _, image := range in.images() {
			if repository, _ := image.split(); image.Component != agentName {
				_, path, _ := strings.Cut(repository, "/")
				require.Contains(t, sent, path, name)
			}
		}
	}
}

func TestMissingProgramIsNamedWithItsSource(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	_, err := findProgram(given(), installationOf(t, "METHOD=operator"))
	require.ErrorContains(t, err, "needs the program helm")
	require.Contains(t, fault.FixOf(err), "helm.sh")
	ctl := installationOf(t, "METHOD=karmadactl")
	_, err = findProgram(given(), ctl)
	require.Contains(t, fault.FixOf(err), "/v1.18.1/karmadactl-")

	plugin := filepath.Join(dir, "kubectl-karmada")
	require.NoError(t, os.WriteFile(plugin, nil, 0o700))
	found, err := findProgram(given(), ctl)
	require.NoError(t, err)
	require.Equal(t, plugin, found)
}

func TestTheWayInSuitsTheHost(t *testing.T) {
	nodes := func(provider string) []corev1.Node {
		return []corev1.Node{{Spec: corev1.NodeSpec{ProviderID: provider + "://a"}, Status: corev1.NodeStatus{
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: "a"}, {Type: corev1.NodeInternalIP, Address: "192.0.2.7"}},
		}}}
	}
	openShift := hostFacts{openShift: true, appsDomain: "apps.example.com", nodes: nodes("azure")}
	kind := hostFacts{nodes: nodes("kind")}
	for _, c := range []struct {
		host            hostFacts
		method, address string
		want            string
	}{
		{openShift, "helm", "", "route api-karmada-system.apps.example.com:443"},
		{openShift, "operator", "k.example.com", "route k.example.com:443"},
		{openShift, "helm", "192.0.2.1", "needs a host name"},
		{openShift, "karmadactl", "", "loadbalancer :32443"},
		{openShift, "karmadactl", "k.example.com:443", "from 30000 to 32767"},
		{hostFacts{nodes: nodes("azure")}, "helm", "k.example.com:443", "loadbalancer k.example.com:443"},
		{kind, "helm", "", "nodeport 192.0.2.7:32443"},
		{kind, "karmadactl", "[2001:db8::1]:30001", "nodeport [2001:db8::1]:30001"},
		{hostFacts{}, "helm", "", "does not say at which address"},
	} {
		in := installationOf(t, "METHOD="+c.method)
		in.Expose = c.host.defaultExposure(in.Method)
		if d, err := chooseDoor(in, parseDoor(c.address), c.host); err != nil {
			require.ErrorContains(t, err, c.want)
		} else {
			require.Equal(t, c.want, string(in.Expose)+" "+d.String())
		}
	}
	in := installationOf(t, "KARMADA_EXPOSE=route")
	route, err := kube.YAML(in.doorObjects(door{"k.example.com", 443})...)
	require.NoError(t, err)
	require.Contains(t, route, "termination: passthrough")
}

func TestAFirstInstallLeavesAnotherHelmReleaseAlone(t *testing.T) {
	for method, release := range map[string]string{"helm": releaseName, "operator": operatorName} {
		i := &installer{host: fakeCluster(), want: installationOf(t, "METHOD="+method)}
		state, err := i.look(t.Context())
		require.NoError(t, err)
		require.NoError(t, state.Conflict)

		require.NoError(t, i.host.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
			Namespace: i.want.Namespace, Name: "sh.helm.release.v1." + release + ".v1",
			Labels: map[string]string{"owner": "helm", "name": release, "status": "deployed", "version": "1"},
		}}))
		state, err = i.look(t.Context())
		require.NoError(t, err)
		require.ErrorContains(t, state.Conflict, "Helm release "+release+" that hcpkit did not install")
	}
}

func TestZonesAreNamedAsOnTheNodes(t *testing.T) {
	node := func(zone string) []corev1.Node {
		return []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelTopologyZone: zone}}}}
	}
	var hc hyperv1.HostedCluster
	hc.Spec.Platform = hyperv1.PlatformSpec{Type: hyperv1.AzurePlatform, Azure: &hyperv1.AzurePlatformSpec{Location: "eastus"}}
	pools := make([]hyperv1.NodePool, 4)
	for at, zone := range []string{"2", "1", "2", ""} {
		pools[at].Spec.Platform.Azure = &hyperv1.AzureNodePoolPlatform{AvailabilityZone: zone}
	}
	provider, region, zones := locate(&hc, pools, node("0"))
	require.Equal(t, []string{"azure", "eastus", "eastus-1", "eastus-2"}, append([]string{provider, region}, zones...))

	hc.Spec.Platform = hyperv1.PlatformSpec{Type: hyperv1.AWSPlatform, AWS: &hyperv1.AWSPlatformSpec{Region: "us-east-1"}}
	provider, region, zones = locate(&hc, nil, node("us-east-1b"))
	require.Equal(t, []string{"aws", "us-east-1", "us-east-1b"}, append([]string{provider, region}, zones...))
}

func TestMemberNames(t *testing.T) {
	require.NoError(t, memberName(strings.Repeat("a", 48)).check())
	for _, name := range []string{strings.Repeat("a", 49), "impersonator", "east-impersonator"} {
		require.Contains(t, fault.FixOf(memberName(name).check()), "KARMADA_MEMBER_NAME")
	}
}

func TestAClusterThatNeverJoinedHasNoSteps(t *testing.T) {
	c := &platform.Cluster{Settings: given("PREFIX=a"), Existing: &hyperv1.HostedCluster{}}
	require.Empty(t, LeaveBefore(c, nil))
	steps, checks := JoinAsked(c, nil, "ready")
	require.Empty(t, steps)
	require.Empty(t, checks)
}

func TestBundleHoldsBothAuthoritiesOnce(t *testing.T) {
	require.Equal(t, "inner\nouter\n", string(bundle([]byte("inner"), []byte("outer\n"))))
	require.Equal(t, "inner\nouter", string(bundle([]byte("inner\nouter"), []byte("outer\n"))))
}

func TestAgentCertificateIsRenewedInItsLastThird(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	issued := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "agent"}, NotBefore: issued, NotAfter: issued.AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	const server = "https://k.example.com"
	content, err := kubeconfigOf("k", &rest.Config{Host: server, TLSClientConfig: rest.TLSClientConfig{
		CertData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), KeyData: []byte("key"),
	}})
	require.NoError(t, err)

	require.Empty(t, kubeconfigFlaw(content, server, "agent", issued.AddDate(0, 7, 0)))
	require.Equal(t, "valid until 2031-01-01", kubeconfigFlaw(content, server, "agent", issued.AddDate(0, 9, 0)))
	require.Equal(t, "for "+server, kubeconfigFlaw(content, "https://moved.example.com", "agent", issued))
	require.Equal(t, "for agent", kubeconfigFlaw(content, server, "other", issued))
	require.Equal(t, "unreadable", kubeconfigFlaw(nil, server, "agent", issued))
}

func TestLeavingSparesWhatIsNotThisMembers(t *testing.T) {
	const name = memberName("east")
	titles := func(existing ...client.Object) (all []string) {
		found, err := removable(t.Context(), fakeCluster(existing...), slices.Concat(name.access(), name.agentObjects()), name.owns)
		require.NoError(t, err)
		for _, obj := range found {
			all = append(all, kube.Title(obj))
		}
		return all
	}
	pullSecret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: credentialsNamespace, Name: "default-dockercfg"}, Type: corev1.SecretTypeDockercfg}
	require.Equal(t, []string{"Namespace karmada-cluster"}, titles(sharedNamespace(credentialsNamespace), pullSecret))

	require.Empty(t, titles(&corev1.Namespace{ObjectMeta: kube.Meta("", agentNamespace)}), "the namespace of a control plane that hcpkit installed there")
	require.Empty(t, titles(sharedNamespace(agentNamespace), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: agentNamespace, Name: agentName}}))
	require.Empty(t, titles(sharedNamespace(credentialsNamespace), &corev1.Secret{ObjectMeta: memberName("west").meta(credentialsNamespace, impersonator)}))
}

func TestABindingThatIsBehindSaysNothing(t *testing.T) {
	objects, err := kube.ParseManifests([]byte("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: web}, spec: {replicas: 4}}"))
	require.NoError(t, err)
	const current = `
metadata: {generation: 2}
spec: {replicas: 4, placement: {replicaScheduling: {replicaSchedulingType: Duplicated}}, clusters: [{name: east, replicas: 4}]}
status: {schedulerObservedGeneration: 2, conditions: [{type: Scheduled, status: "True", message: no room}], aggregatedStatus: [{clusterName: east, applied: true}]}`
	for edit, want := range map[[2]string]string{
		{"", ""}:                                    "",
		{"Duplicated", "Divided"}:                   "Karmada has not taken up the change yet",
		{"{replicas: 4", "{replicas: 2"}:            "Karmada has not taken up the change yet",
		{"generation: 2", "generation: 3"}:          "Karmada has not scheduled it yet",
		{`"True"`, `"False"`}:                       "it cannot be scheduled: no room",
		{"applied: true", "appliedMessage: denied"}: "on east: denied",
	} {
		var b binding
		require.NoError(t, yaml.Unmarshal([]byte(strings.Replace(current, edit[0], edit[1], 1)), &b))
		_, pending := b.landings(objects[0], placementOf(given()))
		require.Equal(t, want, pending)
	}
}

func TestEachObjectHasAPolicyOfItsOwn(t *testing.T) {
	policy := func(name string) string {
		role := &unstructured.Unstructured{}
		role.SetKind("Role")
		role.SetName(name)
		return policyFor(role, placement{}).GetName()
	}
	require.Equal(t, "a-b-role", policy("a-b"))
	require.Regexp(t, `^a-b-role-[0-9a-f]{8}$`, policy("a:b"))
	require.NotEqual(t, policy("a:b"), policy("A:b"))
}

func TestAnUpgradeDoesNotTakeTheEarlierReadyForItsOwn(t *testing.T) {
	for observed, want := range map[int64]bool{0: true, 1: false, 2: true} {
		require.Equal(t, want, holdsFor(&metav1.Condition{Status: metav1.ConditionTrue, ObservedGeneration: observed}, 2), observed)
	}
	require.False(t, holdsFor(&metav1.Condition{Status: metav1.ConditionFalse, ObservedGeneration: 2}, 2))
	require.False(t, holdsFor(nil, 2))
}
