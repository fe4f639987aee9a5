package karmadasim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"time"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hcpkit/tools/sandbox/internal/stage"
)

// agent plays karmada-agent while its Deployment has a running pod. It uses that pod's
// service account in the member, and its mounted kubeconfig in the control plane.
type agent struct {
	member *stage.Cluster
	// running names the Deployment's version that the fields below are for.
	running string

	name, leaseNamespace, version string
	plane, local                  client.Client
	reported                      time.Time
}

func (a *agent) sync(ctx context.Context) error {
	var deployments appsv1.DeploymentList
	if err := a.member.Manager.GetCache().List(ctx, &deployments); err != nil {
		return err
	}
	at := slices.IndexFunc(deployments.Items, func(d appsv1.Deployment) bool {
		command := d.Spec.Template.Spec.Containers[0].Command
		return d.Status.AvailableReplicas > 0 && len(command) > 0 && command[0] == "/bin/karmada-agent"
	})
	if at < 0 {
		a.running = ""
		return nil
	}
	d := &deployments.Items[at]
	if version := fmt.Sprint(d.UID, d.Generation); version != a.running {
		if err := a.start(ctx, d); err != nil {
			return err
		}
		a.running = version
	}
	var err error
	if time.Since(a.reported) > statusEvery {
		a.reported = time.Now()
		err = a.report(ctx)
	}
	return errors.Join(err, execute(ctx, a.plane, a.local, a.name))
}

func (a *agent) start(ctx context.Context, d *appsv1.Deployment) error {
	pod := d.Spec.Template.Spec
	flags := pflag.NewFlagSet("karmada-agent", pflag.ContinueOnError)
	flags.StringVar(&a.name, "cluster-name", "", "")
	flags.StringVar(&a.leaseNamespace, "leader-elect-resource-namespace", "karmada-system", "")
	kubeconfigPath := flags.String("karmada-kubeconfig", "", "")
	namespace := flags.String("cluster-namespace", "karmada-cluster", "")
	spec := clusterSpec{SyncMode: "Pull"}
	flags.StringVar(&spec.APIEndpoint, "cluster-api-endpoint", "", "")
	flags.StringVar(&spec.Provider, "cluster-provider", "", "")
	flags.StringVar(&spec.Region, "cluster-region", "", "")
	flags.StringSliceVar(&spec.Zones, "cluster-zones", nil, "")
	ignored := []string{"controllers", "cluster-status-update-frequency", "metrics-bind-address", "health-probe-bind-address", "v"}
	for _, unused := range ignored {
		flags.String(unused, "", "")
	}
	if err := flags.Parse(pod.Containers[0].Command[1:]); err != nil {
		return err
	}
	spec.SecretRef = &corev1.SecretReference{Namespace: *namespace, Name: a.name}
	spec.ImpersonatorSecretRef = &corev1.SecretReference{Namespace: *namespace, Name: a.name + "-impersonator"}

	files, err := a.member.Kubelet.Files(ctx, d.Namespace, pod)
	if err != nil {
		return err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(files[path.Clean(*kubeconfigPath)])
	if err != nil {
		return fmt.Errorf("%s is not a mounted kubeconfig", *kubeconfigPath)
	}
	a.plane, err = signIn(config)
	if err != nil {
		return err
	}
	var token authenticationv1.TokenRequest
	accountName := cmp.Or(pod.ServiceAccountName, "default")
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: accountName}}
	token.Spec.ExpirationSeconds = new(int64((365 * 24 * time.Hour).Seconds()))
	if err := a.member.Client.SubResource("token").Create(ctx, account, &token); err != nil {
		return err
	}
	inCluster := rest.AnonymousClientConfig(a.member.Config)
	inCluster.BearerToken = token.Status.Token
	a.local, spec.ID, a.version, err = inspect(ctx, inCluster)
	if err != nil {
		return err
	}
	return a.register(ctx, spec)
}

// register creates the Cluster, or updates one that differs, as the real agent does at each start.
func (a *agent) register(ctx context.Context, spec clusterSpec) error {
	clusters, err := list[cluster](ctx, a.plane, clusterKind)
	if err != nil {
		return err
	}
	for _, cl := range clusters {
		if (cl.Name == a.name) != (cl.Spec.ID == spec.ID) {
			return fmt.Errorf("the name or the ID is in use by cluster %s", cl.Name)
		}
		if cl.Name != a.name {
			continue
		}
		spec.Provider = cmp.Or(spec.Provider, cl.Spec.Provider)
		spec.Region = cmp.Or(spec.Region, cl.Spec.Region)
		if len(spec.Zones) == 0 {
			spec.Zones = cl.Spec.Zones
		}
		if reflect.DeepEqual(spec, cl.Spec) {
			return nil
		}
		cl.Spec = spec
		return cl.send(func(o client.Object) error { return a.plane.Update(ctx, o) })
	}
	cl := cluster{TypeMeta: typeOf(clusterKind), ObjectMeta: metav1.ObjectMeta{Name: a.name}, Spec: spec}
	return cl.send(func(o client.Object) error { return a.plane.Create(ctx, o) })
}

func (a *agent) report(ctx context.Context) error {
	cl := cluster{TypeMeta: typeOf(clusterKind)}
	if err := cl.send(func(o client.Object) error { return a.plane.Get(ctx, client.ObjectKey{Name: a.name}, o) }); err != nil {
		return err
	}
	leases := []client.ObjectKey{
		{Namespace: a.leaseNamespace, Name: "karmada-agent-" + a.name},
		{Namespace: namespacePrefix + a.name, Name: a.name},
	}
	for _, key := range leases {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		if _, err := controllerutil.CreateOrUpdate(ctx, a.plane, lease, func() error {
			lease.Spec.RenewTime = new(metav1.NowMicro())
			return nil
		}); err != nil {
			return err
		}
	}
	return report(ctx, a.plane, &cl, a.version, a.local.List(ctx, &corev1.NodeList{}, client.Limit(1)))
}
