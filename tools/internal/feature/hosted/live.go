package hosted

import (
	"cmp"
	"context"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/hosted/release"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// PullSecretOf reads the pull secret that the cluster has, which may differ from PULL_SECRET.
func PullSecretOf(ctx context.Context, mgmt *kube.Client, hc *hyperv1.HostedCluster) (*release.PullSecret, error) {
	var secret corev1.Secret
	if found, err := mgmt.Find(ctx, hc.Namespace, hc.Spec.PullSecret.Name, &secret); !found {
		return nil, cmp.Or(err, fault.New("the cluster's pull secret %s does not exist", hc.Spec.PullSecret.Name).Fix("`%s` creates it from PULL_SECRET.", tasks.Setup))
	}
	parsed, err := release.ParsePullSecret(secret.Data[corev1.DockerConfigJsonKey])
	if err != nil {
		return nil, fault.New("the cluster's pull secret, %s, %w", kube.Title(&secret), err).Fix("`%s` replaces it with PULL_SECRET.", tasks.Day2RotatePullSecret)
	}
	return parsed, nil
}

// MachinesOf is a request for that many of a pool's machines.
func MachinesOf(pool *hyperv1.NodePool, count int) platform.Machines {
	machines := platform.Machines{Arch: cmp.Or(pool.Spec.Arch, hyperv1.ArchitectureAMD64), Count: count}
	if aws := pool.Spec.Platform.AWS; aws != nil {
		machines.Size = aws.InstanceType
	}
	if azure := pool.Spec.Platform.Azure; azure != nil {
		machines.Size, machines.Zones = azure.VMSize, strings.Fields(azure.AvailabilityZone)
	}
	return machines
}

// SamePlatform refuses to treat a cluster as one of a cloud that it does not run on.
func SamePlatform(c *platform.Cluster, name string) error {
	if c.Existing == nil || strings.EqualFold(string(c.Existing.Spec.Platform.Type), name) {
		return nil
	}
	have := c.Existing.Spec.Platform.Type
	problem := fault.New("PLATFORM is %s, but cluster %s runs on %s", name, c.Name, have)
	if have != hyperv1.AzurePlatform && have != hyperv1.AWSPlatform {
		return problem.Fix("hcpkit knows only Azure and AWS. Check CLUSTER_NAME and CLUSTER_NAMESPACE.")
	}
	return problem.Fix("Set PLATFORM=%s.", strings.ToLower(string(have)))
}
