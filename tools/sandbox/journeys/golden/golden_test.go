package golden

import (
	"errors"
	"net/http"
	"path"
	"regexp"
	"slices"
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/harness"
)

// overview is pinned in every state, as text and as JSON.
var overview = []string{
	"plan", "plan OUTPUT=json",
	"explain", "explain OUTPUT=json",
	"drift", "drift OUTPUT=json",
	"teardown DRY_RUN=1", "teardown DRY_RUN=1 OUTPUT=json",
}

const infraID = "demo-hc-66bz6"

const fleetFile = `clusters:
  - PREFIX: demo
  - PREFIX: other
    NODE_POOL_REPLICAS: 1
`

func TestGolden(t *testing.T) {
	harness.SkipIfShort(t)
	isolate(t)
	t.Run("azure", testAzure)
	t.Run("aws", testAWS)
}

func testAzure(t *testing.T) {
	t.Parallel()
	r := start(t, "azure", harness.WithOLM)
	r.pinEmpty(t, "LOCATION=nowhere VNET_CIDR=10.0.0.0/99")
	r.pin(t, "phases", dryRuns("azure:", "oidc", "identities", "federated-creds", "infra", "roles", "all")...)
	r.pin(t, "install", previews("mgmt:install", "dns:operator:install", "karmada:install")...)

	r.setup(t)
	r.pinRunning(t)
	r.pin(t, "day2", previews(
		"day2:scale REPLICAS=3",
		"day2:nodepool:add NODEPOOL=infra REPLICAS=1 LABELS=role=infra TAINTS=infra=true:NoSchedule",
		"day2:upgrade RELEASE_IMAGE=4.21.1",
		"day2:pause",
	)...)
	r.pin(t, "refused", "day2:rotate-signing-key DRY_RUN=1", "mgmt:cleanup DRY_RUN=1")
	describeOldKey(t, r)
	r.pin(t, "rotate", previews("day2:rotate-signing-key")...)
	r.pin(t, "mgmt-upgrade", previews("mgmt:upgrade HYPERSHIFT_IMAGE="+r.Settings["HYPERSHIFT_IMAGE"]+"-next")...)

	meddleWithAzure(t, r)
	awaitUnavailable(t, r)
	r.pin(t, "meddled", overview...)

	r.must(t, "setup") // The cluster needs its credentials back to delete what it made.
	r.must(t, "cluster:destroy --yes")
	r.pin(t, "delete-phases", dryRuns("azure:",
		"delete-oidc", "delete-federated-creds", "delete-roles", "delete-identities", "delete-infra", "cleanup")...)
	r.pin(t, "mgmt-cleanup", previews("mgmt:cleanup")...)

	network := " PREFIX=own " + ownNetwork(t, r)
	r.pin(t, "own-network", "plan"+network, "cluster:render"+network)
}

func testAWS(t *testing.T) {
	harness.SkipUnlessMore(t)
	t.Parallel()
	r := start(t, "aws", harness.OnAWS(t))
	r.learnAWS(t)
	r.pinEmpty(t, "VPC_CIDR=10.0.0.0/99")
	r.pin(t, "phases", dryRuns("aws:", "oidc", "infra", "iam", "all")...)

	r.setup(t)
	r.learnAWS(t)
	r.pinRunning(t)

	meddleWithAWS(t, r)
	awaitUnavailable(t, r)
	r.pin(t, "meddled", overview...)

	r.must(t, "cluster:destroy --yes")
	r.pin(t, "delete-phases", dryRuns("aws:", "delete-oidc", "delete-infra", "delete-iam", "cleanup")...)
}

// pinEmpty pins what both clouds share before setup. cloudMistakes are faulty settings of this cloud.
func (r *rig) pinEmpty(t *testing.T, cloudMistakes string) {
	r.pin(t, "empty", slices.Concat(overview, []string{"plan OUTPUT=mermaid", "cluster:render"})...)
	r.pin(t, "with-dns", previews("setup-with-dns")...)
	r.pin(t, "own-issuer", "plan "+r.ownIssuer(t))

	const validate = "prereq:validate OUTPUT=json"
	r.pin(t, "validate",
		validate,
		validate+" NODE_POOL_REPLICAS=many ARCH=sparc PULL_SECRET=missing.json RELEASE_IMAGE=4.8.0 "+cloudMistakes,
		validate+" PARENT_DNS_ZONE=missing.example.org VM_SIZE=enormous RELEASE_IMAGE=4.21.99",
		validate+" PREFIX=",
		validate+" PARENT_DNS_ZONE=",
		validate+" "+r.unreachableCluster(t),
	)
}

// pinRunning pins what both clouds share after setup.
func (r *rig) pinRunning(t *testing.T) {
	r.pin(t, "running", slices.Concat(overview, []string{"cluster:render", "teardown EXPLAIN=1", "cluster:destroy DRY_RUN=1"})...)
	r.pin(t, "fleet", "fleet:plan FLEET="+r.Write(t, "fleet.yaml", []byte(fleetFile)))
	r.pinForReview(t)
	t.Run("a fresh checkout", r.freshCheckout)
}

func dryRuns(namespace string, tasks ...string) (lines []string) {
	for _, task := range tasks {
		lines = append(lines, namespace+task+" DRY_RUN=1")
	}
	return lines
}

// previews gives each task once as a plan and once as a script.
func previews(tasks ...string) (lines []string) {
	for _, task := range tasks {
		lines = append(lines, task+" DRY_RUN=1", task+" EXPLAIN=1")
	}
	return lines
}

// describeOldKey makes the HostedCluster CRD read as that of an operator that can rotate signing keys.
func describeOldKey(t *testing.T, r *rig) {
	const field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/serviceAccountSigningKey"
	const patch = `[{"op": "add", "path": "` + field + `/description", "value": "It may hold old-key.pub."}]`
	crd := &extv1.CustomResourceDefinition{}
	crd.Name = "hostedclusters.hypershift.openshift.io"
	require.NoError(t, r.Kube.Patch(t.Context(), crd, client.RawPatch(types.JSONPatchType, []byte(patch))))
}

// azureID returns the first ID whose end matches a regular expression.
func azureID(t *testing.T, r *rig, suffix string) string {
	t.Helper()
	ids := r.Inventory(t).IDs()
	at := slices.IndexFunc(ids, regexp.MustCompile("(?i)"+suffix+"$").MatchString)
	require.NotEqual(t, -1, at, "no ID ends in %s", suffix)
	return ids[at]
}

// meddleWithAzure deletes a credential and a role assignment, and changes another credential.
func meddleWithAzure(t *testing.T, r *rig) {
	r.Meddle(t, http.MethodDelete, azureID(t, r, "/demo-hc-ingress-fed-id"), "")
	r.Meddle(t, http.MethodDelete, azureID(t, r, "/demo-nsg-rg/providers/Microsoft.Authorization/roleAssignments/[^/]+"), "")
	r.Meddle(t, http.MethodPut, azureID(t, r, "/demo-hc-network-fed-id"),
		`{"properties": {"issuer": "https://wrong.example.com", "subject": "wrong", "audiences": ["openshift"]}}`)
}

// meddleWithAWS deletes a role's policy and a route, and changes a setting of the VPC.
func meddleWithAWS(t *testing.T, r *rig) {
	admin := r.AWS(t)
	call := func(action string, pairs ...string) {
		_, err := admin.Call(t.Context(), action, pairs...)
		require.NoError(t, err)
	}
	named := func(kind, name string) string {
		ids, err := admin.IDs(t.Context(), kind, "tag:Name", infraID+name)
		require.NoError(t, err)
		require.Len(t, ids, 1)
		return ids[0]
	}
	const role = infraID + "-openshift-ingress"
	call("iam:DeleteRolePolicy", "RoleName", role, "PolicyName", role)
	call("ec2:DeleteRoute", "RouteTableId", named("route-table", "-public"), "DestinationCidrBlock", "0.0.0.0/0")
	call("ec2:ModifyVpcAttribute", "VpcId", named("vpc", "-vpc"), "EnableDnsHostnames.Value", "false")
}

// awaitUnavailable waits until the cluster has noticed the meddling, which it would otherwise do between two tasks.
func awaitUnavailable(t *testing.T, r *rig) {
	cluster := &hyperv1.HostedCluster{}
	cluster.Namespace, cluster.Name = "clusters", "demo-hc"
	// Any change makes the simulated operator look at the cloud at once.
	harness.Patch(t, r.Kube, cluster, `{"metadata": {"annotations": {"example.com/meddled": "true"}}}`)
	harness.Eventually(t, func() error {
		require.NoError(t, r.Kube.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))
		if !meta.IsStatusConditionFalse(cluster.Status.Conditions, string(hyperv1.HostedClusterAvailable)) {
			return errors.New("the cluster is still available")
		}
		return nil
	})
}

// ownNetwork makes a network as a user would, and returns the settings that bring it.
func ownNetwork(t *testing.T, r *rig) string {
	group := path.Dir(azureID(t, r, "/resourceGroups/demo-vnet-rg")) + "/own-network"
	nsg := group + "/providers/Microsoft.Network/networkSecurityGroups/own-nsg"
	vnet := group + "/providers/Microsoft.Network/virtualNetworks/own-vnet"
	subnet := vnet + "/subnets/nodes"
	r.Meddle(t, http.MethodPut, group, `{"location": "eastus"}`)
	r.Meddle(t, http.MethodPut, nsg, `{"location": "eastus"}`)
	r.Meddle(t, http.MethodPut, vnet,
		`{"location": "eastus", "properties": {"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}}}`)
	r.Meddle(t, http.MethodPut, subnet,
		`{"properties": {"addressPrefix": "10.0.0.0/24", "networkSecurityGroup": {"id": "`+nsg+`"}}}`)
	return "SUBNET_ID=" + subnet + " NSG_ID=" + nsg
}
