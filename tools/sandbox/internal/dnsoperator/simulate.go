// Package dnsoperator simulates Operator Lifecycle Manager, on its real CRDs, for the one package
// external-dns-operator, and that operator with its webhook. It writes no DNS record.
package dnsoperator

import (
	"context"
	"errors"
	"time"

	"github.com/operator-framework/api/crds"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/stage"
)

const (
	name        = "external-dns-operator"
	namespace   = name
	marketplace = "openshift-marketplace"
)

// world is one cluster's OLM and operator.
type world struct {
	client client.Client
	gate   gate
}

// Simulate plays them on the management cluster and on each hosted one.
func Simulate(ctx context.Context, s *stage.Stage) error {
	s.OnHosted(simulateOn)
	return simulateOn(ctx, s.Management)
}

func simulateOn(ctx context.Context, cluster *stage.Cluster) error {
	w := &world{client: cluster.Client}
	err := kubeapi.InstallCRDs(ctx, w.client, stage.FieldManager, crds.ClusterServiceVersion(), crds.Subscription(), crds.CatalogSource(), crds.OperatorGroup())
	if err != nil {
		return err
	}
	stock := &olm.CatalogSource{
		ObjectMeta: metav1.ObjectMeta{Namespace: marketplace, Name: "redhat-operators"},
		Spec:       olm.CatalogSourceSpec{SourceType: olm.SourceTypeGrpc, Image: "registry.redhat.io/redhat/redhat-operator-index:v4.21"},
	}
	if err := errors.Join(w.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: marketplace}}), w.client.Create(ctx, stock), w.serveWebhook(ctx, cluster)); err != nil {
		return err
	}
	if err := w.connect(ctx, stock); err != nil {
		return err
	}
	// Until the operator's namespace exists there is nothing to do, and nothing is watched for it.
	itsNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, changed client.Object) []reconcile.Request {
		if changed.GetName() != namespace {
			return nil
		}
		return []reconcile.Request{{}}
	})
	return builder.ControllerManagedBy(cluster.Manager).Named(name).Watches(&corev1.Namespace{}, itsNamespace).Complete(kubeapi.QuietConflicts(w.sync))
}

func (w *world) sync(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	var home corev1.Namespace
	if err := w.client.Get(ctx, client.ObjectKey{Name: namespace}, &home); err != nil || home.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := errors.Join(client.IgnoreNotFound(w.syncOLM(ctx)), client.IgnoreNotFound(w.syncOperator(ctx))); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: 400 * time.Millisecond}, nil
}

func key(name string) client.ObjectKey { return client.ObjectKey{Namespace: namespace, Name: name} }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func deployment(name string, container corev1.Container) *appsv1.Deployment {
	labels := map[string]string{"name": name}
	return &appsv1.Deployment{ObjectMeta: named(name), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{container}}},
	}}
}
