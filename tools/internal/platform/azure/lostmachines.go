package azure

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

// LostMachines implements platform.Cloud. Every machine of a cluster is in its managed group, and so are its roles.
func (c *Cloud) LostMachines(ctx context.Context) (*platform.LostMachines, error) {
	if c.Existing == nil {
		return nil, nil
	}
	// The group is the one in the cluster's own spec, whatever the settings say.
	spec := value(c.Existing.Spec.Platform.Azure)
	if !strings.EqualFold(spec.SubscriptionID, c.SubscriptionID) {
		return nil, nil
	}
	lost := &platform.LostMachines{
		Kind:      schema.GroupVersionKind{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta1", Kind: "AzureMachine"},
		Finalizer: "azuremachine.infrastructure.cluster.x-k8s.io",
	}
	_, err := c.resources.NewResourceGroupsClient().Get(ctx, spec.ResourceGroupName, nil)
	if access.HasCode(err, "ResourceGroupNotFound") {
		lost.Why = "resource group " + spec.ResourceGroupName + " is gone"
		return lost, nil
	}
	if err != nil {
		return nil, access.Describe(err)
	}

	lost.Delete = func(ctx context.Context, name string) error {
		return c.deleteMachine(ctx, spec.ResourceGroupName, name)
	}
	issuerGone, err := c.issuerGone(ctx)
	machines := c.members[slices.IndexFunc(c.members, func(i *identity) bool { return i.name == nodePoolManagement })]
	switch {
	case err != nil:
		return nil, access.Describe(err)
	case issuerGone:
		lost.Why = "the cluster's issuer is gone"
	case len(machines.brokenLinks()) > 0:
		lost.Why, lost.CanCleanUp = machines.title+" is gone or has lost its rights", true
	default:
		return nil, nil
	}
	return lost, nil
}

// issuerGone asks again about a container that the look did not find.
func (c *Cloud) issuerGone(ctx context.Context) (bool, error) {
	if c.store == nil || c.store.given == "" || c.store.live != nil {
		return false, nil
	}
	live, err := c.store.get(ctx)
	return live == nil, err
}

// deleteMachine deletes what Cluster API's provider makes for an AzureMachine, by the names that it gives them.
func (c *Cloud) deleteMachine(ctx context.Context, group, name string) error {
	err := finish(ctx, func() (*runtime.Poller[armcompute.VirtualMachinesClientDeleteResponse], error) {
		return newClient(c.Account, armcompute.NewVirtualMachinesClient).BeginDelete(ctx, group, name, nil)
	})
	if access.IgnoreNotFound(err) == nil {
		err = finish(ctx, func() (*runtime.Poller[armnetwork.InterfacesClientDeleteResponse], error) {
			return newClient(c.Account, armnetwork.NewInterfacesClient).BeginDelete(ctx, group, name+"-nic", nil)
		})
	}
	if access.IgnoreNotFound(err) == nil {
		err = finish(ctx, func() (*runtime.Poller[armcompute.DisksClientDeleteResponse], error) {
			return newClient(c.Account, armcompute.NewDisksClient).BeginDelete(ctx, group, name+"_OSDisk", nil)
		})
	}
	return access.Describe(c.nameLocks(ctx, access.IgnoreNotFound(err), c.groupID(group)))
}
