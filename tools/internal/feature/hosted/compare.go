package hosted

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform"
)

// fixedField is a field that the CRD makes immutable, and the settings behind it.
type fixedField struct{ path, setting, value string }

// fixedFields leaves out those for which an existing cluster's own choice stands unless a setting is given.
func fixedFields(v *settings.Values, hc *hyperv1.HostedCluster) []fixedField {
	spec := hc.Spec
	fields := []fixedField{
		{"platform.type", "PLATFORM", string(spec.Platform.Type)},
		{"infraID", "INFRA_ID", spec.InfraID},
		{"issuerURL", "OIDC_ISSUER_URL, or the issuer's storage", spec.IssuerURL},
		{"dns.baseDomain", "PARENT_DNS_ZONE", spec.DNS.BaseDomain},
		{"dns.publicZoneID", "PARENT_DNS_ZONE, or DNS_ZONE_RG_NAME", spec.DNS.PublicZoneID},
	}
	if v.IsSet(settings.ControlPlaneAvailability) {
		policy := string(spec.ControllerAvailabilityPolicy)
		fields = append(fields, fixedField{"controllerAvailabilityPolicy", "CONTROL_PLANE_AVAILABILITY", policy})
	}
	if v.IsSet(settings.ExternalDNSDomain) {
		fields = append(fields, fixedField{"services", "EXTERNAL_DNS_DOMAIN", apiHostname(hc)})
	}
	if v.IsSet(settings.ClusterPatch) {
		fields = append(fields, fixedField{"networking", "CLUSTER_PATCH", strings.Join(networks(hc), ", ")},
			fixedField{"fips", "CLUSTER_PATCH", strconv.FormatBool(spec.FIPS)})
	}
	if azure := spec.Platform.Azure; azure != nil {
		fields = append(fields,
			fixedField{"platform.azure.subscriptionID", "SUBSCRIPTION_ID", azure.SubscriptionID},
			fixedField{"platform.azure.location", "LOCATION", azure.Location},
			fixedField{"platform.azure.resourceGroup", "MANAGED_RG_NAME", azure.ResourceGroupName},
			fixedField{"platform.azure.subnetID", "SUBNET_ID, or VNET_RG_NAME, VNET_NAME and VNET_SUBNET1", azure.SubnetID},
			fixedField{"platform.azure.securityGroupID", "NSG_ID, or NSG_RG_NAME and NSG", azure.SecurityGroupID})
	}
	if aws := spec.Platform.AWS; aws != nil {
		fields = append(fields, fixedField{"platform.aws.region", "AWS_REGION", aws.Region})
	}
	return fields
}

// immutableChanges leaves out the fields that are empty in want, as those are that the cloud does not know yet.
func immutableChanges(c *platform.Cluster, want, live *hyperv1.HostedCluster) (errs error) {
	have := map[string]string{}
	for _, field := range fixedFields(c.Settings, live) {
		have[field.path] = field.value
	}
	for _, field := range fixedFields(c.Settings, want) {
		present, comparable := have[field.path]
		if comparable && field.value != "" && !strings.EqualFold(field.value, present) {
			errs = errors.Join(errs, fault.New("%s would change spec.%s of cluster %s from %q to %q, but that field is immutable",
				field.setting, field.path, c.Name, present, field.value).
				Fix("Restore the setting, or create a new cluster under another PREFIX."))
		}
	}
	return errs
}

func apiHostname(hc *hyperv1.HostedCluster) string {
	for _, s := range hc.Spec.Services {
		if s.Service == hyperv1.APIServer && s.Route != nil {
			return s.Route.Hostname
		}
	}
	return "no host name"
}

// networks lists the ranges of pods and services.
func networks(hc *hyperv1.HostedCluster) []string {
	var ranges []string
	for _, entry := range hc.Spec.Networking.ClusterNetwork {
		ranges = append(ranges, entry.CIDR.String())
	}
	for _, entry := range hc.Spec.Networking.ServiceNetwork {
		ranges = append(ranges, entry.CIDR.String())
	}
	return ranges
}

func identitiesOf(hc *hyperv1.HostedCluster) *hyperv1.AzureWorkloadIdentities {
	if hc.Spec.Platform.Azure == nil {
		return nil
	}
	return hc.Spec.Platform.Azure.AzureAuthenticationConfig.WorkloadIdentities
}

// identityDiffs finds identities that were made again, and so have new client IDs.
func identityDiffs(want, live *hyperv1.HostedCluster) []graph.Diff {
	w, l := identitiesOf(want), identitiesOf(live)
	if w == nil || l == nil {
		return nil
	}
	var diffs []graph.Diff
	for _, pair := range []struct {
		name       string
		want, have hyperv1.WorkloadIdentity
	}{
		{"cloudProvider", w.CloudProvider, l.CloudProvider}, {"disk", w.Disk, l.Disk}, {"file", w.File, l.File},
		{"imageRegistry", w.ImageRegistry, l.ImageRegistry}, {"ingress", w.Ingress, l.Ingress},
		{"network", w.Network, l.Network}, {"nodePoolManagement", w.NodePoolManagement, l.NodePoolManagement},
	} {
		id := cmp.Or(string(pair.want.ClientID), "that of the new identity")
		diffs = append(diffs, graph.Compare(pair.name+" client ID", id, string(pair.have.ClientID))...)
	}
	return diffs
}
