// Package dnssim plays the external-dns that HyperShift's installer deploys. Like the real one it
// has only its Pod's arguments, service account and mounted credentials, which it reads once.
package dnssim

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubelet"
	"hcpkit/tools/sandbox/internal/stage"
)

// interval is how often the Routes are read. The real external-dns reads them once a minute.
const interval = 500 * time.Millisecond

// Record is a record set with one value. Name has no final dot.
type Record struct{ Zone, Name, Type, Value string }

// Zones is a DNS service, signed in to with a Pod's credentials.
type Zones interface {
	Names(ctx context.Context) ([]string, error)
	Records(ctx context.Context, zone string) ([]Record, error)
	Put(context.Context, Record) error
	Delete(context.Context, Record) error
}

// Provider signs in. files holds the Pod's mounted files by path.
type Provider func(s *stage.Stage, pod *corev1.Pod, files map[string][]byte) (Zones, error)

// flag is the value of one of a Pod's arguments.
func flag(pod *corev1.Pod, name string) string {
	for _, arg := range pod.Spec.Containers[0].Args {
		if value, found := strings.CutPrefix(arg, "--"+name+"="); found {
			return value
		}
	}
	return ""
}

// Simulator takes the providers by their --provider names.
func Simulator(providers map[string]Provider) stage.Simulator {
	return func(sandboxCtx context.Context, s *stage.Stage) error {
		s.Management.Kubelet.Handle(kubelet.Program{
			ImageRunsAsRoot: true,
			Matches: func(pod *corev1.Pod) bool {
				return slices.Equal(pod.Spec.Containers[0].Command, []string{"/external-dns"}) && providers[flag(pod, "provider")] != nil
			},
			Run: func(ctx context.Context, pod *corev1.Pod, files map[string][]byte, log io.Writer) error {
				ctx, stop := context.WithCancel(ctx)
				defer stop()
				defer context.AfterFunc(sandboxCtx, stop)()
				zones, err := providers[flag(pod, "provider")](s, pod, files)
				if err != nil {
					return err
				}
				config := rest.CopyConfig(s.Management.Config)
				account := "system:serviceaccount:" + pod.Namespace + ":" + pod.Spec.ServiceAccountName
				config.Impersonate = rest.ImpersonationConfig{UserName: account}
				kube, err := client.New(config, client.Options{Mapper: s.Management.Manager.GetRESTMapper()})
				if err != nil {
					return err
				}
				(&controller{pod: pod, kube: kube, zones: zones, log: log}).run(ctx)
				return nil
			},
		})
		return nil
	}
}

type controller struct {
	pod   *corev1.Pod
	kube  client.Client
	zones Zones
	log   io.Writer
}

// endpoint is the alias that a Route asks for.
type endpoint struct{ target, resource string }

// run reads the zones only when the Routes change, since the real external-dns caches them for an hour.
func (c *controller) run(ctx context.Context) {
	var served map[string]endpoint
	var lastError string
	for ; ctx.Err() == nil; time.Sleep(interval) {
		wanted, err := c.endpoints(ctx)
		if err == nil && (served == nil || !maps.Equal(wanted, served)) {
			served = nil
			err = c.sync(ctx, wanted)
			if err == nil {
				served, lastError = wanted, ""
				fmt.Fprintln(c.log, `level=info msg="All records are already up to date"`)
			}
		}
		if err != nil && err.Error() != lastError {
			lastError = err.Error()
			fmt.Fprintf(c.log, "level=error msg=%q\n", lastError)
		}
	}
}

func within(name, domain string) bool { return name == domain || strings.HasSuffix(name, "."+domain) }

func (c *controller) endpoints(ctx context.Context) (map[string]endpoint, error) {
	selector, err := labels.Parse(flag(c.pod, "label-filter"))
	if err != nil {
		return nil, err
	}
	var routes unstructured.UnstructuredList
	routes.SetGroupVersionKind(stage.RouteKind())
	if err := c.kube.List(ctx, &routes, client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, err
	}
	wanted := map[string]endpoint{}
	for _, item := range routes.Items {
		var route stage.Route
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &route); err != nil {
			return nil, err
		}
		for _, ingress := range route.Status.Ingress {
			if ingress.RouterCanonicalHostname != "" && within(ingress.Host, flag(c.pod, "domain-filter")) {
				wanted[ingress.Host] = endpoint{ingress.RouterCanonicalHostname, "route/" + item.GetNamespace() + "/" + item.GetName()}
			}
		}
	}
	return wanted, nil
}

func (c *controller) sync(ctx context.Context, wanted map[string]endpoint) error {
	names, err := c.zones.Names(ctx)
	if err != nil {
		return err
	}
	// The filter selects zones, so one above the domain is not used.
	names = slices.DeleteFunc(names, func(zone string) bool { return !within(zone, flag(c.pod, "domain-filter")) })
	for _, zone := range names {
		inZone := maps.Clone(wanted)
		maps.DeleteFunc(inZone, func(host string, _ endpoint) bool {
			closerZone := func(other string) bool { return len(other) > len(zone) && within(host, other) }
			return !within(host, zone) || slices.ContainsFunc(names, closerZone)
		})
		if err := c.syncZone(ctx, zone, inZone); err != nil {
			return err
		}
	}
	if len(names) == 0 && len(wanted) > 0 {
		return fmt.Errorf("ignoring changes to %d names because a suitable DNS zone was not found", len(wanted))
	}
	return nil
}

// recordsFor gives the owner records in both formats, then the alias.
func (c *controller) recordsFor(zone, host string, e endpoint) []Record {
	label, rest, _ := strings.Cut(host, ".")
	name := label + flag(c.pod, "txt-suffix") + "." + rest
	text := c.heritage() + e.resource + `"`
	return []Record{{zone, name, "TXT", text}, {zone, "cname-" + name, "TXT", text}, {zone, host, "CNAME", e.target}}
}

func (c *controller) heritage() string {
	return `"heritage=external-dns,external-dns/owner=` + flag(c.pod, "txt-owner-id") + ",external-dns/resource="
}

func (c *controller) syncZone(ctx context.Context, zone string, wanted map[string]endpoint) error {
	have, err := c.zones.Records(ctx, zone)
	if err != nil {
		return err
	}
	owns := func(host string) bool {
		owner := c.recordsFor(zone, host, endpoint{})[1]
		return slices.ContainsFunc(have, func(r Record) bool {
			return r.Name == owner.Name && strings.HasPrefix(r.Value, c.heritage())
		})
	}
	for host, e := range wanted {
		if !owns(host) && slices.ContainsFunc(have, func(r Record) bool { return r.Name == host }) {
			fmt.Fprintf(c.log, "level=debug msg=\"Skipping endpoint %s because owner id does not match\"\n", host)
			continue
		}
		for _, record := range c.recordsFor(zone, host, e) {
			if slices.Contains(have, record) {
				continue
			}
			if err := c.zones.Put(ctx, record); err != nil {
				return err
			}
			fmt.Fprintf(c.log, "level=info msg=\"Updating %s record named '%s'\"\n", record.Type, record.Name)
		}
	}
	for _, old := range have {
		if _, stays := wanted[old.Name]; stays || old.Type != "CNAME" || !owns(old.Name) {
			continue
		}
		for _, record := range slices.Backward(c.recordsFor(zone, old.Name, endpoint{})) {
			i := slices.IndexFunc(have, func(r Record) bool { return r.Name == record.Name && r.Type == record.Type })
			if i < 0 {
				continue
			}
			if err := c.zones.Delete(ctx, have[i]); err != nil {
				return err
			}
			fmt.Fprintf(c.log, "level=info msg=\"Deleting %s record named '%s'\"\n", record.Type, record.Name)
		}
	}
	return nil
}
