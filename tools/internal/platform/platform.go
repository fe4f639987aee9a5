// Package platform is the seam between a cloud and everything that is the same on every cloud.
// Only a platform's own helper links its SDK.
package platform

import (
	"context"
	"crypto/rsa"
	"net/http"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"hcpkit/tools/internal/check"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/issuer"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/settings"
	"hcpkit/tools/internal/signing"
)

// Cluster is one hosted cluster of a run, whether or not it exists yet.
type Cluster struct {
	// Settings already hold an existing cluster's own infra ID and issuer.
	Settings        *settings.Values
	Name, Namespace string
	Mgmt            *kube.Client
	// Existing is the HostedCluster as it was when the run began, or nil.
	Existing *hyperv1.HostedCluster
	// Unknown says why the management cluster could not tell whether it exists.
	Unknown error
	Keys    *signing.Pair

	// Labels go on a new HostedCluster.
	Labels map[string]string
	// Further are the machines that the run adds beside the cluster's first pools. Account.Checks counts them.
	Further []Machines
	// PoolsAsOf lists the node pools as they were at that time or later, in requests that a run's clusters share.
	// Only the members of a lifecycle.Run have it.
	PoolsAsOf func(ctx context.Context, since time.Time) ([]hyperv1.NodePool, error)
}

// Platform is a cloud, as a helper hands it to the shared commands.
type Platform struct {
	// Name is the value of PLATFORM.
	Name string
	// Connect sends nothing and cannot fail: faulty credentials fail Account.SignIn, and every call.
	Connect func(v *settings.Values, transport *http.Transport) Account
	// ExternalDNS sends nothing either. It is given an account from Connect.
	ExternalDNS func(Account, DNSDomain) DNS
}

// Account is a subscription or account. A run has one, so its clusters share clients and rate limits.
type Account interface {
	// SignIn is the check that every other check of the cloud needs.
	SignIn() check.Check
	// For describes one cluster's resources. It may read, and leaves its faults to the checks and steps.
	For(context.Context, *Cluster) Cloud
	// Checks are those for creating the clusters that For was called with, taken together:
	// rights, quota and the like. They need only cover what the given steps would write.
	Checks(steps []*graph.Step) []check.Check
}

// Cloud is one cluster's part of an account. Methods that say "once looked"
// use what the Look or Apply of the steps in Ready have found.
type Cloud interface {
	// Steps are the cluster's resources and output files. They may need signing.KeyStep.
	Steps() []*graph.Step
	// Ready names the steps that must be done before the HostedCluster is submitted.
	// All other steps may finish while it boots.
	Ready() []string
	// Shape fills in the platform, DNS, issuer and whatever else the cloud decides,
	// once looked. It returns one pool for each zone, copied from template.
	// What does not exist yet is filled in with shell.Var.
	Shape(hc *hyperv1.HostedCluster, template *hyperv1.NodePool) []*hyperv1.NodePool
	// Issuer is usable once looked.
	Issuer() *issuer.Issuer

	// Guard refuses a removal when the resources record another management
	// cluster, or when machines remain although no HostedCluster is about to clean them up.
	Guard(ctx context.Context) error
	// LostMachines is nil unless the cloud shows that none of the cluster's machines can remain.
	LostMachines(ctx context.Context) (*LostMachines, error)
	// Leftovers are the steps that remove what the cluster made and left behind, such as
	// its *.apps record. They join removals only, so have no Apply, and need only steps of Steps.
	Leftovers() []*graph.Step

	// CheckMachines says whether that many further machines can be had.
	CheckMachines(context.Context, Machines) error
	// Prove has the cloud accept a token signed with key for every subject, once
	// looked. Each of its joined faults names the link of the trust chain that is wrong.
	Prove(ctx context.Context, key *rsa.PrivateKey) error
	// Remains lists what still bears the cluster's mark, wherever the account can see it.
	Remains(context.Context) ([]Resource, error)
	// Inventory lists the cluster's resources, for a support archive.
	Inventory(context.Context) ([]Resource, error)
}

// AppsRecord ends the name of the leftover step for the cluster's public *.apps record.
// Its Look reports Unfinished while there is no such record, which tells the doctor.
const AppsRecord = "/apps-record"

// Machines is a request for nodes.
type Machines struct {
	Size, Arch string
	// Zones may be empty. Count is the total over all zones.
	Zones []string
	Count int
}

// LostMachines says why a cluster's machines are gone, and which finalizer still waits for them on the management cluster.
type LostMachines struct {
	Why       string
	Kind      schema.GroupVersionKind
	Finalizer string
}

// Resource is a line of an inventory.
type Resource struct {
	ID   string            `json:"id"`
	Type string            `json:"type"`
	Tags map[string]string `json:"tags,omitempty"`
}
