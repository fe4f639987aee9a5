package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/release"
)

// Paused reads spec.pausedUntil as the operator does: a value that it cannot read pauses nothing.
func Paused(until *string) bool {
	if until == nil {
		return false
	}
	if paused, err := strconv.ParseBool(*until); err == nil {
		return paused
	}
	end, err := time.Parse(time.RFC3339, *until)
	return err == nil && time.Now().Before(end)
}

// Completed is the newest release that the cluster has finished rolling out, or nil.
func Completed(hc *hyperv1.HostedCluster) *configv1.UpdateHistory {
	if hc.Status.Version == nil {
		return nil
	}
	history := hc.Status.Version.History
	if i := slices.IndexFunc(history, func(h configv1.UpdateHistory) bool { return h.State == configv1.CompletedUpdate }); i >= 0 {
		return &history[i]
	}
	return nil
}

// AcceptedRelease is the image that the control plane last took up, or before that the one in the spec.
func AcceptedRelease(hc *hyperv1.HostedCluster) string {
	if hc.Status.Version == nil {
		return hc.Spec.Release.Image
	}
	return cmp.Or(hc.Status.Version.Desired.Image, hc.Spec.Release.Image)
}

// PullSecretOf reads the pull secret that the cluster has, which may differ from PULL_SECRET.
func PullSecretOf(ctx context.Context, mgmt *kube.Client, hc *hyperv1.HostedCluster) (*release.PullSecret, error) {
	var secret corev1.Secret
	if found, err := mgmt.Find(ctx, hc.Namespace, hc.Spec.PullSecret.Name, &secret); !found {
		return nil, cmp.Or(err, fault.New("the cluster's pull secret %s does not exist", hc.Spec.PullSecret.Name).Fix("`task setup` creates it from PULL_SECRET."))
	}
	parsed, err := release.ParsePullSecret(secret.Data[corev1.DockerConfigJsonKey])
	if err != nil {
		return nil, fault.New("the cluster's pull secret, %s, %w", kube.Title(&secret), err).Fix("`task day2:rotate-pull-secret` replaces it with PULL_SECRET.")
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

// PoolFault returns the pool's condition of that type if it is False, and otherwise nil.
func PoolFault(pool *hyperv1.NodePool, kind string) *hyperv1.NodePoolCondition {
	if c := poolCondition(pool, kind); c != nil && c.Status == corev1.ConditionFalse {
		return c
	}
	return nil
}

// PoolLacks says in one line why a pool's nodes are not yet what its spec asks for, or returns "".
// Assess is content with enough ready nodes; this also waits for surplus and outdated ones to go.
func PoolLacks(pool *hyperv1.NodePool) string {
	least, most, have := WantedNodes(pool), WantedNodes(pool), pool.Status.Replicas
	if pool.Spec.AutoScaling != nil {
		most = pool.Spec.AutoScaling.Max
	}
	switch {
	case pool.DeletionTimestamp != nil:
		return "being deleted"
	case !slices.ContainsFunc(pool.Status.Conditions, func(c hyperv1.NodePoolCondition) bool { return c.ObservedGeneration >= pool.Generation }):
		return "the operator has not seen the latest change"
	}
	count := fmt.Sprintf("%d of %d nodes ready", have, max(least, min(have, most)))
	for _, g := range poolGates {
		// A pool without machines reports their conditions as False.
		if c := PoolFault(pool, g.condition); c != nil && (g.invalid || least > 0 || have > 0) {
			return fmt.Sprintf("%s; %s: %s", count, c.Type, strings.Join(strings.Fields(cmp.Or(c.Message, c.Reason)), " "))
		}
	}
	if have < least || have > most {
		return count
	}
	for _, kind := range []string{
		hyperv1.NodePoolUpdatingVersionConditionType, hyperv1.NodePoolUpdatingConfigConditionType, hyperv1.NodePoolUpdatingPlatformMachineTemplateConditionType,
	} {
		if c := poolCondition(pool, kind); c != nil && c.Status == corev1.ConditionTrue && have > 0 {
			return count + "; " + cmp.Or(c.Message, kind)
		}
	}
	return ""
}
