package azurecloud

import (
	"net/http"
)

type policyInfo struct {
	Type string `json:"type"`
	Info struct {
		AssignmentName string `json:"policyAssignmentDisplayName"`
		AssignmentID   string `json:"policyAssignmentId"`
		DefinitionName string `json:"policyDefinitionDisplayName"`
		DefinitionID   string `json:"policyDefinitionId"`
	} `json:"info"`
}

func (w *write) checkPolicy() *refusal {
	if w.request != nil && containsFold(w.cloud.knobs.DeniedTypes, w.Type) {
		return w.deniedBy("Not allowed resource types")
	}
	return nil
}

func (w *write) deniedBy(policy string) *refusal {
	violation := policyInfo{Type: "PolicyViolation"}
	info := &violation.Info
	id := derivedGUID(policy).String()
	info.AssignmentName = policy
	info.AssignmentID = subscriptionPath + "/providers/Microsoft.Authorization/policyAssignments/" + id
	info.DefinitionName, info.DefinitionID = policy, "/providers/Microsoft.Authorization/policyDefinitions/"+id
	refused := refuse(http.StatusForbidden, "RequestDisallowedByPolicy",
		`Resource '%s' was disallowed by policy. `+
			`Policy identifiers: '[{"policyAssignment":{"name":%q,"id":%q},"policyDefinition":{"name":%q,"id":%q}}]'.`,
		w.Name, policy, info.AssignmentID, policy, info.DefinitionID)
	refused.AdditionalInfo = []policyInfo{violation}
	return refused
}
