package azure

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"hcpkit/tools/internal/azure/access"
	"hcpkit/tools/internal/platform"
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
	_, err := c.resources.NewResourceGroupsClient().Get(ctx, spec.ResourceGroupName, nil)
	if !access.HasCode(err, "ResourceGroupNotFound") {
		return nil, access.Describe(err)
	}
	return &platform.LostMachines{
		Why:       "resource group " + spec.ResourceGroupName + " is gone",
		Kind:      schema.GroupVersionKind{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta1", Kind: "AzureMachine"},
		Finalizer: "azuremachine.infrastructure.cluster.x-k8s.io",
	}, nil
}
