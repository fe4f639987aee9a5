package token

import (
	certificatesv1 "k8s.io/api/certificates/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

const (
	tokenGroup = "system:bootstrappers:karmada:default-cluster-token"
	// rightsMaker is the user that register first becomes, to give the agent its rights.
	rightsMaker = "system:karmada:agent:rbac-generator"
)

// bootstrapRights are what register depends on. The chart and `karmadactl init` make them under these names,
// and the operator does not.
func bootstrapRights() []client.Object {
	const (
		reader       = "system:karmada:bootstrap-signer-clusterinfo"
		approved     = "system:karmada:certificatesigningrequest:autoapprover"
		selfApproved = "system:karmada:certificatesigningrequest:selfautoapprover"
		fullRights   = "system:karmada:agent-rbac-generator"
	)
	all := []string{rbacv1.ResourceAll}
	readInfo := rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{clusterInfoName}, Verbs: []string{"get"},
	}
	return []client.Object{
		&rbacv1.Role{ObjectMeta: kube.Meta(metav1.NamespacePublic, reader), Rules: []rbacv1.PolicyRule{readInfo}},
		&rbacv1.RoleBinding{
			ObjectMeta: kube.Meta(metav1.NamespacePublic, reader),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: reader},
			Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: "system:anonymous"}},
		},
		grant("system:karmada:agent-bootstrap", "system:node-bootstrapper", rbacv1.GroupKind, tokenGroup),
		role(approved, approvalAs("clusteragent")),
		grant("system:karmada:agent-autoapprove-bootstrap", approved, rbacv1.GroupKind, tokenGroup),
		role(selfApproved, approvalAs("selfclusteragent")),
		grant("system:karmada:agent-autoapprove-certificate-rotation", selfApproved, rbacv1.GroupKind, karmada.AgentGroup),
		role(fullRights, rbacv1.PolicyRule{APIGroups: all, Resources: all, Verbs: all}),
		grant(fullRights, fullRights, rbacv1.UserKind, rightsMaker),
	}
}

// approvalAs is the right that Karmada looks for before it approves a signing request of that kind.
func approvalAs(kind string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		APIGroups: []string{certificatesv1.GroupName},
		Resources: []string{"certificatesigningrequests/" + kind},
		Verbs:     []string{"create"},
	}
}

func role(name string, rule rbacv1.PolicyRule) *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{ObjectMeta: kube.Meta("", name), Rules: []rbacv1.PolicyRule{rule}}
}

func grant(name, role, subjectKind, subject string) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: kube.Meta("", name),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: subjectKind, Name: subject}},
	}
}
