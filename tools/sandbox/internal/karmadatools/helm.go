package karmadatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/stage"
)

// KarmadaKind is what Karmada's operator serves.
var KarmadaKind = schema.GroupVersionKind{Group: "operator.karmada.io", Version: "v1alpha1", Kind: "Karmada"}

// release keeps one record, where Helm keeps one for each revision.
type release struct {
	client.Client
	name, namespace string
	record          corev1.Secret
}

// Helm plays upgrade --install, rollback and uninstall for Karmada's two charts. It never opens a chart.
func Helm(ctx context.Context, folder stage.Folder, args []string, out io.Writer) (err error) {
	flags := pflag.NewFlagSet("helm", pflag.ContinueOnError)
	kubeconfig := flags.String("kubeconfig", "", "")
	namespace := flags.StringP("namespace", "n", "default", "")
	values := flags.StringP("values", "f", "", "")
	timeout := flags.Duration("timeout", 5*time.Minute, "")
	install := flags.BoolP("install", "i", false, "")
	noHooks := flags.Bool("no-hooks", false, "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	r := &release{name: flags.Arg(1), namespace: *namespace}
	r.Client, err = connect(folder, *kubeconfig)
	if err != nil {
		return err
	}
	err = r.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: "sh.helm.release.v1." + r.name}, &r.record)
	if err != nil && (!*install || !apierrors.IsNotFound(err)) {
		return fmt.Errorf("release %q: %w", r.name, err)
	}
	fmt.Fprintln(out, "helm (simulated)", flags.Arg(0), r.name)
	switch flags.Arg(0) {
	case "upgrade":
		plan, err := readChart(flags.Arg(2), *values)
		if err != nil {
			return err
		}
		plan.Namespace = r.namespace
		return r.upgrade(ctx, plan, *timeout)
	case "rollback":
		return r.mark(ctx, "deployed", r.installer())
	case "uninstall":
		return r.uninstall(ctx, !*noHooks)
	}
	return fmt.Errorf("the stand-in has no command %q", flags.Arg(0))
}

func (r *release) installer() Installer { return Installer(r.record.Data["installer"]) }

func (r *release) mark(ctx context.Context, status string, installer Installer) error {
	revision, _ := strconv.Atoi(r.record.Labels["version"]) // A new release has none.
	if strings.HasPrefix(status, "pending-") {
		revision++
	}
	r.record = corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "sh.helm.release.v1." + r.name, Labels: map[string]string{
			"owner": "helm", "name": r.name, "status": status, "version": strconv.Itoa(revision),
		}},
		Type: "helm.sh/release.v1", Data: map[string][]byte{"installer": []byte(installer)},
	}
	return kubeapi.Apply(ctx, r, stage.FieldManager, &r.record)
}

func (r *release) upgrade(ctx context.Context, plan Plan, timeout time.Duration) error {
	status := "pending-install"
	if had := r.record.Labels["status"]; strings.HasPrefix(had, "pending-") {
		return errors.New("UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress")
	} else if had != "" {
		status = "pending-upgrade"
	}
	if err := r.mark(ctx, status, plan.Installer); err != nil {
		return err
	}
	err := plan.Apply(ctx, r)
	switch {
	case err != nil:
	case plan.Installer == operatorChart:
		err = r.defineKarmada(ctx)
	case status == "pending-install":
		// The chart's post-install hook waits for every pod.
		err = errors.Join(r.grantHookRights(ctx), plan.await(ctx, r, timeout))
	}
	if err != nil {
		return errors.Join(err, r.mark(ctx, "failed", plan.Installer))
	}
	return r.mark(ctx, "deployed", plan.Installer)
}

func (r *release) uninstall(ctx context.Context, hooks bool) error {
	err := errors.Join(r.installer().Remove(ctx, r, r.namespace), r.Delete(ctx, &r.record))
	if err != nil || !hooks || r.installer() != Chart {
		return err
	}
	// The chart's post-delete hook aims at the control plane's namespaces, and hits the host's.
	var errs []error
	for _, name := range []string{"karmada-system", "karmada-cluster"} {
		errs = append(errs, client.IgnoreNotFound(r.Delete(ctx, kubeapi.Namespace(name))))
	}
	return errors.Join(errs...)
}

// defineKarmada leaves a CRD that exists, which may be Karmada's real one.
func (r *release) defineKarmada(ctx context.Context) error {
	return client.IgnoreAlreadyExists(r.Create(ctx, kubeapi.OpenCRD(KarmadaKind, extv1.NamespaceScoped)))
}

// grantHookRights makes the objects that the chart leaves behind when it is uninstalled.
func (r *release) grantHookRights(ctx context.Context) (err error) {
	name := r.name + "-hook-job"
	for _, object := range []client.Object{
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: name}},
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			RoleRef:    kubeapi.RoleRef("ClusterRole", name),
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: r.namespace, Name: name}},
		},
	} {
		err = errors.Join(err, kubeapi.Apply(ctx, r, stage.FieldManager, object))
	}
	return err
}

type chartComponent struct {
	Image        struct{ Registry, Repository, Tag string }
	ReplicaCount int32
}

func (c chartComponent) part(name string) Part {
	repository := cmp.Or(c.Image.Registry, "docker.io") + "/" + cmp.Or(c.Image.Repository, "karmada/"+name)
	image := repository + ":" + cmp.Or(c.Image.Tag, "latest")
	return Part{name, image, c.ReplicaCount}
}

func readChart(chart, valuesFile string) (Plan, error) {
	if _, err := os.Stat(chart); err != nil && !strings.HasPrefix(chart, "https://") {
		return Plan{}, fmt.Errorf("path %q not found", chart)
	}
	var values struct {
		APIServer, AggregatedAPIServer, KubeControllerManager, ControllerManager, Scheduler, Webhook, Operator chartComponent

		Etcd struct {
			Internal struct {
				chartComponent
				StorageType string
				PVC         struct{ StorageClass, Size string }
			}
		}
	}
	text, err := os.ReadFile(valuesFile)
	if err == nil {
		err = yaml.Unmarshal(text, &values)
	}
	if strings.Contains(filepath.Base(chart), "operator") {
		return Plan{Installer: operatorChart, Parts: []Part{values.Operator.part(Operator)}}, err
	}
	etcd := values.Etcd.Internal
	plan := Plan{Installer: Chart, Parts: []Part{
		etcd.part("etcd"),
		values.APIServer.part(APIServer),
		values.AggregatedAPIServer.part("karmada-aggregated-apiserver"),
		values.KubeControllerManager.part("karmada-kube-controller-manager"),
		values.ControllerManager.part("karmada-controller-manager"),
		values.Scheduler.part("karmada-scheduler"),
		values.Webhook.part("karmada-webhook"),
	}}
	if etcd.StorageType == "pvc" {
		plan.StorageClass, plan.Size = etcd.PVC.StorageClass, etcd.PVC.Size
	}
	return plan, err
}
