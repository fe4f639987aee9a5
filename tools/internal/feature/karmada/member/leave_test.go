package member

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/feature/karmada/karmadatest"
	"hcpkit/tools/internal/kube"
)

func parse(t *testing.T, manifests ...string) (objects []client.Object) {
	for _, manifest := range manifests {
		obj := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(manifest), obj))
		objects = append(objects, obj)
	}
	return objects
}

func planeWith(objects ...client.Object) sides {
	return sides{plane: &karmada.Client{Client: karmadatest.Cluster(objects...)}}
}

func TestOnlyForceRemovesAMemberThatIsNotOurs(t *testing.T) {
	plain := leaver{member: newMember(east(""))}
	forced := leaver{member: newMember(east("", "FORCE=1"))}
	ours := registered("east", "1", karmada.Push)
	require.NoError(t, plain.checkOwn(&ours, "1"))
	require.ErrorContains(t, plain.checkOwn(&ours, "2"), "is not known to be this cluster")
	unlabelled := karmada.Cluster{Spec: ours.Spec}
	require.ErrorContains(t, plain.checkOwn(&unlabelled, "1"), "hcpkit did not join")
	require.NoError(t, forced.checkOwn(&unlabelled, "2"))
	guessing := forced
	guessing.guessedName = true
	require.ErrorContains(t, guessing.checkOwn(&ours, "2"), "is not known to be this cluster", "two contexts may have one name")
	require.ErrorContains(t, guessing.checkOwn(&ours, ""), "is not known to be this cluster")
	halfLeft := leaver{member: newMember(east(`{"name":"east","leaving":true}`))}
	require.NoError(t, halfLeft.checkOwn(&unlabelled, "1"), "its agent has made the Cluster again")
}

func TestWorkloadsAreAbandonedOnlyByForceOrWithTheCluster(t *testing.T) {
	var ready, silent karmada.Cluster
	ready.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}}
	plain := newMember(east(pushed))
	some := losses{deleted: []string{"Deployment web/web"}}
	require.Equal(t, forever, leaver{member: plain}.gracePeriod(&silent, some))
	require.Zero(t, leaver{member: plain}.gracePeriod(&silent, losses{}), "an agent that never ran has nothing to delete")
	for _, l := range []leaver{{member: plain, destroying: true}, {member: newMember(east(pushed, "FORCE=1"))}} {
		require.Equal(t, time.Minute, l.gracePeriod(&ready, some))
		require.Zero(t, l.gracePeriod(&silent, some))
	}
}

func TestALeavingMemberBlamesThePartThatHoldsIt(t *testing.T) {
	const binding = `{apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {namespace: web, name: web-service}, `
	for want, manifest := range map[string]string{
		"karmada-scheduler to take the member off ResourceBinding web/web-service": binding + `spec: {clusters: [{name: east}]}}`,

		"karmada-controller-manager": binding + `spec: {clusters: [{name: west}]}}`,
		"kube-controller-manager to delete namespace karmada-es-east": `{apiVersion: v1, kind: Namespace,
			metadata: {name: karmada-es-east, deletionTimestamp: "2030-01-01T00:00:00Z", finalizers: [a/b]}}`,
	} {
		err := leaver{member: newMember(east(pushed))}.whoHolds(t.Context(), planeWith(parse(t, manifest)...))
		require.ErrorContains(t, err, want)
	}
}

func TestLossesAreWhatKarmadaWouldReallyDelete(t *testing.T) {
	const sent = `labels: {karmada.io/managed: "true"}`
	var works []string
	for _, name := range []string{"canary", "earlier", "kept", "shared", "web", "unsent"} {
		works = append(works, `{apiVersion: work.karmada.io/v1alpha1, kind: Work,
			metadata: {namespace: karmada-es-east, name: `+name+`},
			spec: {workload: {manifests: [{apiVersion: v1, kind: Namespace, metadata: {name: `+name+`}}]}}}`)
	}
	works = append(works, `{apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-east, name: db},
		spec: {preserveResourcesOnDeletion: true,
			workload: {manifests: [{apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: kept, name: db}}]}}}`)
	s := planeWith(parse(t, works...)...)
	unseen, err := newMember(east(pushed)).findLosses(t.Context(), s)
	require.NoError(t, err)
	require.Empty(t, unseen.deleted)
	require.Contains(t, unseen.notes(true), "Namespace web stays: this machine cannot see what it holds")

	s.member = karmadatest.Cluster(parse(t,
		`{apiVersion: v1, kind: Namespace, metadata: {name: earlier}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: shared, `+sent+`}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shared, name: data}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: web, `+sent+`}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: web, name: web, `+sent+`}}`,
		`{apiVersion: v1, kind: Pod, metadata: {namespace: web, name: web-1,
			ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web}]}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: kept, `+sent+`}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: canary, `+sent+`}}`,
		`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {namespace: canary, name: new,
			ownerReferences: [{apiVersion: example.com/v1, kind: Rollout, name: new}]}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: web, name: kube-root-ca.crt}}`,
	)...)
	lost, err := newMember(east(pushed)).findLosses(t.Context(), s)
	require.NoError(t, err)
	require.Equal(t, []string{
		"Namespace canary stays: it holds ReplicaSet new, which Karmada did not send",
		"Namespace kept stays: it holds StatefulSet db, which its policy preserves",
		"Namespace shared stays: it holds PersistentVolumeClaim data, which Karmada did not send",
		"Karmada deletes in the cluster: Namespace web with all that is in it",
	}, lost.notes(true))
}

func TestLeavingSparesWhatIsNotThisMembers(t *testing.T) {
	const name = memberName("east")
	const credentials, agent = karmada.CredentialsNamespace, karmada.AgentNamespace
	titles := func(existing ...client.Object) (all []string) {
		found, err := name.listOwn(t.Context(), karmadatest.Cluster(existing...), name.objectsInMember()...)
		require.NoError(t, err)
		for _, obj := range found {
			all = append(all, kube.Title(obj))
		}
		return all
	}
	in := func(namespace, name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespace, Name: name}
	}
	pullSecret := &corev1.Secret{ObjectMeta: in(credentials, "default-dockercfg"), Type: corev1.SecretTypeDockercfg}
	require.Equal(t, []string{"Namespace karmada-cluster"}, titles(sharedNamespace(credentials), pullSecret))

	controlPlanesNamespace := &corev1.Namespace{ObjectMeta: kube.Meta("", agent)}
	require.Empty(t, titles(controlPlanesNamespace, karmada.NewPullSecret(agent, nil)))
	require.Empty(t, titles(sharedNamespace(agent), &appsv1.Deployment{ObjectMeta: in(agent, karmada.AgentName)}))
	require.Empty(t, titles(sharedNamespace(agent), &corev1.PersistentVolumeClaim{ObjectMeta: in(agent, "data")}))
	anotherKarmadas := &corev1.ServiceAccount{ObjectMeta: in(credentials, "karmada-other")}
	require.Empty(t, titles(sharedNamespace(credentials), anotherKarmadas))
	westsToken := &corev1.Secret{ObjectMeta: memberName("west").meta(credentials, impersonator)}
	require.Empty(t, titles(sharedNamespace(credentials), westsToken))
}
