package day2

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
)

// poolOptions are the arguments that describe a pool, beside VM_SIZE and ARCH.
var poolOptions = []*settings.Setting{
	settings.Replicas.Setting, settings.MinNodes.Setting, settings.MaxNodes.Setting, settings.PoolZone.Setting,
	settings.DiskSize.Setting, settings.DiskType.Setting, settings.NodeLabels.Setting, settings.NodeTaints.Setting,
	settings.MarketplaceImage.Setting, settings.AutoRepair.Setting, settings.UpgradeType.Setting,
}

const defaultDiskGiB = 120

// newPool is a pool with every field taken from the cluster: its machines are like those of the oldest pool.
func (r *run) newPool(name, arch string) *hyperv1.NodePool {
	pool := hosted.NewPool(r.Cluster, name)
	pool.Spec.Release, pool.Spec.Arch = r.hc.Spec.Release, arch
	// During an upgrade, nodes may not run ahead of what the control plane has completed.
	if done := readiness.Completed(r.hc); done != nil && !readiness.RolledOut(r.hc) {
		pool.Spec.Release.Image = done.Image
	}
	size := settings.VMSize.Of(r.Settings.With(
		settings.Given{Name: settings.VMSize.Name},
		settings.Given{Name: settings.Arch.Name, Text: arch, Origin: "the pool"},
		settings.Given{Name: settings.Platform.Name, Text: string(r.hc.Spec.Platform.Type), Origin: "the cluster"}))
	pool.Spec.Platform = bareMachine(r.hc, size)
	if len(r.pools) == 0 {
		return pool
	}
	oldest := slices.MinFunc(r.pools, func(a, b hyperv1.NodePool) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	bare, like := pool.Spec.Platform, oldest.Spec.Platform.DeepCopy()
	if like.Azure != nil {
		like.Azure.AvailabilityZone = ""
	}
	if oldest.Spec.Arch != arch && like.Azure != nil {
		like.Azure.VMSize, like.Azure.Image = size, bare.Azure.Image
	}
	if oldest.Spec.Arch != arch && like.AWS != nil {
		like.AWS.InstanceType, like.AWS.AMI = size, ""
	}
	pool.Spec.Platform = *like
	return pool
}

// bareMachine is what the HostedCluster alone says of its machines.
func bareMachine(hc *hyperv1.HostedCluster, size string) hyperv1.NodePoolPlatform {
	machine := hyperv1.NodePoolPlatform{Type: hc.Spec.Platform.Type}
	if azure := hc.Spec.Platform.Azure; azure != nil {
		machine.Azure = &hyperv1.AzureNodePoolPlatform{
			VMSize: size, SubnetID: azure.SubnetID,
			Image:  hyperv1.AzureVMImage{Type: hyperv1.AzureMarketplace, AzureMarketplace: &hyperv1.AzureMarketplaceImage{}},
			OSDisk: hyperv1.AzureNodePoolOSDisk{SizeGiB: defaultDiskGiB, DiskStorageAccountType: hyperv1.DiskStorageAccountTypesPremiumLRS},
		}
	}
	if aws := hc.Spec.Platform.AWS; aws != nil {
		// Left empty, the profile would default to a name that nothing creates.
		machine.AWS = &hyperv1.AWSNodePoolPlatform{
			InstanceType: size, InstanceProfile: hc.Spec.InfraID + "-worker", RootVolume: &hyperv1.Volume{Size: defaultDiskGiB, Type: "gp3"},
		}
		if config := aws.CloudProviderConfig; config != nil && config.Subnet != nil {
			machine.AWS.Subnet = *config.Subnet.DeepCopy()
		}
	}
	return machine
}

// applyOptions writes into pool what the command gives, and VM_SIZE only if resize is set.
func (r *run) applyOptions(pool *hyperv1.NodePool, resize bool) error {
	v, spec := r.Settings, &pool.Spec
	var all []error
	switch fixed, bounded := v.IsSet(settings.Replicas), v.IsSet(settings.MinNodes) || v.IsSet(settings.MaxNodes); {
	case fixed && bounded:
		all = append(all, fault.New("a pool has either a fixed size or autoscaling").Fix("Give REPLICAS, or MIN and MAX."))
	case fixed:
		spec.Replicas, spec.AutoScaling = new(settings.Replicas.Of(v)), nil
	case bounded:
		all = append(all, r.setBounds(pool))
	}
	if r.typed(settings.Arch.Setting) {
		spec.Arch = settings.Arch.Of(v)
	}
	if v.IsSet(settings.AutoRepair) {
		spec.Management.AutoRepair = settings.AutoRepair.Of(v)
	}
	spec.Management.UpgradeType = cmp.Or(hyperv1.UpgradeType(settings.UpgradeType.Of(v)), spec.Management.UpgradeType)
	setLabels(spec, settings.NodeLabels.Of(v))
	setTaints(spec, settings.NodeTaints.Of(v))

	var size string
	// A size from the settings file suits the file's architecture, and not one given on the command line.
	if resize && v.IsSet(settings.VMSize) && (r.typed(settings.VMSize.Setting) || !r.typed(settings.Arch.Setting)) {
		size = settings.VMSize.Of(v)
	}
	if spec.Platform.Azure != nil {
		setAzure(spec.Platform.Azure, v, size)
	}
	if spec.Platform.AWS != nil {
		all = append(all, r.setAWS(spec.Platform.AWS, size))
	}
	return errors.Join(all...)
}

func setLabels(spec *hyperv1.NodePoolSpec, marks []settings.Mark) {
	for _, mark := range marks {
		if mark.Remove {
			delete(spec.NodeLabels, mark.Key)
			continue
		}
		if spec.NodeLabels == nil {
			spec.NodeLabels = map[string]string{}
		}
		spec.NodeLabels[mark.Key] = mark.Value
	}
}

func setTaints(spec *hyperv1.NodePoolSpec, marks []settings.Mark) {
	for _, mark := range marks {
		taint := hyperv1.Taint{Key: mark.Key, Value: mark.Value, Effect: corev1.TaintEffect(mark.Effect)}
		switch i := slices.IndexFunc(spec.Taints, func(t hyperv1.Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }); {
		case mark.Remove:
			spec.Taints = slices.DeleteFunc(spec.Taints, func(t hyperv1.Taint) bool { return t.Key == mark.Key })
		case i >= 0:
			spec.Taints[i] = taint
		default:
			spec.Taints = append(spec.Taints, taint)
		}
	}
}

func setAzure(azure *hyperv1.AzureNodePoolPlatform, v *settings.Values, size string) {
	azure.VMSize = cmp.Or(size, azure.VMSize)
	azure.AvailabilityZone = cmp.Or(settings.PoolZone.Of(v), azure.AvailabilityZone)
	azure.OSDisk.SizeGiB = cmp.Or(settings.DiskSize.Of(v), azure.OSDisk.SizeGiB)
	azure.OSDisk.DiskStorageAccountType = cmp.Or(hyperv1.AzureDiskStorageAccountType(settings.DiskType.Of(v)), azure.OSDisk.DiskStorageAccountType)
	if !v.IsSet(settings.MarketplaceImage) {
		return
	}
	image, urn := cmp.Or(azure.Image.AzureMarketplace, &hyperv1.AzureMarketplaceImage{}), settings.MarketplaceImage.Of(v)
	image.Publisher, image.Offer, image.SKU, image.Version = urn[0], urn[1], urn[2], urn[3]
	azure.Image = hyperv1.AzureVMImage{Type: hyperv1.AzureMarketplace, AzureMarketplace: image}
}

func (r *run) setAWS(aws *hyperv1.AWSNodePoolPlatform, size string) error {
	v := r.Settings
	if v.IsSet(settings.MarketplaceImage) {
		return fault.New("MARKETPLACE_IMAGE is for Azure, and cluster %s runs on AWS", r.Name).
			Fix("Set spec.platform.aws.ami in a manifest, and use `%s`.", tasks.Day2NodePoolApply)
	}
	aws.InstanceType = cmp.Or(size, aws.InstanceType)
	if v.IsSet(settings.DiskSize) || v.IsSet(settings.DiskType) {
		disk := cmp.Or(aws.RootVolume, &hyperv1.Volume{Size: defaultDiskGiB, Type: "gp3"})
		disk.Size, disk.Type = cmp.Or(int64(settings.DiskSize.Of(v)), disk.Size), cmp.Or(settings.DiskType.Of(v), disk.Type)
		aws.RootVolume = disk
	}
	zone := settings.PoolZone.Of(v)
	if zone == "" {
		return nil
	}
	// On AWS the subnet decides the zone, and the first pool of each zone bears its name.
	if first := r.findPool(r.hc.Name + "-" + zone); first != nil && first.Spec.Platform.AWS != nil {
		aws.Subnet = *first.Spec.Platform.AWS.Subnet.DeepCopy()
		return nil
	}
	if config := r.hc.Spec.Platform.AWS.CloudProviderConfig; config != nil && config.Subnet != nil && strings.EqualFold(config.Zone, zone) {
		aws.Subnet = *config.Subnet.DeepCopy()
		return nil
	}
	return fault.New("ZONE: cluster %s has no subnet that is known to lie in %s; its pools are %s", r.Name, zone, r.poolNames()).
		Fix("Use the zone of one of them, or name the subnet in a manifest for `%s`.", tasks.Day2NodePoolApply)
}
