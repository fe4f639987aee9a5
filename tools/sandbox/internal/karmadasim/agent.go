package karmadasim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/spf13/pflag"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/kubelet"
	"hcpkit/tools/sandbox/internal/stage"
)

// agent plays karmada-agent in one Pod. It uses that Pod's service account in the member,
// and in the control plane the kubeconfig that was mounted when it started.
type agent struct {
	cluster *stage.Cluster
	pod     *corev1.Pod

	link
	// plane is nil until the agent has started and registered.
	plane                client.Client
	name, leaseNamespace string
}

// handleAgents runs the agents of a cluster, until ctx ends.
func handleAgents(ctx context.Context, member *stage.Cluster) error {
	var registered sync.Map
	member.Kubelet.Handle(kubelet.Program{
		Matches: func(pod *corev1.Pod) bool {
			return slices.Contains(pod.Spec.Containers[0].Command, "/bin/karmada-agent")
		},
		// The agent serves /healthz only once it has registered.
		Ready: func(_ context.Context, pod *corev1.Pod) bool {
			_, serving := registered.Load(pod.UID)
			return serving || pod.Spec.Containers[0].ReadinessProbe == nil
		},
		Run: func(podCtx context.Context, pod *corev1.Pod, _ map[string][]byte, _ io.Writer) error {
			podCtx, cancel := context.WithCancel(podCtx)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			defer registered.Delete(pod.UID)
			a := &agent{cluster: member, pod: pod}
			repeat(podCtx, "agent", func(ctx context.Context) error {
				if a.plane == nil {
					if err := a.start(ctx); err != nil {
						registered.Delete(pod.UID)
						return err
					}
					registered.Store(pod.UID, true)
				}
				return a.sync(ctx)
			})
			return nil
		},
	})
	return nil
}

func (a *agent) start(ctx context.Context) error {
	flags := pflag.NewFlagSet("karmada-agent", pflag.ContinueOnError)
	flags.StringVar(&a.name, "cluster-name", "", "")
	flags.StringVar(&a.leaseNamespace, "leader-elect-resource-namespace", "karmada-system", "")
	kubeconfigPath := flags.String("karmada-kubeconfig", "", "")
	namespace := flags.String("cluster-namespace", clusterNamespace, "")
	spec := clusterSpec{SyncMode: "Pull"}
	flags.StringVar(&spec.APIEndpoint, "cluster-api-endpoint", "", "")
	flags.StringVar(&spec.ProxyURL, "proxy-server-address", "", "")
	flags.StringVar(&spec.Provider, "cluster-provider", "", "")
	flags.StringVar(&spec.Region, "cluster-region", "", "")
	flags.StringSliceVar(&spec.Zones, "cluster-zones", nil, "")
	ignored := []string{"controllers", "cluster-status-update-frequency", "metrics-bind-address", "health-probe-bind-address", "v"}
	for _, unused := range ignored {
		flags.String(unused, "", "")
	}
	words, _ := kubelet.Command(a.pod, a.pod.Spec.Containers[0])
	if err := flags.Parse(words[1:]); err != nil {
		return err
	}
	spec.SecretRef = &corev1.SecretReference{Namespace: *namespace, Name: a.name}
	spec.ImpersonatorSecretRef = &corev1.SecretReference{Namespace: *namespace, Name: a.name + "-impersonator"}

	files, err := a.cluster.Kubelet.Files(ctx, a.pod.Namespace, a.pod.Spec)
	if err != nil {
		return err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(files[path.Clean(*kubeconfigPath)])
	if err != nil {
		return fmt.Errorf("%s is not a mounted kubeconfig", *kubeconfigPath)
	}
	plane, err := kubeapi.SignIn(config)
	if err != nil {
		return err
	}
	spec.ID, err = a.enterMember(ctx)
	if err != nil {
		return err
	}
	if err := a.register(ctx, plane, spec); err != nil {
		return err
	}
	a.plane = plane
	return nil
}

// enterMember signs in as the Pod, and gives the member's ID.
func (a *agent) enterMember(ctx context.Context) (id string, err error) {
	kubeconfig, err := a.cluster.PodKubeconfig(ctx, a.pod)
	if err != nil {
		return "", err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return "", err
	}
	a.link = link{}
	if err := a.connect(config); err != nil {
		return "", err
	}
	var system corev1.Namespace
	err = a.member.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system)
	return string(system.UID), err
}

// register creates the Cluster, or updates one that differs, as the real agent does at each start.
func (a *agent) register(ctx context.Context, plane client.Client, spec clusterSpec) error {
	clusters, err := list[cluster](ctx, plane, clusterKind)
	if err != nil {
		return err
	}
	own := &cluster{TypeMeta: typeOf(clusterKind), ObjectMeta: metav1.ObjectMeta{Name: a.name}}
	for _, cl := range clusters {
		if (cl.Name == a.name) != (cl.Spec.ID == spec.ID) {
			return fmt.Errorf("the name or the ID is in use by cluster %s", cl.Name)
		}
		if cl.Name == a.name {
			own = cl
		}
	}
	spec.Provider = cmp.Or(spec.Provider, own.Spec.Provider)
	spec.Region = cmp.Or(spec.Region, own.Spec.Region)
	if len(spec.Zones) == 0 {
		spec.Zones = own.Spec.Zones
	}
	if reflect.DeepEqual(spec, own.Spec) {
		return nil
	}
	own.Spec = spec
	return own.save(ctx, plane)
}

func (a *agent) sync(ctx context.Context) error {
	due := time.Since(a.reported) > statusEvery
	if due {
		leadership := metav1.ObjectMeta{Namespace: a.leaseNamespace, Name: "karmada-agent-" + a.name}
		if err := a.renew(ctx, leadership); err != nil {
			a.plane = nil // It exits on losing this lease, and its container starts again.
			return err
		}
	}
	cl := &cluster{TypeMeta: typeOf(clusterKind)}
	if err := cl.send(func(o client.Object) error { return a.plane.Get(ctx, client.ObjectKey{Name: a.name}, o) }); err != nil {
		return err
	}
	var statusErr error
	if due {
		heartbeat := metav1.ObjectMeta{Namespace: clusterNamespace, Name: a.name, OwnerReferences: cl.controlling()}
		statusErr = errors.Join(a.renew(ctx, heartbeat), a.report(ctx, a.plane, cl))
	}
	works, err := list[work](ctx, a.plane, workKind, client.InNamespace(namespacePrefix+a.name))
	return errors.Join(statusErr, err, a.execute(ctx, a.plane, cl, works))
}

func (a *agent) renew(ctx context.Context, named metav1.ObjectMeta) error {
	lease := &coordinationv1.Lease{ObjectMeta: named}
	_, err := controllerutil.CreateOrUpdate(ctx, a.plane, lease, func() error {
		lease.Spec.RenewTime = new(metav1.NowMicro())
		return nil
	})
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil // During a rollout, the other Pod has just renewed it.
	}
	return err
}
