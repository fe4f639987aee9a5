package azureplatform

import (
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/sandbox/internal/operator"
)

// identity is a component's workload identity. This table is written from HyperShift's source and
// shares nothing with the helpers, so that it can catch their mistakes.
type identity struct {
	component string
	pick      func(*hyperv1.AzureWorkloadIdentities) hyperv1.WorkloadIdentity
	// accounts are the namespace:name of the service accounts that act as it.
	accounts []string
	needs    []need
}

// need is an action that a component takes in the resource group of some resource.
type need struct {
	group  func(operator.Cluster) string
	action string
}

type identities = *hyperv1.AzureWorkloadIdentities

const (
	network = "Microsoft.Network/"
	compute = "Microsoft.Compute/"
	csi     = "openshift-cluster-csi-drivers:azure-"
)

var (
	cloudProvider = identity{
		"cloud-controller-manager", func(i identities) hyperv1.WorkloadIdentity { return i.CloudProvider },
		[]string{"kube-system:azure-cloud-provider"},
		[]need{{managedGroup, network + "loadBalancers/write"}, {vnetGroup, network + "virtualNetworks/subnets/join/action"}, {nsgGroup, network + "networkSecurityGroups/write"}},
	}
	nodePools = identity{
		"capi-provider", func(i identities) hyperv1.WorkloadIdentity { return i.NodePoolManagement },
		[]string{"kube-system:capi-provider"},
		[]need{{managedGroup, compute + "virtualMachines/delete"}, {vnetGroup, network + "virtualNetworks/subnets/join/action"}},
	}
	ingress = identity{
		"ingress-operator", func(i identities) hyperv1.WorkloadIdentity { return i.Ingress },
		[]string{"openshift-ingress-operator:ingress-operator"},
		[]need{{managedGroup, network + "privateDnsZones/A/write"}, {vnetGroup, network + "virtualNetworks/subnets/read"}, {dnsGroup, network + "dnsZones/A/write"}},
	}
	disks = identity{
		"azure-disk-csi-driver", func(i identities) hyperv1.WorkloadIdentity { return i.Disk },
		[]string{csi + "disk-csi-driver-controller-sa", csi + "disk-csi-driver-node-sa", csi + "disk-csi-driver-operator"},
		[]need{{managedGroup, compute + "disks/write"}},
	}
	files = identity{
		"azure-file-csi-driver", func(i identities) hyperv1.WorkloadIdentity { return i.File },
		[]string{csi + "file-csi-driver-controller-sa", csi + "file-csi-driver-node-sa", csi + "file-csi-driver-operator"},
		[]need{
			{managedGroup, "Microsoft.Storage/storageAccounts/fileServices/shares/write"},
			{vnetGroup, network + "virtualNetworks/subnets/write"}, {nsgGroup, network + "networkSecurityGroups/join/action"},
		},
	}
	networkConfig = identity{
		"cloud-network-config-controller", func(i identities) hyperv1.WorkloadIdentity { return i.Network },
		[]string{"openshift-cloud-network-config-controller:cloud-network-config-controller"},
		[]need{{managedGroup, network + "networkInterfaces/write"}, {vnetGroup, network + "virtualNetworks/read"}},
	}
	imageRegistry = identity{
		"cluster-image-registry-operator", func(i identities) hyperv1.WorkloadIdentity { return i.ImageRegistry },
		[]string{"openshift-image-registry:registry", "openshift-image-registry:cluster-image-registry-operator"},
		[]need{{managedGroup, "Microsoft.Storage/storageAccounts/blobServices/containers/write"}},
	}
)

func (i identity) clientID(cluster operator.Cluster) string {
	given := cluster.Spec.Platform.Azure.AzureAuthenticationConfig.WorkloadIdentities
	if given == nil {
		return ""
	}
	return string(i.pick(given).ClientID)
}

func managedGroup(c operator.Cluster) string {
	return "/subscriptions/" + c.Spec.Platform.Azure.SubscriptionID + "/resourceGroups/" + c.Spec.Platform.Azure.ResourceGroupName
}

func vnetGroup(c operator.Cluster) string { return groupOf(c.Spec.Platform.Azure.VnetID) }
func nsgGroup(c operator.Cluster) string  { return groupOf(c.Spec.Platform.Azure.SecurityGroupID) }
func dnsGroup(c operator.Cluster) string  { return groupOf(c.Spec.DNS.PublicZoneID) }

// groupOf cuts a resource's ID down to its group's.
func groupOf(id string) string {
	parts := strings.Split(id, "/")
	return strings.Join(parts[:min(len(parts), 5)], "/")
}

// managed is the ID of a resource in the cluster's own group.
func managed(c operator.Cluster, kind, name string) string {
	return managedGroup(c) + "/providers/" + kind + "/" + name
}

// loadBalancerID is where HyperShift expects the load balancer, with a backend pool of the same name.
func loadBalancerID(c operator.Cluster) string {
	return managed(c, network+"loadBalancers", c.Spec.InfraID)
}
