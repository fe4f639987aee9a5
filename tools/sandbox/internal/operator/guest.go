package operator

import (
	"context"
	"log/slog"
	"maps"
	"net/netip"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/stage"
)

// guest is a hosted cluster's real API server. A nil guest is a cluster without one.
type guest struct {
	stop   context.CancelFunc
	signer kubeapi.Signer
	// started is closed when the latest start or restart has ended. Until then cluster and err
	// belong to it.
	started chan struct{}
	cluster *stage.Cluster
	err     error
	synced  string
}

func (g *guest) settled() bool {
	select {
	case <-g.started:
		return true
	default:
		return false
	}
}

func (g *guest) serving() bool { return g == nil || g.settled() && g.err == nil }

func (p *pass) guestError() error {
	if p.guest != nil && p.guest.settled() {
		return p.guest.err
	}
	return nil
}

// runGuest starts the API server if there is room, and restarts it when the keys change. It
// returns false during a restart, so the control plane shows a new key only once tokens bear it.
func (p *pass) runGuest(in inputs) bool {
	g := p.guest
	if g == nil {
		if p.handedOut || !p.takeSlot() {
			return true
		}
		g = &guest{stop: func() {}}
		p.guest = g
	}
	if g.started == nil || g.settled() && (g.err != nil || g.signer != in.signer || g.cluster.Err() != nil) {
		p.startGuest(g, in.signer)
	}
	if g.settled() {
		return g.err == nil
	}
	p.lookAgain(busyInterval)
	return !p.handedOut
}

func (p *pass) startGuest(g *guest, signer kubeapi.Signer) {
	retrying, name, started := g.err != nil, p.namespace, make(chan struct{})
	g.signer, g.started = signer, started
	ctx, cancel := p.lifetime()
	earlier := g.stop
	g.stop = func() { cancel(); earlier() }
	go func() {
		defer close(started)
		if retrying {
			time.Sleep(retryInterval)
		}
		if g.cluster == nil {
			g.cluster, g.err = p.StartHosted(ctx, name, signer)
		} else {
			g.err = g.cluster.Restart(ctx, signer)
		}
		if g.err != nil {
			slog.Error("a hosted API server did not start", "cluster", name, "error", g.err)
		}
	}()
}

func (w *world) takeSlot() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.servers >= w.HostedServers {
		return false
	}
	w.servers++
	return true
}

func (w *world) stopGuest(m *memory) {
	if m.front != nil {
		m.front.close()
		m.front = nil
	}
	if m.guest == nil {
		return
	}
	m.guest.stop()
	if <-m.guest.started; m.guest.cluster != nil {
		m.guest.cluster.Stop()
	}
	m.guest = nil
	w.mu.Lock()
	defer w.mu.Unlock()
	w.servers--
}

// access returns the address and administrator's kubeconfig of a cluster that is serving.
func (p *pass) access() (endpoint hyperv1.APIEndpoint, kubeconfig []byte, err error) {
	url := p.noServerURL
	if p.guest != nil {
		url, kubeconfig = p.guest.cluster.URL, p.guest.cluster.Kubeconfig
	} else if kubeconfig, err = kubeapi.Kubeconfig(p.namespace, url, p.CA, &clientcmdapi.AuthInfo{Token: "none"}); err != nil {
		return endpoint, nil, err
	}
	p.handedOut = true
	address, err := netip.ParseAddrPort(strings.TrimPrefix(url, "https://"))
	return hyperv1.APIEndpoint{Host: address.Addr().String(), Port: int32(address.Port())}, kubeconfig, err
}

// syncGuest makes the hosted cluster's own objects tell the same story as its HostedCluster.
func (p *pass) syncGuest(ctx context.Context, in inputs, plane controlPlane, pools []*hyperv1.NodePool, failing string) error {
	g := p.guest
	if g == nil || !g.serving() {
		return nil
	}
	if err := p.syncNodes(ctx, pools); err != nil {
		return err
	}
	secrets := []*corev1.Secret{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-config", Name: "pull-secret"},
		Data:       map[string][]byte{corev1.DockerConfigJsonKey: in.pullSecret},
	}}
	if plane.kubeadmin != nil {
		secrets = append(secrets, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kubeadmin"},
			Data:       map[string][]byte{"kubeadmin": []byte(plane.kubeadmin.Annotations[kubeadminHash])},
		})
	}
	history := p.hc.Status.Version.History
	story := hash(secrets, history[0].Image, history[0].State, failing)
	if story == g.synced {
		return nil
	}
	c := g.cluster.Client
	if err := kubeapi.Apply(ctx, c, fieldManager, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "openshift-config"}}); err != nil {
		return err
	}
	for _, secret := range secrets {
		if err := kubeapi.Apply(ctx, c, fieldManager, secret); err != nil {
			return err
		}
	}
	if err := p.syncVersions(ctx, c, failing); err != nil {
		return err
	}
	g.synced = story
	return nil
}

func (p *pass) syncVersions(ctx context.Context, c client.Client, failing string) error {
	status := p.hc.Status.Version
	rolling := status.History[0].State != configv1.CompletedUpdate
	conditions := func(available bool, bad configv1.ClusterStatusConditionType, message string) []configv1.ClusterOperatorStatusCondition {
		now := metav1.Now()
		return []configv1.ClusterOperatorStatusCondition{
			{Type: configv1.OperatorAvailable, Status: configv1.ConditionStatus(truth(available)), Message: message, LastTransitionTime: now},
			{Type: configv1.OperatorProgressing, Status: configv1.ConditionStatus(truth(rolling)), LastTransitionTime: now},
			{Type: bad, Status: configv1.ConditionStatus(truth(message != "")), Message: message, LastTransitionTime: now},
		}
	}
	for _, name := range []string{"console", "dns", "image-registry", "ingress", "kube-apiserver", "monitoring", "network", "storage"} {
		var message string
		if names, _, _ := strings.Cut(failing, " not available"); strings.Contains(names, name) {
			message = failing
		}
		err := applyOpen(ctx, c, stage.ConfigKind("ClusterOperator"), client.ObjectKey{Name: name}, &configv1.ClusterOperator{Status: configv1.ClusterOperatorStatus{
			Conditions: conditions(message == "", configv1.OperatorDegraded, message),
			Versions:   []configv1.OperandVersion{{Name: "operator", Version: status.Desired.Version}},
		}})
		if err != nil {
			return err
		}
	}
	return applyOpen(ctx, c, stage.ConfigKind("ClusterVersion"), client.ObjectKey{Name: "version"}, &configv1.ClusterVersion{
		Spec:   configv1.ClusterVersionSpec{ClusterID: configv1.ClusterID(p.hc.Spec.ClusterID)},
		Status: configv1.ClusterVersionStatus{Desired: status.Desired, History: status.History, Conditions: conditions(p.completedVersion() != nil, "Failing", failing)},
	})
}

// syncNodes gives each machine that has ignited a Node, and removes the Nodes of those that are gone.
func (p *pass) syncNodes(ctx context.Context, pools []*hyperv1.NodePool) error {
	if p.guest == nil || !p.guest.serving() {
		return nil
	}
	cluster := p.guest.cluster
	var nodes corev1.NodeList
	if err := cluster.Manager.GetClient().List(ctx, &nodes, client.HasLabels{prefix + "nodePool"}); err != nil {
		return err
	}
	spare := map[string]*corev1.Node{}
	for i := range nodes.Items {
		spare[nodes.Items[i].Name] = &nodes.Items[i]
	}
	for _, pool := range pools {
		for _, m := range p.machines[pool.Name] {
			if !m.ignited {
				continue
			}
			wanted, present := p.node(pool, m), spare[m.name]
			delete(spare, m.name)
			var err error
			if present == nil {
				err = client.IgnoreAlreadyExists(cluster.Client.Create(ctx, wanted))
			} else if len(present.Status.Conditions) == 0 || present.Status.Conditions[0].Status != wanted.Status.Conditions[0].Status {
				err = kubeapi.SetStatus(ctx, cluster.Client, present, wanted.Status)
			}
			if err != nil {
				return err
			}
		}
	}
	for _, node := range spare {
		if err := cluster.Client.Delete(ctx, node); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (p *pass) node(pool *hyperv1.NodePool, m *machine) *corev1.Node {
	node := p.guest.cluster.Kubelet.Node(m.name, pool.Spec.Arch, 4)
	maps.Copy(node.Labels, pool.Spec.NodeLabels)
	node.Labels[prefix+"nodePool"] = pool.Name
	for _, taint := range pool.Spec.Taints {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	if p.offline() != "" {
		ready := &node.Status.Conditions[0]
		ready.Status, ready.Reason, ready.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
	}
	return node
}
