package azurecloud

import (
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"
	"github.com/stretchr/testify/require"
)

func TestRolesDecideEachCall(t *testing.T) {
	owner := newRig(t, Config{})
	owner.create(nsgID, eastUS)
	owner.create(networkID, networkBody)
	p := owner.AddPrincipal(Role{
		Name:       "networks",
		Actions:    []string{"microsoft.network/virtualNetworks/*"},
		NotActions: []string{"*/delete"},
	})
	r := owner.as(p)

	r.create(subnetID, `{"properties":{"addressPrefix":"10.0.0.0/24"}}`)
	r.refuses(r.destroy(subnetID), 403, "AuthorizationFailed")
	r.answers(r.arm("GET", groupID, ""), 403, groupPathType+"/read")
	r.refuses(r.put(subnetID, subnetBody("10.0.0.0/24", nsgID)), 403, "LinkedAuthorizationFailed")

	owner.create(assignmentID(groupID), assignmentBody(p.ObjectID, contributorRoleID))
	r.create(subnetID, subnetBody("10.0.0.0/24", nsgID))
	require.NoError(t, r.destroy(subnetID), "one role's notActions do not bind another")
	r.refuses(r.put(assignmentID(groupID), assignmentBody(p.ObjectID, ownerRoleID)), 403, "AuthorizationFailed")
	r.refuses(r.put(groupID+"2", eastUS), 403, "AuthorizationFailed")
	require.Len(t, decoded[page[envelope]](t, r.arm("GET", subscriptionPath+"/resourcegroups", "")).Value, 1)
	require.Empty(t, decoded[page[envelope]](t, r.arm("GET", subscriptionPath+"/providers/"+typePublicZone, "")).Value)

	require.Len(t, drain(r, client(r, armauthorization.NewPermissionsClient).NewListForResourceGroupPager("main", nil),
		func(p armauthorization.PermissionsClientListForResourceGroupResponse) []*armauthorization.Permission {
			return p.Value
		}), 2)
	const permissions = "/providers/Microsoft.Authorization/permissions"
	require.Len(t, decoded[page[armauthorization.Permission]](t, r.arm("GET", subscriptionPath+permissions, "")).Value, 1)
	r.answers(r.arm("GET", groupID+"2"+permissions, ""), 404, "ResourceGroupNotFound")
}

func TestAssignmentFilters(t *testing.T) {
	r := newRig(t, Config{})
	r.create(identityID, eastUS)
	worker := r.property(identityID, "principalId")
	for _, scope := range []string{groupID, identityID, zoneID} {
		r.create(assignmentID(scope), assignmentBody(worker, readerRoleID))
	}
	scopes := func(filter string) []string {
		options := &armauthorization.RoleAssignmentsClientListForScopeOptions{Filter: &filter}
		pager := client(r, armauthorization.NewRoleAssignmentsClient).NewListForScopePager(groupID, options)
		type response = armauthorization.RoleAssignmentsClientListForScopeResponse
		listed := drain(r, pager, func(p response) []*armauthorization.RoleAssignment { return p.Value })
		return mapped(listed, func(a *armauthorization.RoleAssignment) string { return lastSegment(*a.Properties.Scope) })
	}
	require.ElementsMatch(t, []string{subscriptionID, "Main"}, scopes("atScope()"))
	require.ElementsMatch(t, []string{"Main", "worker"}, scopes("principalId%20eq%20'"+worker+"'"))
	r.answers(r.arm("GET", groupID+roleDefinitionsPath+"?api-version=1&$filter=roleName%20eq%20'Reader'", ""), 200, readerRoleID)
}

func TestNewThingsLag(t *testing.T) {
	r := newRig(t, Config{})
	r.tune(func(k *Knobs) { k.ReplicationLag, k.RoleLag = time.Hour, time.Hour })
	r.create(identityID, eastUS)
	worker := r.property(identityID, "principalId")
	credentialID := identityID + "/federatedIdentityCredentials/one"
	r.refuses(r.put(credentialID, credentialBody("https://issuer", "a")), 404, "ParentResourceNotFound")
	r.refuses(r.put(assignmentID(groupID), assignmentBody(worker, readerRoleID)), 400, "PrincipalNotFound")
	r.create(assignmentID(groupID), `{"properties":{"principalType":"ServicePrincipal",`+
		`"principalId":"`+worker+`","roleDefinitionId":"`+roleDefinitionsPath+readerRoleID+`"}}`)

	p := r.AddPrincipal(Role{Name: "nothing"})
	r.create(assignmentID(groupID), assignmentBody(p.ObjectID, readerRoleID))
	r.answers(r.as(p).arm("GET", groupID, ""), 403, "AuthorizationFailed")
	r.tune(func(k *Knobs) { k.RoleLag = 0 })
	r.answers(r.as(p).arm("GET", groupID, ""), 200, "Main")
}
