package operator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hcpkit/tools/sandbox/internal/kubeapi"
)

const (
	healthyInterval = 30 * time.Second
	busyInterval    = 300 * time.Millisecond
)

// memory is what is known of a cluster between passes. One pass at a time uses it.
type memory struct {
	uid   types.UID
	cloud Cloud
	// signer holds the last key that parsed, as the control plane's copy of the secret does.
	signer *Signer
	keyPEM string
	guest  *guest
	// handedOut says that a kubeconfig has been published, so that the API's address can no longer change.
	handedOut bool
	// front and written are used only under the real operator.
	front   *front
	written map[string]string // the hash of each Cluster API status, by kind and name

	generation    int64
	conflictUntil time.Time

	verdict     Verdict
	judged      string // what the verdict was reached on
	judgeAt     time.Time
	doubts      int // unhealthy verdicts in a row
	routed      bool
	wasUp       bool
	ignites     bool
	published   bool
	unpublished string // why not
	publishAt   time.Time
	machines    map[string][]*machine // by pool
	settled     map[types.UID]shape   // what each pool last finished rolling out
}

// pass is one look at one cluster.
type pass struct {
	*operator
	*memory
	hc *hyperv1.HostedCluster
	// hcp is set only under the real operator. Then hc is a copy with hcp's status, and that is what is saved.
	hcp   *hyperv1.HostedControlPlane
	saved *hyperv1.HostedClusterStatus
	again time.Duration
	// namespace is the control plane's.
	namespace string
}

func (o *operator) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	hc := &hyperv1.HostedCluster{}
	if err := o.client.Get(ctx, request.NamespacedName, hc); apierrors.IsNotFound(err) {
		o.forget(request.NamespacedName)
		return reconcile.Result{}, o.releaseOrphans(ctx, request.NamespacedName)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	p := o.newPass(hc)
	step := p.converge
	if hc.DeletionTimestamp != nil {
		step = p.destroy
	}
	err := step(ctx)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return reconcile.Result{}, err
	}
	p.reportReconciliation(err)
	if err := errors.Join(err, client.IgnoreNotFound(p.save(ctx))); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.again}, nil
}

func (o *operator) newPass(hc *hyperv1.HostedCluster) *pass {
	return &pass{
		operator: o, memory: o.recall(hc), hc: hc, saved: hc.Status.DeepCopy(), again: healthyInterval,
		namespace: controlPlaneNamespace(hc),
	}
}

func controlPlaneNamespace(hc *hyperv1.HostedCluster) string {
	return hc.Namespace + "-" + strings.ReplaceAll(hc.Name, ".", "-")
}

func (w *world) recall(hc *hyperv1.HostedCluster) *memory {
	key := client.ObjectKeyFromObject(hc)
	w.mu.Lock()
	m := w.clusters[key]
	w.mu.Unlock()
	if m != nil && m.uid == hc.UID {
		return m
	}
	w.forget(key)
	m = &memory{uid: hc.UID, machines: map[string][]*machine{}, settled: map[types.UID]shape{}, written: map[string]string{}}
	if platform := w.platforms[hc.Spec.Platform.Type]; platform != nil {
		m.cloud = platform(w.Stage)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clusters[key] = m
	return m
}

func (w *world) forget(key types.NamespacedName) {
	w.mu.Lock()
	m := w.clusters[key]
	delete(w.clusters, key)
	w.mu.Unlock()
	if m != nil {
		w.stopGuest(m)
	}
}

// converge takes a cluster as far through the real operator's stages as it can go now.
func (p *pass) converge(ctx context.Context) error {
	if err := p.patch(ctx, p.hc, p.fillIn); err != nil {
		return err
	}
	pools, err := p.adopt(ctx)
	if err != nil {
		return err
	}
	in, valid := p.validate(ctx)
	var plane controlPlane
	if valid {
		if !p.runGuest(in) {
			return p.guestError()
		}
		if plane, err = p.runControlPlane(ctx, in); err != nil {
			return err
		}
	}
	if err := p.save(ctx); err != nil {
		return err
	}
	if err := p.runPools(ctx, in, pools); err != nil || !valid || !p.wasUp {
		return errors.Join(err, p.guestError())
	}
	p.publish(ctx)
	return p.reportRollout(ctx, in, plane, pools)
}

// fillIn writes into the user's object what the real operator does.
func (p *pass) fillIn() {
	controllerutil.AddFinalizer(p.hc, finalizer)
	spec := &p.hc.Spec
	spec.ClusterID = cmp.Or(spec.ClusterID, uuid.NewString())
	spec.InfraID = cmp.Or(spec.InfraID, p.hc.Name)
	spec.Configuration = cmp.Or(spec.Configuration, &hyperv1.ClusterConfiguration{})
	owned := hyperv1.AWSResourceTag{Key: "kubernetes.io/cluster/" + spec.InfraID, Value: "owned"}
	if aws := spec.Platform.AWS; aws != nil && !slices.Contains(aws.ResourceTags, owned) {
		aws.ResourceTags = append(aws.ResourceTags, owned)
	}
	if p.wasUp {
		metav1.SetMetaDataAnnotation(&p.hc.ObjectMeta, prefix+"HasBeenAvailable", "true")
	}
}

// judge asks the cloud again when the cluster has changed, and otherwise seldom unless it is ill.
func (p *pass) judge(ctx context.Context, in inputs) {
	subject := hash(p.hc.Generation, p.hc.Annotations, in.secrets, in.poolGenerations)
	if subject != p.judged || !time.Now().Before(p.judgeAt) {
		verdict, err := p.cloud.Judge(ctx, p.cluster())
		if err == nil {
			p.verdict = verdict
		} else if slog.Warn("the cloud gave no answer", "cluster", p.hc.Name, "error", err); !p.wasUp {
			p.verdict = Verdict{Broken: "cloud-controller-manager: " + err.Error()}
		}
		pause := wait.Jitter(healthyInterval, 0.2)
		if p.doubts++; err == nil && verdict == (Verdict{}) {
			p.doubts = 0
		} else {
			pause = time.Duration(min(p.doubts, 5)) * time.Second
		}
		p.judged, p.judgeAt = subject, time.Now().Add(pause)
	}
	p.lookAgain(time.Until(p.judgeAt))
}

// publish makes the cluster's ingress once it has a node to run on.
func (p *pass) publish(ctx context.Context) {
	if p.verdict.NoLoadBalancer != "" {
		p.published = false
	}
	if p.published || p.readyNodes() == 0 {
		return
	}
	if !time.Now().Before(p.publishAt) {
		if err := p.cloud.Publish(ctx, p.cluster()); err == nil {
			p.published, p.unpublished = true, ""
		} else {
			p.unpublished, p.publishAt = err.Error(), time.Now().Add(retryInterval)
		}
	}
	p.lookAgain(retryInterval)
}

func (p *pass) cluster() Cluster { return Cluster{p.hc, p.signer} }

func (p *pass) lookAgain(after time.Duration) { p.again = min(p.again, max(after, time.Millisecond)) }

// patch sends what change does to object, if anything, as a merge patch.
func (o *operator) patch(ctx context.Context, object client.Object, change func()) error {
	before, _ := object.DeepCopyObject().(client.Object)
	if change(); equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return o.client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// save writes the HostedCluster's status, if it has changed.
func (p *pass) save(ctx context.Context) error {
	if equality.Semantic.DeepEqual(p.saved, &p.hc.Status) {
		return nil
	}
	err := kubeapi.SetStatus(ctx, p.client, p.hc, withNewerFields(p.hc.Status))
	p.saved = p.hc.Status.DeepCopy()
	return err
}

func hash(values ...any) string {
	data, err := json.Marshal(values)
	if err != nil {
		panic(fmt.Sprintf("only plain data is hashed: %v", err))
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:4])
}
