package member

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"slices"
	"strings"
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/feature/karmada/karmadatest"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

func TestZonesAreNamedAsOnTheNodes(t *testing.T) {
	node := func(zone string) []corev1.Node {
		return []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelTopologyZone: zone}}}}
	}
	pools := make([]hyperv1.NodePool, 4)
	for i, zone := range []string{"2", "1", "2", ""} {
		pools[i].Spec.Platform.Azure = &hyperv1.AzureNodePoolPlatform{AvailabilityZone: zone}
	}
	azure := hyperv1.PlatformSpec{Type: hyperv1.AzurePlatform, Azure: &hyperv1.AzurePlatformSpec{Location: "eastus"}}
	require.Equal(t, location{"azure", "eastus", []string{"eastus-1", "eastus-2"}}, locate(azure, pools, node("0")))

	aws := hyperv1.PlatformSpec{Type: hyperv1.AWSPlatform, AWS: &hyperv1.AWSPlatformSpec{Region: "us-east-1"}}
	require.Equal(t, location{"aws", "us-east-1", []string{"us-east-1b"}}, locate(aws, nil, node("us-east-1b")))
}

func TestMemberNames(t *testing.T) {
	require.NoError(t, memberName(strings.Repeat("a", 48)).check())
	for _, name := range []string{strings.Repeat("a", 49), "impersonator", "east-impersonator"} {
		require.Contains(t, fault.FixOf(memberName(name).check()), "KARMADA_MEMBER_NAME")
	}
}

// east is a hosted cluster with that membership annotation, if any.
func east(annotation string, pairs ...string) *platform.Cluster {
	c := &platform.Cluster{Existing: &hyperv1.HostedCluster{}}
	c.Existing.Annotations = map[string]string{membershipAnnotation: annotation}
	c.Resolve(karmadatest.Given(append(pairs, "PREFIX=a", "CLUSTER_NAME=east")...))
	return c
}

const pushed = `{"name":"east","mode":"Push","id":"1"}`

func stepIDs(b *graph.Builder) (ids []string) {
	for _, step := range b.Steps() {
		ids = append(ids, strings.TrimPrefix(step.ID, "karmada/"))
	}
	return ids
}

func TestSetupJoinsOnlyAsAsked(t *testing.T) {
	for _, c := range []struct{ settings, steps, check string }{
		{"", "", ""},
		{"KARMADA_MEMBER=push WAIT=0", "", askedCheck},
		{"KARMADA_MEMBER=push", "membership access credentials cluster ready", "karmada/access"},
		{"KARMADA_MEMBER=pull", "membership access credentials cluster agent-rights agent ready", "karmada/access"},
	} {
		cluster := east("", strings.Fields(c.settings)...)
		b := graph.NewBuilder()
		AddJoin(b, cluster, nil, nil)
		require.Equal(t, c.steps, strings.Join(stepIDs(b), " "), c.settings)
		var names string
		for _, one := range JoinChecks(cluster, nil) {
			names += one.Name
		}
		require.Equal(t, c.check, names, c.settings)
	}
}

func TestOnlyAClusterThatJoinedHasToLeave(t *testing.T) {
	b := graph.NewBuilder()
	AddLeave(b, east(""), nil, nil)
	require.Empty(t, b.Steps())
	AddLeave(b, east(pushed), nil, nil)
	require.Equal(t, []string{"membership", "access", "credentials", "cluster"}, stepIDs(b))
}

func TestADamagedAnnotationStopsJoiningAndLeaving(t *testing.T) {
	for _, annotation := range []string{"{", "{}"} {
		m := newMember(east(annotation), nil)
		_, err := joiner{member: m}.inspect(t.Context())
		require.ErrorContains(t, err, "is not as hcpkit wrote it")
		_, err = leaver{member: m}.inspect(t.Context())
		require.ErrorContains(t, err, "is not as hcpkit wrote it")
	}
}

func registered(name memberName, id string, mode karmada.Mode) karmada.Cluster {
	return karmada.Cluster{ObjectMeta: name.meta("", string(name)), Spec: karmada.ClusterSpec{ID: id, SyncMode: mode}}
}

func TestReasonsNotToJoin(t *testing.T) {
	same := registered("east", "1", karmada.Push)
	deleted := same
	deleted.DeletionTimestamp = new(metav1.Now())
	require.NoError(t, joiner{newMember(east(pushed), nil), karmada.Push}.refusal("1", same, registered("west", "2", karmada.Pull)))
	for want, c := range map[string]struct {
		cluster *platform.Cluster
		mode    karmada.Mode
		present karmada.Cluster
	}{
		"cannot be renamed to west": {east(pushed, "KARMADA_MEMBER_NAME=west"), karmada.Push, same},
		"cannot change to Pull":     {east(pushed), karmada.Pull, karmada.Cluster{}},
		"cannot change to Push":     {east(""), karmada.Push, registered("east", "1", karmada.Pull)},
		"it is another cluster":     {east(""), karmada.Push, registered("east", "2", karmada.Push)},
		"under the name west":       {east(""), karmada.Push, registered("west", "1", karmada.Push)},
		"half way through leaving":  {east(""), karmada.Push, deleted},
	} {
		require.ErrorContains(t, joiner{newMember(c.cluster, nil), c.mode}.refusal("1", c.present), want)
	}
}

func TestOnlyForceRemovesAMemberThatIsNotOurs(t *testing.T) {
	plain := leaver{member: newMember(east(""), nil)}
	forced := leaver{member: newMember(east("", "FORCE=1"), nil)}
	ours := registered("east", "1", karmada.Push)
	require.NoError(t, plain.checkOwn(&ours, "1"))
	require.ErrorContains(t, plain.checkOwn(&ours, "2"), "is not known to be hosted cluster")
	unlabelled := karmada.Cluster{Spec: ours.Spec}
	require.ErrorContains(t, plain.checkOwn(&unlabelled, "1"), "hcpkit did not join")
	require.NoError(t, forced.checkOwn(&unlabelled, "2"))
}

func TestWorkloadsAreAbandonedOnlyByForceOrWithTheCluster(t *testing.T) {
	var ready, silent karmada.Cluster
	ready.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}}
	plain := newMember(east(pushed), nil)
	require.Equal(t, forever, leaver{member: plain}.gracePeriod(&silent))
	for _, l := range []leaver{{member: plain, destroying: true}, {member: newMember(east(pushed, "FORCE=1"), nil)}} {
		require.Equal(t, time.Minute, l.gracePeriod(&ready))
		require.Zero(t, l.gracePeriod(&silent))
	}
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
	content, err := karmada.Kubeconfig("k", &rest.Config{Host: server, TLSClientConfig: rest.TLSClientConfig{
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
	const credentials, agent = karmada.CredentialsNamespace, karmada.AgentNamespace
	titles := func(existing ...client.Object) (all []string) {
		wanted := slices.Concat(name.accessObjects(), name.agentObjects())
		found, err := name.listOwn(t.Context(), karmadatest.Cluster(existing...), wanted...)
		require.NoError(t, err)
		for _, obj := range found {
			all = append(all, kube.Title(obj))
		}
		return all
	}
	pullSecret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: credentials, Name: "default-dockercfg"},
		Type:       corev1.SecretTypeDockercfg,
	}
	require.Equal(t, []string{"Namespace karmada-cluster"}, titles(sharedNamespace(credentials), pullSecret))

	controlPlanesNamespace := &corev1.Namespace{ObjectMeta: kube.Meta("", agent)}
	require.Empty(t, titles(controlPlanesNamespace))
	foreignAgent := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: agent, Name: karmada.AgentName}}
	require.Empty(t, titles(sharedNamespace(agent), foreignAgent))
	westsToken := &corev1.Secret{ObjectMeta: memberName("west").meta(credentials, impersonator)}
	require.Empty(t, titles(sharedNamespace(credentials), westsToken))
}
