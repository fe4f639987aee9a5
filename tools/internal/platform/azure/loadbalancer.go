package azure

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform/azure/access"
)

// The values that HyperShift's own tooling gives the nodes' way out.
const (
	publicIPStep = "azure/public-ip"

	probePort, probePath, probeInterval, probeThreshold = 30595, "/healthz", 5, 2
	outboundPorts, idleMinutes                          = 1024, 4
)

// loadBalancerSteps name everything after the infra ID, which is how HyperShift's controllers find it.
func (c *Cloud) loadBalancerSteps() []*graph.Step {
	ip, balancer := c.newPublicIP(), c.newLoadBalancer()
	ipStep, balancerStep := ip.step(publicIPStep), balancer.step("azure/load-balancer", publicIPStep)
	group, name := c.managed.name, c.infraID
	ipStep.Explain = func() []string {
		return ip.az("network", "public-ip", "create", "--resource-group", group, "--name", name, "--location", c.location,
			"--sku", "Standard", "--allocation-method", "Static", "--version", "IPv4", "--idle-timeout", strconv.Itoa(idleMinutes))
	}
	balancerStep.Explain = func() []string {
		part := func(kind string, args ...string) string {
			return shell.Cmd(slices.Concat([]string{"az", "network", "lb", kind, "create", "--resource-group", group, "--lb-name", name, "--name", name},
				args, []string{"--output", "none"})...)
		}
		if !balancer.ours() {
			return nil
		}
		return append(
			balancer.az("network", "lb", "create", "--resource-group", group, "--name", name, "--location", c.location, "--sku", "Standard",
				"--public-ip-address", ip.id, "--frontend-ip-name", name, "--backend-pool-name", name),
			part("probe", "--protocol", "Http", "--port", strconv.Itoa(probePort), "--path", probePath,
				"--interval", strconv.Itoa(probeInterval), "--probe-threshold", strconv.Itoa(probeThreshold)),
			part("outbound-rule", "--protocol", "All", "--frontend-ip-configs", name, "--address-pool", name,
				"--outbound-ports", strconv.Itoa(outboundPorts), "--enable-tcp-reset", "true", "--idle-timeout", strconv.Itoa(idleMinutes)),
		)
	}
	return []*graph.Step{ipStep, balancerStep}
}

func (c *Cloud) newPublicIP() *resource[armnetwork.PublicIPAddress] {
	client, group, name := newClient(c.Account, armnetwork.NewPublicIPAddressesClient), c.managed.name, c.infraID
	return &resource[armnetwork.PublicIPAddress]{
		cloud: c, title: "public IP " + name, id: c.networkID(group, "publicIPAddresses", name), in: c.managed, regional: true,
		get: func(ctx context.Context) (armnetwork.PublicIPAddress, error) {
			reply, err := client.Get(ctx, group, name, nil)
			return reply.PublicIPAddress, err
		},
		envelope: func(ip armnetwork.PublicIPAddress) envelope {
			return envelope{ip.Tags, value(ip.Location), string(value(value(ip.Properties).ProvisioningState))}
		},
		want: func() armnetwork.PublicIPAddress {
			return armnetwork.PublicIPAddress{
				Location: &c.location, Tags: c.tagsFor(exclusive), SKU: &armnetwork.PublicIPAddressSKU{Name: new(armnetwork.PublicIPAddressSKUNameStandard)},
				Properties: &armnetwork.PublicIPAddressPropertiesFormat{
					PublicIPAddressVersion: new(armnetwork.IPVersionIPv4), PublicIPAllocationMethod: new(armnetwork.IPAllocationMethodStatic),
					IdleTimeoutInMinutes: new(int32(idleMinutes)),
				},
			}
		},
		mend: func(ip *armnetwork.PublicIPAddress) []graph.Diff {
			if ip.Properties == nil {
				return nil
			}
			return set("idle timeout", &ip.Properties.IdleTimeoutInMinutes, idleMinutes)
		},
		put: func(ctx context.Context, want armnetwork.PublicIPAddress) (armnetwork.PublicIPAddress, error) {
			reply, err := access.Complete(ctx, func() (*runtime.Poller[armnetwork.PublicIPAddressesClientCreateOrUpdateResponse], error) {
				return client.BeginCreateOrUpdate(ifMatch(ctx, want.Etag), group, name, want, nil)
			})
			return reply.PublicIPAddress, err
		},
		delete: func(ctx context.Context) error {
			return finish(ctx, func() (*runtime.Poller[armnetwork.PublicIPAddressesClientDeleteResponse], error) {
				return client.BeginDelete(ctx, group, name, nil)
			})
		},
	}
}

func (c *Cloud) newLoadBalancer() *resource[armnetwork.LoadBalancer] {
	client, group, name := newClient(c.Account, armnetwork.NewLoadBalancersClient), c.managed.name, c.infraID
	return &resource[armnetwork.LoadBalancer]{
		cloud: c, title: "load balancer " + name, id: c.networkID(group, "loadBalancers", name), in: c.managed, regional: true,
		get: func(ctx context.Context) (armnetwork.LoadBalancer, error) {
			reply, err := client.Get(ctx, group, name, nil)
			return reply.LoadBalancer, err
		},
		envelope: func(lb armnetwork.LoadBalancer) envelope {
			return envelope{lb.Tags, value(lb.Location), string(value(value(lb.Properties).ProvisioningState))}
		},
		want: func() armnetwork.LoadBalancer {
			lb := armnetwork.LoadBalancer{
				Location: &c.location, Tags: c.tagsFor(exclusive), SKU: &armnetwork.LoadBalancerSKU{Name: new(armnetwork.LoadBalancerSKUNameStandard)},
			}
			c.addEgress(&lb)
			return lb
		},
		mend: c.addEgress,
		put: func(ctx context.Context, want armnetwork.LoadBalancer) (armnetwork.LoadBalancer, error) {
			reply, err := access.Complete(ctx, func() (*runtime.Poller[armnetwork.LoadBalancersClientCreateOrUpdateResponse], error) {
				return client.BeginCreateOrUpdate(ifMatch(ctx, want.Etag), group, name, want, nil)
			})
			return reply.LoadBalancer, err
		},
		delete: func(ctx context.Context) error {
			return finish(ctx, func() (*runtime.Poller[armnetwork.LoadBalancersClientDeleteResponse], error) {
				return client.BeginDelete(ctx, group, name, nil)
			})
		},
	}
}

// addEgress puts in our four parts, and leaves all that the cloud provider has added.
func (c *Cloud) addEgress(lb *armnetwork.LoadBalancer) []graph.Diff {
	name, id := c.infraID, c.networkID(c.managed.name, "loadBalancers", c.infraID)
	if lb.Properties == nil {
		lb.Properties = &armnetwork.LoadBalancerPropertiesFormat{}
	}
	p := lb.Properties
	var diffs []graph.Diff
	ensurePart(&diffs, "frontend", &p.FrontendIPConfigurations, func(f *armnetwork.FrontendIPConfiguration) *string { return f.Name },
		&armnetwork.FrontendIPConfiguration{Name: &name, Properties: &armnetwork.FrontendIPConfigurationPropertiesFormat{
			PrivateIPAllocationMethod: new(armnetwork.IPAllocationMethodDynamic),
			PublicIPAddress:           &armnetwork.PublicIPAddress{ID: new(c.networkID(c.managed.name, "publicIPAddresses", name))},
		}})
	ensurePart(&diffs, "backend pool", &p.BackendAddressPools, func(pool *armnetwork.BackendAddressPool) *string { return pool.Name },
		&armnetwork.BackendAddressPool{Name: &name})
	probe := ensurePart(&diffs, "probe", &p.Probes, func(probe *armnetwork.Probe) *string { return probe.Name },
		&armnetwork.Probe{Name: &name, Properties: &armnetwork.ProbePropertiesFormat{
			Protocol: new(armnetwork.ProbeProtocolHTTP), Port: new(int32(probePort)), RequestPath: new(probePath),
			IntervalInSeconds: new(int32(probeInterval)), ProbeThreshold: new(int32(probeThreshold)),
		}}).Properties
	rule := ensurePart(&diffs, "outbound rule", &p.OutboundRules, func(rule *armnetwork.OutboundRule) *string { return rule.Name },
		&armnetwork.OutboundRule{Name: &name, Properties: &armnetwork.OutboundRulePropertiesFormat{
			Protocol: new(armnetwork.LoadBalancerOutboundRuleProtocolAll), AllocatedOutboundPorts: new(int32(outboundPorts)),
			EnableTCPReset: new(true), IdleTimeoutInMinutes: new(int32(idleMinutes)),
			BackendAddressPool:       &armnetwork.SubResource{ID: new(id + "/backendAddressPools/" + name)},
			FrontendIPConfigurations: []*armnetwork.SubResource{{ID: new(id + "/frontendIPConfigurations/" + name)}},
		}}).Properties
	if probe == nil || rule == nil {
		return diffs
	}
	// The ports for each node are left alone: a cluster that grows past 62 nodes has to lower them.
	return slices.Concat(diffs, set("probe port", &probe.Port, probePort), set("probe path", &probe.RequestPath, probePath),
		set("probe interval", &probe.IntervalInSeconds, probeInterval),
		set("outbound protocol", &rule.Protocol, armnetwork.LoadBalancerOutboundRuleProtocolAll),
		set("outbound TCP reset", &rule.EnableTCPReset, true), set("outbound idle timeout", &rule.IdleTimeoutInMinutes, idleMinutes))
}

// ensurePart returns the part of want's name, which it adds if there is none.
func ensurePart[T any](diffs *[]graph.Diff, what string, parts *[]*T, name func(*T) *string, want *T) *T {
	if at := slices.IndexFunc(*parts, func(have *T) bool { return strings.EqualFold(value(name(have)), *name(want)) }); at >= 0 {
		return (*parts)[at]
	}
	*parts, *diffs = append(*parts, want), append(*diffs, graph.Diff{Field: what, Want: *name(want)})
	return want
}
