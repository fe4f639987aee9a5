package reliability

import (
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/platform/signing"
	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/harness"
)

const (
	eastUS  = `{"location": "eastus"}`
	network = "/providers/Microsoft.Network/"
)

func TestGroupsThatHoldAnythingForeignStay(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.must("azure:all")
	for _, group := range []string{"os4-common", "demo-vnet-rg"} {
		r.send(http.MethodPut, r.group(group)+network+"networkSecurityGroups/theirs", eastUS)
	}
	r.fails("azure:cleanup", []string{force},
		"kept resource group os4-common", "demo-vnet-rg: it is not deleted", "networkSecurityGroups/theirs")
	require.Len(t, r.cloud.Inventory().OfType("Microsoft.Network/networkSecurityGroups"), 2)
	require.Empty(t, r.cloud.Inventory().OfType("Microsoft.Network/virtualNetworks"))
}

func TestANetworkWithAForeignSubnetStays(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.must("azure:infra")
	r.send(http.MethodPut, r.find("/demo-vnet").ID+"/subnets/theirs", `{"properties": {"addressPrefix": "10.0.9.0/24"}}`)
	r.fails("azure:cleanup", []string{force}, "subnet theirs")
	r.find("/subnets/theirs")
}

func TestClustersShareTheAccountUntilTheLastGoes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	empty := r.cloud.Inventory()
	r.must("azure:all")
	one := r.cloud.Inventory()
	r.must("azure:all", "PREFIX=other")
	require.Contains(t, r.must("azure:cleanup", force, "PREFIX=other"), "kept storage account")
	harness.RequireSame(t, one, r.cloud.Inventory())

	r.refuses("azure:all", []string{"CLUSTER_NAME=second"}, "demo-managed-rg belongs to another cluster, clusters/demo-hc")
	r.refuses("azure:cleanup", nil, "kubeconfig")
	r.must("azure:cleanup", force)
	harness.RequireSame(t, empty, r.cloud.Inventory())
}

// previewNetwork makes what Red Hat's preview makes, under its names.
func (r *rig) previewNetwork() (subnetID, nsgID string) {
	for _, group := range []string{"demo-managed-rg", "demo-vnet-rg", "demo-nsg-rg"} {
		r.send(http.MethodPut, r.group(group), eastUS)
	}
	nsgID = r.group("demo-nsg-rg") + network + "networkSecurityGroups/demo-nsg"
	vnetID := r.group("demo-vnet-rg") + network + "virtualNetworks/demo-vnet"
	r.send(http.MethodPut, nsgID, eastUS)
	r.send(http.MethodPut, vnetID, `{"location": "eastus", "properties": {"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}}}`)
	r.send(http.MethodPut, vnetID+"/subnets/demo-subnet-1",
		`{"properties": {"addressPrefix": "10.0.0.0/24", "networkSecurityGroup": {"id": "`+nsgID+`"}}}`)
	return vnetID + "/subnets/demo-subnet-1", nsgID
}

func TestWhatThePreviewMadeIsReusedAndStaysUnlessAdopted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	empty := r.cloud.Inventory()
	r.previewNetwork()
	r.send(http.MethodPut, r.group("os4-common"), eastUS)
	identity := r.group("os4-common") + "/providers/Microsoft.ManagedIdentity/userAssignedIdentities/demo-hc-ingress"
	r.send(http.MethodPut, identity, eastUS)
	account := r.group("os4-common") + "/providers/Microsoft.Storage/storageAccounts/demooidc"
	r.send(http.MethodPut, account, `{"location": "eastus", "kind": "StorageV2", "sku": {"name": "Standard_LRS"},
		"properties": {"allowBlobPublicAccess": true, "supportsHttpsTrafficOnly": true}}`)
	r.send(http.MethodPut, account+"/blobServices/default/containers/demooidc", `{"properties": {"publicAccess": "Container"}}`)
	r.send(http.MethodPut, identity+"/federatedIdentityCredentials/demo-hc-ingress-fed-id",
		`{"properties": {"issuer": "`+r.cloud.BlobEndpoint+`/demooidc/demooidc",
		"subject": "system:serviceaccount:openshift-ingress-operator:ingress-operator", "audiences": ["openshift"]}}`)
	r.write("serviceaccount-signer.private", signing.PrivatePEM(testKeys()[1]))
	r.environ = append(r.environ, "SA_TOKEN_ISSUER_PRIVATE_KEY_PATH=", "OIDC_STORAGE_ACCOUNT_NAME=demooidc")
	r.must("azure:oidc")
	previews := r.cloud.Inventory()
	require.Len(t, previews.OfType("Microsoft.Storage/storageAccounts/blobServices/containers"), 1)

	r.must("azure:all")
	require.Len(t, r.cloud.Inventory().OfType("Microsoft.ManagedIdentity/userAssignedIdentities/federatedIdentityCredentials"), 12)
	require.NoFileExists(t, filepath.Join(r.dir, ".hcpkit/demo-hc/serviceaccount-signer.private"))
	require.Contains(t, r.must("azure:cleanup", force), "hcpkit did not create it")
	harness.RequireSame(t, previews, r.cloud.Inventory())

	r.must("azure:all", "ADOPT=1")
	r.must("azure:cleanup", force)
	harness.RequireSame(t, empty, r.cloud.Inventory())
	require.FileExists(t, filepath.Join(r.dir, "serviceaccount-signer.private"))
}

func TestTheUsersOwnNetworkIsNeverChangedEvenWithAdopt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	subnetID, nsgID := r.previewNetwork()
	before := r.cloud.Inventory()
	r.environ = append(r.environ, "PREFIX=own", "SUBNET_ID="+strings.ToLower(subnetID), "NSG_ID="+nsgID, "ADOPT=1")
	r.refuses("azure:all", []string{"NSG_ID=" + nsgID + "-typo"}, "does not exist", "NSG_ID")
	r.refuses("azure:all", []string{"LOCATION=West US 2"}, "is in eastus, but LOCATION is westus2")
	r.must("azure:all")
	infra, err := os.ReadFile(filepath.Join(r.dir, ".hcpkit/own-hc/infra.json"))
	require.NoError(t, err)
	require.Contains(t, string(infra), `"subnetID": "`+subnetID+`"`)
	r.must("azure:cleanup", force)
	harness.RequireSame(t, before, r.cloud.Inventory())

	zone := r.group("demo-vnet-rg") + network + "privateDnsZones/own-hc.example.com"
	r.send(http.MethodPut, zone, `{"location": "global"}`)
	networkID := path.Dir(path.Dir(subnetID))
	r.send(http.MethodPut, zone+"/virtualNetworkLinks/old",
		`{"location": "global", "properties": {"registrationEnabled": false, "virtualNetwork": {"id": "`+networkID+`"}}}`)
	r.refuses("azure:all", nil, "would clash", "demo-vnet-rg")
}

func TestOneGroupMayServeSeveralPurposes(t *testing.T) {
	t.Parallel()
	for _, groups := range [][]string{
		{"VNET_RG_NAME=net", "NSG_RG_NAME=NET"}, {"VNET_RG_NAME=demo-managed-rg", "NSG_RG_NAME=demo-managed-rg"},
		{"NSG_RG_NAME=demo-managed-rg"}, {"VNET_RG_NAME=demo-managed-rg"}, {"VNET_RG_NAME=os4-common"}, {"VNET_RG_NAME=dns"},
	} {
		t.Run(strings.Join(groups, " "), func(t *testing.T) {
			r := newRig(t)
			empty := r.cloud.Inventory()
			r.must("azure:all", groups...)
			require.Contains(t, r.must("azure:all", groups...), "Nothing to change")
			r.must("azure:cleanup", append(groups, force)...)
			harness.RequireSame(t, empty, r.cloud.Inventory())
		})
	}
	newRig(t).refuses("azure:all", []string{"MANAGED_RG_NAME=dns"}, "a managed group of its own")
}

func TestEachDeleteTaskTakesItsPartAndWhatNeedsIt(t *testing.T) {
	t.Parallel()
	const credentials, identities, roles = "Microsoft.ManagedIdentity/userAssignedIdentities/federatedIdentityCredentials",
		"Microsoft.ManagedIdentity/userAssignedIdentities", "Microsoft.Authorization/roleAssignments"
	r := newRig(t)
	own := len(r.cloud.Inventory().OfType(roles))
	for task, want := range map[string][5]int{
		"azure:delete-federated-creds": {2, 7, 0, 15, 1}, "azure:delete-oidc": {0, 7, 0, 15, 1}, "azure:delete-roles": {2, 7, 12, 0, 1},
		"azure:delete-identities": {2, 0, 0, 0, 1}, "azure:delete-infra": {2, 7, 12, 1, 0},
	} {
		r.must("azure:all")
		r.must(task, force)
		have := r.cloud.Inventory()
		require.Equal(t, want, [5]int{
			len(have.OfType(azurecloud.TypeBlob)), len(have.OfType(identities)), len(have.OfType(credentials)),
			len(have.OfType(roles)) - own, len(have.OfType("Microsoft.Network/virtualNetworks")),
		}, task)
	}
}

func TestRolesOfAnIdentityThatSomeoneDeletedAreSwept(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	empty := r.cloud.Inventory()
	r.must("azure:all")
	r.send(http.MethodDelete, r.find("/demo-hc-ingress").ID, "")
	r.must("azure:all")
	r.must("azure:cleanup", force)
	harness.RequireSame(t, empty, r.cloud.Inventory())
}

func TestThePublicZoneIsFoundOnAnyPageInAnyCase(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, name := range []string{"a.org", "b.org", "c.org", "d.org", "e.org", "f.org", "g.org", "Zz.Example.ORG"} {
		r.send(http.MethodPut, r.group("dns")+network+"dnszones/"+name, `{"location": "global"}`)
	}
	r.must("azure:roles", "PARENT_DNS_ZONE=ZZ.example.org.")
	r.refuses("azure:infra", []string{"PARENT_DNS_ZONE=exampel.com"}, "no public DNS zone exampel.com", "It has a.org")
	r.send(http.MethodPut, r.group("os4-common")+network+"dnszones/a.org", `{"location": "global"}`)
	r.refuses("azure:infra", []string{"PARENT_DNS_ZONE=a.org"}, "DNS_ZONE_RG_NAME")
	r.must("azure:infra", "PARENT_DNS_ZONE=a.org", "DNS_ZONE_RG_NAME=dns")
}

func TestRepairKeepsWhatOthersAdded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.must("azure:all")
	balancer := r.cloud.Inventory().OfType("Microsoft.Network/loadBalancers")[0]
	r.send(http.MethodPut, balancer.ID, `{"location": "eastus", "sku": {"name": "Standard"},
		"tags": {"hcpkit-infra-id": "`+path.Base(balancer.ID)+`", "theirs": "kept"},
		"properties": {"probes": [{"name": "router", "properties": {"protocol": "Tcp", "port": 443}}]}}`)
	require.Contains(t, r.must("azure:all", "DRY_RUN=1", "TAGS=team=a b"), "outbound rule is")
	r.must("azure:all", "TAGS=team=a b")
	for _, text := range []string{`"router"`, `"theirs":"kept"`, `"team":"a b"`, `"allocatedOutboundPorts":1024`} {
		require.Contains(t, r.cloud.Inventory().OfType("Microsoft.Network/loadBalancers")[0].State, text)
	}
	require.Contains(t, r.must("azure:all", "TAGS=team=a b"), "Nothing to change")
}

func TestAGroupThatOnlyLooksEmptyStays(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.must("azure:identities")
	r.send(http.MethodPut, r.group("os4-common")+"/providers/Microsoft.Compute/disks/theirs",
		`{"location": "eastus", "properties": {"diskSizeGB": 8, "creationData": {"createOption": "Empty"}}}`)
	blind := r.cloud.AddPrincipal(azurecloud.Role{Name: "blind to disks", Actions: []string{
		"Microsoft.Resources/*", "Microsoft.Authorization/*", "Microsoft.ManagedIdentity/*", "Microsoft.Network/*",
		"Microsoft.Storage/*", "Microsoft.Compute/virtualMachines/read",
	}})
	r.onMachine(blind, testKeys()[0]).fails("azure:cleanup", []string{force}, "lacks */read")
	r.find("/disks/theirs")
}
