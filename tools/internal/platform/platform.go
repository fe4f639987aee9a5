// Package platform is the seam between a cloud and everything that is the same on every cloud.
// Only a platform's own helper links its SDK.
package platform

import (
	"context"
	"crypto/rsa"
	"net/http"
	"strings"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/ownership"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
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
	// Record says where the cluster's things were made. It is nil if the management cluster holds none.
	Record *Record
	// Folder is the fault of a local folder that is another cluster's.
	Folder error
	// Neighbours lists the management cluster's other clusters, or none if it cannot be reached.
	Neighbours func(context.Context) ([]Neighbour, error)

	// Labels go on a new HostedCluster.
	Labels map[string]string
	// Further are the machines that the run adds beside the cluster's first pools. Account.Checks counts them.
	Further []Machines
	// PoolsAsOf lists the node pools as they were at that time or later, in requests that a run's clusters share.
	// Only the members of a lifecycle.Run have it.
	PoolsAsOf func(ctx context.Context, since time.Time) ([]hyperv1.NodePool, error)
}

// Title is "namespace/name", which tags and records use to name the cluster.
func (c *Cluster) Title() string { return c.Namespace + "/" + c.Name }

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
	// ID is that of the subscription or account, once For was called.
	ID() string
	// Where names the account and the regions of the clusters that For was called with, once SignIn has run.
	Where() string
	// For describes one cluster's resources. It may read, and leaves its faults to the checks and steps.
	For(context.Context, *Cluster) Cloud
	// EverythingMade lists what bears the mark of any cluster. A warning names what the account may not list.
	EverythingMade(context.Context) ([]Made, error)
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
	// LostMachines is nil unless the cloud shows, once looked, that the cluster can no longer reach its machines.
	LostMachines(ctx context.Context) (*LostMachines, error)
	// Leftovers are the steps that remove what the cluster made and left behind, such as
	// its *.apps record. They join removals only, so have no Apply, and need only steps of Steps.
	Leftovers() []*graph.Step

	// CheckMachines says whether that many further machines can be had.
	CheckMachines(context.Context, Machines) error
	// Prove has the cloud accept a token signed with key for every subject, once
	// looked. Each of its joined faults names the link of the trust chain that is wrong.
	Prove(ctx context.Context, key *rsa.PrivateKey) error
	// Remains lists what still bears the cluster's mark, wherever the account can see it, in a look that began after since.
	// A warning names what the account may not list.
	Remains(ctx context.Context, since time.Time) ([]Made, error)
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

// LostMachines says why a cluster cannot delete its machines, and which finalizer waits for that on the management cluster.
type LostMachines struct {
	Why       string
	Kind      schema.GroupVersionKind
	Finalizer string
	// Delete deletes one machine in the cluster's place. It is nil if none can remain.
	Delete func(ctx context.Context, name string) error
	// CanCleanUp says that the cluster may still be able to remove its load balancers and volumes.
	CanCleanUp bool
}

// Resource is a line of an inventory.
type Resource struct {
	ID   string            `json:"id"`
	Type string            `json:"type"`
	Tags map[string]string `json:"tags,omitempty"`
}

// Made is a resource that hcpkit made for a cluster.
type Made struct {
	// Cluster is "namespace/name", or less where the resource does not say.
	Cluster string `json:"cluster"`
	InfraID string `json:"infraID"`
	ID      string `json:"id"`
	// Management is empty if no management cluster could be reached when it was made.
	Management string `json:"managementCluster"`
	// Title is shorter than ID, for people.
	Title string `json:"-"`
}

// Bears reports whether the resource has the mark of the cluster, which the management cluster with that UID hosts.
func (m Made) Bears(c *Cluster, management string) bool {
	want := ownership.Marks{InfraID: settings.InfraID.Of(c.Settings), Cluster: c.Title(), Management: management}
	if m.Cluster == c.Title() && m.Management == management && management != "" {
		return true // Whatever INFRA_ID says now.
	}
	have := ownership.Marks{InfraID: m.InfraID, Management: m.Management}
	if strings.Contains(m.Cluster, "/") {
		have.Cluster = m.Cluster
	}
	return ownership.Judge(have, want).Taken(false)
}
