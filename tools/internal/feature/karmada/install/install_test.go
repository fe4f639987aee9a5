package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/feature/karmada/karmadatest"
	"hcpkit/tools/internal/kube"
)

func installerFor(t *testing.T, pairs ...string) installer {
	v := karmadatest.Given(pairs...)
	method, err := readMethod(v)
	require.NoError(t, err)
	i := installer{Installation: karmada.Wanted(v, nil), config: readConfig(v), host: karmadatest.Cluster()}
	i.Method = method
	return i
}

func TestAnotherTasksMethodIsRefused(t *testing.T) {
	_, err := readMethod(karmadatest.Given("METHOD=olm"))
	require.ErrorContains(t, err, "helm, karmadactl")
}

func TestEveryMethodGetsTheAddressAndTheListedImages(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	override := "KARMADA_IMAGES=etcd=other.example.com/etcd:3.6" + digest
	for _, name := range []string{"helm", "kubectl-karmada", "operator"} {
		i := installerFor(t, "METHOD="+name, "KARMADA_REGISTRY=mirror.example.com:5000/k", "KARMADA_STORAGE_CLASS=fast", override)
		i.Address = "karmada.example.com:32443"
		values, err := i.values()
		require.NoError(t, err)
		sent := string(values)
		switch i.Method {
		case karmada.Karmadactl:
			sent = strings.Join(i.initArgs("192.0.2.1", "/data"), " ")
			require.Contains(t, sent, "--cert-external-dns karmada.example.com")
			require.Contains(t, sent, "--karmada-pki /data/pki")
		case karmada.Operator:
			object, err := kube.YAML(i.karmadaObject())
			require.NoError(t, err)
			sent += object
		}
		for _, want := range []string{"karmada.example.com", "fast", "3.6" + digest} {
			require.Contains(t, sent, want, name)
		}
		require.NotRegexp(t, `docker\.io|registry\.k8s\.io`, sent, name)
		for _, image := range imagesOf(i.Installation) {
			if repository, _ := image.Split(); image.Component != karmada.AgentName {
				_, path, _ := strings.Cut(repository, "/")
				require.Contains(t, sent, path, name)
			}
		}
	}
}

func TestMissingProgramIsNamedWithItsSource(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	_, err := findProgram(karmadatest.Given(), installerFor(t, "METHOD=operator").Installation)
	require.ErrorContains(t, err, "needs the program helm")
	require.Contains(t, fault.FixOf(err), "helm.sh")
	ctl := installerFor(t, "METHOD=karmadactl").Installation
	_, err = findProgram(karmadatest.Given(), ctl)
	require.Contains(t, fault.FixOf(err), "/v1.18.1/karmadactl-")

	plugin := filepath.Join(dir, "kubectl-karmada")
	require.NoError(t, os.WriteFile(plugin, nil, 0o700))
	found, err := findProgram(karmadatest.Given(), ctl)
	require.NoError(t, err)
	require.Equal(t, plugin, found)
}

func TestTheAddressSuitsTheHost(t *testing.T) {
	nodes := func(provider string) []corev1.Node {
		return []corev1.Node{{Spec: corev1.NodeSpec{ProviderID: provider + "://a"}, Status: corev1.NodeStatus{
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeHostName, Address: "a"},
				{Type: corev1.NodeInternalIP, Address: "192.0.2.7"},
			},
		}}}
	}
	openShift := hostFacts{APIs: kube.APIs{{Name: "config.openshift.io"}}, appsDomain: "apps.example.com", nodes: nodes("azure")}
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
		i := installerFor(t, "METHOD="+c.method, "KARMADA_ADDRESS="+c.address)
		i.Expose = c.host.defaultExposure(i.Method)
		if chosen, err := i.chooseAddress(c.host); err != nil {
			require.ErrorContains(t, err, c.want)
		} else {
			require.Equal(t, c.want, string(i.Expose)+" "+chosen)
		}
	}
}

func TestARecordedAddressOutranksTheHostsDefault(t *testing.T) {
	i := installerFor(t, "METHOD=helm", "KARMADA_EXPOSE=nodeport", "KARMADA_ADDRESS=new.example.com")
	i.Address = "old.example.com:30001"
	chosen, err := i.chooseAddress(hostFacts{})
	require.NoError(t, err)
	require.Equal(t, "new.example.com:30001", chosen)
}

func TestARouteLetsClientCertificatesBy(t *testing.T) {
	i := installerFor(t, "METHOD=helm", "KARMADA_EXPOSE=route")
	i.Address = "k.example.com:443"
	route, err := kube.YAML(i.exposingObjects()...)
	require.NoError(t, err)
	require.Contains(t, route, "termination: passthrough")
}

func TestAFirstInstallLeavesAnotherHelmReleaseAlone(t *testing.T) {
	for method, release := range map[string]string{"helm": planeName, "operator": operatorRelease} {
		i := installerFor(t, "METHOD="+method)
		state, err := i.look(t.Context())
		require.NoError(t, err)
		require.NoError(t, state.Conflict)

		require.NoError(t, i.host.Create(t.Context(), helmRecord(release, "1", "deployed")))
		state, err = i.look(t.Context())
		require.NoError(t, err)
		require.ErrorContains(t, state.Conflict, "Helm release "+release+" that hcpkit did not install")
	}
}

func helmRecord(release, revision, status string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: "karmada-system",
		Name:      "sh.helm.release.v1." + release + ".v" + revision,
		Labels:    map[string]string{"owner": "helm", "name": release, "status": status, "version": revision},
	}}
}

func TestAReleasesStatusIsThatOfItsNewestRevision(t *testing.T) {
	i := installerFor(t, "METHOD=helm")
	i.host = karmadatest.Cluster(helmRecord(planeName, "9", "superseded"), helmRecord(planeName, "10", "pending-upgrade"))
	status, err := i.releaseStatus(t.Context())
	require.NoError(t, err)
	require.Equal(t, "pending-upgrade", status)
}

func TestWhatCanBeChangedInPlace(t *testing.T) {
	for _, c := range []struct {
		method, change string
		finished       bool
		refused        string
	}{
		{"helm", "KARMADA_VERSION=v1.19.0", true, ""},
		{"helm", "KARMADA_ETCD_REPLICAS=3", true, "KARMADA_ETCD_REPLICAS"},
		{"operator", "KARMADA_STORAGE_CLASS=slow", false, "KARMADA_STORAGE_CLASS"},
		{"karmadactl", "KARMADA_VERSION=v1.19.0", true, "KARMADA_VERSION"},
		{"karmadactl", "KARMADA_VERSION=v1.19.0", false, ""},
	} {
		earlier := installerFor(t, "METHOD="+c.method).Installation
		earlier.Finished = c.finished
		state := installer{Installation: karmada.Wanted(karmadatest.Given(c.change), &earlier), earlier: &earlier}.compare(nil)
		if c.refused != "" {
			require.ErrorContains(t, state.Conflict, "cannot be changed in place: "+c.refused, c)
			continue
		}
		require.NoError(t, state.Conflict, c)
		require.False(t, state.Settled(), c)
	}
}

func TestOnlyTheControlPlanesWorkloadsGoWithItsNamespace(t *testing.T) {
	recorded := installer{earlier: &karmada.Installation{}}
	for name, want := range map[string]bool{"etcd": true, "karmada-operator": true, "karmada-agent": false, "web": false} {
		require.Equal(t, want, recorded.cameWithInstall(name), name)
		require.False(t, installer{}.cameWithInstall(name), name)
	}
}

func TestAnUpgradeDoesNotTakeTheEarlierReadyForItsOwn(t *testing.T) {
	for observed, want := range map[int64]bool{0: true, 1: false, 2: true} {
		require.Equal(t, want, holdsFor(&metav1.Condition{Status: metav1.ConditionTrue, ObservedGeneration: observed}, 2), observed)
	}
	require.False(t, holdsFor(&metav1.Condition{Status: metav1.ConditionFalse, ObservedGeneration: 2}, 2))
	require.False(t, holdsFor(nil, 2))
}
