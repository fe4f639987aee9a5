package azure

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/platform/azure/access"
)

// Guard implements platform.Cloud.
func (c *Cloud) Guard(ctx context.Context) error {
	if err := c.sameAsExisting(); err != nil {
		return err
	}
	// Whichever of them an interrupted run has left, it names its management cluster.
	readers := []func(context.Context) (tags, error){c.managed.readTags, c.net.vnet.readTags, c.net.nsg.readTags}
	for _, g := range c.ownGroups {
		if g != c.managed {
			readers = append(readers, g.readTags)
		}
	}
	for _, i := range c.members {
		readers = append(readers, i.readTags)
	}
	if c.store != nil {
		readers = append(readers, func(ctx context.Context) (tags, error) {
			live, err := c.store.get(ctx)
			return metadataTags(live), err
		})
	}
	found, faults := make([]tags, len(readers)), make([]error, len(readers))
	var wg sync.WaitGroup
	for i, read := range readers {
		wg.Go(func() { found[i], faults[i] = read(ctx) })
	}
	wg.Wait()
	if err := cmp.Or(faults...); err != nil {
		return access.Describe(err)
	}
	if managed := found[0]; managed.get(tagInfraID) != "" && !c.owns(exclusive, managed) {
		return belongsElsewhere(c.managed.title, managed)
	}
	var refusals error
	for _, have := range found {
		refusals = cmp.Or(refusals, c.hostedElsewhere(have))
	}
	if c.Existing == nil {
		refusals = errors.Join(refusals, access.Describe(c.noMachines(ctx)))
	}
	return refusals
}

func (r *resource[T]) readTags(ctx context.Context) (tags, error) {
	live, err := r.getFirst(ctx)
	return r.envelope(live).tags, access.IgnoreNotFound(err)
}

// sameAsExisting refuses settings under which a teardown would miss the cluster's resources.
func (c *Cloud) sameAsExisting() error {
	if c.Existing == nil {
		return nil
	}
	spec := value(c.Existing.Spec.Platform.Azure)
	var faults []error
	for _, field := range [][3]string{
		{"SUBSCRIPTION_ID", c.SubscriptionID, spec.SubscriptionID}, {"MANAGED_RG_NAME", c.managed.name, spec.ResourceGroupName},
		{"INFRA_ID", c.infraID, c.Existing.Spec.InfraID}, {"the subnet", c.net.subnetID(), spec.SubnetID}, {"the security group", c.net.nsg.id, spec.SecurityGroupID},
	} {
		if !strings.EqualFold(field[1], field[2]) {
			faults = append(faults, fault.New("%s is %s in the settings, but %q in cluster %s", field[0], field[1], field[2], c.Name).
				Fix("Use the settings that the cluster was created with, or its resources would be left behind."))
		}
	}
	return errors.Join(faults...)
}

// noMachines asks Compute itself, since the general list of resources lags.
func (c *Cloud) noMachines(ctx context.Context) error {
	machines, err := access.All(ctx, newClient(c.Account, armcompute.NewVirtualMachinesClient).NewListPager(c.managed.name, nil),
		func(page armcompute.VirtualMachinesClientListResponse) []*armcompute.VirtualMachine {
			return page.Value
		})
	if len(machines) == 0 {
		return c.unlessGroupGone(ctx, err, c.managed.name)
	}
	return fault.New("%s still holds %s (%s), so a cluster may be running there", c.managed.title, phrase.Count(len(machines), "virtual machine"), value(machines[0].Name)).
		Unless(fault.Force, "deletes the machines too").Fix("Check that the kubeconfig is for the management cluster that hosts it.")
}
