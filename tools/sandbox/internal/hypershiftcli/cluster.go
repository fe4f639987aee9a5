package hypershiftcli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/stage"
)

const (
	location  = "eastus"
	namespace = "clusters"
)

// Cluster is what the three commands are told of one cluster. They are run as HyperShift's guide for
// self-managed Azure has them, so the CLI chooses every other name.
type Cluster struct {
	Name, InfraID string
	// Group holds the issuer's storage account and the identities.
	Group     string
	IssuerURL string
	// KeyFile is the private signing key. The CLI writes IdentitiesFile and InfraFile.
	KeyFile, IdentitiesFile, InfraFile string
}

// NewCluster names a cluster whose files are in dir. PublishIssuer comes next.
func NewCluster(name, dir string) *Cluster {
	return &Cluster{
		Name:           name,
		InfraID:        name + "-4f9c2a7e",
		Group:          name + "-persistent",
		KeyFile:        filepath.Join(dir, "serviceaccount-signer.private"),
		IdentitiesFile: filepath.Join(dir, "workload-identities.json"),
		InfraFile:      filepath.Join(dir, "infra-output.yaml"),
	}
}

// Key names the HostedCluster.
func (cluster *Cluster) Key() client.ObjectKey {
	return client.ObjectKey{Namespace: namespace, Name: cluster.Name}
}

func (c *CLI) create(ctx context.Context, what string, cluster *Cluster, flags ...string) (Cost, error) {
	cost, err := c.Run(ctx, slices.Concat([]string{
		"create", what, "azure",
		"--name", cluster.Name,
		"--infra-id", cluster.InfraID,
		"--location", location,
		"--azure-creds", c.folder.Path(stage.AzureCredsFile),
	}, flags)...)
	if err != nil {
		return cost, fmt.Errorf("create %s azure: %w", what, err)
	}
	return cost, nil
}

// CreateFoundation runs `create iam azure`, then `create infra azure`.
func (c *CLI) CreateFoundation(ctx context.Context, cluster *Cluster) (Cost, error) {
	iam, err := c.create(ctx, "iam", cluster,
		"--resource-group-name", cluster.Group,
		"--oidc-issuer-url", cluster.IssuerURL,
		"--output-file", cluster.IdentitiesFile)
	if err != nil {
		return Cost{}, err
	}
	infra, err := c.create(ctx, "infra", cluster,
		"--base-domain", azurecloud.PublicZone,
		"--workload-identities-file", cluster.IdentitiesFile,
		"--assign-identity-roles",
		"--dns-zone-rg-name", azurecloud.PublicZoneGroup,
		"--output-file", cluster.InfraFile)
	return iam.Plus(infra), err
}

// CreateCluster runs `create cluster azure` on that foundation. Further flags come last, and so override its own.
func (c *CLI) CreateCluster(ctx context.Context, cluster *Cluster, flags ...string) (Cost, error) {
	settings := c.access.Settings
	return c.create(ctx, "cluster", cluster, slices.Concat([]string{
		"--base-domain", azurecloud.PublicZone,
		"--infra-json", cluster.InfraFile,
		"--oidc-issuer-url", cluster.IssuerURL,
		"--sa-token-issuer-private-key-path", cluster.KeyFile,
		"--pull-secret", c.folder.Path(stage.PullSecretFile),
		// With a release named, the CLI does not ask OpenShift's release controller for one.
		"--release-image", settings["RELEASE_REPOSITORY"] + ":" + settings["RELEASE_IMAGE"] + "-multi",
		"--node-pool-replicas", "2",
		"--diagnostics-storage-account-type", "Managed",
		"--generate-ssh",
	}, flags)...)
}

// AwaitRollout waits until the cluster's release has rolled out. The simulated operator reports that only
// once it has signed in as every identity, and used their roles and the network.
func (cluster *Cluster) AwaitRollout(ctx context.Context, kube client.Reader) error {
	var hc hyperv1.HostedCluster
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 10*time.Minute, true, func(ctx context.Context) (bool, error) {
		if err := kube.Get(ctx, cluster.Key(), &hc); err != nil {
			return false, err
		}
		version := hc.Status.Version
		return version != nil && len(version.History) > 0 && version.History[0].State == configv1.CompletedUpdate, nil
	})
	if err != nil {
		available := meta.FindStatusCondition(hc.Status.Conditions, string(hyperv1.HostedClusterAvailable))
		return fmt.Errorf("wait for the rollout of cluster %s, whose Available condition is %v: %w", cluster.Name, available, err)
	}
	return nil
}
