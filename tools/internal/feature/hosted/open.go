// Package hosted creates, watches and deletes a HostedCluster and what belongs
// to it on the management cluster. It imports no cloud SDK.
package hosted

import (
	"context"
	"crypto/rsa"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/signing"
	"hcpkit/tools/internal/ui/cli"
)

// FromCluster is the origin of the settings that an existing cluster decides.
const FromCluster = "the existing cluster"

// Open looks for the cluster that the settings name. Failure to tell is kept in Unknown.
func Open(ctx context.Context, v *settings.Values, mgmt *kube.Client) *platform.Cluster {
	c := &platform.Cluster{
		Settings: v, Name: settings.ClusterName.Of(v), Namespace: settings.ClusterNamespace.Of(v),
		Mgmt: mgmt, Keys: signing.NewPair(v),
	}
	(&Neighbourhood{Mgmt: mgmt}).Share(c)
	_, c.Unknown = mgmt.UID(ctx)
	if c.Name == "" || c.Namespace == "" {
		return c
	}
	if c.Folder = judgeFolder(ctx, c); c.Unknown == nil {
		c.Unknown = load(ctx, c)
	}
	return c
}

func load(ctx context.Context, c *platform.Cluster) error {
	hc := &hyperv1.HostedCluster{}
	found, err := c.Mgmt.Find(ctx, c.Namespace, c.Name, hc)
	if err != nil {
		return err
	}
	if found {
		c.Existing = hc
		inherit(c)
	}
	if c.Record, err = readRecord(ctx, c); err != nil {
		return err
	}
	secret, err := readSecret(ctx, c.Mgmt, c.Namespace, secretNamesOf(c).signing)
	key, _ := signing.Parse(secret.Data[SigningKeyEntry]) // The secret's own step repairs one that does not parse.
	if found {
		c.Keys.InUse = key
	} else if kube.Owned(&secret) {
		c.Keys.Kept = key
	}
	if c.Keys.InUse != nil {
		c.Keys.Accounted = func(ctx context.Context, issuerURL string) ([]*rsa.PublicKey, error) {
			return accountedKeys(ctx, c, issuerURL)
		}
	}
	return err
}

// inherit fills in the settings that an existing cluster decides, where they are not given.
func inherit(c *platform.Cluster) {
	if c.Existing == nil {
		return
	}
	spec := c.Existing.Spec
	decided := map[*settings.Setting]string{settings.InfraID.Setting: spec.InfraID, settings.IssuerURL.Setting: spec.IssuerURL}
	if spec.Platform.AWS != nil {
		decided[settings.AWSRegion.Setting] = spec.Platform.AWS.Region
	}
	for s, value := range decided {
		if !c.Settings.IsSet(s) {
			c.Settings = c.Settings.With(settings.Given{Name: s.Name, Text: value, Origin: FromCluster})
		}
	}
}

// Find is Open for a task that needs the cluster to exist. It also checks the settings.
func Find(ctx context.Context, s *cli.Session, arguments ...*settings.Setting) (*platform.Cluster, error) {
	if err := s.Require(ctx, settings.Uses{Required: []*settings.Setting{settings.ClusterName.Setting}, Arguments: arguments}); err != nil {
		return nil, err
	}
	c := Open(ctx, s.Settings, kube.Management(s.Settings))
	Aim(s, c)
	return c, MustExist(s, c)
}

// MustExist returns the fault of a cluster that is not there, or cannot be looked for.
func MustExist(s *cli.Session, c *platform.Cluster) error {
	if c.Unknown != nil || c.Existing != nil {
		return c.Unknown
	}
	return fault.New("there is no hosted cluster %s/%s on %s", c.Namespace, c.Name, c.Mgmt.Config.Host).
		Fix("`%s` shows those that exist, and `%s` creates this one.", tasks.ClusterList, tasks.Setup)
}

// All lists the HostedClusters of every namespace in one request.
func All(ctx context.Context, mgmt *kube.Client) ([]hyperv1.HostedCluster, error) {
	if _, err := mgmt.UID(ctx); err != nil {
		return nil, err
	}
	var list hyperv1.HostedClusterList
	err := mgmt.ListAny(ctx, &list)
	return list.Items, err
}

// Pools lists a cluster's node pools by name.
func Pools(ctx context.Context, mgmt *kube.Client, hc *hyperv1.HostedCluster) ([]hyperv1.NodePool, error) {
	pools, err := AllPools(ctx, mgmt, hc.Namespace)
	return pools[client.ObjectKeyFromObject(hc)], err
}

// AllPools lists the node pools of a namespace, or with "" of all, by cluster and in one request.
func AllPools(ctx context.Context, mgmt *kube.Client, namespace string) (map[client.ObjectKey][]hyperv1.NodePool, error) {
	var list hyperv1.NodePoolList
	if err := mgmt.ListAny(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b hyperv1.NodePool) int { return strings.Compare(a.Name, b.Name) })
	pools := map[client.ObjectKey][]hyperv1.NodePool{}
	for _, pool := range list.Items {
		owner := client.ObjectKey{Namespace: pool.Namespace, Name: pool.Spec.ClusterName}
		pools[owner] = append(pools[owner], pool)
	}
	return pools, nil
}

// ControlPlaneNamespace is where the operator runs a cluster's control plane.
func ControlPlaneNamespace(namespace, name string) string {
	return namespace + "-" + strings.ReplaceAll(name, ".", "-")
}

// AdminKubeconfig returns the hosted cluster's administrator credentials.
func AdminKubeconfig(ctx context.Context, mgmt *kube.Client, hc *hyperv1.HostedCluster) ([]byte, error) {
	return published(ctx, mgmt, hc, hc.Status.KubeConfig, "kubeconfig")
}

// Hosted connects to the hosted cluster as its administrator.
func Hosted(ctx context.Context, mgmt *kube.Client, hc *hyperv1.HostedCluster) (*kube.Client, error) {
	kubeconfig, err := AdminKubeconfig(ctx, mgmt, hc)
	if err != nil {
		return nil, err
	}
	return kube.FromKubeconfig(kubeconfig)
}

// published reads a secret that the operator names in the cluster's status.
func published(ctx context.Context, mgmt *kube.Client, hc *hyperv1.HostedCluster, ref *corev1.LocalObjectReference, entry string) ([]byte, error) {
	var secret corev1.Secret
	if ref != nil {
		if _, err := mgmt.Find(ctx, hc.Namespace, ref.Name, &secret); err != nil {
			return nil, err
		}
	}
	if len(secret.Data[entry]) == 0 {
		return nil, fault.New("cluster %s has no %s yet", hc.Name, entry).Fix("`%s` waits for its control plane.", tasks.ClusterWait)
	}
	return secret.Data[entry], nil
}
