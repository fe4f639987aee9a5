package azureplatform

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/privatedns/armprivatedns"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"golang.org/x/sync/errgroup"
	"k8s.io/utils/ptr"

	"hcpkit/tools/sandbox/internal/operator"
)

// Judge signs in as each of the 12 service accounts, asks what each identity may do, and looks
// for the network by the names that HyperShift expects.
func (c *cloud) Judge(ctx context.Context, cluster operator.Cluster) (verdict operator.Verdict, err error) {
	all := []identity{cloudProvider, nodePools, ingress, disks, files, networkConfig}
	if capabilities := cluster.Spec.Capabilities; capabilities == nil || !slices.Contains(capabilities.Disabled, hyperv1.ImageRegistryCapability) {
		all = append(all, imageRegistry)
	}
	faults := make([]error, len(all), len(all)+1)
	var group errgroup.Group
	for i, who := range all {
		group.Go(func() error {
			if err := c.as(cluster, who).prove(ctx); err != nil {
				faults[i] = fmt.Errorf("%s: %w", who.component, err)
			}
			return nil
		})
	}
	_ = group.Wait() // Faults are kept in order, so that the message is steady.
	if faults[0] == nil && faults[1] == nil {
		if err := c.judgeNetwork(ctx, cluster, &verdict); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", nodePools.component, err))
		}
	}
	for _, fault := range faults {
		if fault != nil && !final(fault) {
			return verdict, fault
		}
		if fault != nil && verdict.Broken == "" {
			verdict.Broken = fault.Error()
		}
	}
	verdict.Unresolved = c.unresolved(cluster.Hostnames())
	return verdict, nil
}

func (s session) prove(ctx context.Context) error {
	for _, account := range s.who.accounts {
		if _, err := s.exchange(ctx, s.cluster, s.who, account); err != nil {
			return err
		}
	}
	for _, need := range s.who.needs {
		group := need.group(s.cluster)
		if group == "" {
			continue
		}
		permissions, err := list[permission](ctx, s, group+"/providers/Microsoft.Authorization/permissions")
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(permissions, func(p permission) bool { return matches(p.Actions, need.action) && !matches(p.NotActions, need.action) }) {
			return s.denied(ctx, group, need.action)
		}
	}
	return nil
}

// denied words a missing right. Judging never writes, so Resource Manager's own text comes from a read.
func (s session) denied(ctx context.Context, group, action string) error {
	text := "AuthorizationFailed"
	if err := s.get(ctx, group, &struct{}{}); hasStatus(err, http.StatusForbidden) {
		text = err.Error()
	}
	return &refusal{http.StatusForbidden, fmt.Sprintf("client %s may not perform %s in %s: %s", s.who.clientID(s.cluster), action, group, text)}
}

type permission struct{ Actions, NotActions []string }

func matches(patterns []string, action string) bool {
	flat := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, "/", ":")) } // A * spans slashes.
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, err := path.Match(flat(pattern), flat(action))
		return matched && err == nil
	})
}

func (c *cloud) judgeNetwork(ctx context.Context, cluster operator.Cluster, verdict *operator.Verdict) error {
	azure, reader := cluster.Spec.Platform.Azure, c.as(cluster, nodePools)
	var group armnetwork.SecurityGroup
	if err := c.as(cluster, cloudProvider).get(ctx, azure.SecurityGroupID, &group); err != nil {
		return err
	}
	if group.Properties != nil && deniesEgress(group.Properties.SecurityRules) {
		verdict.NoEgress = "the security group denies outbound traffic"
	}
	if err := reader.get(ctx, azure.SubnetID, &struct{}{}); err != nil {
		return err
	}
	if zone := cluster.Spec.DNS.PrivateZoneID; zone != "" {
		links, err := list[armprivatedns.VirtualNetworkLink](ctx, reader, zone+"/virtualNetworkLinks")
		if err != nil {
			return err
		}
		lost := c.published.Load() && hasStatus(reader.get(ctx, recordID(cluster, zone), &struct{}{}), http.StatusNotFound)
		if lost || !slices.ContainsFunc(links, func(link armprivatedns.VirtualNetworkLink) bool {
			p := link.Properties
			return p != nil && p.VirtualNetwork != nil && strings.EqualFold(ptr.Deref(p.VirtualNetwork.ID, ""), azure.VnetID) &&
				ptr.Deref(p.ProvisioningState, "") == armprivatedns.ProvisioningStateSucceeded
		}) {
			verdict.Pending = fmt.Sprintf("canary checks fail: lookup canary-openshift-ingress-canary.%s: no such host", cluster.IngressDomain())
		}
	}

	var balancer armnetwork.LoadBalancer
	err := reader.get(ctx, loadBalancerID(cluster), &balancer)
	if err != nil && !hasStatus(err, http.StatusNotFound) {
		return err
	}
	properties := ptr.Deref(balancer.Properties, armnetwork.LoadBalancerPropertiesFormat{})
	hasPool := slices.ContainsFunc(properties.BackendAddressPools, func(pool *armnetwork.BackendAddressPool) bool {
		return ptr.Deref(pool.Name, "") == cluster.Spec.InfraID
	})
	c.hasBackendPool.Store(hasPool)
	switch {
	case err != nil:
		verdict.NoLoadBalancer = fmt.Sprintf("%s: %v", cloudProvider.component, err)
	case !hasPool:
		verdict.NoLoadBalancer = fmt.Sprintf("%s: load balancer %s has no backend pool of that name", cloudProvider.component, cluster.Spec.InfraID)
	case len(properties.OutboundRules) == 0:
		verdict.NoEgress = "the load balancer has no outbound rule"
	}
	return nil
}

// deniesEgress weighs only the rules that cover all of the internet's HTTPS. The lowest number wins.
func deniesEgress(rules []*armnetwork.SecurityRule) (denied bool) {
	first := int32(math.MaxInt32)
	for _, rule := range rules {
		p := ptr.Deref(rule.Properties, armnetwork.SecurityRulePropertiesFormat{})
		if ptr.Deref(p.Direction, "") == armnetwork.SecurityRuleDirectionOutbound && ptr.Deref(p.Priority, 0) < first &&
			slices.Contains([]string{"*", "Internet", "0.0.0.0/0"}, ptr.Deref(p.DestinationAddressPrefix, "")) &&
			slices.Contains([]string{"*", "443"}, ptr.Deref(p.DestinationPortRange, "")) {
			first, denied = ptr.Deref(p.Priority, 0), ptr.Deref(p.Access, "") == armnetwork.SecurityRuleAccessDeny
		}
	}
	return denied
}

// unresolved plays the public DNS: it names the first host that no zone holds an address for.
func (c *cloud) unresolved(hosts []string) string {
	if len(hosts) == 0 {
		return ""
	}
	known := map[string]bool{}
	for _, item := range c.azure.Inventory() {
		_, rest, _ := strings.Cut(strings.ToLower(item.ID), "/dnszones/")
		if parts := strings.Split(rest, "/"); len(parts) == 3 && (parts[1] == "a" || parts[1] == "cname") {
			known[parts[2]+"."+parts[0]] = true
		}
	}
	for _, host := range hosts {
		if !known[strings.ToLower(host)] {
			return fmt.Sprintf("lookup %s: no such host", host)
		}
	}
	return ""
}
