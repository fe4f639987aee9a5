package azure

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"hcpkit/tools/internal/engine/graph"
)

// The values that HyperShift's own tooling gives the nodes' way out.
const (
	probePort      = 30595
	probePath      = "/healthz"
	probeInterval  = 5
	probeThreshold = 2
	outboundPorts  = 1024
	idleMinutes    = 4
)

// addLoadBalancer names it and its parts after the infra ID, which is how HyperShift's controllers find them.
func (c *Cloud) addLoadBalancer(b *graph.Builder, managed group, publicIP graph.Node) graph.Node {
	client, ip := newClient(c.Account, armnetwork.NewLoadBalancersClient), c.publicIPAddress()
	at := c.managed.resource("Microsoft.Network/loadBalancers", c.InfraID)
	r := resource[armnetwork.LoadBalancer]{
		cloud:    c,
		stepID:   "azure/load-balancer",
		title:    "load balancer " + at.name,
		at:       at,
		in:       managed,
		regional: true,
		joins:    []address{ip},
		want: armnetwork.LoadBalancer{
			Location: &c.location,
			Tags:     c.tagsFor(exclusive),
			SKU:      &armnetwork.LoadBalancerSKU{Name: new(armnetwork.LoadBalancerSKUNameStandard)},
		},
		create: at.az("network lb create", "--location", c.location, "--sku", "Standard",
			"--public-ip-address", ip.id, "--frontend-ip-name", at.name, "--backend-pool-name", at.name),
		repair: func(lb *armnetwork.LoadBalancer) []graph.Diff { return addEgress(lb, at, ip) },
		calls:  callsOf(at, client.Get, client.BeginCreateOrUpdate, client.BeginDelete),
	}
	addEgress(&r.want, at, ip)
	spec := r.spec(publicIP)
	spec.Explain = func(ctx context.Context, seen graph.Seen[*armnetwork.LoadBalancer]) []string {
		if seen.Foreign {
			return nil
		}
		return append(r.explain(ctx, seen), explainEgress(at)...)
	}
	return graph.Add(b.In(PhaseInfra), spec)
}

func explainEgress(at address) []string {
	part := func(kind string, args ...string) string {
		return az("network lb "+kind+" create", "--resource-group", at.group, "--lb-name", at.name, "--name", at.name).
			with(args...).quiet()
	}
	return []string{
		part("probe", "--protocol", "Http", "--port", strconv.Itoa(probePort), "--path", probePath,
			"--interval", strconv.Itoa(probeInterval), "--probe-threshold", strconv.Itoa(probeThreshold)),
		part("outbound-rule", "--protocol", "All", "--frontend-ip-configs", at.name, "--address-pool", at.name,
			"--outbound-ports", strconv.Itoa(outboundPorts), "--enable-tcp-reset", "true", "--idle-timeout", strconv.Itoa(idleMinutes)),
	}
}

// addEgress puts in our four parts, and leaves all that the cloud provider has added.
func addEgress(lb *armnetwork.LoadBalancer, at, ip address) (diffs []graph.Diff) {
	if lb.Properties == nil {
		lb.Properties = &armnetwork.LoadBalancerPropertiesFormat{}
	}
	p, name := lb.Properties, at.name
	ensurePart(&diffs, "frontend", &p.FrontendIPConfigurations, &armnetwork.FrontendIPConfiguration{
		Name: &name,
		Properties: &armnetwork.FrontendIPConfigurationPropertiesFormat{
			PrivateIPAllocationMethod: new(armnetwork.IPAllocationMethodDynamic),
			PublicIPAddress:           &armnetwork.PublicIPAddress{ID: &ip.id},
		},
	})
	ensurePart(&diffs, "backend pool", &p.BackendAddressPools, &armnetwork.BackendAddressPool{Name: &name})
	probe := ensurePart(&diffs, "probe", &p.Probes, &armnetwork.Probe{
		Name: &name,
		Properties: &armnetwork.ProbePropertiesFormat{
			Protocol:          new(armnetwork.ProbeProtocolHTTP),
			Port:              new(int32(probePort)),
			RequestPath:       new(probePath),
			IntervalInSeconds: new(int32(probeInterval)),
			ProbeThreshold:    new(int32(probeThreshold)),
		},
	}).Properties
	rule := ensurePart(&diffs, "outbound rule", &p.OutboundRules, &armnetwork.OutboundRule{
		Name: &name,
		Properties: &armnetwork.OutboundRulePropertiesFormat{
			Protocol:                 new(armnetwork.LoadBalancerOutboundRuleProtocolAll),
			AllocatedOutboundPorts:   new(int32(outboundPorts)),
			EnableTCPReset:           new(true),
			IdleTimeoutInMinutes:     new(int32(idleMinutes)),
			BackendAddressPool:       &armnetwork.SubResource{ID: new(at.child("backendAddressPools", name).id)},
			FrontendIPConfigurations: []*armnetwork.SubResource{{ID: new(at.child("frontendIPConfigurations", name).id)}},
		},
	}).Properties
	if probe == nil || rule == nil {
		return diffs
	}
	// The ports for each node are left alone: a cluster that grows past 62 nodes has to lower them.
	return slices.Concat(diffs,
		set("probe port", &probe.Port, probePort),
		set("probe path", &probe.RequestPath, probePath),
		set("probe interval", &probe.IntervalInSeconds, probeInterval),
		set("outbound protocol", &rule.Protocol, armnetwork.LoadBalancerOutboundRuleProtocolAll),
		set("outbound TCP reset", &rule.EnableTCPReset, true),
		set("outbound idle timeout", &rule.IdleTimeoutInMinutes, idleMinutes),
	)
}

// ensurePart returns the part of want's name, which it adds if there is none.
func ensurePart[T any](diffs *[]graph.Diff, what string, parts *[]*T, want *T) *T {
	name := convert[envelope](want).Name
	for _, have := range *parts {
		if strings.EqualFold(convert[envelope](have).Name, name) {
			return have
		}
	}
	*parts = append(*parts, want)
	*diffs = append(*diffs, graph.Diff{Field: what, Want: name})
	return want
}
