package keyrotation

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/go-jose/go-jose/v4"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
	"hcpkit/tools/internal/ui/report"
)

// testKeys are made once. The first is the cluster's at the start.
var testKeys = sync.OnceValue(func() (all [4]*rsa.PrivateKey) {
	for i := range all {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		utilruntime.Must(err)
		all[i] = key
	}
	return all
})

func idOf(key *rsa.PrivateKey) string { return signing.ID(&key.PublicKey) }

// newCluster is clusters/demo, with its files under dir.
func newCluster(dir string) *platform.Cluster {
	c := &platform.Cluster{Existing: &hyperv1.HostedCluster{ObjectMeta: kube.Meta("clusters", "demo")}}
	c.Existing.Spec.ServiceAccountSigningKey = &corev1.LocalObjectReference{Name: "signing"}
	c.Resolve(settings.New(dir,
		settings.Given{Name: "CLUSTER_NAME", Text: "demo", Origin: settings.FromCommandLine},
		settings.Given{Name: "OUTPUT_DIR", Text: filepath.Join(dir, "my files"), Origin: settings.FromCommandLine}))
	c.Keys = signing.NewPair(c.Settings)
	return c
}

// world is a cluster, its operator, its issuer and the cloud, in memory. It fails the test if a write would void a token.
type world struct {
	*testing.T
	*platform.Cluster
	store client.Client

	published []jose.JSONWebKey
	// accepted counts how often the cloud was asked about each published key. It accepts one from the second time on.
	accepted map[string]int
	// looks counts those at the control plane since the Secret changed. The operator acts at the third.
	looks     int
	generated int

	// calls counts the chances to be cut off: one before each write, and one after it. The one numbered cutAt is taken.
	calls, cutAt int
}

var errCut = errors.New("cut off")

func newWorld(t *testing.T) *world {
	old := testKeys()[0]
	w := &world{T: t, Cluster: newCluster(t.TempDir()), accepted: map[string]int{idOf(old): 1}}
	w.published = []jose.JSONWebKey{signing.JWK(&old.PublicKey)}
	require.NoError(t, files.Write(w.Keys.PrivatePath, signing.PrivatePEM(old)))

	secret := &corev1.Secret{ObjectMeta: kube.Meta("clusters", "signing")}
	secret.Data = map[string][]byte{signerEntry: signing.PrivatePEM(old)}
	store := fake.NewClientBuilder().WithScheme(kube.Scheme).WithObjects(w.Existing.DeepCopy(), secret).Build()
	w.store = store
	w.Mgmt = &kube.Client{Client: interceptor.NewClient(store, interceptor.Funcs{Get: w.get, Patch: w.patch})}
	w.reconcile()

	generate = func(context.Context) (*rsa.PrivateKey, error) {
		w.generated++
		return testKeys()[w.generated], nil
	}
	t.Cleanup(func() { generate = signing.Generate })
	return w
}

func (w *world) keys() keys {
	k, err := readKeys(w.Context(), w.Cluster)
	assert.NoError(w, err)
	return k
}

// reconcile hands the Secret's keys to the control plane, and replaces its pods.
func (w *world) reconcile() {
	k, namespace := w.keys(), hosted.ControlPlaneNamespace("clusters", "demo")
	public := slices.Concat(signing.PublicPEM(&k.signer.PublicKey), k.secret.Data[oldKeyEntry])
	objects := []client.Object{&corev1.Secret{
		ObjectMeta: kube.Meta(namespace, controlPlaneSecret),
		Data:       map[string][]byte{privateKeyFile: k.secret.Data[signerEntry], publicKeysFile: public},
	}}
	for _, name := range keyUsers {
		d := &appsv1.Deployment{ObjectMeta: kube.Meta(namespace, name)}
		d.Spec.Template.Annotations = map[string]string{day2.ConfigHash: string(public)}
		d.Status = appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1}
		objects = append(objects, d)
	}
	for _, obj := range objects {
		assert.NoError(w, client.IgnoreNotFound(w.store.Delete(w.Context(), obj)))
		assert.NoError(w, w.store.Create(w.Context(), obj))
	}
}

// podsTrust lists the IDs of the keys that the control plane holds.
func (w *world) podsTrust() (ids []string) {
	var secret corev1.Secret
	name := client.ObjectKey{Namespace: hosted.ControlPlaneNamespace("clusters", "demo"), Name: controlPlaneSecret}
	assert.NoError(w, w.store.Get(w.Context(), name, &secret))
	for _, key := range signing.PublicKeys(secret.Data[publicKeysFile]) {
		ids = append(ids, signing.ID(key))
	}
	return ids
}

func (w *world) publishedIDs() []string { return issuer.IDs(w.published) }

func (w *world) get(ctx context.Context, c client.WithWatch, at client.ObjectKey, o client.Object, _ ...client.GetOption) error {
	if at.Name == controlPlaneSecret {
		w.looks++
		if w.looks == 3 {
			w.reconcile()
		}
	}
	return c.Get(ctx, at, o)
}

func (w *world) patch(ctx context.Context, c client.WithWatch, obj client.Object, p client.Patch, _ ...client.PatchOption) error {
	return w.write(func() error {
		before := w.keys()
		err := c.Patch(ctx, obj, p)
		w.looks = 0
		if after := w.keys(); !after.signer.Equal(before.signer) {
			w.judgeSwitch(before, after)
		}
		return err
	})
}

func (w *world) judgeSwitch(before, after keys) {
	assert.Greater(w, w.accepted[idOf(after.signer)], 1, "the cloud has accepted the new key")
	assert.True(w, before.signer.PublicKey.Equal(after.other), "the old key stays trusted")
	assert.FileExists(w, w.Keys.KeptPath(&before.signer.PublicKey))
	if w.Existing.Spec.ControllerAvailabilityPolicy != hyperv1.SingleReplica {
		assert.Contains(w, w.podsTrust(), idOf(after.signer), "every API server knows the new key")
	}
}

// write makes a change, unless the run is cut off before it. A cut after it is a lost reply.
func (w *world) write(change func() error) error {
	w.calls += 2
	if w.cutAt == w.calls-1 {
		return errCut
	}
	err := change()
	assert.Contains(w, w.publishedIDs(), idOf(w.keys().signer), "the issuer publishes the key in use")
	if w.cutAt == w.calls {
		return errCut
	}
	return err
}

// RoundTrip serves the key set as every document of the issuer.
func (w *world) RoundTrip(*http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	err := json.NewEncoder(reply).Encode(jose.JSONWebKeySet{Keys: w.published})
	return reply.Result(), err
}

func (w *world) put(_ context.Context, _ string, content []byte, _ string) error {
	return w.write(func() error {
		var set jose.JSONWebKeySet
		err := json.Unmarshal(content, &set)
		w.published = set.Keys
		return err
	})
}

func (w *world) prove(_ context.Context, key *rsa.PrivateKey) error {
	if slices.Contains(w.publishedIDs(), idOf(key)) {
		w.accepted[idOf(key)]++
	}
	if w.accepted[idOf(key)] < 2 {
		return errors.New("unknown key")
	}
	return nil
}

// open starts a task.
func (w *world) open() *run {
	return &run{
		Run:     day2.NewRun(nil, w.Cluster, nil, graph.NewBuilder()),
		initial: w.keys(),
		issuer:  issuer.Issuer{URL: "https://issuer.invalid", HTTP: &http.Client{Transport: w}, Put: w.put},
		prove:   w.prove,
	}
}

func (w *world) rotation() *run {
	r := w.open()
	require.NoError(w, r.addRotation())
	return r
}

func (w *world) retirement(strays ...jose.JSONWebKey) *run {
	r := w.open()
	require.NoError(w, r.addRetirement(strays))
	return r
}

func survey(t *testing.T, r *run) *graph.Graph {
	g, err := r.Job.Steps.Graph()
	require.NoError(t, err)
	g.Survey(t.Context())
	return g
}

// planned lists the IDs of the steps that have work to do.
func (w *world) planned(r *run) (ids []string) {
	for _, o := range survey(w.T, r).Plan() {
		require.NoError(w, o.Err)
		if o.Status == graph.Planned {
			ids = append(ids, o.Step.ID)
		}
	}
	return ids
}

// apply runs the steps without the checks.
func (w *world) apply(r *run) (err error) {
	for _, o := range survey(w.T, r).Apply(w.Context(), report.New(io.Discard, io.Discard)) {
		err = errors.Join(err, o.Err)
	}
	return err
}

func readKey(t *testing.T, path string) *rsa.PrivateKey {
	key, err := (&signing.Pair{KeyFiles: settings.KeyFiles{PrivatePath: path}}).Read()
	require.NoError(t, err)
	require.NotNil(t, key, path)
	return key
}
