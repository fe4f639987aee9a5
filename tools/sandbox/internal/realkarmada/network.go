package realkarmada

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubelet"
	"hcpkit/tools/sandbox/internal/process"
)

// network stands for a cluster's DNS and kube-proxy. It is an HTTPS proxy that knows only the cluster's Services
// and the release host. Kubernetes's own EndpointSlices say which Pods are behind a name.
type network struct {
	cache client.Reader
	// fixed gives the loopback address of each host:port that is no Pod's.
	fixed map[string]string
	proxy string
}

func startNetwork(ctx context.Context, cache client.Reader, fixed map[string]string) *network {
	n := &network{cache: cache, fixed: fixed}
	server := httptest.NewServer(n)
	context.AfterFunc(ctx, server.Close)
	n.proxy = server.URL
	return n
}

// environ sends a program's requests to the proxy, except those for loopback. curl reads the names in lower case.
func (n *network) environ() (env []string) {
	for name, value := range map[string]string{"https_proxy": n.proxy, "http_proxy": n.proxy, "no_proxy": "127.0.0.1"} {
		env = append(env, name+"="+value, strings.ToUpper(name)+"="+value)
	}
	return env
}

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := n.resolve(r.Context(), r.Host)
	if r.Method != http.MethodConnect || target == "" {
		http.Error(w, "the sandbox has nothing ready at "+r.Host, http.StatusBadGateway)
		return
	}
	process.Tunnel(w, r, target)
}

// resolve gives a loopback address for host:port, or nothing.
func (n *network) resolve(ctx context.Context, address string) string {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" {
		return ""
	}
	host = strings.TrimSuffix(host, ".cluster.local")
	if target, isFixed := n.fixed[net.JoinHostPort(host, port)]; isFixed {
		return target
	}
	var targets []string
	for _, e := range n.endpoints(ctx) {
		byName := host == e.serviceName() || host == e.podName() || host == e.service.Spec.ClusterIP
		if byName && port == strconv.Itoa(int(e.port.Port)) {
			targets = append(targets, e.address())
		}
	}
	return anyOf(targets)
}

// resolveOutside gives a Pod's address for a node port, or a load balancer's port.
func (n *network) resolveOutside(ctx context.Context, port int32) string {
	var targets []string
	for _, e := range n.endpoints(ctx) {
		if e.port.NodePort == port || e.service.Spec.Type == corev1.ServiceTypeLoadBalancer && e.port.Port == port {
			targets = append(targets, e.address())
		}
	}
	return anyOf(targets)
}

func anyOf(targets []string) string {
	if len(targets) == 0 {
		return ""
	}
	return targets[rand.IntN(len(targets))]
}

// hosts is a Pod's /etc/hosts: its own name, as a kubelet writes it, and the Pods that DNS would publish.
func (n *network) hosts(ctx context.Context, pod *corev1.Pod) []byte {
	const line = "%s %s.cluster.local"
	lines := []string{"127.0.0.1 localhost"}
	if pod.Spec.Subdomain != "" {
		own := strings.Join([]string{pod.Spec.Hostname, pod.Spec.Subdomain, pod.Namespace, "svc"}, ".")
		lines = append(lines, fmt.Sprintf(line, kubelet.LoopbackOf(pod.UID), own))
	}
	for _, e := range n.endpoints(ctx) {
		if e.hostname != "" {
			lines = append(lines, fmt.Sprintf(line, e.ip, e.podName()))
		}
	}
	slices.Sort(lines)
	return []byte(strings.Join(slices.Compact(lines), "\n") + "\n")
}

// serviceLinks are the variables by which a Pod finds the Services of its namespace.
func (n *network) serviceLinks(ctx context.Context, namespace string) (env []string, err error) {
	var services corev1.ServiceList
	err = n.cache.List(ctx, &services, client.InNamespace(namespace))
	for _, service := range services.Items {
		if len(service.Spec.Ports) > 0 && service.Spec.ClusterIP != corev1.ClusterIPNone {
			name := strings.ToUpper(strings.ReplaceAll(service.Name, "-", "_"))
			env = append(env,
				fmt.Sprintf("%s_SERVICE_HOST=%s", name, service.Spec.ClusterIP),
				fmt.Sprintf("%s_SERVICE_PORT=%d", name, service.Spec.Ports[0].Port))
		}
	}
	return env, err
}

// endpoint is one Pod behind one port of a Service.
type endpoint struct {
	service *corev1.Service
	port    corev1.ServicePort
	// hostname is set for a StatefulSet's Pod behind its headless Service.
	hostname, ip string
	podPort      int32
}

func (e endpoint) serviceName() string { return e.service.Name + "." + e.service.Namespace + ".svc" }
func (e endpoint) podName() string     { return e.hostname + "." + e.serviceName() }
func (e endpoint) address() string     { return podAddress(e.ip, e.podPort) }

func podAddress(ip string, port int32) string {
	if port == 443 {
		return net.JoinHostPort(ip, unprivilegedHTTPS)
	}
	return net.JoinHostPort(ip, strconv.Itoa(int(port)))
}

// endpoints lists those that are published: the ready ones, and all of a Service with publishNotReadyAddresses.
func (n *network) endpoints(ctx context.Context) (all []endpoint) {
	var list discoveryv1.EndpointSliceList
	if err := n.cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		slog.Warn("list EndpointSlices", "error", err)
	}
	for _, slice := range list.Items {
		service := &corev1.Service{}
		key := client.ObjectKey{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
		if n.cache.Get(ctx, key, service) != nil {
			continue // The Service has just been deleted.
		}
		for _, port := range service.Spec.Ports {
			all = append(all, published(service, port, &slice)...)
		}
	}
	return all
}

func published(service *corev1.Service, port corev1.ServicePort, slice *discoveryv1.EndpointSlice) (all []endpoint) {
	at := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == port.Name })
	for _, pod := range slice.Endpoints {
		if at >= 0 && pod.TargetRef != nil && ptr.Deref(pod.Conditions.Ready, true) {
			all = append(all, endpoint{
				service: service, port: port,
				hostname: ptr.Deref(pod.Hostname, ""), ip: kubelet.LoopbackOf(pod.TargetRef.UID),
				podPort: ptr.Deref(slice.Ports[at].Port, port.Port),
			})
		}
	}
	return all
}
