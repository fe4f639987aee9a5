package nodepool

import (
	"cmp"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/day2"
)

// This file holds all that the package knows of the Azure and AWS parts of a NodePool.

const defaultDiskGiB = 120

// The clouds' parts of the tables in manifest.go.
var (
	renamedInClouds = []renaming{
		{"platform.azure.vmsize", "platform.azure.vmSize"},
		{"platform.azure.imageID", "platform.azure.image.imageID"},
		{"platform.azure.diskSizeGB", "platform.azure.osDisk.sizeGiB"},
		{"platform.azure.diskStorageAccountType", "platform.azure.osDisk.diskStorageAccountType"},
		{"platform.azure.diskEncryptionSetID", "platform.azure.osDisk.encryptionSetID"},
	}
	alternativesInClouds = []alternative{
		{"platform.azure.image.imageID", "platform.azure.image.azureMarketplace"},
		{"platform.aws.subnet.id", "platform.aws.subnet.filters"},
	}
)

// setImageType fills in the type that an Azure image's fields imply.
func (m manifest) setImageType() error {
	const image = "platform.azure.image."
	switch {
	case m.has(image + "type"):
	case m.has(image + "imageID"):
		return m.set(image+"type", string(hyperv1.ImageID))
	case m.has(image + "azureMarketplace"):
		return m.set(image+"type", string(hyperv1.AzureMarketplace))
	}
	return nil
}

// checkCloud refuses a manifest with a section for a cloud that the cluster does not run on.
func (m manifest) checkCloud(own hyperv1.PlatformType) error {
	for _, cloud := range []hyperv1.PlatformType{hyperv1.AzurePlatform, hyperv1.AWSPlatform} {
		if field := "platform." + strings.ToLower(string(cloud)); cloud != own && m.has(field) {
			return fault.New("FILE: NodePool %s has spec.%s, but this cluster runs on %s", m.GetName(), field, own).
				Fix("Use a manifest for that platform; config/nodepools has samples.")
		}
	}
	return nil
}

func defaultVolume() *hyperv1.Volume { return &hyperv1.Volume{Size: defaultDiskGiB, Type: "gp3"} }

// bareMachine is what the HostedCluster alone says of its machines, with the default size for arch.
func bareMachine(hc *hyperv1.HostedCluster, arch string) hyperv1.NodePoolPlatform {
	machine := hyperv1.NodePoolPlatform{Type: hc.Spec.Platform.Type}
	size := settings.DefaultVMSize(strings.ToLower(string(machine.Type)), arch)
	if azure := hc.Spec.Platform.Azure; azure != nil {
		machine.Azure = &hyperv1.AzureNodePoolPlatform{
			VMSize:   size,
			SubnetID: azure.SubnetID,
			Image:    hyperv1.AzureVMImage{Type: hyperv1.AzureMarketplace, AzureMarketplace: &hyperv1.AzureMarketplaceImage{}},
			OSDisk: hyperv1.AzureNodePoolOSDisk{
				SizeGiB:                defaultDiskGiB,
				DiskStorageAccountType: hyperv1.DiskStorageAccountTypesPremiumLRS,
			},
		}
	}
	if aws := hc.Spec.Platform.AWS; aws != nil {
		machine.AWS = &hyperv1.AWSNodePoolPlatform{
			InstanceType: size,
			// Left empty, the profile would default to a name that nothing creates.
			InstanceProfile: hc.Spec.InfraID + "-worker",
			RootVolume:      defaultVolume(),
		}
		if config := aws.CloudProviderConfig; config != nil && config.Subnet != nil {
			machine.AWS.Subnet = *config.Subnet.DeepCopy()
		}
	}
	return machine
}

// machineLike is model's machine, in no Azure zone. For another architecture, the size and the image are bare's.
func machineLike(model, bare hyperv1.NodePoolSpec) hyperv1.NodePoolPlatform {
	machine := *model.Platform.DeepCopy()
	otherArch := model.Arch != bare.Arch
	if azure := machine.Azure; azure != nil {
		azure.AvailabilityZone = ""
		if otherArch {
			azure.VMSize, azure.Image = bare.Platform.Azure.VMSize, bare.Platform.Azure.Image
		}
	}
	if aws := machine.AWS; aws != nil && otherArch {
		aws.InstanceType, aws.AMI = bare.Platform.AWS.InstanceType, ""
	}
	return machine
}

func (o options) setMachine(machine *hyperv1.NodePoolPlatform, hc *hyperv1.HostedCluster, pools day2.Pools) error {
	if machine.Azure != nil {
		o.setAzure(machine.Azure)
	}
	if machine.AWS != nil {
		return o.setAWS(machine.AWS, hc, pools)
	}
	return nil
}

func (o options) setAzure(azure *hyperv1.AzureNodePoolPlatform) {
	azure.VMSize = cmp.Or(o.size, azure.VMSize)
	azure.AvailabilityZone = cmp.Or(o.zone, azure.AvailabilityZone)
	disk := &azure.OSDisk
	disk.SizeGiB = cmp.Or(o.diskGiB, disk.SizeGiB)
	disk.DiskStorageAccountType = cmp.Or(hyperv1.AzureDiskStorageAccountType(o.diskType), disk.DiskStorageAccountType)
	if urn := o.image; urn != nil {
		image := cmp.Or(azure.Image.AzureMarketplace, &hyperv1.AzureMarketplaceImage{})
		image.Publisher, image.Offer, image.SKU, image.Version = urn[0], urn[1], urn[2], urn[3]
		azure.Image = hyperv1.AzureVMImage{Type: hyperv1.AzureMarketplace, AzureMarketplace: image}
	}
}

func (o options) setAWS(aws *hyperv1.AWSNodePoolPlatform, hc *hyperv1.HostedCluster, pools day2.Pools) error {
	if o.image != nil {
		return fault.New("MARKETPLACE_IMAGE is for Azure, and cluster %s runs on AWS", hc.Name).
			Fix("Set spec.platform.aws.ami in a manifest, and use `%s`.", tasks.Day2NodePoolApply)
	}
	aws.InstanceType = cmp.Or(o.size, aws.InstanceType)
	if o.diskGiB != 0 || o.diskType != "" {
		disk := cmp.Or(aws.RootVolume, defaultVolume())
		disk.Size = cmp.Or(int64(o.diskGiB), disk.Size)
		disk.Type = cmp.Or(o.diskType, disk.Type)
		aws.RootVolume = disk
	}
	if o.zone == "" {
		return nil
	}
	subnet := subnetIn(o.zone, hc, pools)
	if subnet == nil {
		return fault.New("ZONE: cluster %s has no subnet that is known to lie in %s; its pools are %s", hc.Name, o.zone, pools.Names()).
			Fix("Use the zone of one of them, or name the subnet in a manifest for `%s`.", tasks.Day2NodePoolApply)
	}
	aws.Subnet = *subnet.DeepCopy()
	return nil
}

// subnetIn finds what decides the zone on AWS. The first pool of each zone bears its name.
func subnetIn(zone string, hc *hyperv1.HostedCluster, pools day2.Pools) *hyperv1.AWSResourceReference {
	if first := pools.Find(hc.Name + "-" + zone); first != nil && first.Spec.Platform.AWS != nil {
		return &first.Spec.Platform.AWS.Subnet
	}
	if config := hc.Spec.Platform.AWS.CloudProviderConfig; config != nil && strings.EqualFold(config.Zone, zone) {
		return config.Subnet
	}
	return nil
}
