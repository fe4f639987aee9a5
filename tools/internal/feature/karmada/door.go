package karmada

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

// exposure is how Karmada's API is reached from outside its host.
type exposure string

const (
	viaRoute        exposure = "route"
	viaLoadBalancer exposure = "loadbalancer"
	viaNodePort     exposure = "nodeport"
)

const (
	doorName      = "karmada-external"
	apiServerPort = 5443
	defaultPort   = 32443
)

var routeKind = schema.GroupVersionKind{Group: "route.openshift.io", Version: "v1", Kind: "Route"}

// door is the way in to Karmada's API. It is made before the installer runs, since its address must be in the certificate.
type door struct {
	// host is empty until a load balancer has an address.
	host string
	port int32
}

func parseDoor(address string) door {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return door{host: address}
	}
	number, _ := strconv.ParseInt(port, 10, 32) // The setting's check has accepted it.
	return door{host, int32(number)}
}

func (d door) String() string { return net.JoinHostPort(d.host, strconv.Itoa(int(d.port))) }

// chooseDoor completes the address that was asked for.
func chooseDoor(in *installation, asked door, facts hostFacts) (door, error) {
	d := door{asked.host, cmp.Or(asked.port, defaultPort)}
	switch in.Expose {
	case viaNodePort:
		d.host = cmp.Or(d.host, facts.nodeAddress())
	case viaRoute:
		d.port = cmp.Or(asked.port, 443)
		if d.host == "" && facts.appsDomain != "" {
			d.host = "api-" + strings.TrimRight(in.Namespace[:min(len(in.Namespace), 59)], "-") + "." + facts.appsDomain
		}
	}
	switch {
	case in.Expose == viaRoute && !facts.openShift:
		return d, fault.New("KARMADA_EXPOSE is route, but the host cluster is not OpenShift").Fix("Set it to loadbalancer or nodeport.")
	case in.Expose == viaRoute && in.Method == karmadactl:
		return d, fault.New("karmadactl connects to an IP address to finish its install, which a Route cannot serve").Fix("Set KARMADA_EXPOSE=loadbalancer, or use METHOD=helm.")
	case in.Expose == viaRoute && net.ParseIP(d.host) != nil:
		return d, fault.New("KARMADA_ADDRESS is an IP address, and a Route needs a host name").Fix("Give a name, or leave KARMADA_ADDRESS out.")
	case in.Expose != viaLoadBalancer && d.host == "":
		return d, fault.New("the host cluster does not say at which address it is reached").Fix("Set KARMADA_ADDRESS.")
	case (in.Expose == viaNodePort || in.Method == karmadactl) && (d.port < 30000 || d.port > 32767):
		return d, fault.New("port %d of KARMADA_ADDRESS becomes a node port, so it must be from 30000 to 32767", d.port).Fix("Use another port, or leave it out for %d.", defaultPort)
	}
	return d, nil
}

func (in *installation) apiServerLabels() map[string]string {
	if in.Method == operator {
		return map[string]string{"app.kubernetes.io/name": "karmada-apiserver", "app.kubernetes.io/instance": releaseName}
	}
	return map[string]string{"app": "karmada-apiserver"}
}

// doorObjects is empty where the installer's own Service is the way in.
func (in *installation) doorObjects(d door) []client.Object {
	port := corev1.ServicePort{Name: "https", Port: d.port, TargetPort: intstr.FromInt32(apiServerPort)}
	service := &corev1.Service{ObjectMeta: kube.Meta(in.Namespace, doorName), Spec: corev1.ServiceSpec{Selector: in.apiServerLabels()}}
	objects := []client.Object{service}
	switch in.Expose {
	case viaLoadBalancer:
		service.Spec.Type = corev1.ServiceTypeLoadBalancer
	case viaNodePort:
		if in.Method == karmadactl {
			return nil
		}
		service.Spec.Type, port.NodePort = corev1.ServiceTypeNodePort, d.port
	case viaRoute:
		var spec struct {
			Host string `json:"host"`
			To   struct {
				Kind string `json:"kind"`
				Name string `json:"name"`
			} `json:"to"`
			TLS struct {
				Termination string `json:"termination"`
			} `json:"tls"`
		}
		// Members sign in with client certificates, which only passthrough lets by.
		spec.Host, spec.To.Kind, spec.To.Name, spec.TLS.Termination = d.host, "Service", doorName, "passthrough"
		objects = append(objects, manifest(routeKind, in.Namespace, doorName, &spec))
	}
	service.Spec.Ports = []corev1.ServicePort{port}
	return objects
}

// checkNodePort finds a Service elsewhere that holds the port.
func checkNodePort(ctx context.Context, host *kube.Client, in *installation, d door) error {
	if in.Expose != viaNodePort && in.Method != karmadactl {
		return nil
	}
	var services corev1.ServiceList
	if err := host.List(ctx, &services); err != nil {
		return err
	}
	for _, service := range services.Items {
		for _, port := range service.Spec.Ports {
			if port.NodePort == d.port && service.Namespace != in.Namespace {
				return fault.New("node port %d is taken by %s", d.port, kube.Title(&service)).Fix("Give another port in KARMADA_ADDRESS, as host:port.")
			}
		}
	}
	return nil
}

func awaitLoadBalancer(ctx context.Context, host *kube.Client, namespace string) (address string, err error) {
	err = graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		var service corev1.Service
		if err := host.Get(ctx, client.ObjectKey{Namespace: namespace, Name: doorName}, &service); err != nil {
			return false, err
		}
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			address = cmp.Or(address, ingress.IP, ingress.Hostname)
		}
		if address == "" {
			wait.Progress(ctx, "waiting for the load balancer's address%s", host.LastWarning(ctx, &service))
		}
		return address != "", nil
	})
	return address, err
}
