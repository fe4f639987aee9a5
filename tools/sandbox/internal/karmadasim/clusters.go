package karmadasim

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubeapi"
)

const (
	statusEvery = 2 * time.Second
	// silenceLimit is Karmada's own.
	silenceLimit = 40 * time.Second
)

// controllers play karmada-controller-manager and karmada-scheduler.
type controllers struct {
	client.Client
	links map[types.UID]*link
	// sent holds each wanted Work's content. Karmada acts on changes, so it does not put back a Work that someone deletes.
	sent map[string]string
}

// link is the last attempt to reach a member.
type link struct {
	member  client.Client
	version string
	err     error
	at      time.Time
}

func isReady(c *cluster) bool { return meta.IsStatusConditionTrue(c.Status.Conditions, "Ready") }

func (c *controllers) sync(ctx context.Context) error {
	clusters, err := list[cluster](ctx, c, clusterKind)
	if err != nil {
		return err
	}
	var errs []error
	for i := range clusters {
		errs = append(errs, c.syncCluster(ctx, &clusters[i]))
	}
	return errors.Join(append(errs, c.schedule(ctx, clusters))...)
}

func (c *controllers) syncCluster(ctx context.Context, cl *cluster) error {
	namespace := kubeapi.Namespace(namespacePrefix + cl.Name)
	namespace.Labels = map[string]string{systemLabel: "true"}
	switch {
	case cl.DeletionTimestamp != nil:
		if err := c.Delete(ctx, namespace); apierrors.IsNotFound(err) {
			delete(c.links, cl.UID)
			return cl.setFinalizers(ctx, c)
		} else if err != nil {
			return err
		}
	case len(cl.Finalizers) == 0:
		if err := client.IgnoreAlreadyExists(c.Create(ctx, namespace)); err != nil {
			return err
		}
		if err := cl.setFinalizers(ctx, c, clusterFinalizer); err != nil {
			return err
		}
	}
	if cl.Spec.SyncMode == "Pull" {
		return c.watchAgent(ctx, cl)
	}
	l := c.links[cl.UID]
	if l == nil || time.Since(l.at) > statusEvery {
		l = c.probe(ctx, cl)
		c.links[cl.UID] = l
	}
	if err := report(ctx, c, cl, l.version, l.err); err != nil || l.err != nil && cl.DeletionTimestamp == nil {
		return err
	}
	return execute(ctx, c, l.member, cl.Name)
}

// probe signs in to a Push member with each of the two stored tokens.
func (c *controllers) probe(ctx context.Context, cl *cluster) *link {
	l := &link{at: time.Now()}
	var admin, impersonator corev1.Secret
	references := map[*corev1.Secret]*corev1.SecretReference{&admin: cl.Spec.SecretRef, &impersonator: cl.Spec.ImpersonatorSecretRef}
	for secret, ref := range references {
		if ref == nil {
			l.err = errors.New("the Cluster lacks a reference to a Secret")
		} else if err := c.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, secret); err != nil {
			l.err = err
		}
	}
	if l.err != nil {
		return l
	}
	as := func(secret corev1.Secret) *rest.Config {
		return &rest.Config{
			Host:            cl.Spec.APIEndpoint,
			BearerToken:     string(secret.Data["token"]),
			TLSClientConfig: rest.TLSClientConfig{CAData: admin.Data["caBundle"]},
		}
	}
	member, id, version, err := inspect(ctx, as(admin))
	if err == nil && id != cl.Spec.ID {
		err = fmt.Errorf("the cluster at %s has ID %s", cl.Spec.APIEndpoint, id)
	}
	if err == nil {
		err = authenticates(ctx, as(impersonator))
	}
	l.err = err
	if err == nil {
		l.member, l.version = member, version
	}
	return l
}

// inspect reads what Karmada collects of a member, which takes more rights than any account has by default.
func inspect(ctx context.Context, config *rest.Config) (member client.Client, id, version string, err error) {
	member, err = signIn(config)
	if err != nil {
		return nil, "", "", err
	}
	var system corev1.Namespace
	if err := member.Get(ctx, client.ObjectKey{Name: "kube-system"}, &system); err != nil {
		return nil, "", "", err
	}
	if err := member.List(ctx, &corev1.NodeList{}, client.Limit(1)); err != nil {
		return nil, "", "", err
	}
	versions, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, "", "", err
	}
	info, err := versions.ServerVersion()
	if err != nil {
		return nil, "", "", err
	}
	return member, string(system.UID), info.GitVersion, nil
}

func authenticates(ctx context.Context, config *rest.Config) error {
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	return server.RESTClient().Get().AbsPath("/api").Do(ctx).Error()
}

func report(ctx context.Context, c client.Client, cl *cluster, version string, reachErr error) error {
	ready := metav1.Condition{
		Type:    "Ready",
		Status:  metav1.ConditionTrue,
		Reason:  "ClusterReady",
		Message: "cluster is healthy and ready to accept workloads (simulated)",
	}
	if reachErr != nil {
		ready.Status = metav1.ConditionFalse
		ready.Reason = "ClusterNotReachable"
		ready.Message = reachErr.Error() + " (simulated)"
		version = cl.Status.KubernetesVersion
	}
	return cl.setStatus(ctx, c, clusterStatus{cl.Status.with(ready), version})
}

// watchAgent sets Ready to Unknown on a Pull member whose agent has stopped renewing its lease.
func (c *controllers) watchAgent(ctx context.Context, cl *cluster) error {
	var lease coordinationv1.Lease
	key := client.ObjectKey{Namespace: namespacePrefix + cl.Name, Name: cl.Name}
	if err := c.Get(ctx, key, &lease); client.IgnoreNotFound(err) != nil {
		return err
	}
	if !isReady(cl) || lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < silenceLimit {
		return nil
	}
	unknown := metav1.Condition{
		Type:    "Ready",
		Status:  metav1.ConditionUnknown,
		Reason:  "ClusterStatusUnknown",
		Message: "Cluster status controller stopped posting cluster status. (simulated)",
	}
	return cl.setStatus(ctx, c, clusterStatus{cl.Status.with(unknown), cl.Status.KubernetesVersion})
}
